#include "extension/callback_processor.h"

#include <utility>
#include <vector>

namespace outcrop::extension {
namespace {

Status status_of_callback(int code, std::string_view name) {
  return code == 0 ? Status::ok()
                   : Status::error(code < 0 ? code : RKNN_ERR_FAIL,
                                   "the processor's `{}` callback returned {}", name, code);
}

// For a callback that has no way to fail.
void call_to_end(void (*callback)(void*), void* argument) noexcept {
  try {
    if (callback != nullptr) {
      callback(argument);
    }
  } catch (...) {
    // Its object ends all the same.
  }
}

struct Callbacks {
  Callbacks() = default;
  Callbacks(const Callbacks&) = delete;
  Callbacks& operator=(const Callbacks&) = delete;
  ~Callbacks() { call_to_end(given.release, given.user); }

  rknn_ext_processor given{};
};

class CallbackProcessor final : public Processor {
 public:
  explicit CallbackProcessor(std::shared_ptr<const Callbacks> callbacks)
      : callbacks_(std::move(callbacks)), given_(callbacks_->given), state_(given_.user) {}
  CallbackProcessor(const CallbackProcessor&) = delete;
  CallbackProcessor& operator=(const CallbackProcessor&) = delete;
  ~CallbackProcessor() override { call_to_end(has_own_state_ ? given_.destroy : nullptr, state_); }

  Status create() {
    if (given_.create != nullptr) {
      RETURN_IF_ERROR(status_of_callback(given_.create(given_.user, &state_), "create"));
      has_own_state_ = true;
    }
    return Status::ok();
  }

  Status run(const Graph& graph, const TensorAddresses& tensors) override {
    views_.clear();
    for (const std::vector<Port>* ports : {&graph.inputs, &graph.outputs}) {
      for (const Port& port : *ports) {
        const Shape& shape = graph.tensors[port.tensor].shape;
        views_.push_back({static_cast<uint32_t>(shape.size()), shape.data(), tensors[port.tensor]});
      }
    }
    return status_of_callback(given_.run(state_, views_.data(), &views_[graph.inputs.size()]),
                              "run");
  }

  Status reset() override {
    return given_.reset == nullptr ? Status::ok()
                                   : status_of_callback(given_.reset(state_), "reset");
  }

 private:
  std::shared_ptr<const Callbacks> callbacks_;
  const rknn_ext_processor& given_;
  void* state_;
  bool has_own_state_ = false;
  std::vector<rknn_ext_view> views_;
};

}  // namespace

ProcessorFactory make_processor_factory(const rknn_ext_processor& callbacks) {
  const auto shared = std::make_shared<Callbacks>();
  ProcessorFactory factory = [shared]() -> Result<std::unique_ptr<Processor>> {
    auto processor = std::make_unique<CallbackProcessor>(shared);
    RETURN_IF_ERROR(processor->create());
    return std::unique_ptr<Processor>(std::move(processor));
  };
  shared->given = callbacks;  // Last, since `release` is not called after an error.
  return factory;
}

}  // namespace outcrop::extension
