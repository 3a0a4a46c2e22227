#include "matmul/npu_run.h"

#include <cstring>

#include "base/bytes.h"
#include "matmul/finisher.h"
#include "matmul/pack.h"
#include "npu_driver/submits.h"
#include "npu_driver/turnstile.h"

namespace outcrop::matmul {
namespace {

using mem::SyncDirection;
using npu_driver::Window;

bool are_sums_final(const Work& work) {
  return segment_count(work.product) == 1 &&
         Finisher::changes_nothing(work.product, work.quantization);
}

int32_t add_on_cpu(const Work& work, int64_t row, int64_t column) {
  const Product& product = work.product;
  const TiledLayout b = product.native_b();
  double sum = 0;
  for (int64_t k = 0; k < product.k; ++k) {
    sum += load(product.types.a, work.a.data(), product.a_layout().index(row, k)) *
           load(product.types.b, work.b.data(), b.index(k, column));
  }
  return static_cast<int32_t>(sum);
}

// The sum of all segments, as a word. `index` is the element's in the first one.
kernels::MatmulWord add_segments(const Work& work, Bytes sums, int64_t index, bool are_final) {
  const Product& product = work.product;
  const Element element = sum_element(product);
  const int64_t stride = product.m * product.n;
  float real = 0;
  kernels::MatmulWord whole = 0;
  for (int64_t next = index; bytes_of(next, element) < sums.size(); next += stride) {
    if (element == Element::kFloat32) {
      real += sums.element<float>(next);
    } else if (element == Element::kInt32) {
      whole += sums.element<int32_t>(next);
    } else if (const int part = sums.element<int16_t>(next);
               are_final || (part > INT16_MIN && part < INT16_MAX)) {
      whole += part;
    } else {
      // The NPU has saturated a sum that is not final yet.
      const int64_t width = Product::native_width(element);
      return add_on_cpu(work, index / width % product.m,
                        index / width / product.m * width + index % width);
    }
  }
  return element == Element::kFloat32 ? bit_cast<kernels::MatmulWord>(real) : whole;
}

void finish(const Work& work, Bytes sums) {
  constexpr int64_t kRows = 64;
  constexpr int64_t kWidest = 8;
  const Product& product = work.product;
  const Finisher finisher(product, work.quantization,
                          {work.a.data(), work.b.data(), work.c.data()});
  const int64_t width = Product::native_width(sum_element(product));
  const bool is_final = are_sums_final(work);
  std::array<kernels::MatmulWord, kRows * kWidest> words{};
  for (int64_t row = 0; row < product.m; row += kRows) {
    const int64_t rows = std::min(kRows, product.m - row);
    for (int64_t column = 0; column < product.n; column += width) {
      for (int64_t index = 0; index < rows * width; ++index) {
        words[index] = add_segments(work, sums, column * product.m + row * width + index, is_final);
      }
      finisher.take({words.data(), width, 1, row, rows, column, width}, 0, nullptr);
    }
  }
}

class NpuRun {
 public:
  NpuRun(const Work& work, npu_driver::Device& device, int domain, NpuWorkspace& workspace)
      : work_(work), product_(work.product), device_(device), domain_(domain), own_(workspace) {}

  Status run() {
    ASSIGN_OR_RETURN(const Window a, provide_a());
    ASSIGN_OR_RETURN(const Window b, provide_b());
    const int64_t size =
        segment_count(product_) * bytes_of(product_.m * product_.n, sum_element(product_));
    const Window c = is_as_native() && are_sums_final(work_) ? in_place(work_.c, size) : Window();
    // What the CPU has written to C must not reach memory after the result.
    RETURN_IF_ERROR(c ? c.sync(SyncDirection::kToDevice, 0, size)
                      : grow(own_.sums, {size, domain_}));
    const Window& sums = c ? c : own_.sums;
    RETURN_IF_ERROR(submit(a, b, sums));
    RETURN_IF_ERROR(sums.sync(SyncDirection::kFromDevice, 0, size));
    if (!c) {
      finish(work_, {sums.data(), size});
    }
    return Status::ok();
  }

 private:
  // A single row is the same in both layouts.
  bool is_as_native() const { return product_.is_native_ac || product_.m == 1; }

