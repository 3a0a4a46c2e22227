// Runs inside the virtual machine: a run waits for a real sync_file that is still pending. Only the
// driver vgem lets a program hold one back.
#include <fcntl.h>
#include <libdrm/drm.h>
#include <linux/dma-buf.h>
#include <linux/dma-heap.h>
#include <linux/sync_file.h>
#include <sys/ioctl.h>

#include <cstdio>
#include <cstdlib>

#include "rknn.hpp"

namespace {

struct AttachFence {
  uint32_t handle;
  uint32_t flags;
  uint32_t fence;
  uint32_t padding;
};

struct SignalFence {
  uint32_t fence;
  uint32_t flags;
};

constexpr uint32_t kWriteFence = 1;
constexpr auto kAttachFence = _IOWR('d', 0x41, AttachFence);
constexpr auto kSignalFence = _IOW('d', 0x42, SignalFence);

void require(bool holds, const char* claim) {
  if (!holds) {
    throw std::runtime_error(claim);
  }
}

// A dma-buf that some device is still writing.
struct BusyBuffer {
  BusyBuffer() {
    dma_heap_allocation_data memory = {sizeof(float), 0, O_RDWR, 0};
    require(ioctl(open("/dev/dma_heap/system", O_RDONLY), DMA_HEAP_IOCTL_ALLOC, &memory) == 0,
            "no heap");
    fd = static_cast<int>(memory.fd);
  }

  // The result is a sync_file.
  int begin_work() {
    drm_prime_handle imported = {0, 0, fd};
    require(ioctl(vgem, DRM_IOCTL_PRIME_FD_TO_HANDLE, &imported) == 0, "no vgem");
    attached = {imported.handle, kWriteFence, 0, 0};
    require(ioctl(vgem, kAttachFence, &attached) == 0, "no fence");
    dma_buf_export_sync_file exported = {DMA_BUF_SYNC_READ, -1};
    require(ioctl(fd, DMA_BUF_IOCTL_EXPORT_SYNC_FILE, &exported) == 0, "no sync_file");
    return exported.fd;
  }

  void end_work() const {
    SignalFence signal = {attached.fence, 0};
    require(ioctl(vgem, kSignalFence, &signal) == 0, "no signal");
  }

  int vgem = open("/dev/dri/card0", O_RDWR);
  int fd = -1;
  AttachFence attached{};
};

}  // namespace

int main() try {
  constexpr int32_t kPatience = 300;
  const rknn::Graph graph;
  graph.output(graph.add("y", {"Neg", {graph.input("x", {{1}})}}));
  const rknn::Instance instance(graph.finish());
  const rknn::Tensor output = rknn::bind_new(instance.output());
  BusyBuffer buffer;
  const rknn::Tensor input(rknn::Shape{1}, rknn::in_fd(buffer.fd));
  input.lock<float>()[0] = 3;
  rknn::bind(instance.input(), input);

  const rknn::Event fence = rknn::Event::from_fd(buffer.begin_work());
  sync_file_info info{};
  require(ioctl(fence.new_fd(), SYNC_IOC_FILE_INFO, &info) == 0 && info.status == 0,
          "the event does not give its pending sync_file back");
  const rknn::Event done = instance.start({1, 0, 0, {fence}});
  // The output's lock would also wait for a run that had started.
  require(!done.wait(kPatience) && output.read()[0] == 0, "the run did not wait");
  buffer.end_work();
  require(done.wait() && output.read()[0] == -3, "the run gave a wrong result");
  std::puts("a run waited for a pending sync_file");
  return EXIT_SUCCESS;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return EXIT_FAILURE;
}
