#pragma once

#include <cstdint>
#include <vector>

#include "base/checker.h"
#include "core/conversion.h"
#include "core/executor.h"
#include "mem/buffer.h"

namespace outcrop {

// The memory that is bound to inputs and outputs. A device works in it where it can. Otherwise each
// run reads the inputs' and writes the outputs'. Binding memory again allocates nothing.
class ZeroCopyFlow {
 public:
  // Borrows the executor, the checker and the model's endpoints. `flags` are those of rknn_init.
  ZeroCopyFlow(const Model& model, Executor& executor, Checker& checker, uint32_t flags);

  // The three steps of rknn_set_io_mem.
  Result<const Endpoint*> find_endpoint(const rknn_tensor_attr& attr) const;
  Result<DataFormat> check(const Endpoint& endpoint, const mem::Region& region,
                           const rknn_tensor_attr& attr) const;
  void bind(const Endpoint& endpoint, const mem::Region& region, const DataFormat& format);

  // A tensor of the extension API. If it may be shared, the CPU too works in it.
  void bind_tensor(const Endpoint& endpoint, const mem::Region& region, const DataFormat& format,
                   bool may_share);
  void unbind(const Endpoint& endpoint);

  // Takes over from the flow of other shapes. What that has bound must be bound here too.
  void follow(ZeroCopyFlow& other);
  // Takes the bindings of another plan for the same shapes.
  void copy(const ZeroCopyFlow& other);

  // Before and after a run.
  Status read_inputs();
  Status write_outputs();
  // In each run.
  int64_t copied_bytes() const;

 private:
  enum class Worker { kNone, kAccelerator, kCpu };

  struct Binding {
    const Endpoint* endpoint;
    mem::Region region = {};
    int64_t given_size = 0;  // The region ends where the tensor does.
    DataFormat format = {};
    Worker worker = Worker::kNone;  // Who works in the memory itself.
    bool is_tensor = false;
    bool is_owed = false;
  };

  Binding& binding_of(const Endpoint& endpoint) {
    return bindings_[endpoint.index() + (endpoint.is_input() ? 0 : input_count_)];
  }
  bool caller_owes_sync(const Binding& binding) const;
  Status check_before_run(const Binding& binding);
  Status read_input(const Binding& binding);
  Status write_output(const Binding& binding);

  Executor& executor_;
  Checker& checker_;
  uint32_t flags_;
  size_t input_count_;
  std::vector<Binding> bindings_;  // The inputs, then the outputs.
};

}  // namespace outcrop
