#include "emulator/convolution/winograd.h"

#include <algorithm>

#include "base/arithmetic.h"

namespace outcrop::emulator {
namespace {

using kernels::kWinogradPoints;
using kernels::kWinogradSide;
using kernels::kWordBytes;

constexpr int64_t kTaps = 3;
constexpr int64_t kKiB = 1024;
// The weights are 16 / 9 times as large, and each chunk reads them all: they must stay in the
// cache.
constexpr int64_t kMostWeightBytes = 512 * kKiB;
constexpr int64_t kBandBytes = 192 * kKiB;
constexpr int64_t kMostRowBytes = 1024 * kKiB;
constexpr int64_t kChunkKernelTiles = 4;
// On the way, a sum can be 9 points of 4 inputs each.
constexpr double kSumGrowth = 36;

// Twice Winograd's matrix G: the share of each tap in each point, along one axis.
constexpr float kTapShares[kWinogradSide][kTaps] = {{2, 0, 0}, {1, 1, 1}, {1, -1, 1}, {0, 0, 2}};

// The 1x1 convolution of one point.
ConvolutionLayer point_layer(const ConvolutionLayer& layer, int row, int column) {
  const auto depth = static_cast<Eigen::Index>(layer.depth());
  ConvolutionLayer point;
  point.input = layer.input;
  point.output = layer.output;
  point.input_encoding.type = DataType::kInt8;
  if (layer.weights.empty()) {
    return point;
  }
  point.starts.resize(layer.output.channels);
  point.weights.resize(layer.output.channels * depth);
  for (int64_t channel = 0; channel < layer.output.channels; ++channel) {
    Eigen::Map<Eigen::ArrayXf> weights(&point.weights[channel * depth], depth);
    for (Eigen::Index tap = 0; tap < kTaps * kTaps; ++tap) {
      weights += kTapShares[row][tap / kTaps] * kTapShares[column][tap % kTaps] *
                 layer.kernel(channel).segment(tap * depth, depth);
    }
  }
  // What all inputs or all outputs have in common passes through this point alone, times 4.
  if (row == 1 && column == 1) {
    point.input_encoding.zero_point = 4 * layer.input_encoding.zero_point;
    std::transform(layer.starts.begin(), layer.starts.end(), point.starts.begin(),
                   [](int32_t start) { return 4 * start; });
  }
  return point;
}

// Whole tiles, so an odd width gets one more column.
PhaseAxis tiled_columns(const ConvolutionLayer& layer) {
  return split_into_phases(layer.window.columns, false, round_up(layer.output.columns, 2)).front();
}

}  // namespace

bool WinogradConvolution::suits(const ConvolutionLayer& layer, const kernels::Kernels& kernels) {
  const auto is_plain = [](const WindowAxis& axis) {
    return axis.kernel == kTaps && axis.stride == 1 && axis.dilation == 1;
  };
  const ImageSize& output = layer.output;
  const int64_t depth = layer.depth();
  const bool is_3x3_int8 = is_plain(layer.window.rows) && is_plain(layer.window.columns) &&
                           !layer.is_transposed && layer.input_encoding.type == DataType::kInt8;
  const bool fills_vectors =
      depth % (2 * kernels.lanes) == 0 && output.channels % kernels.lanes == 0 &&
      (output.rows / 2) * (output.columns / 2) >= kChunkKernelTiles * kernels.tile_rows;
  const bool fits_cache =
      kWinogradPoints * depth * output.channels * kSizeOf<int16_t> <= kMostWeightBytes &&
      output.columns * (depth + output.channels) * kWordBytes <= kMostRowBytes;
  if (kernels.has_byte_words || !is_3x3_int8 || !fills_vectors || !fits_cache) {
    return false;
  }
  for (int64_t channel = 0; !layer.weights.empty() && channel < output.channels; ++channel) {
    const double largest = layer.largest_sum(channel) + std::abs(layer.starts[channel]);
    if (largest * kSumGrowth > INT32_MAX ||
        layer.kernel(channel).abs().maxCoeff() * kTaps * kTaps > INT16_MAX) {
      return false;
    }
  }
  return true;
}

Result<WinogradConvolution> WinogradConvolution::create(const ConvolutionLayer& layer,
                                                        Encoding output,
                                                        std::optional<Encoding> addend,
                                                        const Cpu& cpu, Packer& packer) {
  return WinogradConvolution(layer, output, addend, cpu, packer);
}

WinogradConvolution::WinogradConvolution(const ConvolutionLayer& layer, Encoding output,
                                         std::optional<Encoding> addend, const Cpu& cpu,
                                         Packer& packer)
    : kernels_(cpu.kernels),
      finish_(*cpu.kernels, DataType::kInt32, layer.function, output, addend),
      batch_(layer.batch),
      input_(layer.input),
      output_(layer.output),
      top_pad_(layer.window.rows.pad),
      tiles_across_(divide_up(output_.columns, 2)),
      sums_row_bytes_(2 * tiles_across_ * output_.channels * kWordBytes),
      stager_(layer, tiled_columns(layer), *cpu.kernels) {
  const PhaseAxis single = split_into_phases({}, false, 1).front();
  for (int point = 0; point < kWinogradPoints; ++point) {
    weights_.push_back(packer.pack(point_layer(layer, point / kWinogradSide, point % kWinogradSide),
                                   single, single));
  }
  choose_bands(cpu.threads->thread_count());
  lay_out_scratch();
}

void WinogradConvolution::choose_bands(int thread_count) {
  chunk_tiles_ = kChunkKernelTiles * kernels_->tile_rows;
  const int64_t tiles_down = divide_up(output_.rows, 2);
  const int64_t fitting = divide_up(kBandBytes, 2 * (stager_.row_bytes() + sums_row_bytes_));
  const int64_t bands = round_up(divide_up(tiles_down, fitting), thread_count);
  band_rows_ = 2 * divide_up(tiles_down, bands);

  for (int64_t row = 0; row < band_rows_; row += 2) {
    for (int64_t column = 0; column < output_.columns; column += 2) {
      input_offsets_.push_back(
          static_cast<int32_t>(row * stager_.row_bytes() + column * stager_.pixel_bytes()));
      sum_offsets_.push_back(
          static_cast<int32_t>(row * sums_row_bytes_ + column * output_.channels * kWordBytes));
    }
  }
  for (int64_t tile = 0; tile < chunk_tiles_; ++tile) {
    point_offsets_.push_back(static_cast<int32_t>(tile * stager_.pixel_bytes()));
  }
}

void WinogradConvolution::lay_out_scratch() {
  // An odd number of lines, or the 16 arrays would fight for the same sets of the cache.
  const auto spaced = [](int64_t size) { return round_up(size, 2 * kCacheLine) + kCacheLine; };
  point_stride_ = spaced(chunk_tiles_ * stager_.pixel_bytes());
  point_sums_stride_ = spaced(chunk_tiles_ * output_.channels * kWordBytes);
  scratch_.line = spaced((band_rows_ + 2) * stager_.row_bytes());
  scratch_.points = scratch_.line + spaced(stager_.line_bytes());
  scratch_.point_sums = scratch_.points + kWinogradPoints * point_stride_;
  scratch_.sums = scratch_.point_sums + kWinogradPoints * point_sums_stride_;
  scratch_.end = scratch_.sums + band_rows_ * sums_row_bytes_;
}

void WinogradConvolution::run(const uint8_t* input, const uint8_t* addend, uint8_t* output,
                              const Frame& frame) const {
  const int64_t bands = divide_up(output_.rows, band_rows_);
  frame.threads.run(batch_ * bands, [&](int64_t task, int thread) {
    const int64_t sample = task / bands;
    const int64_t first_row = task % bands * band_rows_;
    const int64_t rows = std::min(band_rows_, output_.rows - first_row);
    uint8_t* scratch = frame.scratch_of(thread);
    stager_.stage(input + sample * input_.count(), first_row - top_pad_, round_up(rows, 2) + 2,
                  scratch + scratch_.line, scratch);

    const int64_t tiles = divide_up(rows, 2) * tiles_across_;
    for (int64_t first = 0; first < tiles; first += chunk_tiles_) {
      sum_tiles(first, std::min(chunk_tiles_, tiles - first), scratch);
    }

    const int64_t row_size = output_.columns * output_.channels;
    for (int64_t row = 0; row < rows; ++row) {
      const int64_t offset = sample * output_.count() + (first_row + row) * row_size;
      finish_.run(scratch + scratch_.sums + row * sums_row_bytes_,
                  addend == nullptr ? nullptr : addend + offset, output + offset, row_size);
    }
  });
}

void WinogradConvolution::sum_tiles(int64_t first_tile, int64_t tile_count,
                                    uint8_t* scratch) const {
  uint8_t* points = scratch + scratch_.points;
  uint8_t* point_sums = scratch + scratch_.point_sums;
  kernels_->to_winograd({scratch, stager_.row_bytes(), stager_.pixel_bytes(),
                         &input_offsets_[first_tile], tile_count, points, point_stride_});

  constexpr int32_t kOnlyRun = 0;
  kernels::Accumulation job;
  job.pixel_offsets = point_offsets_.data();
  job.pixel_count = tile_count;
  job.run_offsets = &kOnlyRun;
  job.run_count = 1;
  job.run_words = weights_.front().run_words;
  job.channels = output_.channels;
  for (int point = 0; point < kWinogradPoints; ++point) {
    job.input = points + point * point_stride_;
    job.weights = weights_[point].bytes.data();
    job.sums = point_sums + point * point_sums_stride_;
    kernels_->dense_int8(job);
  }

  kernels_->from_winograd({scratch + scratch_.sums, sums_row_bytes_, output_.channels * kWordBytes,
                           &sum_offsets_[first_tile], tile_count, point_sums, point_sums_stride_});
}

}  // namespace outcrop::emulator
