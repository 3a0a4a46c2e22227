#include "support/emulation.h"

#include <cmath>
#include <stdexcept>

#include "core/context.h"
#include "emulator/emulator.h"

namespace outcrop::test {
namespace {

using Arrays = std::vector<std::vector<float>>;

Result<Arrays> try_to_emulate(Bytes bytes, Arrays inputs, const Emulation& how) {
  ASSIGN_OR_RETURN(ModelFile file, read_model_file(AlignedBuffer::copy_of(bytes)));
  ASSIGN_OR_RETURN(const SocInfo* soc, find_target_soc(file.info.soc, file.info.npu_design));
  const Cpu cpu = {how.kernels, ThreadPool::shared(how.threads)};
  const emulator::Emulator backend(cpu, how.tuning);
  ASSIGN_OR_RETURN(const auto model, Model::create(std::move(file), *soc, cpu, {&backend}));
  ASSIGN_OR_RETURN(const auto context, Context::create(model, 0));
  for (uint32_t index = 0; index < inputs.size(); ++index) {
    const auto size = static_cast<uint32_t>(inputs[index].size() * sizeof(float));
    const rknn_input input = {index, inputs[index].data(), size,
                              0,     RKNN_TENSOR_FLOAT32,  RKNN_TENSOR_NCHW};
    RETURN_IF_ERROR(context->set_inputs(&input, 1));
  }
  RETURN_IF_ERROR(context->run());
  Arrays outputs;
  for (const Endpoint& endpoint : model->outputs()) {
    std::vector<float>& values = outputs.emplace_back(endpoint.count());
    rknn_output output = {1, 1, endpoint.index(), values.data(),
                          static_cast<uint32_t>(values.size() * sizeof(float))};
    RETURN_IF_ERROR(context->get_outputs(&output, 1));
  }
  return outputs;
}

}  // namespace

Arrays emulate(const std::vector<uint8_t>& model, Arrays inputs, const Emulation& how) {
  Result<Arrays> outputs = try_to_emulate(Bytes(model.data(), static_cast<int64_t>(model.size())),
                                          std::move(inputs), how);
  if (!outputs.is_ok()) {
    throw std::runtime_error(outputs.status().message());
  }
  return std::move(outputs).value();
}

double largest_difference(const std::vector<float>& left, const std::vector<float>& right) {
  double largest = left.size() == right.size() ? 0 : HUGE_VAL;
  for (size_t i = 0; i < std::min(left.size(), right.size()); ++i) {
    const double difference = std::abs(left[i] - right[i]);
    largest = std::isnan(difference) ? HUGE_VAL : std::max(largest, difference);
  }
  return largest;
}

}  // namespace outcrop::test
