// The tensors of the extension API: memory with a shape, which runs and the program take turns on.
#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>

#include "core/conversion.h"
#include "mem/buffer.h"

namespace outcrop {

struct TensorForm {
  // The numbers are those of rknn_ext_layout.
  enum class Order { kDense, kNhwc, kDevice };

  Shape shape;
  DataType type = DataType::kFloat32;
  float scale = 0;  // 0 if none was given.
  int32_t zero_point = 0;
  Order order = Order::kDense;
  int64_t w_stride = 0;
  Arrangement on_device = {};

  // The elements of an input or output, in the layout of the CPU's backends.
  static TensorForm like(const Endpoint& endpoint);

  Encoding encoding() const {
    return scale == 0 ? Encoding{type} : Encoding{type, scale, zero_point};
  }
  // Of its real values.
  DataFormat format() const;
  int64_t byte_size() const { return format().arrangement.count(as_image(shape)) * size_of(type); }

  // How it holds an input or output, in the shape that that has. Allocates nothing.
  Result<DataFormat> format_for(const Endpoint& endpoint) const;

 private:
  Arrangement arrangement_of(const Shape& image) const;
};

// Any thread may call it.
class SharedTensor {
 public:
  enum class Access { kRead, kWrite };

  // `keeper` is whatever else the memory needs.
  SharedTensor(TensorForm form, mem::Region region, std::shared_ptr<void> keeper = nullptr)
      : form_(std::move(form)), region_(std::move(region)), keeper_(std::move(keeper)) {}

  const TensorForm& form() const { return form_; }
  const mem::Region& region() const { return region_; }
  // Without a region it lies in a GPU, and this is its cl_mem.
  void* device_buffer() const { return region_ ? nullptr : keeper_.get(); }

  // For the program. It waits for runs, but not for other locks.
  Result<uint8_t*> lock(Access access);
  Status unlock();

  // For a run, which waits for nothing.
  Status begin_use(Access access);
  void end_use();

 private:
  // Several readers, or one writer.
  struct Users {
    int count = 0;
    Access access = Access::kRead;

    bool excludes(Access other) const {
      return count > 0 && (access == Access::kWrite || other == Access::kWrite);
    }
  };

  const TensorForm form_;
  const mem::Region region_;
  const std::shared_ptr<void> keeper_;
  std::mutex mutex_;
  std::condition_variable run_ended_;
  Users locks_;
  Users runs_;
};

}  // namespace outcrop
