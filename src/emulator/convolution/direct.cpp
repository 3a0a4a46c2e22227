#include "emulator/convolution/direct.h"

#include <algorithm>
#include <limits>

#include "base/arithmetic.h"
#include "base/limits.h"
#include "kernels/strided_copy.h"

namespace outcrop::emulator {
namespace {

using kernels::kTilePixels;
using kernels::kWordBytes;

constexpr int64_t kKiB = 1024;
// A band's staged input stays in the first-level cache if bands share no rows. If they do, those
// are staged twice, and a band that fills part of the second-level cache is the better deal.
constexpr int64_t kSeparateBandBytes = 12 * kKiB;
constexpr int64_t kOverlappingBandBytes = 128 * kKiB;
constexpr int64_t kChunkBytes = 12 * kKiB;
// A smaller image is one chunk of pixels, for which each weight comes from memory once.
constexpr int64_t kMostPixelsOfOneChunk = 3 * kTilePixels;
constexpr int64_t kChunkChannels = 128;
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

// The strides alone decide how many phases there are, so the file's size does not bound them. Each
// has its lists, and at least one tap of packed weights.
Status check_phases(const ConvolutionLayer& layer, int64_t lanes) {
  if (!layer.is_transposed) {
    return Status::ok();
  }
  constexpr int64_t kListBytes = kKiB;
  const int64_t phases = std::min(layer.window.rows.stride, layer.output.rows) *
                         std::min(layer.window.columns.stride, layer.output.columns);
  const int64_t tap_bytes = round_up(layer.output.channels, lanes) * layer.depth() * kWordBytes;
  return limits::kMemory.check(static_cast<double>(phases) *
                               static_cast<double>(kListBytes + tap_bytes));
}

kernels::Kernels::Accumulate dense_kernel_for(DataType weights, const kernels::Kernels& kernels) {
  switch (weights) {
    case DataType::kInt8: return kernels.dense_int8;
    case DataType::kInt16: return kernels.dense_int16;
    case DataType::kFloat16: return kernels.dense_float16;
    default: return kernels.dense_float32;
  }
}

}  // namespace

Result<DirectConvolution> DirectConvolution::create(ConvolutionLayer layer, Encoding output,
                                                    std::optional<Encoding> addend, const Cpu& cpu,
                                                    Packer& packer) {
  RETURN_IF_ERROR(check_phases(layer, cpu.kernels->lanes));
  flatten_if_pointwise(layer);
  DirectConvolution convolution(layer, output, addend, *cpu.kernels, packer);
  convolution.choose_tasks(layer, cpu.threads->thread_count());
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
      format_(WordFormat::of(layer, kernels)),
      is_depthwise_(layer.is_depthwise),
      finish_(kernels, is_float(format_.weights) ? DataType::kFloat32 : DataType::kInt32,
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
                         Stager(layer, format_.input, columns, kernels),
                         packer.pack(layer, format_, rows, columns),
                         {},
                         {}});
    }
  }
}

void DirectConvolution::choose_tasks(const ConvolutionLayer& layer, int thread_count) {
  const double products = static_cast<double>(output_.count()) *
                          static_cast<double>(layer.kernel_size() + kProductsPerResult);
  const auto busy_threads =
      static_cast<int64_t>(std::clamp<double>(products / kFewestTaskProducts, 1, thread_count));
  const int64_t pixels = output_.rows * output_.columns;
  if (pixels <= kMostPixelsOfOneChunk && output_.channels >= kChunkChannels && !is_depthwise_ &&
      phases_.size() == 1) {
    bands_ = EvenParts(output_.rows, 1, 1);
    task_channels_ = round_up(divide_up(output_.channels, busy_threads), 2 * kernels_->lanes);
    chunk_pixels_ = round_up(pixels, kTilePixels);
    chunk_channels_ = kChunkChannels;
    return;
  }
  choose_bands(busy_threads);
  task_channels_ = chunk_channels_ = output_.channels;
  const int64_t fitting_pixels = kChunkBytes / (output_.channels * kWordBytes);
  const int64_t unit = is_depthwise_ ? kernels::kSlidingPixels : kTilePixels;
  chunk_pixels_ = std::max(fitting_pixels / unit, int64_t{1}) * unit;
}

