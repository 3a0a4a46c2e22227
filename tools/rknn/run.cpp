// rknn run: one inference for each sample, with each output's largest values.
#include <algorithm>
#include <cmath>
#include <filesystem>
#include <numeric>
#include <set>
#include <utility>

#include "base/text.h"
#include "rknn/commands.h"
#include "rknn/labels.h"
#include "rknn/progress.h"
#include "rknn/report.h"
#include "rknn/samples.h"
#include "rknn/session.h"
#include "rknn_ext.h"

namespace outcrop::tool {
namespace {

constexpr size_t kShownValues = 5;

Json largest_values(const Array& output, const std::vector<std::string>& labels) {
  std::vector<int64_t> order(output.count());
  std::iota(order.begin(), order.end(), 0);
  const auto key = [&](int64_t index) {
    return std::pair(std::isnan(output.at(index)) ? -HUGE_VAL : output.at(index), -index);
  };
  const auto last = order.begin() + static_cast<ptrdiff_t>(std::min(kShownValues, order.size()));
  std::partial_sort(order.begin(), last, order.end(),
                    [&](int64_t left, int64_t right) { return key(left) > key(right); });
  // In a batch, each sample has its own row of classes.
  const bool has_rows = !output.shape.empty() && output.shape[0] > 1 &&
                        output.count() / output.shape[0] == static_cast<int64_t>(labels.size());
  Json rows = Json::array();
  for (auto index = order.begin(); index != last; ++index) {
    rows.push_back({{"index", *index}, {"value", output.at(*index)}});
    if (!labels.empty()) {
      const auto position = static_cast<size_t>(*index);
      const size_t number = has_rows ? position % labels.size() : position;
      rows.back()["label"] = number < labels.size() ? labels[number] : "";
    }
  }
  return rows;
}

// A list with one line more, such as "background", would shift every name.
void check_label_count(const std::vector<Array>& outputs, int64_t count) {
  const auto fits = [&](const Array& output) {
    return std::find(output.shape.begin(), output.shape.end(), count) != output.shape.end();
  };
  if (count > 0 && !outputs.empty() && std::none_of(outputs.begin(), outputs.end(), fits)) {
    print_problem(fmt::format("there are {} labels, but output 0 is {}; the names may be wrong",
                              count, to_string(outputs.front().shape)));
  }
}

Status check_result_folders(const std::vector<Sample>& samples) {
  std::set<std::string> names;
  for (const Sample& sample : samples) {
    if (!names.insert(sample.name).second) {
      return Status::invalid_argument(
          "two inputs are named '{}', and their outputs would share a folder; run them apart",
          sample.name);
    }
  }
  return Status::ok();
}

Status save_outputs(const std::vector<Array>& outputs, const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) {
    return Status::invalid_argument("cannot create '{}': {}", folder.native(), error.message());
  }
  for (size_t index = 0; index < outputs.size(); ++index) {
    RETURN_IF_ERROR(write_npy(folder / fmt::format("output_{}.npy", index), outputs[index]));
  }
  return Status::ok();
}

Status run_sample(Session& session, const Sample& sample, const RunOptions& options) {
  RETURN_IF_ERROR(session.select_shapes(options.shape_set, sample.paths));
  ASSIGN_OR_RETURN(const std::vector<Input> inputs,
                   read_inputs(session.input_attrs(), sample.paths, options.pictures));
  RETURN_IF_ERROR(session.infer(inputs));
  if (options.output_folder.empty()) {
    return Status::ok();
  }
  return save_outputs(session.outputs(),
                      std::filesystem::path(options.output_folder) / sample.name);
}

Json describe_outputs(const Session& session, const std::vector<std::string>& labels) {
  Json outputs = Json::array();
  for (const rknn_tensor_attr& attr : session.output_attrs()) {
    const Array& output = session.outputs()[attr.index];
    outputs.push_back({{"index", attr.index},
                       {"name", attr.name},
                       {"shape", output.shape},
                       {"top", largest_values(output, labels)}});
  }
  return outputs;
}

void print_outputs(const Sample& sample, const Json& outputs) {
  if (!sample.name.empty()) {
    for (const std::string& path : sample.paths) {
      fmt::print("{}{}", printable(path), &path == &sample.paths.back() ? ":\n" : ", ");
    }
  }
  for (const Json& output : outputs) {
    fmt::print("output {} '{}' {}\n", output["index"].get<int>(),
               printable(output["name"].get<std::string>()),
               to_string(output["shape"].get<Shape>()));
    print_table(output["top"]);
  }
}

}  // namespace

Status run(const RunOptions& options) {
  ASSIGN_OR_RETURN(const std::vector<std::string> labels, read_labels(options.labels));
  ASSIGN_OR_RETURN(const std::unique_ptr<Session> session, Session::open(options.model));
  RETURN_IF_ERROR(session->add_plugins(options.plugins));
  ASSIGN_OR_RETURN(const std::vector<Sample> samples,
                   list_samples(options.inputs, session->input_attrs().size()));
  if (!options.output_folder.empty()) {
    RETURN_IF_ERROR(check_result_folders(samples));
  }

  Json runs = Json::array();
  size_t failures = 0;
  bool has_checked_labels = false;
  Progress progress("files", static_cast<int64_t>(samples.size()));
  for (const Sample& sample : samples) {
    Status status = run_sample(*session, sample, options);
    progress.hide();
    if (status.is_ok() && !std::exchange(has_checked_labels, true)) {
      check_label_count(session->outputs(), static_cast<int64_t>(labels.size()));
    }
    if (status.is_ok() && options.prints_json) {
      runs.push_back({{"inputs", sample.paths}, {"outputs", describe_outputs(*session, labels)}});
    } else if (status.is_ok()) {
      print_outputs(sample, describe_outputs(*session, labels));
    } else if (sample.name.empty()) {
      return status;
    } else {
      // One bad file does not cost a folder its other results.
      const bool is_logged = status.message().empty();
      print_problem(is_logged ? sample.name + ": its run failed" : status.message());
      runs.push_back({{"inputs", sample.paths},
                      {"error", is_logged ? rknn_ext_last_error() : status.message()}});
      ++failures;
    }
    progress.advance();
  }
  progress.hide();
  if (options.prints_json) {
    print_json({{"model", options.model}, {"runs", runs}});
  }
  return failures == 0
             ? Status::ok()
             : Status::error(RKNN_ERR_FAIL, "{} of {} runs failed", failures, samples.size());
}

}  // namespace outcrop::tool
