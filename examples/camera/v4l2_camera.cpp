// V4L2 capture into dma-bufs, which the runtime imports by their descriptors.
#include <fcntl.h>
#include <linux/dma-heap.h>
#include <linux/udmabuf.h>
#include <linux/videodev2.h>
#include <sys/mman.h>

#include <stdexcept>

#include "camera/descriptor.h"
#include "camera/source.h"

namespace example {
namespace {

Descriptor open_device(const std::string& path) {
  return {open(path.c_str(), O_RDWR | O_CLOEXEC), "cannot open " + path};
}

Descriptor allocate_from_heap(uint32_t size) {
  dma_heap_allocation_data allocation{};
  allocation.len = size;
  allocation.fd_flags = O_RDWR | O_CLOEXEC;
  open_device("/dev/dma_heap/system").control(DMA_HEAP_IOCTL_ALLOC, &allocation, "heap");
  return {static_cast<int>(allocation.fd), "heap"};
}

Descriptor allocate_from_udmabuf(uint32_t size) {
  const long page = sysconf(_SC_PAGESIZE);
  const Descriptor memory(memfd_create("frame", MFD_CLOEXEC | MFD_ALLOW_SEALING), "memfd");
  udmabuf_create request{};
  request.memfd = memory.get();
  request.flags = UDMABUF_FLAGS_CLOEXEC;
  request.size = (size + page - 1) / page * page;
  if (ftruncate(memory.get(), static_cast<off_t>(request.size)) != 0 ||
      fcntl(memory.get(), F_ADD_SEALS, F_SEAL_SHRINK) != 0) {
    throw std::system_error(errno, std::generic_category(), "memfd");
  }
  return {open_device("/dev/udmabuf").control(UDMABUF_CREATE, &request, "udmabuf"), "udmabuf"};
}

uint32_t fourcc_of(PixelFormat pixels) {
  switch (pixels) {
    case PixelFormat::kNv12: return V4L2_PIX_FMT_NV12;
    case PixelFormat::kYuyv: return V4L2_PIX_FMT_YUYV;
    default: return V4L2_PIX_FMT_RGB24;
  }
}

class Camera final : public Source {
 public:
  Camera(const Context& context, const std::string& path, const FrameFormat& wanted,
         Allocator allocator)
      : device_(open_device(path)),
        memory_(allocator == Allocator::kDriver ? V4L2_MEMORY_MMAP : V4L2_MEMORY_DMABUF) {
    v4l2_capability capability{};
    device_.control(VIDIOC_QUERYCAP, &capability, "VIDIOC_QUERYCAP");
    // Rockchip's image processors have the multi-planar interface, even for one plane.
    if ((capability.device_caps & V4L2_CAP_VIDEO_CAPTURE_MPLANE) != 0) {
      type_ = V4L2_BUF_TYPE_VIDEO_CAPTURE_MPLANE;
    }
    const uint32_t size = set_format(wanted);

    v4l2_requestbuffers request{};
    request.count = kRingSize;
    request.type = type_;
    request.memory = memory_;
    device_.control(VIDIOC_REQBUFS, &request, "VIDIOC_REQBUFS");
    for (int slot = 0; slot < static_cast<int>(request.count); ++slot) {
      buffers_.push_back(allocate(allocator, slot, size));
      // Once for each buffer, not for each frame. Without an address the runtime maps it.
      ring_.push_back(context.own(
          rknn_create_mem_from_fd(context.handle(), buffers_.back().get(), nullptr, size, 0)));
      queue(slot);
    }
    device_.control(VIDIOC_STREAMON, &type_, "VIDIOC_STREAMON");
  }

  Camera(const Camera&) = delete;
  Camera& operator=(const Camera&) = delete;
  ~Camera() override {
    ioctl(device_.get(), VIDIOC_STREAMOFF, &type_);
    ring_.clear();  // The wrappers go before their descriptors.
  }

  std::optional<Frame> next() override {
    v4l2_plane plane{};
    v4l2_buffer buffer = describe(0, plane);
    device_.control(VIDIOC_DQBUF, &buffer, "VIDIOC_DQBUF");
    // V4L2 stamps frames with the monotonic clock, which is steady_clock's too.
    const std::chrono::steady_clock::time_point stamp(
        std::chrono::seconds(buffer.timestamp.tv_sec) +
        std::chrono::microseconds(buffer.timestamp.tv_usec));
    return Frame{static_cast<int>(buffer.index), std::min(stamp, std::chrono::steady_clock::now())};
  }

  void give_back(const Frame& frame) override { queue(frame.slot); }

 private:
  bool is_multiplanar() const { return type_ == V4L2_BUF_TYPE_VIDEO_CAPTURE_MPLANE; }

  // Returns the bytes of one buffer.
  uint32_t set_format(const FrameFormat& wanted) {
    v4l2_format format{};
    format.type = type_;
    // The multi-planar struct starts with the same three fields.
    v4l2_pix_format& common = format.fmt.pix;
    common.width = wanted.width;
    common.height = wanted.height;
    common.pixelformat = fourcc_of(wanted.pixels);
    device_.control(VIDIOC_S_FMT, &format, "VIDIOC_S_FMT");
    if (common.pixelformat != fourcc_of(wanted.pixels)) {
      throw std::runtime_error("the camera lacks that pixel format; try another --format");
    }
    const v4l2_plane_pix_format& plane = format.fmt.pix_mp.plane_fmt[0];
    format_ = {wanted.pixels, static_cast<int>(common.width), static_cast<int>(common.height),
               static_cast<int>(is_multiplanar() ? plane.bytesperline : common.bytesperline)};
    return is_multiplanar() ? plane.sizeimage : common.sizeimage;
  }

  Descriptor allocate(Allocator allocator, int slot, uint32_t size) const {
    if (allocator != Allocator::kDriver) {
      return allocator == Allocator::kHeap ? allocate_from_heap(size) : allocate_from_udmabuf(size);
    }
    v4l2_exportbuffer exported{};
    exported.type = type_;
    exported.index = slot;
    exported.flags = O_RDWR | O_CLOEXEC;
    device_.control(VIDIOC_EXPBUF, &exported, "VIDIOC_EXPBUF");
    return {exported.fd, "VIDIOC_EXPBUF"};
  }

  v4l2_buffer describe(int slot, v4l2_plane& plane) const {
    v4l2_buffer buffer{};
    buffer.type = type_;
    buffer.memory = memory_;
    buffer.index = slot;
    if (is_multiplanar()) {
      buffer.m.planes = &plane;
      buffer.length = 1;
    }
    return buffer;
  }

  void queue(int slot) const {
    v4l2_plane plane{};
    v4l2_buffer buffer = describe(slot, plane);
    if (memory_ == V4L2_MEMORY_DMABUF) {
      (is_multiplanar() ? plane.m.fd : buffer.m.fd) = buffers_[slot].get();
    }
    device_.control(VIDIOC_QBUF, &buffer, "VIDIOC_QBUF");
  }

  Descriptor device_;
  v4l2_buf_type type_ = V4L2_BUF_TYPE_VIDEO_CAPTURE;
  v4l2_memory memory_;
  std::vector<Descriptor> buffers_;
};

}  // namespace

std::unique_ptr<Source> open_camera(const Context& context, const std::string& path,
                                    const FrameFormat& wanted, Allocator allocator) {
  return std::make_unique<Camera>(context, path, wanted, allocator);
}

}  // namespace example
