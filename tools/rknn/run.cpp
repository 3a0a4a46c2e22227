// rknn run: one inference, with each output's largest values on the terminal.
#include <algorithm>
#include <cmath>
#include <filesystem>
#include <numeric>

#include "base/file.h"
#include "base/text.h"
#include "rknn/commands.h"
#include "rknn/report.h"
#include "rknn/session.h"

namespace outcrop::tool {
namespace {

constexpr size_t kShownValues = 5;

// One on each line. An empty line keeps its class's number.
Result<std::vector<std::string>> read_labels(const std::string& path) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  std::vector<std::string> labels;
  if (path.empty()) {
    return labels;
  }
  ASSIGN_OR_RETURN(const AlignedBuffer file, read_file(path));
  std::string_view text = file.bytes().text();
  if (text.find('\0') != std::string_view::npos) {
    return Status::invalid_argument("'{}' is no UTF-8 text; save the labels as that", path);
  }
  text.remove_prefix(starts_with(text, kByteOrderMark) ? kByteOrderMark.size() : 0);
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    labels.emplace_back(line.substr(0, line.find_last_not_of(" \t") + 1));
    text.remove_prefix(line.size());
    text.remove_prefix(starts_with(text, "\r\n") ? 2 : std::min<size_t>(text.size(), 1));
  }
  return labels;
}

Json largest_values(const Array& output, const std::vector<std::string>& labels) {
  std::vector<int64_t> order(output.count());
  std::iota(order.begin(), order.end(), 0);
  const auto key = [&](int64_t index) {
    return std::pair(std::isnan(output.at(index)) ? -HUGE_VAL : output.at(index), -index);
  };
  const auto last = order.begin() + static_cast<ptrdiff_t>(std::min(kShownValues, order.size()));
  std::partial_sort(order.begin(), last, order.end(),
                    [&](int64_t left, int64_t right) { return key(left) > key(right); });
  Json rows = Json::array();
  for (auto index = order.begin(); index != last; ++index) {
    rows.push_back({{"index", *index}, {"value", output.at(*index)}});
    if (!labels.empty()) {
      rows.back()["label"] = *index < static_cast<int64_t>(labels.size()) ? labels[*index] : "";
    }
  }
  return rows;
}

Status save_outputs(const std::vector<Array>& outputs, const std::string& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) {
    return Status::invalid_argument("cannot create '{}': {}", folder, error.message());
  }
  for (size_t index = 0; index < outputs.size(); ++index) {
    RETURN_IF_ERROR(write_npy(fmt::format("{}/output_{}.npy", folder, index), outputs[index]));
  }
  return Status::ok();
}

}  // namespace

Status run(const RunOptions& options) {
  ASSIGN_OR_RETURN(const std::vector<std::string> labels, read_labels(options.labels));
  ASSIGN_OR_RETURN(const std::unique_ptr<Session> session, Session::open(options.model));
  ASSIGN_OR_RETURN(const std::vector<Input> inputs,
                   read_inputs(session->input_attrs(), options.inputs,
                               options.is_bgr ? ChannelOrder::kBgr : ChannelOrder::kRgb));
  RETURN_IF_ERROR(session->infer(inputs));
  for (const rknn_tensor_attr& attr : session->output_attrs()) {
    const Array& output = session->outputs()[attr.index];
    fmt::print("output {} '{}' {}\n", attr.index, printable(attr.name), to_string(output.shape));
    print_table(largest_values(output, labels));
  }
  return options.output_folder.empty() ? Status::ok()
                                       : save_outputs(session->outputs(), options.output_folder);
}

}  // namespace outcrop::tool
