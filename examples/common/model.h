#pragma once

#include <memory>
#include <string>
#include <vector>

#include "common/picture.h"
#include "rknn_api.h"

namespace example {

// Throws unless `code`, the result of the call `function`, is RKNN_SUCC.
void check(int code, const char* function);

struct DestroyMemory {
  rknn_context context = 0;
  void operator()(rknn_tensor_mem* memory) const { rknn_destroy_mem(context, memory); }
};

// The owner of an rknn_tensor_mem. It must go before its context.
using Memory = std::unique_ptr<rknn_tensor_mem, DestroyMemory>;

// The owner of an rknn_context.
class Context {
 public:
  explicit Context(std::string model_path, uint32_t flags = 0);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context() { rknn_destroy(handle_); }

  rknn_context handle() const { return handle_; }
  rknn_input_output_num counts() const;
  rknn_tensor_attr attr(rknn_query_cmd query, uint32_t index) const;

  // Takes the result of rknn_create_mem or one of its kin.
  Memory own(rknn_tensor_mem* memory) const;
  Memory allocate(uint32_t size) const { return own(rknn_create_mem(handle_, size)); }

 private:
  rknn_context handle_ = 0;
};

// An empty picture of the size that an input takes.
Picture picture_for(const rknn_tensor_attr& input, uint8_t fill = 0);

// A file's picture, stretched to that size.
Picture load_picture_for(const rknn_tensor_attr& input, const std::string& path);

struct Output {
  rknn_tensor_attr attr;
  std::vector<float> values;  // NCHW if 4-D.
};

// The runtime applies the model's mean and std, and quantises.
rknn_input input_for(Picture& picture);

// Those of the last run.
std::vector<Output> get_outputs(const Context& context);

// One inference in the general flow, for a model whose one input takes `picture`.
std::vector<Output> infer(const Context& context, Picture& picture);

}  // namespace example
