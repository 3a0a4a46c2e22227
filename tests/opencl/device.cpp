#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "gpu/rig.h"
#include "opencl/binary_cache.h"
#include "support/surroundings.h"

namespace outcrop::test {
namespace {

using opencl::api;
using opencl::Device;
using Path = std::filesystem::path;

constexpr const char* kSource = "kernel void answer(global int* result) { *result = ANSWER; }";

struct CacheFolder {
  ~CacheFolder() {
    std::error_code ignored;
    remove_all(root, ignored);
  }

  Path only_file() const {
    const std::vector<Path> files(std::filesystem::directory_iterator(folder), {});
    REQUIRE(files.size() == 1);
    return files[0];
  }

  Path root = std::filesystem::temp_directory_path() / fmt::format("outcrop_programs_{}", getpid());
  Path folder = root / "not/yet/there";
};

void overwrite(const Path& path, const std::vector<uint8_t>& bytes) {
  std::ofstream(path, std::ios::binary) << std::string(bytes.begin(), bytes.end());
}

// Each call has a new Device, whose memory holds no program.
int answer_of(const std::string& options, const std::string& folder) {
  const auto device = must(Device::for_queue(shared_device()->queue()));
  const opencl::Kernel kernel =
      must(opencl::create_kernel(must(device->build(kSource, options, folder)), "answer"));
  const opencl::Buffer buffer = must(device->allocate(sizeof(int)));
  cl_mem memory = buffer.get();
  const size_t one = 1;
  int answer = 0;
  api().clSetKernelArg(kernel.get(), 0, sizeof(cl_mem), &memory);
  api().clEnqueueNDRangeKernel(device->queue(), kernel.get(), 1, nullptr, &one, &one, 0, nullptr,
                               nullptr);
  api().clEnqueueReadBuffer(device->queue(), memory, CL_TRUE, 0, sizeof(int), &answer, 0, nullptr,
                            nullptr);
  return answer;
}

}  // namespace

TEST_CASE("without a platform there is no device, and the error names the cure",
          "[.][without_platform]") {
  const Status status = Device::open_default().status();
  CHECK(status.code() == RKNN_ERR_DEVICE_UNAVAILABLE);
  CHECK_THAT(status.message(), Catch::Contains("install the GPU's OpenCL driver"));
}

TEST_CASE("the default device is shared, and describes itself", "[sanitize]") {
  const std::shared_ptr<Device> device = must(Device::open_default());
  CHECK(device == shared_device());
  CHECK_FALSE(device->name().empty());
  CHECK_THAT(device->version(), Catch::StartsWith("OpenCL "));
  CHECK(device->has_extension("cl_khr_byte_addressable_store"));
  CHECK_FALSE(device->has_extension("cl_khr"));
}

TEST_CASE("a caller's queue becomes a device that holds it for as long as it lives", "[sanitize]") {
  const opencl::Queue queue = must(shared_device()->create_queue());
  const auto references = [&] {
    return must(
        opencl::query<cl_uint>(api().clGetCommandQueueInfo, queue.get(), CL_QUEUE_REFERENCE_COUNT));
  };
  std::shared_ptr<Device> device = must(Device::for_queue(queue.get()));
  CHECK(device->queue() == queue.get());
  CHECK(device->context() == shared_device()->context());
  CHECK(references() == 2);
  device.reset();
  CHECK(references() == 1);

  CHECK(Device::for_queue(nullptr).status().code() == RKNN_ERR_PARAM_INVALID);
  const opencl::Queue unordered =
      must(shared_device()->create_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE));
  CHECK_THAT(Device::for_queue(unordered.get()).status().message(), Catch::Contains("in-order"));
}

TEST_CASE("OpenCL's errors have their names, and a compiler's its log", "[sanitize]") {
  Device& device = *shared_device();
  const LogCapture compiler_noise;
  CHECK_THAT(device.build("kernel void f() { misspelt; }").status().message(),
             Catch::Contains("CL_BUILD_PROGRAM_FAILURE") && Catch::Contains("misspelt"));
  CHECK(device.build("").status().code() == RKNN_ERR_PARAM_INVALID);
  cl_program program = must(device.build(kSource, "-DANSWER=42"));
  CHECK(must(device.build(kSource, "-DANSWER=42")) == program);
  CHECK_THAT(opencl::create_kernel(program, "question").status().message(),
             Catch::Contains("'question': CL_INVALID_KERNEL_NAME"));
  CHECK(device.allocate(device.largest_buffer() + 1).status().code() == RKNN_ERR_MALLOC_FAIL);
  CHECK(opencl::error_name(-9999) == "error -9999");
  if (!device.can_import_dma_buf()) {
    CHECK_THAT(device.import_dma_buf(-1, 1).status().message(),
               Catch::Contains("lacks cl_arm_import_memory_dma_buf"));
  }
}

TEST_CASE("equal constants share one buffer, for as long as someone holds it", "[sanitize]") {
  std::vector<uint8_t> weights = Random(1).bytes(10000);
  const auto upload = [&] { return must(shared_device()->upload({weights.data(), 10000})); };
  const opencl::SharedBuffer first = upload();
  CHECK(upload() == first);
  CHECK(first.use_count() == 1);
  ++weights.back();
  CHECK(upload() != first);
}

TEST_CASE_METHOD(CacheFolder, "a damaged binary is never handed out", "[sanitize]") {
  must(opencl::store_binary(folder, "key", "binary"));
  CHECK(opencl::load_binary(folder, "key") == "binary");
  CHECK(opencl::load_binary(folder, "other").empty());
  const Path path = only_file();
  const std::vector<uint8_t> whole = read_bytes(path);
  for (size_t place = 0; place < whole.size(); ++place) {
    std::vector<uint8_t> bytes = whole;
    bytes[place] ^= 1;
    overwrite(path, bytes);
    CHECK(opencl::load_binary(folder, "key").empty());
    bytes.resize(place);
    overwrite(path, bytes);
    CHECK(opencl::load_binary(folder, "key").empty());
  }
}

TEST_CASE_METHOD(CacheFolder, "programs last in a folder, and are built again when damaged") {
  CHECK(answer_of("-DANSWER=42", folder) == 42);
  const Path path = only_file();
  // A program that was built again would be stored again, as a new file.
  create_hard_link(path, root / "first");
  CHECK(answer_of("-DANSWER=42", folder) == 42);
  CHECK(equivalent(path, root / "first"));

  resize_file(path, file_size(path) - 1);
  CHECK(answer_of("-DANSWER=42", folder) == 42);
  CHECK_FALSE(equivalent(only_file(), root / "first"));

  CHECK(answer_of("-DANSWER=7", folder) == 7);
  // A folder that cannot be made only costs time.
  CHECK(answer_of("-DANSWER=42", path / "below a file") == 42);
}

}  // namespace outcrop::test
