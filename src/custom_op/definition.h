#pragma once

#include <memory>
#include <string>

#include "model/graph.h"
#include "opencl/device.h"
#include "rknn_custom_op.h"

namespace outcrop::custom_op {

// An operator that a program has registered. It never changes.
struct Definition {
  // Builds the program of a GPU operator. `library` is the plug-in that holds the callbacks, if
  // any.
  static Result<std::shared_ptr<const Definition>> create(const rknn_custom_op& op,
                                                          std::shared_ptr<void> library = nullptr);
  // From the plug-in at `path`.
  static Result<std::shared_ptr<const Definition>> load(const std::string& path);

  // Whether the node is of this type, with any domain.
  bool names(const Node& node) const;

  std::shared_ptr<void> library;
  std::string type;
  rknn_custom_op op{};
  std::shared_ptr<opencl::Device> device;  // Null for the CPU.
  cl_program program = nullptr;            // The device's.
};

}  // namespace outcrop::custom_op
