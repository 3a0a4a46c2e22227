// With all optimisations on, and its input and outputs bound beforehand.
#include <onnxruntime_cxx_api.h>

#include "contestant.h"

namespace outcrop::tool {
namespace {

class OnnxRuntime {
 public:
  explicit OnnxRuntime(Entry& entry) : entry_(entry) {}

  void load() {
    Ort::SessionOptions options;
    options.SetIntraOpNumThreads(entry_.threads).SetGraphOptimizationLevel(ORT_ENABLE_ALL);
    session_ = Ort::Session(environment_, entry_.model.c_str(), options);
  }

  void bind() {
    const auto memory = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
    const std::vector<int64_t> shape =
        session_.GetInputTypeInfo(0).GetTensorTypeAndShapeInfo().GetShape();
    const Ort::Value input =
        Ort::Value::CreateTensor(memory, entry_.input.data(), entry_.input.size(), shape.data(),
                                 shape.size(), ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT);
    binding_ = Ort::IoBinding(session_);
    binding_.BindInput(session_.GetInputNames().front().c_str(), input);
    for (const std::string& name : session_.GetOutputNames()) {
      binding_.BindOutput(name.c_str(), memory);
    }
  }

  void infer() { session_.Run(Ort::RunOptions(), binding_); }

  std::string_view first_output() const {
    const Ort::Value output = std::move(binding_.GetOutputValues().front());
    return {static_cast<const char*>(output.GetTensorRawData()), output.GetTensorSizeInBytes()};
  }

 private:
  Entry& entry_;
  Ort::Env environment_{ORT_LOGGING_LEVEL_ERROR};
  Ort::Session session_{nullptr};
  Ort::IoBinding binding_{nullptr};
};

}  // namespace
}  // namespace outcrop::tool

int main(int argc, char** argv) {
  return outcrop::tool::compete<outcrop::tool::OnnxRuntime>(argc, argv);
}
