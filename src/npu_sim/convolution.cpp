#include "npu_sim/convolution.h"

#include <climits>
#include <numeric>

#include "npu_sim/convolution_operands.h"
#include "npu_sim/window_sums.h"

namespace outcrop::npu_sim {
namespace {

// The hardware would compute garbage or hang.
Status check_buffer(const Operation& operation, const ConvolutionShape& shape) {
  constexpr int64_t kBankBytes = int64_t{32} * 1024;
  const ConvolutionFields& fields = operation.npu.fields.convolution;
  const RegisterValues& registers = operation.registers;
  const int64_t data_banks = registers[fields.data_banks];
  const int64_t weight_banks = registers[fields.weight_banks];
  const int64_t channels =
      shape.pixel_channels > 0 ? shape.pixel_channels : registers[fields.channels];
  const int64_t data = byte_size(shape.size.area() * channels, shape.precision);
  const int64_t tile = std::min(shape.kernels, shape.tile_kernels) * registers[fields.kernel_bytes];
  if (operation.npu.buffer_banks > 0 &&
      (weight_banks == 0 || data_banks + weight_banks > operation.npu.buffer_banks ||
       data > data_banks * kBankBytes || tile > weight_banks * kBankBytes)) {
    return Status::invalid_model(
        "its input of {} bytes and kernel tile of {} do not fit {} and {} of the {} banks", data,
        tile, data_banks, weight_banks, operation.npu.buffer_banks);
  }
  return Status::ok();
}

Words read_padding(const Operation& operation, Precision precision, int64_t channels) {
  const ConvolutionFields& fields = operation.npu.fields.convolution;
  const int64_t value = operation.registers[fields.pad_value];
  Words padding(channels, decode_register(value, precision));
  if (operation.registers.is_set(fields.has_whole_kernel_rows)) {
    for (int64_t lane = 0; lane < std::min<int64_t>(channels, kPixelLanes); ++lane) {
      padding[lane] = decode_register(value >> (lane * CHAR_BIT), precision);
    }
  }
  return padding;
}

Cube sum_inputs(const Cube& input, const Filter& filter, const kernels::Kernels& kernels) {
  Filter ones = {filter.windows, true, Precision::kInt32, filter.padding, {}, filter.shift};
  if (filter.is_depthwise) {
    ones.weights.assign(filter.weights.size(), 1);
    return sum_windows(input, ones, kernels);
  }
  const auto total = [&](const Word* pixel) {
    return saturate(std::accumulate(pixel, pixel + input.channels, int64_t{0}));
  };
  Cube totals = Cube::filled(input.size, 1, false);
  for (int64_t pixel = 0; pixel < input.size.area(); ++pixel) {
    totals.words[pixel] = total(input.pixel(pixel));
  }
  ones.padding = {total(filter.padding.data())};
  ones.weights.assign(filter.windows.kernel.area(), 1);
  return sum_windows(totals, ones, kernels);
}

}  // namespace

Result<Stream> convolve(const Operation& operation) {
  const ConvolutionFields& fields = operation.npu.fields.convolution;
  RETURN_IF_ERROR(operation.refuse({{fields.skips_zeros, "the skipping of zeros"}}));
  ASSIGN_OR_RETURN(const ConvolutionShape shape, read_convolution_shape(operation));
  if (shape.precision == Precision::kInt32) {
    return operation.unknown({fields.precision, "convolutions of 32-bit integers"});
  }
  RETURN_IF_ERROR(check_buffer(operation, shape));
  ASSIGN_OR_RETURN(Cube input, read_features(operation, shape));
  ASSIGN_OR_RETURN(Cube weights, read_weights(operation, shape));
  const int64_t channels = std::min(input.channels, weights.channels);
  input.fit_channels(channels);
  weights.fit_channels(channels);

  Filter filter;
  filter.windows = {shape.output,
                    shape.kernel,
                    operation.pair(fields.stride),
                    operation.pair(fields.pad),
                    operation.counts(fields.dilation_less_one),
                    operation.counts(fields.inserted_pixels)};
  filter.is_depthwise = shape.is_depthwise;
  filter.precision = shape.precision;
  filter.padding = read_padding(operation, shape.precision, channels);
  filter.weights = std::move(weights.words);
  filter.shift = Shifter(operation.registers[fields.accumulator_shift],
                         operation.registers.is_set(fields.accumulator_ties_go_up));
  RETURN_IF_ERROR(operation.admit(shape.output, shape.is_depthwise ? channels : shape.kernels,
                                  shape.kernel.area() * (shape.is_depthwise ? 1 : channels)));
  RETURN_IF_ERROR(operation.admit(filter.windows.extent(), channels));
  return Stream{sum_windows(input, filter, operation.kernels),
                shape.is_depthwise ? shape.tile_channels : shape.tile_kernels,
                input.is_float ? Cube{} : sum_inputs(input, filter, operation.kernels)};
}

}  // namespace outcrop::npu_sim
