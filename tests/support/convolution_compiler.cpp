#include "support/convolution_compiler.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/arithmetic.h"
#include "base/bytes.h"
#include "base/half.h"
#include "rknn_generated.h"

namespace outcrop::test {
namespace {

using Registers = std::map<uint16_t, uint32_t>;

constexpr int64_t kTile = 16;
constexpr int64_t kBiasGroup = 8;
constexpr int kGainShift = 14;
constexpr int kTableReach = 16384;
constexpr double kSigmoidReach = 8;
constexpr int kTableEntryShift = 15;

// One output channel, as the file stores it.
struct Channel {
  std::vector<double> weights;
  double bias = 0;
  int zero_term = 0;
  int gain = 1;
};

struct Layer {
  const ConvolutionSpec& spec;
  bool is_float;
  int64_t taps;
  int64_t depth;
  std::vector<Channel> channels;
  double unit = 1;  // The real value of 1 behind the first stage.

  bool has(const char* step) const { return spec.op.find(step) != std::string::npos; }
};

void quantize(Layer& layer, Encoding input) {
  std::vector<Encoding> encodings;
  double largest_scale = 0;
  for (const Channel& channel : layer.channels) {
    const auto [low, high] = std::minmax_element(channel.weights.begin(), channel.weights.end());
    encodings.push_back(int8_range(*low, std::max(*high, 1e-6)));
    largest_scale = std::max<double>(largest_scale, encodings.back().scale);
  }
  layer.unit = largest_scale * input.scale;
  for (size_t number = 0; number < encodings.size(); ++number) {
    Channel& channel = layer.channels[number];
    channel.gain = static_cast<int>(
        std::ceil(std::ldexp(encodings[number].scale / largest_scale, kGainShift)));
    channel.zero_term = -encodings[number].zero_point;
    const double scale = std::ldexp(channel.gain * largest_scale, -kGainShift);
    channel.bias = std::round(channel.bias / (scale * input.scale));
    for (double& weight : channel.weights) {
      weight =
          std::clamp<double>(std::round(weight / scale) - channel.zero_term, INT8_MIN, INT8_MAX);
      channel.bias -= input.zero_point * (weight + channel.zero_term);
    }
  }
}

WrittenTensor tile_weights(const Layer& layer) {
  const ConvolutionSpec& spec = layer.spec;
  const auto outputs = static_cast<int64_t>(layer.channels.size());
  const int64_t kernels = spec.is_depthwise ? 1 : outputs;
  const int64_t channels = spec.is_depthwise ? outputs : layer.depth;
  const int64_t group_kernels = spec.is_depthwise ? 1 : kTile;
  const DataType type = layer.is_float ? DataType::kFloat16 : DataType::kInt8;
  const int64_t rows = spec.window.rows.kernel;
  const int64_t columns = spec.window.columns.kernel;

  WrittenTensor tensor;
  tensor.kind = static_cast<int>(file::TensorKind::Weight);
  tensor.layout = static_cast<int>(file::Layout::TiledWeight);
  tensor.element_type =
      static_cast<int>(layer.is_float ? file::ElementType::Float16 : file::ElementType::Int8);
  tensor.shape = {kernels, channels, rows, columns};
  if (layer.has("Transpose")) {
    std::swap(tensor.shape[0], tensor.shape[1]);
  }
  tensor.native_shape = {divide_up(kernels, group_kernels),
                         divide_up(channels, kTile),
                         rows,
                         columns,
                         group_kernels,
                         kTile};
  const Strides strides = strides_of(tensor.native_shape, Layout::kRowMajor);
  tensor.size = element_count(tensor.native_shape) * size_of(type);
  tensor.data.resize(tensor.size);
  for (int64_t output = 0; output < outputs; ++output) {
    for (int64_t i = 0; i < layer.depth * layer.taps; ++i) {
      const int64_t kernel = spec.is_depthwise ? 0 : output;
      const int64_t channel = spec.is_depthwise ? output : i / layer.taps;
      const int64_t tap = layer.has("Transpose") ? layer.taps - 1 - i % layer.taps : i % layer.taps;
      const int64_t position = kernel / group_kernels * strides[0] + channel / kTile * strides[1] +
                               tap * strides[3] + kernel % group_kernels * kTile + channel % kTile;
      store_element(type, tensor.data.data(), position, layer.channels[output].weights[i]);
    }
  }
  return tensor;
}

WrittenTensor write_biases(const Layer& layer) {
  const auto count = static_cast<int64_t>(layer.channels.size());
  const int64_t record_size = kBiasGroup * (layer.is_float ? 4 : 8);
  WrittenTensor tensor;
  tensor.kind = static_cast<int>(file::TensorKind::Weight);
  tensor.element_type =
      static_cast<int>(layer.is_float ? file::ElementType::Float32 : file::ElementType::Int32);
  tensor.shape = tensor.native_shape = {count};
  tensor.size = divide_up(count, kBiasGroup) * record_size;
  tensor.data.resize(tensor.size);
  for (int64_t number = 0; number < count; ++number) {
    const Channel& channel = layer.channels[number];
    uint8_t* record = &tensor.data[number / kBiasGroup * record_size];
    const int64_t lane = number % kBiasGroup;
    store_element(layer.is_float ? DataType::kFloat32 : DataType::kInt32, record, lane,
                  channel.bias);
    if (!layer.is_float) {
      store_element(DataType::kInt16, record + 4 * kBiasGroup, lane, channel.zero_term);
      store_element(DataType::kInt16, record + 6 * kBiasGroup, lane, channel.gain);
    }
  }
  return tensor;
}

// value = multiplier / 2^shift, with a multiplier of 15 bits.
std::pair<uint32_t, uint32_t> as_fraction(double value) {
  int exponent = 0;
  const double mantissa = std::frexp(value, &exponent);
  return {static_cast<uint32_t>(std::ldexp(mantissa, 15)), 15 - exponent};
}

WrittenTask sigmoid_upload() {
  WrittenTask task = {0x18, {}};
  for (const int side : {0, 1}) {
    task.writes.emplace_back(0x4100, 0x20000 | side << 16);
    for (int entry = 0; entry <= 512; ++entry) {
      const double x = (side - 1 + entry / 512.0) * kSigmoidReach;
      task.writes.emplace_back(0x4104, std::lround(std::ldexp(1 / (1 + std::exp(-x)), 15)));
    }
  }
  return task;
}

void set_second_operand(const Layer& layer, double factor, bool is_for_negatives_only,
                        Registers& registers) {
  const auto [multiplier, shift] = as_fraction(factor);
  registers[0x4060] = 0x02;
  if (layer.is_float) {
    registers[0x4068] = uint32_t{to_half(static_cast<float>(factor)).bits} << 16;
  } else {
    registers[0x4068] = multiplier << 16 | (is_for_negatives_only ? 0 : shift << 8);
    registers[0x4010] |= shift << 10;
  }
}

Registers set_registers(const Layer& layer, Encoding result) {
  Registers registers = {{0x100C, layer.spec.is_depthwise ? 3 : 0},
                         {0x301C, 0},
                         {0x4010, layer.is_float ? 0 : kGainShift << 4},
                         {0x4040, 0x10},
                         {0x4048, layer.is_float ? 0 : kGainShift << 8},
                         {0x4054, 0},
                         {0x4060, 0x53},
                         {0x4080, result.zero_point},
                         {0x501C, layer.is_float ? 0x02 : 0x0E}};
  double unit = layer.unit;
  if (layer.has("LeakyRelu")) {
    set_second_operand(layer, ConvolutionSpec::kLeakySlope, true, registers);
  }
  if (layer.has("Sigmoid")) {
    set_second_operand(layer, unit * kTableReach / kSigmoidReach, false, registers);
    registers.insert({{0x4110, -kTableReach},
                      {0x411C, kTableReach},
                      {0x4120, 0},
                      {0x4124, 0},
                      {0x4128, 0},
                      {0x412C, 0}});
    unit = std::ldexp(1, -kTableEntryShift);
  }
  const auto maximum = static_cast<float>(ConvolutionSpec::kClipMaximum / unit);
  registers[0x406C] = layer.is_float ? bit_cast<uint32_t>(maximum) : std::lround(maximum);
  std::tie(registers[0x4084], registers[0x4088]) = as_fraction(unit / result.scale);
  return registers;
}

}  // namespace

CompiledConvolution compile_convolution(const ConvolutionSpec& spec, const TensorSpec& input,
                                        const TensorSpec& result) {
  Layer layer = {spec,
                 is_float(input.encoding.type),
                 spec.window.rows.kernel * spec.window.columns.kernel,
                 spec.is_depthwise ? 1 : input.shape[kChannelAxis],
                 {}};
  auto weights = spec.weights.begin();
  for (const float bias : spec.bias) {
    layer.channels.push_back({{weights, weights + layer.depth * layer.taps}, bias});
    weights += layer.depth * layer.taps;
  }
  if (!layer.is_float) {
    quantize(layer, input.encoding);
  }
  CompiledConvolution compiled = {tile_weights(layer), write_biases(layer), {}};
  if (layer.has("Sigmoid")) {
    compiled.tasks.push_back(sigmoid_upload());
  }
  const Registers registers = set_registers(layer, result.encoding);
  compiled.tasks.push_back({0x09, {registers.begin(), registers.end()}});
  return compiled;
}

}  // namespace outcrop::test
