#include "emulator/convolution/direct.h"

#include <algorithm>
#include <limits>

#include "base/arithmetic.h"
#include "kernels/strided_copy.h"

namespace outcrop::emulator {
namespace {

using kernels::kWordBytes;

constexpr int64_t kKiB = 1024;
// A band's staged input stays in the first-level cache if bands share no rows. If they do, those
// are staged twice, and a band that fills part of the second-level cache is the better deal.
constexpr int64_t kSeparateBandBytes = 12 * kKiB;
constexpr int64_t kOverlappingBandBytes = 256 * kKiB;
constexpr int64_t kChunkBytes = 12 * kKiB;
// Each chunk reads all weights once.
constexpr int64_t kFewestChunkTiles = 4;
// Less work than this is done before another thread has even heard of it.
constexpr int64_t kFewestTaskProducts = 128 * kKiB;
constexpr int64_t kProductsPerResult = 16;

// A 1x1 convolution knows no neighbours, so its image may be one column, cut anywhere.
void flatten_if_pointwise(ConvolutionLayer& layer) {
  const auto is_pointwise = [](const WindowAxis& axis) {
    return axis.kernel == 1 && axis.stride == 1 && axis.pad == 0;
  };
  if (is_pointwise(layer.window.rows) && is_pointwise(layer.window.columns) &&
      layer.input.rows == layer.output.rows && layer.input.columns == layer.output.columns) {
    layer.input.rows = layer.output.rows = layer.batch * layer.input.rows * layer.input.columns;
    layer.input.columns = layer.output.columns = layer.batch = 1;
  }
}

auto accumulator_for(const ConvolutionLayer& layer, const kernels::Kernels& kernels) {
  if (is_float(layer.input_encoding.type)) {
    return layer.is_depthwise ? kernels.depthwise_float : kernels.dense_float;
  }
  return layer.is_depthwise ? kernels.depthwise_int8 : kernels.dense_int8;
}

}  // namespace

Result<DirectConvolution> DirectConvolution::create(ConvolutionLayer layer, Encoding output,
                                                    std::optional<Encoding> addend, const Cpu& cpu,
                                                    Packer& packer) {
  flatten_if_pointwise(layer);
  DirectConvolution convolution(layer, output, addend, *cpu.kernels, packer);
  convolution.choose_bands(layer, cpu.threads->thread_count());
  RETURN_IF_ERROR(convolution.lay_out_scratch());
  for (Phase& phase : convolution.phases_) {
    convolution.compute_offsets(phase);
  }
  return convolution;
}

DirectConvolution::DirectConvolution(const ConvolutionLayer& layer, Encoding output,
                                     std::optional<Encoding> addend,
                                     const kernels::Kernels& kernels, Packer& packer)
    : kernels_(&kernels),
      accumulate_(accumulator_for(layer, kernels)),
      finish_(kernels, is_float(layer.input_encoding.type) ? DataType::kFloat32 : DataType::kInt32,
              layer.function, output, addend),
      batch_(layer.batch),
      input_(layer.input),
      output_(layer.output),
      input_element_size_(size_of(layer.input_encoding.type)),
      element_size_(size_of(output.type)) {
  for (const PhaseAxis& rows :
       split_into_phases(layer.window.rows, layer.is_transposed, output_.rows)) {
    for (const PhaseAxis& columns :
         split_into_phases(layer.window.columns, layer.is_transposed, output_.columns)) {
      phases_.push_back({rows,
                         columns,
                         Stager(layer, columns, kernels),
                         packer.pack(layer, rows, columns),
                         {},
                         {}});
    }
  }
}

void DirectConvolution::choose_bands(const ConvolutionLayer& layer, int thread_count) {
  // The first phase has the most rows and columns.
  const Phase& phase = phases_.front();
  const WindowAxis& window = phase.rows.window;
  const int64_t rows = phase.rows.outputs;
  const int64_t tile_rows = kernels_->tile_rows;
  const int64_t fewest_pixels = kFewestChunkTiles * tile_rows;

  const int64_t budget =
      window.extent() > window.stride ? kOverlappingBandBytes : kSeparateBandBytes;
  const int64_t fitting_rows =
      (budget / phase.stager.row_bytes() - window.extent()) / window.stride + 1;
  int64_t bands =
      divide_up(rows, std::max(fitting_rows, divide_up(fewest_pixels, phase.columns.outputs)));
  const double products = static_cast<double>(output_.count()) *
                          static_cast<double>(layer.kernel_size() + kProductsPerResult);
  const auto busy_threads =
      static_cast<int64_t>(std::clamp<double>(products / kFewestTaskProducts, 1, thread_count));
  bands = round_up(bands, busy_threads);

  band_rows_ = round_up(divide_up(rows, bands), phase.columns.outputs == 1 ? tile_rows : 1);
  band_rows_ = std::min(band_rows_, rows);
  band_count_ = divide_up(rows, band_rows_);
  const int64_t fitting_pixels = kChunkBytes / (output_.channels * kWordBytes);
  chunk_pixels_ = std::max(fitting_pixels / fewest_pixels, int64_t{1}) * fewest_pixels;
}

Status DirectConvolution::lay_out_scratch() {
  constexpr int64_t kLargestOffset = std::numeric_limits<int32_t>::max();
  // The kernels read and write up to a vector beyond what counts.
  const auto with_slack = [](int64_t size) { return round_up(size + kCacheLine, kCacheLine); };
  int64_t staged_bytes = 0;
  int64_t line_bytes = 0;
  for (const Phase& phase : phases_) {
    const int64_t staged_rows = phase.rows.window.span(band_rows_);
    if (!is_within({staged_rows, phase.stager.row_bytes()}, kLargestOffset)) {
      return Status::unsupported("its windows span more than 2 GiB");
    }
    staged_bytes = std::max(staged_bytes, staged_rows * phase.stager.row_bytes());
    line_bytes = std::max(line_bytes, phase.stager.line_bytes());
  }
  const int64_t band_pixels = band_rows_ * phases_.front().columns.outputs;
  const int64_t summed_pixels = std::min(chunk_pixels_, round_up(band_pixels, kernels_->tile_rows));
  const int64_t scattered_pixels = phases_.size() > 1 ? band_pixels : 0;
  scratch_.line = with_slack(staged_bytes);
  scratch_.sums = scratch_.line + with_slack(line_bytes);
  scratch_.results = scratch_.sums + with_slack(summed_pixels * output_.channels * kWordBytes);
  scratch_.end = scratch_.results + scattered_pixels * output_.channels * element_size_;
  return Status::ok();
}

void DirectConvolution::compute_offsets(Phase& phase) const {
  const auto offset_of = [&](int64_t row, int64_t column) {
    return static_cast<int32_t>(row * phase.stager.row_bytes() +
                                column * phase.stager.pixel_bytes());
  };
  for (const RunStart& run : phase.weights.runs) {
    phase.run_offsets.push_back(offset_of(run.row, run.column));
  }
  // The last tile's spare rows sum the first window again.
  phase.pixel_offsets.resize(round_up(band_rows_ * phase.columns.outputs, kernels_->tile_rows));
  auto offset = phase.pixel_offsets.begin();
  for (int64_t row = 0; row < band_rows_; ++row) {
    for (int64_t column = 0; column < phase.columns.outputs; ++column) {
      *offset++ = offset_of(row * phase.rows.window.stride, column * phase.columns.window.stride);
    }
  }
}

void DirectConvolution::run(const uint8_t* input, const uint8_t* addend, uint8_t* output,
                            const Frame& frame) const {
  frame.threads.run(batch_ * band_count_, [&](int64_t task, int thread) {
    const int64_t sample = task / band_count_;
    const int64_t output_offset = sample * output_.count() * element_size_;
    const Band band = {input + sample * input_.count() * input_element_size_,
                       addend == nullptr ? nullptr : addend + output_offset, output + output_offset,
                       task % band_count_ * band_rows_, frame.scratch_of(thread)};
    for (const Phase& phase : phases_) {
      run_band(phase, band);
    }
  });
}

void DirectConvolution::run_band(const Phase& phase, const Band& band) const {
  const int64_t rows = std::min(band_rows_, phase.rows.outputs - band.first_row);
  if (rows <= 0) {
    return;
  }
  const WindowAxis& window = phase.rows.window;
  phase.stager.stage(band.input, band.first_row * window.stride - window.pad, window.span(rows),
                     band.scratch + scratch_.line, band.scratch);

  const int64_t columns = phase.columns.outputs;
  const int64_t pixel_bytes = output_.channels * element_size_;
  const int64_t row_bytes = output_.columns * pixel_bytes;
  const int64_t first_row = phase.rows.first_output + band.first_row * phase.rows.output_step;
  const int64_t start = first_row * row_bytes + phase.columns.first_output * pixel_bytes;
  const uint8_t* addend = band.addend == nullptr ? nullptr : band.addend + start;
  if (phases_.size() == 1) {
    sum_and_finish(phase, rows * columns, band.scratch, addend, band.output + start);
    return;
  }

  // This phase's pixels lie apart in the output, so they are finished side by side and scattered.
  uint8_t* results = band.scratch + scratch_.results;
  const int64_t row_step = phase.rows.output_step * row_bytes;
  const int64_t column_step = phase.columns.output_step * pixel_bytes;
  if (addend != nullptr) {
    kernels::copy_plane(addend, results, {rows, row_step, columns * pixel_bytes},
                        {columns, column_step, pixel_bytes}, pixel_bytes);
    addend = results;
  }
  sum_and_finish(phase, rows * columns, band.scratch, addend, results);
  kernels::copy_plane(results, band.output + start, {rows, columns * pixel_bytes, row_step},
                      {columns, pixel_bytes, column_step}, pixel_bytes);
}

void DirectConvolution::sum_and_finish(const Phase& phase, int64_t pixels, uint8_t* scratch,
                                       const uint8_t* addend, uint8_t* results) const {
  kernels::Accumulation job;
  job.input = scratch;
  job.run_offsets = phase.run_offsets.data();
  job.run_count = static_cast<int64_t>(phase.run_offsets.size());
  job.run_words = phase.weights.run_words;
  job.weights = phase.weights.bytes.data();
  job.channels = output_.channels;
  job.sums = scratch + scratch_.sums;
  for (int64_t first = 0; first < pixels; first += chunk_pixels_) {
    job.pixel_offsets = &phase.pixel_offsets[first];
    job.pixel_count = std::min(chunk_pixels_, pixels - first);
    accumulate_(job);
    const int64_t offset = first * output_.channels * element_size_;
    finish_.run(job.sums, addend == nullptr ? nullptr : addend + offset, results + offset,
                job.pixel_count * output_.channels);
  }
}

}  // namespace outcrop::emulator
