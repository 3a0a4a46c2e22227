#include "rknn/session.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "base/environment.h"
#include "core/tensor_attr.h"
#include "kernels/channel_transform.h"
#include "model/model_file.h"
#include "rknn/checked.h"
#include "rknn/statistics.h"
#include "rknn_ext.h"

namespace outcrop::tool {

Result<std::unique_ptr<Session>> Session::open(const std::string& path, uint32_t flags) {
  std::unique_ptr<Session> session(new Session);
  std::string writable_path = path;
  const Stopwatch stopwatch;
  RETURN_IF_ERROR(checked(rknn_init(&session->context_, writable_path.data(), 0, flags, nullptr)));
  session->init_milliseconds_ = stopwatch.milliseconds();
  RETURN_IF_ERROR(session->describe(path));
  return session;
}

Result<std::unique_ptr<Session>> Session::open_on(const std::string& backend,
                                                  const std::string& path) {
  ::setenv("RKNN_BACKEND", backend.c_str(), 1);
  return open(path);
}

Session::~Session() {
  for (rknn_tensor_mem* memory : memories_) {
    if (memory != nullptr) {
      rknn_destroy_mem(context_, memory);
    }
  }
  if (context_ != 0) {
    rknn_destroy(context_);
  }
}

// From the file, since the API tells neither the SoC nor, on the small ones, an input's own shape.
Status Session::describe(const std::string& path) {
  ASSIGN_OR_RETURN(FileBytes bytes, read_model_bytes(path));
  ASSIGN_OR_RETURN(const ModelFile file, read_model_file(std::move(bytes)));
  ASSIGN_OR_RETURN(const SocInfo* soc, find_target_soc(file.info.soc, file.info.npu_design));
  if (const SocInfo* named = find_soc(environment_variable("RKNN_SOC"));
      named != nullptr && file.info.is_emulator_only()) {
    soc = named;
  }
  has_general_flow_ = soc->has_general_flow();
  const auto attr_of = [&](Direction direction, size_t index) {
    return plain_attr(
        Endpoint(file.graph, direction, static_cast<uint32_t>(index), file.info.batch_size, *soc));
  };
  for (size_t index = 0; index < file.graph.inputs.size(); ++index) {
    input_attrs_.push_back(attr_of(Direction::kInput, index));
  }
  for (size_t index = 0; index < file.graph.outputs.size(); ++index) {
    output_attrs_.push_back(attr_of(Direction::kOutput, index));
    outputs_.push_back(Array::zeros(DataType::kFloat32, shape_of(output_attrs_.back())));
  }
  memories_.resize(input_attrs_.size() + output_attrs_.size());
  has_free_axes_ = file.info.awaits_shapes;
  return (file.info.is_dynamic || has_free_axes_) && has_general_flow_ ? list_shape_sets()
                                                                       : Status::ok();
}

template <typename Answer>
Status Session::query(rknn_query_cmd command, Answer& answer) const {
  return checked(rknn_query(context_, command, &answer, sizeof(answer)));
}

Status Session::list_shape_sets() {
  for (const rknn_tensor_attr& input : input_attrs_) {
    rknn_input_range range{};
    range.index = input.index;
    RETURN_IF_ERROR(query(RKNN_QUERY_INPUT_DYNAMIC_RANGE, range));
    shape_sets_.resize(range.shape_number, input_attrs_);
    for (size_t number = 0; number < range.shape_number; ++number) {
      std::copy_n(range.dyn_range[number], range.n_dims, shape_sets_[number][input.index].dims);
    }
  }
  return Status::ok();
}

Status Session::set_shapes(ShapeSet inputs) {
  const auto count = static_cast<uint32_t>(inputs.size());
  RETURN_IF_ERROR(checked(rknn_set_input_shapes(context_, count, inputs.data())));
  for (rknn_tensor_attr& attr : input_attrs_) {
    RETURN_IF_ERROR(query(RKNN_QUERY_CURRENT_INPUT_ATTR, attr));
  }
  for (rknn_tensor_attr& attr : output_attrs_) {
    RETURN_IF_ERROR(query(RKNN_QUERY_CURRENT_OUTPUT_ATTR, attr));
    outputs_[attr.index] = Array::zeros(DataType::kFloat32, shape_of(attr));
  }
  return Status::ok();
}

Status Session::select_shapes(std::optional<int> number, const std::vector<std::string>& paths) {
  size_t wanted = number.value_or(0);
  const size_t last = std::max<size_t>(shape_sets_.size(), 1) - 1;
  if (wanted > last) {
    return Status::invalid_argument("the model has no shape set {}; its last is {}", wanted, last);
  }
  if (shape_sets_.empty()) {
    return Status::ok();
  }
  if (has_free_axes_) {
    ASSIGN_OR_RETURN(ShapeSet filled, fill_free_axes(shape_sets_.front(), paths));
    return set_shapes(std::move(filled));
  }
  if (!number && !paths.empty()) {
    ASSIGN_OR_RETURN(wanted, choose_shape_set(shape_sets_, paths));
  }
  return set_shapes(shape_sets_[wanted]);
}

Status Session::add_plugins(const std::vector<std::string>& paths) const {
  for (const std::string& path : paths) {
    RETURN_IF_ERROR(checked(rknn_ext_load_custom_ops(context_, path.c_str())));
  }
  return Status::ok();
}

Status Session::set_core_mask(int mask) const {
  return checked(rknn_set_core_mask(context_, static_cast<rknn_core_mask>(mask)));
}

Status Session::infer(const std::vector<Input>& inputs) {
  return has_general_flow_ ? infer_in_general_flow(inputs) : infer_in_zero_copy_flow(inputs);
}

Result<uint8_t*> Session::bind(size_t slot, rknn_tensor_attr attr, int64_t size) {
  rknn_tensor_mem*& memory = memories_[slot];
  // The files of one folder may be of different types.
  if (memory != nullptr && memory->size < size) {
    RETURN_IF_ERROR(checked(rknn_destroy_mem(context_, std::exchange(memory, nullptr))));
  }
  if (memory == nullptr) {
    memory = rknn_create_mem(context_, static_cast<uint32_t>(size));
  }
  RETURN_IF_ERROR(
      checked(memory == nullptr ? RKNN_ERR_MALLOC_FAIL : rknn_set_io_mem(context_, memory, &attr)));
  return static_cast<uint8_t*>(memory->virt_addr);
}

Status Session::infer_in_zero_copy_flow(const std::vector<Input>& inputs) {
  for (rknn_tensor_attr attr : input_attrs_) {
    const auto& [array, format] = inputs[attr.index];
    const bool has_rows = attr.fmt == RKNN_TENSOR_NHWC && format == RKNN_TENSOR_NHWC;
    const int64_t rows = has_rows ? int64_t{attr.dims[0]} * attr.dims[1] : 1;
    const int64_t row_bytes = static_cast<int64_t>(array.bytes.size()) / rows;
    const int64_t stride = has_rows ? row_bytes / attr.dims[2] * attr.w_stride : row_bytes;
    attr.type = static_cast<rknn_tensor_type>(array.type);
    attr.fmt = format;
    ASSIGN_OR_RETURN(uint8_t * memory, bind(attr.index, attr, rows * stride));
    for (int64_t row = 0; row < rows; ++row) {
      std::copy_n(&array.bytes[row * row_bytes], row_bytes, memory + row * stride);
    }
  }
  for (const rknn_tensor_attr& attr : output_attrs_) {
    RETURN_IF_ERROR(bind(inputs.size() + attr.index, attr, attr.size).status());
  }
  RETURN_IF_ERROR(checked(rknn_run(context_, nullptr)));
  // These SoCs write no float32.
  for (const rknn_tensor_attr& attr : output_attrs_) {
    const Encoding stored = {static_cast<DataType>(attr.type), attr.scale, attr.zp};
    kernels::ChannelTransform::between(kernels::kScalarKernels, stored, kRealValues)
        .run(memories_[inputs.size() + attr.index]->virt_addr, nullptr,
             outputs_[attr.index].bytes.data(), attr.n_elems);
  }
  return Status::ok();
}

Status Session::infer_in_general_flow(const std::vector<Input>& inputs) {
  for (uint32_t index = 0; index < inputs.size(); ++index) {
    const Array& array = inputs[index].array;
    rknn_input input{};
    input.index = index;
    input.buf = const_cast<uint8_t*>(array.bytes.data());
    input.size = static_cast<uint32_t>(array.bytes.size());
    input.type = static_cast<rknn_tensor_type>(array.type);
    input.fmt = inputs[index].format;
    RETURN_IF_ERROR(checked(rknn_inputs_set(context_, 1, &input)));
  }
  RETURN_IF_ERROR(checked(rknn_run(context_, nullptr)));
  for (uint32_t index = 0; index < outputs_.size(); ++index) {
    rknn_output output{};
    output.index = index;
    output.want_float = 1;
    output.is_prealloc = 1;
    output.buf = outputs_[index].bytes.data();
    output.size = static_cast<uint32_t>(outputs_[index].bytes.size());
    RETURN_IF_ERROR(checked(rknn_outputs_get(context_, 1, &output, nullptr)));
  }
  return Status::ok();
}

Result<std::string> Session::layer_report() const {
  rknn_perf_detail detail{};
  RETURN_IF_ERROR(query(RKNN_QUERY_PERF_DETAIL, detail));
  return std::string(detail.perf_data, detail.data_len);
}

}  // namespace outcrop::tool
