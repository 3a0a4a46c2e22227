#include "core/general_flow.h"

#include <algorithm>

#include "base/catching.h"
#include "base/trace.h"
#include "core/caller_format.h"

namespace outcrop {
namespace {

// Checks every entry, and then calls act(entry, endpoint, format) for each.
template <typename Entry, typename Act>
Status for_each_entry(Entry* entries, uint32_t count, const std::vector<Endpoint>& endpoints,
                      std::string_view kind, Checker& checker, Act act) {
  if (count > endpoints.size()) {
    return Status::invalid_argument("{} {}s were passed, but the model has {}", count, kind,
                                    endpoints.size());
  }
  if (entries == nullptr && count > 0) {
    return Status::invalid_argument("the array of {}s is NULL", kind);
  }
  // The vendor's own examples zero the array and set no index.
  const bool is_by_position =
      std::all_of(entries, entries + count, [](const Entry& entry) { return entry.index == 0; });
  for (const bool is_checked : {false, true}) {
    for (uint32_t position = 0; position < count; ++position) {
      const uint32_t index = is_by_position ? position : entries[position].index;
      if (index >= endpoints.size()) {
        return Status::invalid_argument("entry {} has the index {}, but the model has {} {}s",
                                        position, index, endpoints.size(), kind);
      }
      ASSIGN_OR_RETURN(const DataFormat format,
                       format_of(endpoints[index], entries[position], checker));
      if (is_checked) {
        RETURN_IF_ERROR(act(entries[position], endpoints[index], format));
      }
    }
  }
  return Status::ok();
}

}  // namespace

Status GeneralFlow::set_inputs(Session& session, TensorBindings& tensors, const rknn_input* inputs,
                               uint32_t count) {
  const TracedScope traced(Phase::kRun, "host", "set inputs");
  const auto set = [&](const rknn_input& input, const Endpoint& endpoint,
                       const DataFormat& format) {
    RETURN_IF_ERROR(tensors.give_up(endpoint));
    session.bindings.unbind(endpoint);
    return session.executor.write_input(endpoint, format, static_cast<const uint8_t*>(input.buf));
  };
  return for_each_entry(inputs, count, session.model->inputs(), "input", checker_, set);
}

Status GeneralFlow::get_outputs(const Model& model, OutputSource& source, rknn_output* outputs,
                                uint32_t count) {
  const TracedScope traced(Phase::kRun, "host", "get outputs");
  RETURN_IF_ERROR(model.runnable());
  const auto for_each_output = [&](auto act) {
    return for_each_entry(outputs, count, model.outputs(), "output", checker_, act);
  };
  const auto read = [&](const rknn_output& output, const Endpoint& endpoint,
                        const DataFormat& format) {
    auto* data = static_cast<uint8_t*>(output.buf);
    if (output.is_prealloc == 0) {
      data = loans_.emplace_back(AlignedBuffer::uninitialized(byte_size(endpoint, format))).data();
    }
    return source.read_output(endpoint, format, data);
  };
  // After an error the entries are as they were, and there is nothing to release.
  size_t next_loan = loans_.size();
  if (Status status = catching([&] { return for_each_output(read); }); !status.is_ok()) {
    loans_.resize(next_loan);
    return status;
  }
  return for_each_output(
      [&](rknn_output& output, const Endpoint& endpoint, const DataFormat& /*format*/) {
        output.index = endpoint.index();
        if (output.is_prealloc == 0) {
          const AlignedBuffer& loan = loans_[next_loan++];
          output.buf = loan.data();
          output.size = static_cast<uint32_t>(loan.size());
        }
        return Status::ok();
      });
}

Status GeneralFlow::release_outputs(rknn_output* outputs, uint32_t count) {
  if (outputs == nullptr && count > 0) {
    return Status::invalid_argument("the array of outputs is NULL");
  }
  for (uint32_t position = 0; position < count; ++position) {
    rknn_output& output = outputs[position];
    if (output.is_prealloc != 0) {
      continue;
    }
    const auto loan = std::find_if(loans_.begin(), loans_.end(), [&](const AlignedBuffer& each) {
      return each.data() == output.buf;
    });
    if (loan != loans_.end()) {
      loans_.erase(loan);
      output.buf = nullptr;
    } else if (output.size != 0) {
      RETURN_IF_ERROR(
          checker_.found(Fault::kSecondRelease,
                         "an output is released twice, which crashes the vendor's runtime"));
    }
  }
  return Status::ok();
}

}  // namespace outcrop
