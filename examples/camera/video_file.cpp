#include <fstream>
#include <stdexcept>

#include "camera/source.h"

namespace example {
namespace {

// Frames one after another, with no header: ffmpeg's rawvideo.
class VideoFile final : public Source {
 public:
  VideoFile(const Context& context, const std::string& path, const FrameFormat& format)
      : file_(path, std::ios::binary) {
    if (!file_) {
      throw std::runtime_error("cannot read " + path);
    }
    format_ = format;
    for (int slot = 0; slot < kRingSize; ++slot) {
      ring_.push_back(context.allocate(format.size()));
    }
  }

  std::optional<Frame> next() override {
    slot_ = (slot_ + 1) % kRingSize;
    if (file_.read(static_cast<char*>(ring_[slot_]->virt_addr), format_.size())) {
      return Frame{slot_, std::chrono::steady_clock::now()};
    }
    if (file_.gcount() > 0) {
      throw std::runtime_error("the file ends inside a frame; check --size and --format");
    }
    return std::nullopt;
  }

  void give_back(const Frame& /*frame*/) override {}

 private:
  std::ifstream file_;
  int slot_ = 0;
};

}  // namespace

std::unique_ptr<Source> open_video_file(const Context& context, const std::string& path,
                                        const FrameFormat& format) {
  return std::make_unique<VideoFile>(context, path, format);
}

}  // namespace example
