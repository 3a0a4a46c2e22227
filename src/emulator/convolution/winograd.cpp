#include "emulator/convolution/winograd.h"

#include <algorithm>

#include "base/arithmetic.h"

namespace outcrop::emulator {
namespace {

using kernels::kWinogradPoints;
using kernels::kWinogradTaps;
using kernels::kWordBytes;

constexpr int64_t kSide = kernels::kWinogradOutputs;
constexpr int64_t kKiB = 1024;
constexpr int64_t kMostWeightBytes = 5 * kKiB * kKiB;
constexpr int64_t kMostRowBytes = 256 * kKiB;
// These share the second-level cache with the weights.
constexpr int64_t kBandBytes = 128 * kKiB;
constexpr int64_t kChunkBytes = 160 * kKiB;
constexpr int64_t kFinishedBytes = 16 * kKiB;
// Each chunk reads all weights once.
constexpr int64_t kFewestChunkTiles = kernels::kTilePixels / 2;

// In whole tiles.
PhaseAxis tiled_columns(const ConvolutionLayer& layer) {
  return split_into_phases(layer.window.columns, false, round_up(layer.output.columns, kSide))
      .front();
}

// With room for one more vector. An odd number of lines, or the 36 arrays would fight for the same
// sets of the cache.
int64_t spaced(int64_t size) { return round_up(size, 2 * kCacheLine) + kCacheLine; }

std::vector<int32_t> multiples_of(int64_t step, int64_t count) {
  std::vector<int32_t> multiples(count);
  for (int64_t number = 0; number < count; ++number) {
    multiples[number] = static_cast<int32_t>(number * step);
  }
  return multiples;
}

// Whether it takes clearly less time than the direct form. Costs are in products.
bool pays(const ConvolutionLayer& layer) {
  constexpr double kTilesPerWeightTransform = 5;
  constexpr double kPerInputPoint = 6;
  constexpr double kPerOutputPoint = 12;
  const auto inputs = static_cast<double>(layer.depth());
  const auto outputs = static_cast<double>(layer.output.channels);
  const auto tiles = static_cast<double>(divide_up(layer.output.rows, kSide) *
                                         divide_up(layer.output.columns, kSide));
  const double per_point = (tiles + kTilesPerWeightTransform) * inputs * outputs +
                           tiles * (kPerInputPoint * inputs + kPerOutputPoint * outputs);
  return kWinogradPoints * per_point <
         static_cast<double>(layer.output.count()) * static_cast<double>(layer.kernel_size());
}

}  // namespace

bool WinogradConvolution::suits(const ConvolutionLayer& layer, const kernels::Kernels& kernels) {
  // See kernels/generic/winograd.h.
  constexpr int64_t kWeightGrowth = 49;
  constexpr int64_t kSumLimit = int64_t{1} << 25;
  const auto is_plain = [](const WindowAxis& axis) {
    return axis.kernel == kWinogradTaps && axis.stride == 1 && axis.dilation == 1;
  };
  const auto stays_exact = [](const KernelFacts& facts) {
    return facts.largest_size() * kWeightGrowth <= INT16_MAX &&
           facts.sum_of_sizes * -INT8_MIN < kSumLimit;
  };
  const int64_t depth = layer.depth();
  const bool is_3x3_int8 = is_plain(layer.window.rows) && is_plain(layer.window.columns) &&
                           !layer.is_transposed && layer.input_encoding.type == DataType::kInt8;
  const bool fits =
      is_within({kWinogradPoints, depth, layer.output.channels, 2}, kMostWeightBytes) &&
      is_within({layer.output.columns, depth, 2}, kMostRowBytes);
  return !kernels.has_byte_words && is_3x3_int8 && depth % 2 == 0 && fits && pays(layer) &&
         std::all_of(layer.facts.begin(), layer.facts.end(), stays_exact);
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
      tiles_across_(divide_up(output_.columns, kSide)),
      stager_(layer, DataType::kInt16, tiled_columns(layer), *cpu.kernels),
      weights_(packer.pack(layer, WordFormat::for_int8_weights(*cpu.kernels),
                           split_into_phases(layer.window.rows, false, output_.rows).front(),
                           tiled_columns(layer))),
      point_panels_{kernels_->lanes, output_.channels, input_.channels / 2, kWordBytes} {
  choose_bands(cpu.threads->thread_count());
  lay_out_scratch();
}

void WinogradConvolution::choose_bands(int thread_count) {
  const int64_t tiles_down = divide_up(output_.rows, kSide);
  const int64_t fitting_rows = divide_up(kBandBytes, kSide * stager_.row_bytes());
  const int64_t bands = round_up(divide_up(tiles_down, fitting_rows), thread_count);
  // Few rows could not be shared out evenly, so then a band may end anywhere.
  const int64_t unit = tiles_down % bands == 0 || tiles_down > 4 * bands ? tiles_across_ : 1;
  bands_ = EvenParts(tiles_down * tiles_across_, unit, bands);
  const int64_t tiles = bands_.longest();
  band_rows_ = kSide * divide_up(tiles + tiles_across_ - unit, tiles_across_);

  const int64_t tile_bytes =
      kWinogradPoints * (stager_.pixel_bytes() + output_.channels * kWordBytes);
  const int64_t fitting_tiles = std::max(kChunkBytes / tile_bytes, kFewestChunkTiles);
  const int64_t chunks = std::max<int64_t>(tiles / fitting_tiles, 1);
  chunk_tiles_ = std::min(round_up(divide_up(tiles, chunks), kFewestChunkTiles / 2), tiles);
  finished_tiles_ = divide_up(kFinishedBytes, kSide * kSide * output_.channels * kWordBytes);

  for (int64_t row = 0; row < band_rows_; row += kSide) {
    for (int64_t column = 0; column < output_.columns; column += kSide) {
      input_offsets_.push_back(
          static_cast<int32_t>(row * stager_.row_bytes() + column * stager_.pixel_bytes()));
    }
  }
  point_offsets_ = multiples_of(stager_.pixel_bytes(), chunk_tiles_);
  point_offsets_.resize(round_up(chunk_tiles_, kernels::kTilePixels));
  sum_offsets_ = multiples_of(kSide * output_.channels * kWordBytes, finished_tiles_);
}

void WinogradConvolution::lay_out_scratch() {
  const int64_t sum_bytes = output_.channels * kWordBytes;
  weights_stride_ = spaced(point_panels_.byte_size());
  point_stride_ = spaced(chunk_tiles_ * stager_.pixel_bytes());
  point_sums_stride_ = spaced(chunk_tiles_ * sum_bytes);
  sums_row_bytes_ = spaced(finished_tiles_ * kSide * sum_bytes);
  scratch_.points = spaced((band_rows_ + kWinogradTaps - 1) * stager_.row_bytes());
  scratch_.point_sums = scratch_.points + kWinogradPoints * point_stride_;
  // A point's spare rows spill into the next one's array, before that is written.
  scratch_.sums = scratch_.point_sums + kWinogradPoints * point_sums_stride_;
  scratch_.end =
      scratch_.sums + std::max(kSide * sums_row_bytes_, kernels::kTilePixels * sum_bytes);
}

void WinogradConvolution::run(const Arrays& arrays, const Frame& frame) const {
  frame.threads.run(point_panels_.count(), [&](int64_t panel, int /*thread*/) {
    kernels_->weights_to_winograd(
        weights_.bytes.data() + panel * weights_.panels.panel_bytes(), point_panels_.words,
        arrays.room + panel * point_panels_.panel_bytes(), weights_stride_);
  });
  const int64_t bands = bands_.count();
  frame.threads.run(batch_ * bands, [&](int64_t task, int thread) {
    const Arrays sample =
        arrays.from(task / bands * input_.count(), task / bands * output_.count());
    const EvenParts::Part band = bands_[task % bands];
    Chunk chunk = {band.first / tiles_across_ * kSide, band.first % tiles_across_, 0,
                   frame.scratch_of(thread)};
    const int64_t end = chunk.first_tile + band.end - band.first;
    const int64_t rows = divide_up(end, tiles_across_) * kSide;
    stager_.stage(sample.input, chunk.first_row - top_pad_, rows + kWinogradTaps - 1,
                  chunk.scratch);
    for (; chunk.first_tile < end; chunk.first_tile += chunk_tiles_) {
      chunk.tile_count = std::min(chunk_tiles_, end - chunk.first_tile);
      sum_points(chunk, arrays.room);
      finish(chunk, sample);
    }
  });
}

void WinogradConvolution::sum_points(const Chunk& chunk, const uint8_t* weights) const {
  uint8_t* points = chunk.scratch + scratch_.points;
  kernels_->to_winograd({chunk.scratch, stager_.row_bytes(), stager_.pixel_bytes(),
                         &input_offsets_[chunk.first_tile], chunk.tile_count, points,
                         point_stride_});
  constexpr int32_t kOnlyRun = 0;
  kernels::Accumulation job;
  job.pixel_offsets = point_offsets_.data();
  job.pixel_count = chunk.tile_count;
  job.run_offsets = &kOnlyRun;
  job.run_count = 1;
  job.run_words = point_panels_.words;
  job.panel_bytes = point_panels_.panel_bytes();
  job.channels = output_.channels;
  for (int point = 0; point < kWinogradPoints; ++point) {
    job.input = points + point * point_stride_;
    job.panels = weights + point * weights_stride_;
    job.sums = chunk.scratch + scratch_.point_sums + point * point_sums_stride_;
    kernels_->dense_int16(job);
  }
}

// A few tiles of one row at a time, whose sums fit the first-level cache.
void WinogradConvolution::finish(const Chunk& chunk, const Arrays& sample) const {
  const int64_t sum_bytes = output_.channels * kWordBytes;
  uint8_t* sums = chunk.scratch + scratch_.sums;
  for (int64_t done = 0, count = 0; done < chunk.tile_count; done += count) {
    const int64_t across = (chunk.first_tile + done) % tiles_across_;
    const int64_t top = chunk.first_row + (chunk.first_tile + done) / tiles_across_ * kSide;
    count = std::min({finished_tiles_, chunk.tile_count - done, tiles_across_ - across});
    kernels_->from_winograd(
        {sums, sums_row_bytes_, sum_bytes, sum_offsets_.data(), count,
         chunk.scratch + scratch_.point_sums + done * sum_bytes, point_sums_stride_},
        weights_.bytes.data(), weights_.panels.panel_bytes());
    const int64_t columns = std::min(count * kSide, output_.columns - across * kSide);
    for (int64_t row = 0; row < std::min(kSide, output_.rows - top); ++row) {
      const Arrays line =
          sample.from(0, ((top + row) * output_.columns + across * kSide) * output_.channels);
      finish_.run(sums + row * sums_row_bytes_, line.addend, line.output,
                  columns * output_.channels);
    }
  }
}

}  // namespace outcrop::emulator
