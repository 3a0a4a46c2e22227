#include "npu_sim/convolution_operands.h"

#include <climits>

#include "kernels/strided_copy.h"
#include "soc/weight_compression.h"

namespace outcrop::npu_sim {
namespace {

void choose_tile(const Operation& operation, ConvolutionShape& shape) {
  constexpr int64_t kTileBits = 256;
  constexpr int64_t kTileChannels = 32;
  constexpr int64_t kFewestKernels = 16;
  const NpuHardware& npu = operation.npu;
  const int64_t values = kTileBits / bits_of(shape.precision);
  if (shape.is_depthwise) {
    shape.tile_channels = npu.depthwise_tile_atoms * operation.lanes(shape.precision);
    return;
  }
  shape.tile_kernels = npu.has_small_kernel_tiles ? values / 2 : std::max(values, kFewestKernels);
  const int64_t channels = shape.precision == Precision::kTf32 ? kTileChannels / 2 : kTileChannels;
  shape.tile_channels = npu.has_small_channel_tiles ? values : channels;
}

// ---- Features

// The programmed count is padded. Older designs have the real one too, but only modulo 64.
int64_t input_channels(const Operation& operation) {
  constexpr int64_t kModulus = 64;
  const ConvolutionFields& fields = operation.npu.fields.convolution;
  const int64_t padded = operation.registers[fields.channels] + operation.npu.size_bias;
  if (!fields.real_channels_less_one.exists()) {
    return padded;
  }
  const int64_t in_last = operation.registers[fields.real_channels_less_one] % kModulus + 1;
  return std::min(padded, (padded - 1) / kModulus * kModulus + in_last);
}

Result<Cube> read_feature_cube(const Operation& operation, const ConvolutionShape& shape,
                               Precision stored) {
  constexpr int64_t kLineGroup = 4;
  const NpuHardware& npu = operation.npu;
  const ConvolutionFields& fields = npu.fields.convolution;
  const RegisterValues& registers = operation.registers;
  const int64_t fetched_lines = registers.is_set(fields.fetches_single_lines) ? 1 : kLineGroup;
  int64_t line = registers[fields.line_stride];
  int64_t surface = registers[fields.surface_stride];
  if (npu.cube_strides != CubeStrides::kAtoms) {
    line /= fetched_lines;
  }
  if (npu.cube_strides == CubeStrides::kPastFetchedLines) {
    surface = registers.as_signed(fields.surface_stride) + fetched_lines * shape.size.x;
  }
  // Rows that stay in the buffer from the task before lie just above the fetched ones.
  const int64_t kept_rows = fields.fetched_rows.exists()
                                ? shape.size.y - registers[fields.fetched_rows] - npu.size_bias
                                : 0;
  return operation.read_cube(shape.size, input_channels(operation), stored, [&](int64_t number) {
    const int64_t atoms = number * surface - kept_rows * line;
    return SurfacePlace{registers[fields.input_address] + atoms * npu.atom_bytes,
                        line * npu.atom_bytes};
  });
}

Result<int64_t> pixel_line_bytes(const Operation& operation, Pair size, int64_t pixel_bytes) {
  const ConvolutionFields& fields = operation.npu.fields.convolution;
  const int64_t stride = operation.registers[fields.line_stride];
  switch (operation.npu.pixel_stride) {
    case PixelStride::kAtoms: return stride * operation.npu.atom_bytes;
    case PixelStride::kPixels: return stride * pixel_bytes;
    case PixelStride::kNothing: return size.x * pixel_bytes;
    case PixelStride::kAtomsOfImage: break;
  }
  if (operation.registers[fields.fetched_rows] != 1) {
    return operation.unknown({fields.fetched_rows, "pixels that are fetched line by line"});
  }
  return stride * operation.npu.atom_bytes / size.y;
}

Result<Cube> read_pixels(const Operation& operation, const ConvolutionShape& shape,
                         Precision stored) {
  RETURN_IF_ERROR(operation.admit(shape.size, shape.pixel_channels));
  const int64_t pixel_bytes = byte_size(shape.pixel_channels, stored);
  const int64_t row_bytes = shape.size.x * pixel_bytes;
  ASSIGN_OR_RETURN(const int64_t line, pixel_line_bytes(operation, shape.size, pixel_bytes));
  const int64_t address = operation.registers[operation.npu.fields.convolution.input_address];
  ASSIGN_OR_RETURN(const Bytes bytes,
                   operation.memory.read(address, (shape.size.y - 1) * line + row_bytes));
  std::vector<uint8_t> rows(shape.size.y * row_bytes);
  kernels::copy_plane(bytes.data(), rows.data(), {}, {shape.size.y, line, row_bytes}, row_bytes);
  return Cube{shape.size, shape.pixel_channels, is_float(stored),
              decode({rows.data(), shape.size.y * row_bytes}, stored)};
}

void convert_features(const Operation& operation, const ConvolutionShape& shape, Precision stored,
                      Cube& cube) {
  const InputConverterFields& fields = operation.npu.fields.convolution.converter;
  std::array<Converter, kPixelLanes> lanes;
  for (size_t lane = 0; lane < lanes.size(); ++lane) {
    lanes[lane] = operation.converter(fields.lanes[shape.pixel_channels > 0 ? lane : 0]);
    if (operation.npu.converter_shifts_offset) {
      std::swap(lanes[lane].middle_offset, lanes[lane].late_offset);
    }
  }
  const Word mask = operation.registers.is_set(fields.reads_signed)
                        ? ~Word{0}
                        : static_cast<Word>((int64_t{1} << bits_of(stored)) - 1);
  cube.apply_by_place<Word>([&](Word value, int64_t /*pixel*/, int64_t channel) {
    return saturate_to(shape.precision, lanes[channel % kPixelLanes](value & mask));
  });
}

// ---- Weights

Result<Words> decompress(const Operation& operation, Precision precision, int64_t count) {
  constexpr int64_t kSizeUnit = 16;
  constexpr int64_t kStreamAlignment = 64;
  const ConvolutionFields& fields = operation.npu.fields.convolution;
  if (!operation.npu.decompresses_weights || precision != Precision::kInt8) {
    return operation.unknown({fields.is_compressed, "compressed weights of this kind"});
  }
  std::vector<CompressedStream> streams;
  int64_t address = operation.registers[fields.weight_address];
  RegisterField size_field = fields.first_stream_size;
  for (; streams.size() < kWeightStreams; size_field.address += sizeof(uint32_t)) {
    const int64_t size = operation.registers.count(size_field) * kSizeUnit;
    ASSIGN_OR_RETURN(const Bytes bytes, operation.memory.read(address, size));
    streams.push_back(
        {bytes.part(0, kWeightStreamHeaderSize), bytes.from(kWeightStreamHeaderSize)});
    address += round_up(size, kStreamAlignment);
  }
  ASSIGN_OR_RETURN(const std::vector<int8_t> weights, decompress_weights(streams, count));
  return Words(weights.begin(), weights.end());
}

Result<Words> read_stored_weights(const Operation& operation, Precision precision, int64_t count) {
  const ConvolutionFields& fields = operation.npu.fields.convolution;
  if (operation.registers.is_set(fields.is_compressed)) {
    return decompress(operation, precision, count);
  }
  ASSIGN_OR_RETURN(const Bytes bytes,
                   operation.memory.read(operation.registers[fields.weight_address],
                                         byte_size(count, precision)));
  return decode(bytes, precision);
}

// On newer designs an int8 depthwise weight is the sum of two bytes, which alternate in runs.
Result<Words> read_tiled_weights(const Operation& operation, const ConvolutionShape& shape,
                                 int64_t count) {
  const int64_t run = operation.npu.depthwise_run;
  if (run == 0 || !shape.is_depthwise || shape.precision != Precision::kInt8) {
    return read_stored_weights(operation, shape.precision, count);
  }
  ASSIGN_OR_RETURN(const Words pairs,
                   read_stored_weights(operation, shape.precision, 2 * round_up(count, run)));
  Words weights(count);
  for (int64_t i = 0; i < count; ++i) {
    const int64_t place = i / run * 2 * run + i % run;
    const Word zero_term = pairs[place + run];
    weights[i] = pairs[place] + (zero_term == INT8_MIN ? -zero_term : zero_term);
  }
  return weights;
}

// From [kernel tile][channel tile][tap][kernel][channel]. The last tiles are short.
Result<Cube> untile_weights(const Operation& operation, const ConvolutionShape& shape) {
  const int64_t taps = shape.kernel.area();
  const int64_t kernels = shape.is_depthwise ? 1 : shape.kernels;
  const int64_t channels = shape.stored_channels;
  RETURN_IF_ERROR(operation.admit({taps, kernels}, channels));
  ASSIGN_OR_RETURN(const Words tiled,
                   read_tiled_weights(operation, shape, kernels * taps * channels));
  Cube weights = Cube::filled({taps, kernels}, channels, is_float(shape.precision));
  const Word* next = tiled.data();
  for (int64_t first_kernel = 0; first_kernel < kernels; first_kernel += shape.tile_kernels) {
    const int64_t end_kernel = std::min(kernels, first_kernel + shape.tile_kernels);
    for (int64_t first = 0; first < channels; first += shape.tile_channels) {
      const int64_t count = std::min(shape.tile_channels, channels - first);
      for (int64_t tap = 0; tap < taps; ++tap) {
        for (int64_t kernel = first_kernel; kernel < end_kernel; ++kernel, next += count) {
          std::copy_n(next, count, weights.pixel(kernel * taps + tap) + first);
        }
      }
    }
  }
  return weights;
}

}  // namespace

Result<ConvolutionShape> read_convolution_shape(const Operation& operation) {
  constexpr int64_t kOneChannelFormat = 8;
  const ConvolutionFields& fields = operation.npu.fields.convolution;
  const RegisterValues& registers = operation.registers;
  const int64_t bias = operation.npu.size_bias;
  ConvolutionShape shape;
  shape.precision = operation.precision(fields.precision);
  shape.is_depthwise = registers[fields.mode] == operation.npu.depthwise_mode;
  shape.size = operation.pair(fields.size, bias);
  shape.kernel = operation.pair(fields.kernel_size, bias);
  shape.kernels = registers[fields.kernel_count] + bias;
  shape.output.x = registers[fields.output_width] + bias;
  shape.output.y = (registers[fields.output_pixels] + bias) / std::max<int64_t>(shape.output.x, 1);
  RETURN_IF_ERROR(operation.admit(shape.kernel, 1));
  shape.stored_channels =
      registers[fields.kernel_bytes] * CHAR_BIT / (bits_of(shape.precision) * shape.kernel.area());
  if (registers.is_set(fields.pixel_format)) {
    shape.pixel_channels = registers[fields.pixel_format] - kOneChannelFormat + 1;
    if (shape.pixel_channels < 1 || shape.pixel_channels > kPixelLanes ||
        operation.precision(fields.stored_precision) == Precision::kInt4) {
      return operation.unknown({fields.pixel_format, "this packing of input pixels"});
    }
  }
  choose_tile(operation, shape);
  return shape;
}

Result<Cube> read_features(const Operation& operation, const ConvolutionShape& shape) {
  const ConvolutionFields& fields = operation.npu.fields.convolution;
  const Precision stored = operation.precision(fields.stored_precision);
  const bool converts = operation.registers[fields.converter.toggle] == operation.npu.converter_on;
  if (is_float(stored) != is_float(shape.precision) ||
      (!converts && !is_float(stored) && bits_of(stored) > bits_of(shape.precision))) {
    return operation.unknown({fields.stored_precision, "this conversion of a convolution's input"});
  }
  ASSIGN_OR_RETURN(Cube cube, shape.pixel_channels > 0
                                  ? read_pixels(operation, shape, stored)
                                  : read_feature_cube(operation, shape, stored));
  if (converts && !cube.is_float) {
    convert_features(operation, shape, stored, cube);
  }
  return cube;
}

Result<Cube> read_weights(const Operation& operation, const ConvolutionShape& shape) {
  if (!operation.registers.is_set(operation.npu.fields.convolution.has_whole_kernel_rows)) {
    return untile_weights(operation, shape);
  }
  // Each row of a kernel is one run, with four lanes for each column, padded to whole atoms.
  ConvolutionShape by_rows = shape;
  by_rows.kernel.x = 1;
  by_rows.stored_channels = round_up(shape.kernel.x * kPixelLanes, operation.npu.atom_bytes);
  by_rows.tile_channels = by_rows.stored_channels;
  ASSIGN_OR_RETURN(Cube weights, untile_weights(operation, by_rows));
  weights.fit_channels(shape.kernel.x * kPixelLanes);
  weights.size.x *= shape.kernel.x;
  weights.channels = kPixelLanes;
  return weights;
}

}  // namespace outcrop::npu_sim
