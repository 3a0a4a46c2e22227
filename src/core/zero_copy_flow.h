#pragma once

#include <cstdint>
#include <vector>

#include "base/checker.h"
#include "core/conversion.h"
#include "core/executor.h"
#include "mem/buffer.h"

namespace outcrop {

// The memory that rknn_set_io_mem has bound. An NPU works in it where it can. Otherwise each run
// reads the inputs' and writes the outputs'. Binding memory again allocates nothing.
class ZeroCopyFlow {
 public:
  // Borrows the executor, the checker and the model's endpoints. `flags` are those of rknn_init.
  ZeroCopyFlow(const Model& model, Executor& executor, Checker& checker, uint32_t flags);

  Status bind(const mem::Region& region, const rknn_tensor_attr& attr);
  void unbind_input(uint32_t index) { inputs_[index].region = {}; }

  // Before and after a run.
  Status read_inputs();
  Status write_outputs();

 private:
  struct Binding {
    const Endpoint* endpoint;
    mem::Region region;
    DataFormat format;
    bool is_attached = false;  // To the accelerator.
  };

  Binding* find_binding(const rknn_tensor_attr& attr);
  bool caller_owes_sync(const Binding& binding) const;
  Status write_output(const Binding& binding);
  Status check_before_run(const Binding& binding);

  Executor& executor_;
  Checker& checker_;
  uint32_t flags_;
  std::vector<Binding> inputs_;
  std::vector<Binding> outputs_;
};

}  // namespace outcrop