  Window in_place(const mem::Region& region, int64_t size) const {
    return Window::of_caller(device_, domain_, region, size);
  }

  Status grow(Window& window, const npu_driver::Allocation& allocation) const {
    if (!window || window.memory()->size() < allocation.size) {
      window = {};
      ASSIGN_OR_RETURN(window, Window::allocate(device_, allocation));
    }
    return Status::ok();
  }

  Status upload(Window& window, Bytes bytes, bool holds_tasks = false) const {
    RETURN_IF_ERROR(grow(window, {bytes.size(), domain_, true, holds_tasks}));
    std::memcpy(window.data(), bytes.data(), bytes.size());
    return window.sync(SyncDirection::kToDevice, 0, bytes.size());
  }

  Result<Window> provide_a() {
    const int64_t size = product_.byte_size(Matrix::kA);
    Window a = is_as_native() ? in_place(work_.a, size) : Window();
    if (!a) {
      RETURN_IF_ERROR(grow(own_.a, {size, domain_}));
      a = own_.a;
      copy_rows(work_.a.data(), product_.a_layout(), 0, a.data(),
                {product_.m, product_.types.tiles.a_depth}, product_.k, product_.types.a);
    }
    RETURN_IF_ERROR(a.sync(SyncDirection::kToDevice, 0, size));
    return a;
  }

  // Programs rewrite a native B between runs, and do not sync it.
  Result<Window> provide_b() {
    const int64_t size = product_.byte_size(Matrix::kB);
    const Window b = in_place(work_.b, size);
    if (!b) {
      RETURN_IF_ERROR(upload(own_.b, {work_.b.data(), size}));
      return own_.b;
    }
    RETURN_IF_ERROR(work_.is_b_ours ? Status::ok() : b.sync(SyncDirection::kToDevice, 0, size));
    return b;
  }

  Status submit(const Window& a, const Window& b, const Window& sums) {
    const bool is_chained = !device_.traits().starts_each_task;
    NpuStream& stream = own_.stream;
    stream.write(product_, {a.address(), b.address(), sums.address()},
                 is_chained ? work_.core_mask : RKNN_NPU_CORE_AUTO);
    const Bytes words(stream.words.data(),
                      static_cast<int64_t>(stream.words.size()) * kCommandSize);
    RETURN_IF_ERROR(grow(own_.commands, {words.size(), domain_}));
    stream.place(own_.commands.address(), *find_npu_hardware(product_.soc->npu_design), is_chained);
    RETURN_IF_ERROR(upload(own_.commands, words));
    RETURN_IF_ERROR(upload(
        own_.tasks,
        {stream.tasks.data(), static_cast<int64_t>(stream.tasks.size()) * kTaskRecordSize}, true));

    const std::vector<const mem::DeviceMemory*> buffers = {
        own_.commands.memory().get(), a.memory().get(), b.memory().get(), sums.memory().get()};
    npu_driver::Job job;
    job.tasks = own_.tasks.memory().get();
    job.buffers = &buffers;
    job.core_mask = stream.core_mask;
    job.ranges = stream.ranges;
    // A kernel that starts each task gives a job 500 ms, and a task can take several.
    constexpr uint32_t kMostUnchainedTasks = 32;
    const uint32_t step = is_chained ? stream.ranges[0].count : kMostUnchainedTasks;
    for (uint32_t first = 0; first < stream.ranges[0].count; first += step) {
      job.ranges[0] = {first, std::min(step, stream.ranges[0].count - first)};
      job.timeout_ms = npu_driver::timeout_for(job.ranges[0].count);
      const npu_driver::Turnstile::Pass pass(npu_driver::Turnstile::of_process(),
                                             npu_driver::Priority::kHigh, product_.soc->npu_cores,
                                             {});
      RETURN_IF_ERROR(device_.run(job));
    }
    return Status::ok();
  }

  const Work& work_;
  const Product& product_;
  npu_driver::Device& device_;
  int domain_;
  NpuWorkspace& own_;
};

}  // namespace

Status multiply_on_npu(const Work& work, npu_driver::Device& device, int domain,
                       NpuWorkspace& workspace) {
  return NpuRun(work, device, domain, workspace).run();
}

}  // namespace outcrop::matmul