void DirectConvolution::choose_bands(int64_t busy_threads) {
  // The first phase has the most rows and columns.
  const Phase& phase = phases_.front();
  const WindowAxis& window = phase.rows.window;
  const int64_t rows = phase.rows.outputs;
  const int64_t budget =
      window.extent() > window.stride ? kOverlappingBandBytes : kSeparateBandBytes;
  const int64_t fitting_rows =
      (budget / phase.stager.row_bytes() - window.extent()) / window.stride + 1;
  const int64_t fewest_rows = divide_up(kTilePixels, phase.columns.outputs);
  const int64_t bands = fitting_rows > fewest_rows ? divide_up(rows, fitting_rows)
                                                   : std::max<int64_t>(rows / fewest_rows, 1);
  // Where rows are pixels, a band is whole tiles: of every shape if there is room for that.
  const int64_t tile = fitting_rows >= 4 * kTilePixels ? kTilePixels : kTilePixels / 4;
  bands_ = EvenParts(rows, phase.columns.outputs == 1 ? tile : 1, round_up(bands, busy_threads));
}

Status DirectConvolution::lay_out_scratch() {
  constexpr int64_t kLargestOffset = std::numeric_limits<int32_t>::max();
  // The kernels read and write up to a vector beyond what counts.
  const auto with_slack = [](int64_t size) { return round_up(size + kCacheLine, kCacheLine); };
  int64_t staged_bytes = 0;
  for (const Phase& phase : phases_) {
    const int64_t staged_rows = phase.rows.window.span(bands_.longest());
    if (!is_within({staged_rows, phase.stager.row_bytes()}, kLargestOffset)) {
      return Status::unsupported("its windows span more than 2 GiB");
    }
    const int64_t slack = is_depthwise_ ? kernels::kSlidingSlack * phase.stager.pixel_bytes() : 0;
    staged_bytes = std::max(staged_bytes, staged_rows * phase.stager.row_bytes() + slack);
  }
  const int64_t band_pixels = bands_.longest() * phases_.front().columns.outputs;
  const int64_t summed_pixels = std::min(chunk_pixels_, round_up(band_pixels, kTilePixels));
  const int64_t scattered_pixels = phases_.size() > 1 ? band_pixels : 0;
  scratch_.window_sums = with_slack(staged_bytes);
  scratch_.sums = scratch_.window_sums + with_slack(summed_pixels * kWordBytes);
  scratch_.results = scratch_.sums + with_slack(summed_pixels * chunk_channels_ * kWordBytes);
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
  phase.pixel_offsets.resize(round_up(bands_.longest() * phase.columns.outputs, kTilePixels));
  auto offset = phase.pixel_offsets.begin();
  for (int64_t row = 0; row < bands_.longest(); ++row) {
    for (int64_t column = 0; column < phase.columns.outputs; ++column) {
      *offset++ = offset_of(row * phase.rows.window.stride, column * phase.columns.window.stride);
    }
  }
}

void DirectConvolution::run(const Arrays& arrays, const Frame& frame) const {
  const int64_t bands = bands_.count();
  const int64_t shares = divide_up(output_.channels, task_channels_);
  frame.threads.run(batch_ * bands * shares, [&](int64_t number, int thread) {
    const int64_t sample = number / shares / bands;
    const Task task = {arrays.from(sample * input_.count() * input_element_size_,
                                   sample * output_.count() * element_size_),
                       bands_[number / shares % bands], number % shares * task_channels_,
                       frame.scratch_of(thread)};
    for (const Phase& phase : phases_) {
      run_band(phase, task);
    }
  });
}

