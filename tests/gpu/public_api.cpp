// OpenCL as applications reach it: through rknn_api.h and rknn_ext.h.
#include <unistd.h>

#include <cmath>

#include "gpu/rig.h"
#include "rknn.hpp"
#include "support/client.h"
#include "support/emulation.h"

namespace outcrop::test {
namespace {

using opencl::api;
using Floats = std::vector<float>;

constexpr int64_t kDims[] = {1, 5, 3, 7};
constexpr size_t kCount = 105;
constexpr size_t kBytes = kCount * sizeof(float);

std::vector<uint8_t> two_layers() {
  return chain_of_layers({std::begin(kDims), std::end(kDims)}, 2);
}

// It ends all handles that it has made.
class Application {
 public:
  Application() {
    options.devices = "opencl";
    auto source = ::rknn::defaults<rknn_ext_bytes>();
    source.data = file_.data();
    source.size = file_.size();
    REQUIRE(rknn_ext_model_open(&source, nullptr, &model) == RKNN_SUCC);
    handles_.push_back(model);
  }
  Application(const Application&) = delete;
  Application& operator=(const Application&) = delete;
  ~Application() {
    for (const rknn_context instance : instances_) {
      rknn_destroy(instance);
    }
    for (void* handle : handles_) {
      rknn_ext_release(handle);
    }
  }

  rknn_context instantiate() {
    rknn_ext_compilation compilation = nullptr;
    REQUIRE(rknn_ext_compile(model, &options, &compilation) == RKNN_SUCC);
    handles_.push_back(compilation);
    REQUIRE(rknn_ext_instance_create(compilation, &instances_.emplace_back()) == RKNN_SUCC);
    return instances_.back();
  }

  void bind(rknn_context instance, rknn_ext_direction direction, rknn_ext_bytes_kind kind,
            void* data) {
    auto info = ::rknn::defaults<rknn_ext_value_info>();
    info.type = RKNN_TENSOR_FLOAT32;
    info.n_dims = std::size(kDims);
    std::copy(std::begin(kDims), std::end(kDims), info.dims);
    auto memory = ::rknn::defaults<rknn_ext_bytes>();
    memory.kind = kind;
    memory.data = data;
    memory.size = kBytes;
    rknn_ext_tensor tensor = nullptr;
    REQUIRE(rknn_ext_tensor_create(&info, &memory, &tensor) == RKNN_SUCC);
    handles_.push_back(tensor);
    const rknn_ext_port port = {instance, direction, nullptr, 0};
    REQUIRE(rknn_ext_bind(&port, tensor) == RKNN_SUCC);
  }

  Floats run_on_host_tensors(Floats values) {
    const rknn_context instance = instantiate();
    Floats result(kCount);
    bind(instance, RKNN_EXT_INPUT, RKNN_EXT_BYTES_MEMORY, values.data());
    bind(instance, RKNN_EXT_OUTPUT, RKNN_EXT_BYTES_MEMORY, result.data());
    REQUIRE(rknn_ext_run(instance, nullptr, nullptr) == RKNN_SUCC);
    return result;
  }

  Floats emulated(const Floats& values) const { return Client(file_).run({values}); }

  rknn_ext_model model = nullptr;
  rknn_ext_compile_options options = ::rknn::defaults<rknn_ext_compile_options>();
  const Floats input = Random(1).reals(kCount, -1, 1);

 private:
  std::vector<uint8_t> file_ = two_layers();
  std::vector<void*> handles_;
  std::vector<rknn_context> instances_;
};

// An application whose queue is blocked, with the input still on its way.
struct BlockedApplication : Application {
  BlockedApplication() {
    options.cl_command_queue = queue.get();
    cl_event waits_for = gate.get();
    REQUIRE(api().clEnqueueWriteBuffer(queue.get(), source.get(), CL_FALSE, 0, kBytes, input.data(),
                                       1, &waits_for, nullptr) == CL_SUCCESS);
  }

