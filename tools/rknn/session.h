#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/status.h"
#include "rknn/inputs.h"
#include "rknn_api.h"

namespace outcrop::tool {

// A model, run through the public API as any program would, in the flow that its SoC has. The
// runtime logs why a call fails.
class Session {
 public:
  static Result<std::unique_ptr<Session>> open(const std::string& path, uint32_t flags = 0);
  // It sets RKNN_BACKEND for the process.
  static Result<std::unique_ptr<Session>> open_on(const std::string& backend,
                                                  const std::string& path);

  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  bool has_general_flow() const { return has_general_flow_; }
  double init_milliseconds() const { return init_milliseconds_; }

  // As the general flow describes them, on every SoC, for the selected shapes.
  const ShapeSet& input_attrs() const { return input_attrs_; }
  const std::vector<rknn_tensor_attr>& output_attrs() const { return output_attrs_; }

  // The set with that number, or else the one that suits these input files, if there are any.
  Status select_shapes(std::optional<int> number, const std::vector<std::string>& paths);
  Status add_plugins(const std::vector<std::string>& paths) const;
  Status set_core_mask(int mask) const;

  // One whole inference, from the caller's inputs to float32 outputs.
  Status infer(const std::vector<Input>& inputs);
  const std::vector<Array>& outputs() const { return outputs_; }

  // The text of RKNN_QUERY_PERF_DETAIL.
  Result<std::string> layer_report() const;

 private:
  Session() = default;
  Status describe(const std::string& path);
  Status list_shape_sets();
  Status set_shapes(ShapeSet inputs);
  template <typename Answer>
  Status query(rknn_query_cmd command, Answer& answer) const;
  Status infer_in_general_flow(const std::vector<Input>& inputs);
  Status infer_in_zero_copy_flow(const std::vector<Input>& inputs);
  // Binds the memory in `slot`, which it allocates if there is none, or too little.
  Result<uint8_t*> bind(size_t slot, rknn_tensor_attr attr, int64_t size);

  rknn_context context_ = 0;
  bool has_general_flow_ = true;
  double init_milliseconds_ = 0;
  std::vector<rknn_tensor_mem*> memories_;  // Of the inputs, then of the outputs.
  std::vector<ShapeSet> shape_sets_;        // Empty if the shapes are static. A free axis is 0.
  bool has_free_axes_ = false;
  ShapeSet input_attrs_;
  std::vector<rknn_tensor_attr> output_attrs_;
  std::vector<Array> outputs_;
};

}  // namespace outcrop::tool
