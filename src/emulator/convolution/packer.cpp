#include "emulator/convolution/packer.h"

#include <cstring>
#include <optional>
#include <utility>

#include "base/arithmetic.h"

namespace outcrop::emulator {
namespace {

// The pieces of an entry. Each packed phase follows.
enum Piece : size_t { kChoices, kBiases, kScales, kFirstWeights };
enum Choice : size_t { kReadsInt8, kUsesWinograd, kHasFloat16Weights, kChoiceCount };

AlignedBuffer bytes_of_reals(const std::vector<double>& values) {
  return AlignedBuffer::copy_of(
      {values.data(), kSizeOf<double> * static_cast<int64_t>(values.size())});
}

std::vector<double> reals_in(const SharedBytes& bytes) {
  std::vector<double> values(bytes.size() / sizeof(double));
  std::memcpy(values.data(), bytes.data(), values.size() * sizeof(double));
  return values;
}

}  // namespace

Packer::Packer(const Cpu& cpu, WeightStore* store, std::string key)
    : cpu_(cpu), store_(store), key_(std::move(key)) {}

bool Packer::recall(ConvolutionLayer& layer) {
  std::optional<WeightStore::Entry> stored = key_.empty() ? std::nullopt : store_->find(key_);
  const auto size = static_cast<size_t>(layer.output.channels * kSizeOf<double>);
  if (!stored || stored->size() < kFirstWeights || (*stored)[kChoices].size() != kChoiceCount ||
      (*stored)[kBiases].size() != size || (*stored)[kScales].size() != size) {
    return false;
  }
  entry_ = std::move(*stored);
  is_recalled_ = true;
  next_piece_ = kFirstWeights;
  const uint8_t* choices = entry_[kChoices].data();
  uses_winograd_ = choices[kUsesWinograd] != 0;
  const bool reads_int8 = choices[kReadsInt8] != 0 && layer.input_encoding.type == DataType::kInt8;
  if (!reads_int8 && !is_float(layer.input_encoding.type)) {
    layer.input_encoding = kRealValues;
  }
  layer.weights.type = choices[kHasFloat16Weights] != 0 ? DataType::kFloat16 : DataType::kFloat32;
  layer.function.bias = reals_in(entry_[kBiases]);
  layer.function.scale = reals_in(entry_[kScales]);
  layer.starts.assign(layer.output.channels, 0);
  return true;
}

void Packer::note(const ConvolutionLayer& layer, bool uses_winograd) {
  uses_winograd_ = uses_winograd;
  if (key_.empty()) {
    return;
  }
  std::vector<uint8_t> choices(kChoiceCount);
  choices[kReadsInt8] = layer.input_encoding.type == DataType::kInt8 ? 1 : 0;
  choices[kUsesWinograd] = uses_winograd ? 1 : 0;
  choices[kHasFloat16Weights] = layer.weights.type == DataType::kFloat16 ? 1 : 0;
  entry_ = {shared(std::move(choices)), shared(bytes_of_reals(layer.function.bias)),
            shared(bytes_of_reals(layer.function.scale))};
}

PackedWeights Packer::pack(const ConvolutionLayer& layer, WordFormat format, const PhaseAxis& rows,
                           const PhaseAxis& columns) {
  const Packing packing(layer, format, rows, columns, *cpu_.kernels);
  if (!is_recalled_) {
    return packing.with(entry_.emplace_back(shared(packing.write(*cpu_.threads))));
  }
  const size_t piece = next_piece_++;
  has_misfit_ =
      has_misfit_ || piece >= entry_.size() || entry_[piece].bytes().size() != packing.byte_size();
  return packing.with(has_misfit_ ? SharedBytes() : entry_[piece]);
}

Status Packer::finish() {
  if (has_misfit_) {
    return Status::invalid_model("its stored weights do not fit it; compile the model again");
  }
  if (!is_recalled_ && !key_.empty()) {
    store_->add(key_, std::move(entry_));
  }
  return Status::ok();
}

}  // namespace outcrop::emulator
