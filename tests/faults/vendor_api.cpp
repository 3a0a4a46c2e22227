// The vendor's API on a failing machine. RKNN_BACKEND and the virtual NPU's variables choose which.
#include <cstring>

#include "base/environment.h"
#include "faults/sweep.h"
#include "rknn_generated.h"
#include "rknn_matmul_api.h"
#include "support/custom_ops.h"
#include "support/subject.h"

namespace outcrop::test {
namespace {

using ext::check;
using OwnedMemory = std::shared_ptr<rknn_tensor_mem>;

OwnedMemory own(rknn_context context, rknn_tensor_mem* memory) {
  check(memory == nullptr ? RKNN_ERR_MALLOC_FAIL : RKNN_SUCC);
  return {memory, [context](rknn_tensor_mem* ended) { rknn_destroy_mem(context, ended); }};
}

// The original keeps the device open, so that a buffer which is left in it shows.
struct Subject {
  explicit Subject(uint32_t flags = 0) : original(load_model(model, flags)) {}

  std::vector<uint8_t> model = subject_model();
  Frame frame{load_model(model).get(), 1};
  ext::Instance original;
};

std::string driver_of(const ext::Instance& instance) {
  rknn_sdk_version version{};
  check(rknn_query(instance.get(), RKNN_QUERY_SDK_VERSION, &version, sizeof(version)));
  return version.drv_version;
}

std::vector<uint8_t> with_batch_of_three(std::vector<uint8_t> model) {
  constexpr size_t kHeaderSize = 64;
  const char* digit = file::GetModel(&model[kHeaderSize])->batch_size()->c_str();
  *const_cast<char*>(digit) = '3';
  return model;
}

// It has a program, a queue and a kernel, but its `compute` doubles on the CPU.
rknn_custom_op gpu_op() {
  static char source[] = "kernel void nothing(void) {}";
  rknn_custom_op op = cpu_op("cstTwice");
  op.target = RKNN_TARGET_TYPE_GPU;
  op.cl_kernel_source = source;
  op.cl_source_size = sizeof(source);
  copy_terminated("nothing", op.cl_kernel_name);
  return op;
}

void sweep_registration(rknn_custom_op op) {
  std::vector<uint8_t> model = chain_of({"cstTwice"}).finish();
  const ext::Instance original = load_model(model);
  const ext::Instance reference = duplicate(original);
  check(rknn_register_custom_ops(reference.get(), &op, 1));
  const Frame frame(reference.get(), 1);
  sweep([&](Trial& trial) {
    const ext::Instance instance = duplicate(original);
    const rknn_context context = instance.get();
    const OwnedMemory memory =
        trial.step([&] { return own(context, rknn_create_mem(context, 1)); });
    frame.set_inputs(context);
    trial.step([&] { check(rknn_register_custom_ops(context, &op, 1)); });
    trial.step([&] { check(rknn_run(context, nullptr)); });
    trial.expect(frame.is_result_of(context), kIsRight);
  });
}

}  // namespace

TEST_CASE("the first context of a process", "[any]") {
  std::vector<uint8_t> model = subject_model();
  TemporaryFile file(model);
  const Frame frame(load_model(model).get(), 1);
  const std::string driver = driver_of(load_model(model));
  // OpenCL would build its programs in each trial.
  const auto keeper = environment_variable("RKNN_BACKEND") == "opencl"
                          ? std::optional(load_model(model))
                          : std::nullopt;
  sweep([&](Trial& trial) {
    rknn_context context = 0;
    check(rknn_init(&context, file.path(), 0, 0, nullptr));
    const ext::Instance instance(context);
    trial.expect(trial.step([&] { return frame.infer(context); }), kIsRight);
    trial.expect(driver_of(instance) == driver, "a board does not fall back to the CPU");
  });
}

TEST_CASE("the zero-copy flow", "[any]") {
  const Subject subject;
  const std::vector<uint8_t>& pixels = subject.frame.pixels().at(0);
  const std::vector<float>& result = subject.frame.results().at(0);
  rknn_tensor_attr input = query_attr(subject.original.get(), RKNN_QUERY_INPUT_ATTR);
  rknn_tensor_attr output = query_attr(subject.original.get(), RKNN_QUERY_OUTPUT_ATTR);
  input.type = RKNN_TENSOR_UINT8;
  input.w_stride = 0;
  output.type = RKNN_TENSOR_FLOAT32;
  const auto size = static_cast<uint32_t>(std::max(pixels.size(), result.size() * sizeof(float)));
  sweep([&](Trial& trial) {
    const ext::Instance instance = trial.step([&] { return duplicate(subject.original); });
    const rknn_context context = instance.get();
    const OwnedMemory camera = trial.step(
        [&] { return own(0, rknn_create_mem2(0, size, RKNN_MEM_FLAG_ALLOC_NO_CONTEXT)); });
    const OwnedMemory source = trial.step([&] {
      return own(context, rknn_create_mem_from_fd(context, camera->fd, nullptr, size, 0));
    });
    const OwnedMemory target =
        trial.step([&] { return own(context, rknn_create_mem(context, size)); });
    std::memcpy(source->virt_addr, pixels.data(), pixels.size());
    trial.step([&] { subject.frame.set_inputs(context); });
    trial.step([&] { check(rknn_mem_sync(context, source.get(), RKNN_MEMORY_SYNC_TO_DEVICE)); });
    trial.step([&] { check(rknn_set_io_mem(context, source.get(), &input)); });
    trial.step([&] { check(rknn_set_io_mem(context, target.get(), &output)); });
    trial.step([&] { check(rknn_run(context, nullptr)); });
    trial.step([&] { check(rknn_mem_sync(context, target.get(), RKNN_MEMORY_SYNC_FROM_DEVICE)); });
    trial.expect(std::equal(result.begin(), result.end(), static_cast<float*>(target->virt_addr)),
                 kIsRight);
  });
}

TEST_CASE("runs that do not block, behind a fence", "[any]") {
  const Subject subject(RKNN_FLAG_FENCE_IN_OUTSIDE | RKNN_FLAG_FENCE_OUT_OUTSIDE);
  const Fence ready;
  ready.signal();
  sweep([&](Trial& trial) {
    const ext::Instance instance = duplicate(subject.original);
    const auto infer_queued = [&] {
      rknn_run_extend extend = {0, 1, 0, ready.fd()};
      subject.frame.set_inputs(instance.get());
      check(rknn_run(instance.get(), &extend));
      const UniqueFd done(extend.fence_fd);
      check(rknn_wait(instance.get(), nullptr));
      return subject.frame.is_result_of(instance.get());
    };
    trial.expect(trial.step(infer_queued), kIsRight);
  });
}

TEST_CASE("frames that overlap", "[any]") {
  Subject subject(RKNN_FLAG_ASYNC_MASK);
  const Frame next(load_model(subject.model).get(), 2);
  REQUIRE(next.results() != subject.frame.results());
  sweep([&](Trial& trial) {
    const ext::Instance instance = duplicate(subject.original);
    const auto infer_two = [&] {
      for (const Frame* frame : {&std::as_const(subject.frame), &next}) {
        frame->set_inputs(instance.get());
        check(rknn_run(instance.get(), nullptr));
      }
      return subject.frame.is_result_of(instance.get());
    };
    trial.expect(trial.step(infer_two), kIsRight);
  });
}

TEST_CASE("memory from outside, and the queries that allocate", "[any]") {
  const Subject subject(RKNN_FLAG_MEM_ALLOC_OUTSIDE | RKNN_FLAG_COLLECT_PERF_MASK);
  rknn_mem_size sizes{};
  check(rknn_query(subject.original.get(), RKNN_QUERY_MEM_SIZE, &sizes, sizeof(sizes)));
  sweep([&](Trial& trial) {
    const ext::Instance instance = duplicate(subject.original);
    const rknn_context context = instance.get();
    const OwnedMemory weights = own(context, rknn_create_mem(context, sizes.total_weight_size + 1));
    const OwnedMemory internal =
        own(context, rknn_create_mem(context, sizes.total_internal_size + 1));
    trial.step([&] { check(rknn_set_weight_mem(context, weights.get())); });
    trial.step([&] { check(rknn_set_internal_mem(context, internal.get())); });
    trial.expect(trial.step([&] { return subject.frame.infer(context); }), kIsRight);
    rknn_perf_detail report{};
    trial.step(
        [&] { check(rknn_query(context, RKNN_QUERY_PERF_DETAIL, &report, sizeof(report))); });
    trial.expect(std::strstr(report.perf_data, "TimeRatio") != nullptr, "the report is whole");
  });
}

TEST_CASE("a batch, whose samples have threads of their own", "[any]") {
  std::vector<uint8_t> model = with_batch_of_three(subject_model());
  const ext::Instance original = load_model(model);
  const Frame frame(original.get(), 1);
  sweep([&](Trial& trial) {
    const ext::Instance instance = duplicate(original);
    trial.expect(trial.step([&] { return frame.infer(instance.get()); }), kIsRight);
  });
}

TEST_CASE("a matrix product", "[matmul]") {
  constexpr int kSide = 32;
  sweep([&](Trial& trial) {
    rknn_matmul_info info{};
    info.M = 2;
    info.K = info.N = kSide;
    info.type = RKNN_INT8_MM_INT8_TO_INT32;
    rknn_matmul_io_attr attrs{};
    rknn_matmul_ctx context = 0;
    trial.step([&] { check(rknn_matmul_create(&context, &info, &attrs)); });
    const std::shared_ptr<void> owner(nullptr,
                                      [&](void* /*none*/) { rknn_matmul_destroy(context); });
    const auto bind_filled = [&](rknn_matmul_tensor_attr& attr, int value) {
      OwnedMemory memory =
          trial.step([&] { return own(context, rknn_create_mem(context, attr.size)); });
      std::memset(memory->virt_addr, value, attr.size);
      trial.step([&] { check(rknn_matmul_set_io_mem(context, memory.get(), &attr)); });
      return memory;
    };
    const OwnedMemory matrices[] = {bind_filled(attrs.A, 2), bind_filled(attrs.B, 1),
                                    bind_filled(attrs.C, 0)};
    // So that the run packs it again.
    std::memset(matrices[1]->virt_addr, 3, attrs.B.size);
    trial.step(
        [&] { check(rknn_mem_sync(context, matrices[1].get(), RKNN_MEMORY_SYNC_TO_DEVICE)); });
    trial.step([&] { check(rknn_matmul_run(context)); });
    const auto* sums = static_cast<const int32_t*>(matrices[2]->virt_addr);
    trial.expect(std::count(sums, sums + 2 * kSide, 2 * 3 * kSide) == 2 * kSide, kIsRight);
  });
}

TEST_CASE("a custom operator, under RKNN_CHECK", "[cpu]") {
  const ScopedVariable checks("RKNN_CHECK", "1");
  sweep_registration(cpu_op("cstTwice"));
}

TEST_CASE("a custom operator on the GPU", "[opencl]") { sweep_registration(gpu_op()); }

TEST_CASE("opening OpenCL, and building a program", "[opencl]") {
  const ScopedVariable on_cpu("RKNN_BACKEND", "emulator");
  std::vector<uint8_t> model = chain_of({"Relu"}).finish();
  const ext::Instance original = load_model(model);
  rknn_custom_op op = gpu_op();
  sweep_calls([&](Trial& trial) {
    const ext::Instance instance = duplicate(original);
    trial.step([&] { check(rknn_register_custom_ops(instance.get(), &op, 1)); });
  });
}

}  // namespace outcrop::test
