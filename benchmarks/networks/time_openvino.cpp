// Tuned for latency. Floats stay float32, where it would choose bfloat16 on some CPUs.
#include <cstring>

#include "contestant.h"

// Its package has no headers. Each function returns 0 on success.
extern "C" {
int ov_core_create(void** core);
int ov_core_compile_model_from_file(void* core, const char* path, const char* device,
                                    size_t word_count, void** model, ...);
int ov_compiled_model_create_infer_request(void* model, void** request);
int ov_infer_request_get_input_tensor(void* request, void** tensor);
int ov_infer_request_get_output_tensor_by_index(void* request, size_t index, void** tensor);
int ov_infer_request_infer(void* request);
int ov_tensor_data(void* tensor, void** data);
int ov_tensor_get_byte_size(void* tensor, size_t* size);
const char* ov_get_last_err_msg();
}

namespace outcrop::tool {
namespace {

void check(int code) {
  if (code != 0) {
    throw std::runtime_error(ov_get_last_err_msg());
  }
}

std::pair<char*, size_t> memory_of(void* tensor) {
  void* data = nullptr;
  size_t size = 0;
  check(ov_tensor_data(tensor, &data));
  check(ov_tensor_get_byte_size(tensor, &size));
  return {static_cast<char*>(data), size};
}

class OpenVino {
 public:
  explicit OpenVino(const Entry& entry) : entry_(entry) { check(ov_core_create(&core_)); }

  void load() {
    constexpr size_t kWords = 6;
    void* model = nullptr;
    check(ov_core_compile_model_from_file(core_, entry_.model.c_str(), "CPU", kWords, &model,
                                          "PERFORMANCE_HINT", "LATENCY", "INFERENCE_NUM_THREADS",
                                          std::to_string(entry_.threads).c_str(),
                                          "INFERENCE_PRECISION_HINT", "f32"));
    check(ov_compiled_model_create_infer_request(model, &request_));
  }

  void bind() {
    void* tensor = nullptr;
    check(ov_infer_request_get_input_tensor(request_, &tensor));
    const auto [data, size] = memory_of(tensor);
    std::memcpy(data, entry_.input.data(), std::min(size, entry_.input.size()));
  }

  void infer() { check(ov_infer_request_infer(request_)); }

  std::string_view first_output() const {
    void* tensor = nullptr;
    check(ov_infer_request_get_output_tensor_by_index(request_, 0, &tensor));
    const auto [data, size] = memory_of(tensor);
    return {data, size};
  }

 private:
  const Entry& entry_;
  void* core_ = nullptr;
  void* request_ = nullptr;
};

}  // namespace
}  // namespace outcrop::tool

int main(int argc, char** argv) {
  return outcrop::tool::compete<outcrop::tool::OpenVino>(argc, argv);
}
