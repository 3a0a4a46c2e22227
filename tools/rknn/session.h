#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "base/status.h"
#include "rknn/inputs.h"
#include "rknn_api.h"

namespace outcrop::tool {

// A model, run through the public API as any program would. The runtime logs why a call fails.
class Session {
 public:
  static Result<std::unique_ptr<Session>> open(const std::string& path, uint32_t flags = 0);

  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  const std::vector<rknn_tensor_attr>& input_attrs() const { return input_attrs_; }
  const std::vector<rknn_tensor_attr>& output_attrs() const { return output_attrs_; }

  // One whole inference, from the caller's inputs to float32 outputs.
  Status infer(const std::vector<Input>& inputs);
  const std::vector<Array>& outputs() const { return outputs_; }

  // The text of RKNN_QUERY_PERF_DETAIL.
  Result<std::string> layer_report() const;

 private:
  Session() = default;
  Status query_attrs(rknn_query_cmd query, uint32_t count,
                     std::vector<rknn_tensor_attr>& attrs) const;

  rknn_context context_ = 0;
  std::vector<rknn_tensor_attr> input_attrs_;
  std::vector<rknn_tensor_attr> output_attrs_;
  std::vector<Array> outputs_;
};

}  // namespace outcrop::tool
