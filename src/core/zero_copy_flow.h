#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/checker.h"
#include "core/conversion.h"
#include "core/executor.h"
#include "mem/buffer.h"

namespace outcrop {

// The memory that rknn_set_io_mem has bound. Each run reads the inputs' and writes the outputs'.
// Binding other memory in the same format only swaps a pointer.
class ZeroCopyFlow {
 public:
  // Borrows all three. `flags` are those of rknn_init.
  ZeroCopyFlow(const Model& model, const Executor& executor, Checker& checker, uint32_t flags);

  Status bind(const mem::Region& region, const rknn_tensor_attr& attr);
  void unbind_input(uint32_t index) { inputs_[index].region = {}; }

  // Before and after a run.
  Status read_inputs();
  Status write_outputs();

 private:
  struct Binding {
    const Endpoint* endpoint;
    mem::Region region;
    std::optional<Conversion> conversion;
  };

  Binding* find_binding(const rknn_tensor_attr& attr);
  bool caller_owes_sync(const Binding& binding) const;
  Status check_before_run(const Binding& binding);

  const Model& model_;
  const Executor& executor_;
  Checker& checker_;
  uint32_t flags_;
  std::vector<Binding> inputs_;
  std::vector<Binding> outputs_;
};

}  // namespace outcrop
