// run_onnxruntime MODEL INPUT.npy... --output-dir FOLDER: as `rknn run`, but on ONNX Runtime with
// its default options. It knows an exported model only through that runtime, never our reader.
#include <onnxruntime_cxx_api.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "base/file.h"
#include "rknn/array.h"

namespace outcrop::test {
namespace {

using tool::Array;

template <typename T>
T value_of(Result<T> result) {
  if (!result.is_ok()) {
    throw std::runtime_error(result.status().message());
  }
  return std::move(result).value();
}

// The list under the first of the keys that the metadata has, or none.
std::vector<double> find_numbers(const Ort::Session& session,
                                 const std::vector<std::string>& keys) {
  const Ort::AllocatorWithDefaultOptions allocator;
  for (const std::string& key : keys) {
    const Ort::AllocatedStringPtr text =
        session.GetModelMetadata().LookupCustomMetadataMapAllocated(key.c_str(), allocator);
    if (text) {
      const nlohmann::json numbers = nlohmann::json::parse(text.get());
      return {numbers.begin(), numbers.end()};
    }
  }
  return {};
}

// One sample of an input, normalised, and NCHW if 4-D.
Ort::Value make_input(const Ort::Session& session, size_t number, const Array& given,
                      int64_t sample) {
  const std::string name = session.GetInputNames()[number];
  const std::vector<double> mean = find_numbers(session, {"mean." + name, "mean"});
  const std::vector<double> deviation = find_numbers(session, {"std." + name, "std"});
  const Ort::TypeInfo type = session.GetInputTypeInfo(number);
  const Shape shape = type.GetTensorTypeAndShapeInfo().GetShape();
  const ONNXTensorElementDataType element = type.GetTensorTypeAndShapeInfo().GetElementType();
  Ort::Value input = Ort::Value::CreateTensor(Ort::AllocatorWithDefaultOptions(), shape.data(),
                                              shape.size(), element);

  const int64_t count = element_count(shape);
  const int64_t channels = shape.size() > kChannelAxis ? shape[kChannelAxis] : 1;
  const int64_t pixels = product(shape, kRowAxis, shape.size());
  for (int64_t i = 0; i < count; ++i) {
    const int64_t channel = i / pixels % channels;
    const int64_t pixel = i / (pixels * channels) * pixels + i % pixels;
    const double x = given.at(sample * count + (is_image(shape) ? pixel * channels + channel : i));
    store_element(data_type_of_onnx(element).value_or(DataType::kFloat32),
                  input.GetTensorMutableRawData(), i,
                  mean.empty() ? x : (x - mean[channel]) / deviation[channel]);
  }
  return input;
}

void append(const Ort::Value& output, Array& all) {
  const Ort::TensorTypeAndShapeInfo info = output.GetTensorTypeAndShapeInfo();
  const DataType type = data_type_of_onnx(info.GetElementType()).value_or(DataType::kFloat32);
  Array part = Array::zeros(DataType::kFloat32, info.GetShape());
  for (int64_t i = 0; i < part.count(); ++i) {
    store_element(part.type, part.bytes.data(), i,
                  load_element(type, output.GetTensorRawData(), i));
  }
  if (all.bytes.empty()) {
    all = std::move(part);
    return;
  }
  all.shape.at(kBatchAxis) += part.shape.at(kBatchAxis);
  all.bytes.insert(all.bytes.end(), part.bytes.begin(), part.bytes.end());
}

// With AMX, ONNX Runtime 1.24 gives some int8 convolutions another wrong result in each run.
// Linux grants AMX to no process whose signal stack is too small for the 8 KiB of its registers.
void do_without_amx() {
  constexpr size_t kSignalStackBytes = 8192;
  static std::array<char, kSignalStackBytes> memory;
  stack_t stack{};
  stack.ss_sp = memory.data();
  stack.ss_size = memory.size();
  if (sigaltstack(&stack, nullptr) != 0) {
    std::cerr << "no small signal stack: ONNX Runtime may use AMX\n";
  }
}

void run(const std::string& model, const std::vector<Array>& arrays, const std::string& folder) {
  const Ort::Env environment(ORT_LOGGING_LEVEL_ERROR);
  Ort::SessionOptions options;
  options.SetIntraOpNumThreads(1);
  Ort::Session session(environment, model.c_str(), options);
  const std::vector<double> batch = find_numbers(session, {"rknn.batch_size"});
  const int64_t samples = batch.empty() ? 1 : static_cast<int64_t>(batch.front());

  std::vector<Array> outputs(session.GetOutputCount());
  for (int64_t sample = 0; sample < samples; ++sample) {
    Ort::IoBinding binding(session);
    for (size_t number = 0; number < session.GetInputCount(); ++number) {
      binding.BindInput(session.GetInputNames()[number].c_str(),
                        make_input(session, number, arrays.at(number), sample));
    }
    for (const std::string& name : session.GetOutputNames()) {
      binding.BindOutput(name.c_str(),
                         Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault));
    }
    session.Run(Ort::RunOptions(), binding);
    const std::vector<Ort::Value> values = binding.GetOutputValues();
    for (size_t number = 0; number < outputs.size(); ++number) {
      append(values.at(number), outputs[number]);
    }
  }
  for (size_t number = 0; number < outputs.size(); ++number) {
    const std::string path = fmt::format("{}/output_{}.npy", folder, number);
    if (const Status status = tool::write_npy(path, outputs[number]); !status.is_ok()) {
      throw std::runtime_error(status.message());
    }
  }
}

}  // namespace
}  // namespace outcrop::test

int main(int argc, char** argv) try {
  using outcrop::test::value_of;
  constexpr int kFirstInput = 2;
  constexpr int kTrailingArguments = 2;
  if (argc < kFirstInput + kTrailingArguments) {
    return EXIT_FAILURE;
  }
  std::vector<outcrop::tool::Array> arrays;
  for (int number = kFirstInput; number < argc - kTrailingArguments; ++number) {
    const outcrop::AlignedBuffer file = value_of(outcrop::read_file(argv[number]));
    arrays.push_back(value_of(outcrop::tool::parse_npy(file.bytes())));
  }
  outcrop::test::do_without_amx();
  outcrop::test::run(argv[1], arrays, argv[argc - 1]);
  return EXIT_SUCCESS;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return EXIT_FAILURE;
}
