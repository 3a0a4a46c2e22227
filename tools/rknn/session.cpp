#include "rknn/session.h"

namespace outcrop::tool {
namespace {

// The runtime has said why already.
Status checked(int code) { return code == RKNN_SUCC ? Status::ok() : Status::error(code, ""); }

}  // namespace

Result<std::unique_ptr<Session>> Session::open(const std::string& path, uint32_t flags) {
  std::unique_ptr<Session> session(new Session);
  std::string writable_path = path;
  RETURN_IF_ERROR(checked(rknn_init(&session->context_, writable_path.data(), 0, flags, nullptr)));
  rknn_input_output_num counts{};
  RETURN_IF_ERROR(
      checked(rknn_query(session->context_, RKNN_QUERY_IN_OUT_NUM, &counts, sizeof(counts))));
  RETURN_IF_ERROR(
      session->query_attrs(RKNN_QUERY_INPUT_ATTR, counts.n_input, session->input_attrs_));
  RETURN_IF_ERROR(
      session->query_attrs(RKNN_QUERY_OUTPUT_ATTR, counts.n_output, session->output_attrs_));
  for (const rknn_tensor_attr& attr : session->output_attrs_) {
    session->outputs_.push_back(Array::zeros(DataType::kFloat32, shape_of(attr)));
  }
  return session;
}

Session::~Session() {
  if (context_ != 0) {
    rknn_destroy(context_);
  }
}

Status Session::query_attrs(rknn_query_cmd query, uint32_t count,
                            std::vector<rknn_tensor_attr>& attrs) const {
  attrs.resize(count);
  for (uint32_t index = 0; index < count; ++index) {
    attrs[index].index = index;
    RETURN_IF_ERROR(checked(rknn_query(context_, query, &attrs[index], sizeof(attrs[index]))));
  }
  return Status::ok();
}

Status Session::infer(const std::vector<Input>& inputs) {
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
  RETURN_IF_ERROR(checked(rknn_query(context_, RKNN_QUERY_PERF_DETAIL, &detail, sizeof(detail))));
  return std::string(detail.perf_data, detail.data_len);
}

}  // namespace outcrop::tool
