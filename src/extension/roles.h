// Tensors that are made for the ports that they will be bound to.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "core/context.h"

namespace outcrop::extension {

// What one port wants of a tensor.
struct Role {
  // The caller has the context's turn.
  static Role of(const Context& context, const Endpoint& endpoint);

  std::string port;  // For messages.
  TensorForm form;
  bool is_output = false;
  bool has_mean = false;
  std::optional<Arrangement> on_npu;
  const Context* context = nullptr;  // It outlives the role.
};

// Without `type`, the tensor gets that of its writer or first reader.
Result<std::shared_ptr<SharedTensor>> create_for_roles(const std::vector<Role>& roles,
                                                       std::optional<DataType> type);

// One that holds zeros, in the process's memory.
std::shared_ptr<SharedTensor> create_private(TensorForm form);

}  // namespace outcrop::extension