  void bind_buffers(rknn_context instance, const opencl::Buffer& from, const opencl::Buffer& to) {
    bind(instance, RKNN_EXT_INPUT, RKNN_EXT_BYTES_CL_BUFFER, from.get());
    bind(instance, RKNN_EXT_OUTPUT, RKNN_EXT_BYTES_CL_BUFFER, to.get());
  }

  Floats unblock_and_read() const {
    Floats result(kCount);
    REQUIRE(api().clSetUserEventStatus(gate.get(), CL_COMPLETE) == CL_SUCCESS);
    REQUIRE(api().clEnqueueReadBuffer(queue.get(), target.get(), CL_TRUE, 0, kBytes, result.data(),
                                      0, nullptr, nullptr) == CL_SUCCESS);
    return result;
  }

  opencl::Queue queue = must(shared_device()->create_queue());
  opencl::Event gate =
      must(opencl::create("", api().clCreateUserEvent, shared_device()->context()));
  opencl::Buffer source = must(shared_device()->allocate(kBytes));
  opencl::Buffer target = must(shared_device()->allocate(kBytes));
};

int find_gpu(rknn_ext_device_info& info) {
  auto filter = ::rknn::defaults<rknn_ext_device_filter>();
  filter.type = RKNN_EXT_DEVICE_GPU;
  info = ::rknn::defaults<rknn_ext_device_info>();
  return rknn_ext_get_device(&filter, 0, &info);
}

// An int8 layer for the NPU, and a Softmax that the vendor's compiler left to the CPU. Returns the
// Softmax's row of the layer report.
std::string run_with_fallback_flag() {
  ConvolutionSpec spec;
  spec.weights = Random(2).reals(kDims[1] * kDims[1], -1, 1);
  spec.bias.assign(kDims[1], 0);
  const TensorSpec image = {{std::begin(kDims), std::end(kDims)}, int8_range(-2, 2)};
  const Encoding shares = int8_range(0, 1);
  ModelWriter writer;
  const int sums = writer.convolution(writer.input(image), spec, image);
  const int activated = writer.node("Relu", {sums}, {image});
  writer.output(writer.node("exSoftmax13", {activated}, {{image.shape, shares}}, {{"axis", 1}}));
  writer.nodes.back().is_for_npu = false;

  const Floats input = Random(1).reals(kCount, -1, 1);
  const Client client(writer,
                      RKNN_FLAG_EXECUTE_FALLBACK_PRIOR_DEVICE_GPU | RKNN_FLAG_COLLECT_PERF_MASK);
  CHECK(largest_difference(client.run({input}), Client(writer).run({input})) <=
        1.001 * shares.scale);
  const std::string report = client.query<rknn_perf_detail>(RKNN_QUERY_PERF_DETAIL).perf_data;
  const auto row_of = [&](const char* op) {
    const size_t start = report.find(op);
    return report.substr(start, report.find('\n', start) - start);
  };
  // OpenCL could run it, but it is the NPU's.
  CHECK_THAT(row_of("Relu"), !Catch::Contains("GPU"));
  return row_of("exSoftmax13");
}

}  // namespace

TEST_CASE("the OpenCL device is listed as a GPU that can use a queue", "[sanitize]") {
  rknn_ext_device_info info{};
  REQUIRE(find_gpu(info) == RKNN_SUCC);
  CHECK(std::string(info.name) == "opencl");
  CHECK(info.description == shared_device()->name());
  CHECK((info.abilities & RKNN_EXT_CAN_USE_QUEUE) != 0);
  CHECK(((info.abilities & RKNN_EXT_CAN_ONLY_MIMIC) == 0) == shared_device()->is_gpu());
}

TEST_CASE("the fallback flag sends the CPU's nodes to the GPU") {
  CHECK_THAT(run_with_fallback_flag(), Catch::Contains("GPU"));
}

TEST_CASE_METHOD(Application, "without a platform no GPU is listed, and all else works",
                 "[.][without_platform]") {
  rknn_ext_device_info info{};
  CHECK(find_gpu(info) == RKNN_EXT_ERR_END);
  CHECK_THAT(run_with_fallback_flag(), Catch::Contains("CPU"));

  rknn_ext_compilation compilation = nullptr;
  check_refusal(RKNN_ERR_DEVICE_UNAVAILABLE, "there is no OpenCL",
                [&] { return rknn_ext_compile(model, &options, &compilation); });
  options.devices = nullptr;
  CHECK(largest_difference(run_on_host_tensors(input), emulated(input)) == 0);

  const ScopedVariable backend("RKNN_BACKEND", "opencl");
  check_init_refusal(RKNN_ERR_DEVICE_UNAVAILABLE, "there is no OpenCL", two_layers());
}

TEST_CASE_METHOD(Application, "need 7: the GPU runs on tensors in the host's memory",
                 "[sanitize]") {
  CHECK(largest_difference(run_on_host_tensors(input), emulated(input)) <= kFloatTolerance);
}

TEST_CASE_METHOD(Application, "need 12: float32 is relaxed to float16 on request") {
  options.allows_float16 = 1;
  const double difference = largest_difference(run_on_host_tensors(input), emulated(input));
  CHECK(difference > kFloatTolerance);
  CHECK(difference < 2e-3);
}

TEST_CASE_METHOD(BlockedApplication,
                 "need 8: the GPU runs inside the caller's queue, on its buffers", "[sanitize]") {
  const rknn_context instance = instantiate();
  bind_buffers(instance, source, target);
  CHECK(rknn_ext_run(instance, nullptr, nullptr) == RKNN_SUCC);
  CHECK(largest_difference(unblock_and_read(), emulated(input)) <= kFloatTolerance);
}

TEST_CASE_METHOD(BlockedApplication, "need 30: a pipeline's link stays on the GPU", "[sanitize]") {
  const opencl::Buffer between = must(shared_device()->allocate(kBytes));
  const rknn_context stages[] = {instantiate(), instantiate()};
  bind_buffers(stages[0], source, between);
  bind(stages[1], RKNN_EXT_OUTPUT, RKNN_EXT_BYTES_CL_BUFFER, target.get());
  const rknn_ext_link link = {{stages[0], RKNN_EXT_OUTPUT, nullptr, 0},
                              {stages[1], RKNN_EXT_INPUT, nullptr, 0}};
  rknn_ext_pipeline pipeline = nullptr;
  CHECK(rknn_ext_pipeline_create(stages, 2, &link, 1, &pipeline) == RKNN_SUCC);
  CHECK(rknn_ext_pipeline_run(pipeline, nullptr, nullptr) == RKNN_SUCC);
  CHECK(largest_difference(unblock_and_read(), emulated(emulated(input))) <= kFloatTolerance);
  rknn_ext_release(pipeline);
}

TEST_CASE_METHOD(Application, "need 18: the cache folder keeps the GPU's programs") {
  const std::filesystem::path folder =
      std::filesystem::temp_directory_path() / fmt::format("outcrop_cache_{}", getpid());
  const auto programs = [&] {
    std::map<std::filesystem::path, std::filesystem::file_time_type> times;
    for (const std::filesystem::path& path :
         std::filesystem::recursive_directory_iterator(folder)) {
      if (path.extension() == ".clbin") {
        times[path] = last_write_time(path);
      }
    }
    return times;
  };
  options.cache_folder = folder.c_str();
  const Floats first = run_on_host_tensors(input);
  const auto stored = programs();
  CHECK(stored.size() == 2);  // The convolution and the copy.

  // With a queue comes a device of its own, which has no program in memory.
  const opencl::Queue queue = must(shared_device()->create_queue());
  options.cl_command_queue = queue.get();
  CHECK(run_on_host_tensors(input) == first);
  CHECK((programs() == stored));
  remove_all(folder);
}

}  // namespace outcrop::test
