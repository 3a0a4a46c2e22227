// Classifies a camera's frames in the zero-copy flow.
#include <CLI/CLI.hpp>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "camera/source.h"
#include "common/interrupt.h"
#include "common/labels.h"
#include "common/scores.h"

namespace example {
namespace {

using Clock = std::chrono::steady_clock;
using Milliseconds = std::chrono::duration<double, std::milli>;

struct Options {
  std::string model;
  std::string source;
  std::string labels;
  PixelFormat pixels = PixelFormat::kRgb;
  Allocator allocator = Allocator::kDriver;
  std::pair<int, int> size;
  int64_t frames = INT64_MAX;
};

// What the model's input wants: RGB whose rows are w_stride pixels apart.
FrameFormat format_of(const rknn_tensor_attr& input) {
  if (input.fmt != RKNN_TENSOR_NHWC || input.dims[0] != 1 || input.dims[3] != 3) {
    throw std::runtime_error("the model's input is not one RGB picture");
  }
  return {PixelFormat::kRgb, static_cast<int>(input.dims[2]), static_cast<int>(input.dims[1]),
          static_cast<int>(3 * input.w_stride)};
}

std::unique_ptr<Source> open_source(const Context& context, const Options& options,
                                    const FrameFormat& model) {
  const auto [width, height] =
      options.size.first > 0 ? options.size : std::pair(model.width, model.height);
  if (options.pixels != PixelFormat::kRgb && (width % 2 != 0 || height % 2 != 0)) {
    throw std::runtime_error("NV12 and YUYV need an even --size");
  }
  const FrameFormat wanted = FrameFormat::dense(options.pixels, width, height);
  if (std::filesystem::is_character_file(options.source)) {
    return open_camera(context, options.source, wanted, options.allocator);
  }
  return open_video_file(context, options.source, wanted);
}

// Hands frames to the model: as they are if they fit, and else through one buffer of its own.
class Feeder {
 public:
  Feeder(const Context& context, const rknn_tensor_attr& input, const FrameFormat& frames)
      : context_(context),
        input_(input),
        converter_(frames, format_of(input)),
        converted_(frames == format_of(input) ? nullptr
                                              : context.allocate(format_of(input).size())) {
    input_.type = RKNN_TENSOR_UINT8;  // The runtime then applies mean and std.
  }

  bool converts() const { return converted_ != nullptr; }

  void feed(rknn_tensor_mem* frame) {
    if (converts()) {
      // The camera wrote it behind the CPU's cache.
      check(rknn_mem_sync(context_.handle(), frame, RKNN_MEMORY_SYNC_FROM_DEVICE), "rknn_mem_sync");
      converter_.convert(static_cast<const uint8_t*>(frame->virt_addr),
                         static_cast<uint8_t*>(converted_->virt_addr));
    }
    // Binding another buffer of a ring costs no allocation and no mapping.
    check(rknn_set_io_mem(context_.handle(), converts() ? converted_.get() : frame, &input_),
          "rknn_set_io_mem");
  }

 private:
  const Context& context_;
  rknn_tensor_attr input_;
  FrameConverter converter_;
  Memory converted_;
};

void classify_frames(const Options& options) {
  const Labels labels(options.labels);
  const Context context(options.model);
  const rknn_tensor_attr input = context.attr(RKNN_QUERY_NATIVE_INPUT_ATTR, 0);
  const std::unique_ptr<Source> source = open_source(context, options, format_of(input));
  Feeder feeder(context, input, source->format());
  const Scores scores(context);
  std::printf("%dx%d frames, %s\n", source->format().width, source->format().height,
              feeder.converts() ? "converted in one pass" : "with no copy");

  const Clock::time_point start = Clock::now();
  Milliseconds total_latency{};
  int64_t count = 0;
  for (; count < options.frames && is_interrupted == 0; ++count) {
    const std::optional<Frame> frame = source->next();
    if (!frame) {
      break;
    }
    feeder.feed(source->memory(*frame));
    check(rknn_run(context.handle(), nullptr), "rknn_run");
    source->give_back(*frame);
    const auto [best, score] = scores.best();
    const Milliseconds latency = Clock::now() - frame->captured;
    total_latency += latency;
    std::printf("frame %lld: %s %.3f, %.1f ms\n", static_cast<long long>(count),
                labels.name(best).c_str(), score, latency.count());
  }
  const std::chrono::duration<double> time = Clock::now() - start;
  const auto frames = static_cast<double>(count);
  std::printf("%.0f frames, %.1f frames/s, mean latency %.1f ms\n", frames, frames / time.count(),
              total_latency.count() / std::max(frames, 1.0));
}

int run(int argc, char** argv) {
  constexpr int kLargestSide = 16384;
  const std::map<std::string, PixelFormat> formats = {
      {"rgb", PixelFormat::kRgb}, {"nv12", PixelFormat::kNv12}, {"yuyv", PixelFormat::kYuyv}};
  const std::map<std::string, Allocator> allocators = {
      {"heap", Allocator::kHeap}, {"udmabuf", Allocator::kUdmabuf}, {"driver", Allocator::kDriver}};
  std::string format = "rgb";
  std::string allocator = "driver";
  Options options;
  CLI::App app("Classifies each frame of a camera or of a raw video file");
  app.add_option("MODEL", options.model, "A classifier of RGB pictures")->required();
  app.add_option("SOURCE", options.source, "A V4L2 device or a raw video file")->required();
  app.add_option("--format", format, "The frames' pixels")->check(CLI::IsMember(formats));
  app.add_option("--size", options.size, "WIDTHxHEIGHT of the frames; by default the model's")
      ->delimiter('x')
      ->check(CLI::Range(1, kLargestSide));
  app.add_option("--memory", allocator, "Who allocates a camera's buffers")
      ->check(CLI::IsMember(allocators));
  app.add_option("--frames", options.frames, "Stop after this many");
  app.add_option("--labels", options.labels, "A text file with one class on each line");
  CLI11_PARSE(app, argc, argv);
  options.pixels = formats.at(format);
  options.allocator = allocators.at(allocator);
  catch_first_interrupt();
  classify_frames(options);
  return EXIT_SUCCESS;
}

}  // namespace
}  // namespace example

int main(int argc, char** argv) {
  try {
    return example::run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return EXIT_FAILURE;
  }
}
