// A context's life, shapes and bindings. Its runs are in context_runs.cpp.
#include "core/context.h"

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "core/layer_report.h"
#include "core/shape_choice.h"
#include "soc/core_mask.h"

namespace outcrop {
namespace {

Status destroyed_meanwhile() {
  return Status::error(RKNN_ERR_CTX_INVALID, "the context has been destroyed");
}

}  // namespace

Result<std::shared_ptr<Context>> Context::create(std::shared_ptr<const Compilation> compilation,
                                                 uint32_t flags,
                                                 std::shared_ptr<const Model> model) {
  ASSIGN_OR_RETURN(const Checker::Mode check_mode, Checker::mode_from_environment());
  if (!model) {
    model = compilation->first();
  }
  std::shared_ptr<Context> context(new Context(*model, flags, check_mode));
  context->has_own_backends_ = compilation->has_own_backends();
  if (compilation->processor_factory()) {
    ASSIGN_OR_RETURN(context->processor_, compilation->processor_factory()());
  }
  RETURN_IF_ERROR(context->sessions_.open(std::move(compilation), std::move(model)));
  context->tensors_.emplace(context->sessions_);
  return context;
}

Context::Context(const Model& model, uint32_t flags, Checker::Mode check_mode)
    : soc_(model.soc()),
      flags_(flags),
      logs_layers_(is_logged(LogLevel::kLayerTimes)),
      checker_(check_mode),
      outside_memory_(model.info(), flags),
      sessions_(checker_, flags),
      general_flow_(checker_),
      queue_(flags) {}

Result<std::shared_ptr<Context>> Context::duplicate(uint32_t without_flags) const {
  const uint32_t flags = (flags_ | RKNN_FLAG_SHARE_WEIGHT_MEM) & ~without_flags;
  ASSIGN_OR_RETURN(std::shared_ptr<Context> copy,
                   create(sessions_.compilation(), flags, sessions_.current().model));
  copy->sessions_.take_selection_of(sessions_);
  return copy;
}

void Context::close() {
  queue_.cancel();  // The holder of the turn may be waiting for it.
  const Turn turn(*this);
  is_closed_ = true;
  queue_.close();
  tensors_.reset();
  held_frame_.reset();
  processor_.reset();
  sessions_.close();
}

Status Context::check_open() const { return is_closed_ ? destroyed_meanwhile() : Status::ok(); }

Status Context::check_not_called_back() const {
  if (is_called_back()) {
    return Status::unsupported("a callback may only query its own context, and sync memory");
  }
  return Status::ok();
}

Result<std::shared_ptr<const Compilation>> Context::compilation() const {
  if (std::shared_ptr<const Compilation> compilation = sessions_.compilation()) {
    return compilation;
  }
  return destroyed_meanwhile();
}

Result<std::shared_ptr<mem::Buffer>> Context::allocate(const MemoryRequest& request) const {
  const std::shared_ptr<Session> session = sessions_.shared_current();
  return session ? session->executor.allocate(request) : destroyed_meanwhile();
}

Status Context::select_shapes(const rknn_tensor_attr* attrs, uint32_t count) {
  ASSIGN_OR_RETURN(const InputShapes shapes, read_shape_choice(model(), attrs, count));
  const bool is_change = !model().takes(shapes);
  RETURN_IF_ERROR(sessions_.select(shapes));
  if (is_change) {
    has_frame_ = false;
    held_frame_.reset();
  }
  return Status::ok();
}

Status Context::add_backend(std::shared_ptr<const Backend> backend) {
  RETURN_IF_ERROR(sessions_.add_backend(std::move(backend)));
  has_own_backends_ = true;
  has_frame_ = false;
  held_frame_.reset();
  return Status::ok();
}

Status Context::note_flow(bool& is_used) {
  if (!is_used && (uses_general_flow_ || uses_zero_copy_flow_)) {
    RETURN_IF_ERROR(checker_.found(Fault::kMixedFlows,
                                   "this context mixes rknn_set_io_mem with rknn_inputs_set or "
                                   "rknn_outputs_get, which the API forbids; keep to one flow"));
  }
  is_used = true;
  return Status::ok();
}

Status Context::set_inputs(const rknn_input* inputs, uint32_t count) {
  RETURN_IF_ERROR(note_flow(uses_general_flow_));
  RETURN_IF_ERROR(model().check_has_shapes());
  return general_flow_.set_inputs(sessions_.current(), *tensors_, inputs, count);
}

Status Context::release_outputs(rknn_output* outputs, uint32_t count) {
  return general_flow_.release_outputs(outputs, count);
}

Status Context::bind(const mem::Region& region, const rknn_tensor_attr& attr) {
  RETURN_IF_ERROR(note_flow(uses_zero_copy_flow_));
  ZeroCopyFlow& flow = sessions_.current().bindings;
  ASSIGN_OR_RETURN(const Endpoint* endpoint, flow.find_endpoint(attr));
  ASSIGN_OR_RETURN(const DataFormat format, flow.check(*endpoint, region, attr));
  RETURN_IF_ERROR(tensors_->give_up(*endpoint));
  flow.bind(*endpoint, region, format);
  return Status::ok();
}

Status Context::reset_states() {
  tensors_->reset_states();
  return processor_ ? processor_->reset() : Status::ok();
}

Result<const mem::Buffer*> Context::shareable_file() {
  const Bytes file = shared_model()->file().contents.bytes;
  if (!shareable_file_) {
    ASSIGN_OR_RETURN(std::shared_ptr<mem::Buffer> copy, mem::Buffer::allocate(file.size(), true));
    std::copy_n(file.data(), file.size(), copy->start());
    RETURN_IF_ERROR(copy->sync(mem::SyncDirection::kToDevice, 0, file.size()));
    shareable_file_ = std::move(copy);
  }
  return static_cast<const mem::Buffer*>(shareable_file_.get());
}

Status Context::set_core_mask(int mask) {
  core_mask_ = RKNN_NPU_CORE_AUTO;
  ASSIGN_OR_RETURN(core_mask_, resolve_core_mask(soc_, mask, model().info().compiler_version));
  return Status::ok();
}

Status Context::set_batch_cores(int count) {
  RETURN_IF_ERROR(check_batch_core_count(count));
  batch_cores_ = count;
  return Status::ok();
}

std::string& Context::make_layer_report() {
  const Session& session = sessions_.current();
  const bool is_wanted = logs_layers_ || has_flag(RKNN_FLAG_COLLECT_PERF_MASK);
  layer_report_ =
      is_wanted && !session.node_times.empty() ? layer_report(model(), session.node_times) : "";
  return layer_report_;
}

}  // namespace outcrop