void DirectConvolution::run_band(const Phase& phase, const Task& task) const {
  const int64_t rows = std::min(task.band.end, phase.rows.outputs) - task.band.first;
  if (rows <= 0) {
    return;
  }
  const WindowAxis& window = phase.rows.window;
  phase.stager.stage(task.sample.input, task.band.first * window.stride - window.pad,
                     window.span(rows), task.scratch);

  const int64_t columns = phase.columns.outputs;
  const int64_t pixel_bytes = output_.channels * element_size_;
  const int64_t row_bytes = output_.columns * pixel_bytes;
  const int64_t first_row = phase.rows.first_output + task.band.first * phase.rows.output_step;
  const Arrays band =
      task.sample.from(0, first_row * row_bytes + phase.columns.first_output * pixel_bytes);
  if (phases_.size() == 1) {
    run_chunks(phase, task, rows * columns, band);
    return;
  }

  // This phase's pixels lie apart in the output, so they are finished side by side and scattered.
  Arrays gathered = {band.input, nullptr, task.scratch + scratch_.results, band.room};
  const int64_t row_step = phase.rows.output_step * row_bytes;
  const int64_t column_step = phase.columns.output_step * pixel_bytes;
  if (band.addend != nullptr) {
    kernels::copy_plane(band.addend, gathered.output, {rows, row_step, columns * pixel_bytes},
                        {columns, column_step, pixel_bytes}, pixel_bytes);
    gathered.addend = gathered.output;
  }
  run_chunks(phase, task, rows * columns, gathered);
  kernels::copy_plane(gathered.output, band.output, {rows, columns * pixel_bytes, row_step},
                      {columns, pixel_bytes, column_step}, pixel_bytes);
}

void DirectConvolution::run_chunks(const Phase& phase, const Task& task, int64_t pixels,
                                   const Arrays& results) const {
  const PackedWeights& weights = phase.weights;
  auto* window_sums = reinterpret_cast<int32_t*>(task.scratch + scratch_.window_sums);
  kernels::Accumulation job;
  job.input = task.scratch;
  job.run_offsets = phase.run_offsets.data();
  job.run_count = static_cast<int64_t>(phase.run_offsets.size());
  job.run_words = weights.run_words;
  job.panel_bytes = weights.panels.panel_bytes();
  job.sums = task.scratch + scratch_.sums;
  job.window_sums = window_sums;
  // A sliding window ends with its row.
  const int64_t line = is_depthwise_ && job.run_words > 1 ? phase.columns.outputs : pixels;
  const int64_t end_channel = std::min(task.first_channel + task_channels_, output_.channels);
  for (int64_t first = 0, line_end = 0; first < pixels; first += job.pixel_count) {
    line_end += first == line_end ? line : 0;
    job.pixel_offsets = &phase.pixel_offsets[first];
    job.pixel_count = std::min(chunk_pixels_, line_end - first);
    if (format_.weights == DataType::kInt8) {
      kernels_->sum_windows(job, weights.run_padding * size_of(format_.input), window_sums);
    }
    job.panels = weights.bytes.data() + task.first_channel / kernels_->lanes * job.panel_bytes;
    for (int64_t channel = task.first_channel; channel < end_channel; channel += job.channels) {
      job.channels = std::min(chunk_channels_, end_channel - channel);
      sum_and_finish(phase, job, channel,
                     results.from(0, (first * output_.channels + channel) * element_size_));
      job.panels += job.channels / kernels_->lanes * job.panel_bytes;
    }
  }
}

void DirectConvolution::sum_and_finish(const Phase& phase, const kernels::Accumulation& job,
                                       int64_t first_channel, const Arrays& results) const {
  if (is_depthwise_) {
    kernels_->depthwise(job, format_.input, phase.columns.window.stride);
  } else {
    dense_kernel_for(format_.weights, *kernels_)(job);
  }
  if (job.channels == output_.channels) {
    finish_.run(job.sums, results.addend, results.output, job.pixel_count * job.channels);
    return;
  }
  for (int64_t pixel = 0; pixel < job.pixel_count; ++pixel) {
    const Arrays own = results.from(0, pixel * output_.channels * element_size_);
    finish_.run(job.sums + pixel * job.channels * kWordBytes, own.addend, own.output, job.channels,
                first_channel);
  }
}

}  // namespace outcrop::emulator
