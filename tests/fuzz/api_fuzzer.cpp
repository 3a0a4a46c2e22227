// Sequences of calls. Handles may be stale, and numbers and structs anything. But as C demands of
// any program, each pointer leads to as many bytes as the call is told.
#include <fuzzer/FuzzedDataProvider.h>

#include <array>
#include <cstring>
#include <deque>

#include "fuzz/harness.h"
#include "rknn.hpp"
#include "rknn_matmul_api.h"

namespace outcrop::fuzz {
namespace {

constexpr size_t kSlots = 2;
constexpr uint32_t kLargestBuffer = 1 << 14;
// They would reach for a descriptor, a GPU or the scheduler.
constexpr uint32_t kOutwardFlags = RKNN_FLAG_FENCE_IN_OUTSIDE | RKNN_FLAG_FENCE_OUT_OUTSIDE |
                                   RKNN_FLAG_EXECUTE_FALLBACK_PRIOR_DEVICE_GPU;

template <typename T>
using Slots = std::array<T, kSlots>;

const std::vector<File>& models() {
  static const std::vector<File> files = {
      read_seed("rknn/npu_rk3588"),       read_seed("rknn/npu_dynamic"),
      read_seed("rknn/npu_rv1106"),       read_seed("rknn/vendor_int8"),
      read_seed("rknn/npu_loose_rk3576"), read_seed("onnx/free_axes")};
  return files;
}

// Memory outlives its context, but destroying it takes a live one.
rknn_context lasting_context() {
  static const rknn_context context = [] {
    File model = models().front();
    rknn_context made = 0;
    rknn_init(&made, model.data(), model.size(), 0, nullptr);
    return made;
  }();
  return context;
}

// Any number may stand in a variable of an enum's type.
template <typename Enum>
void put(Enum& variable, int number) {
  std::memcpy(&variable, &number, sizeof(number));
}

class Program {
 public:
  Program(const uint8_t* data, size_t size) : choices_(data, size) {}
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  ~Program() {
    for (void* handle : handles_) {
      rknn_ext_release(handle);
    }
    for (rknn_tensor_mem* memory : memories_) {
      rknn_destroy_mem(lasting_context(), memory);
    }
    for (const rknn_context each : all_contexts_) {
      rknn_destroy(each);
    }
    for (const rknn_matmul_ctx each : all_matmuls_) {
      rknn_matmul_destroy(each);
    }
  }

  void run() {
    constexpr int kMostCalls = 48;
    using Call = void (Program::*)();
    constexpr Call kCalls[] = {
        &Program::init,          &Program::duplicate,  &Program::destroy,
        &Program::query,         &Program::set_inputs, &Program::run_context,
        &Program::get_outputs,   &Program::set_cores,  &Program::set_shapes,
        &Program::create_memory, &Program::use_memory, &Program::bind_memory,
        &Program::create_matmul, &Program::use_matmul, &Program::compile,
        &Program::create_tensor, &Program::use_tensor, &Program::run_extended,
        &Program::use_pipeline,  &Program::use_pool};
    init();
    for (int count = 0; count < kMostCalls && choices_.remaining_bytes() > 0; ++count) {
      (this->*choices_.PickValueInArray(kCalls))();
    }
  }

 private:
  // ---- Arguments

  bool one_in(int count) { return choices_.ConsumeIntegralInRange(1, count) == count; }
  int up_to(int most) { return choices_.ConsumeIntegralInRange(0, most); }
  // As a rule `usual`, so that a sequence gets far.
  int mostly(int usual) {
    return !one_in(8) ? usual : one_in(4) ? choices_.ConsumeIntegral<int>() : up_to(20) - 2;
  }
  template <typename T>
  T& pick(Slots<T>& slots) {
    return slots[one_in(4) ? 1 : 0];
  }
  rknn_context context() { return pick(contexts_); }

  // It lasts as long as the program.
  File& buffer(uint32_t size) {
    return buffers_.emplace_back(static_cast<uint32_t>(mostly(size)) % kLargestBuffer, 1);
  }

  // What a query gave, with a field or two changed.
  rknn_tensor_attr attr(rknn_context of, rknn_query_cmd command) {
    rknn_tensor_attr answer{};
    rknn_query(of, command, &answer, sizeof(answer));
    while (one_in(3)) {
      uint32_t* fields[] = {&answer.index,   &answer.n_dims,  &answer.dims[0],  &answer.dims[1],
                            &answer.dims[2], &answer.dims[3], &answer.w_stride, &answer.h_stride};
      *choices_.PickValueInArray(fields) = mostly(up_to(4));
    }
    if (one_in(3)) {
      put(answer.type, mostly(up_to(RKNN_TENSOR_BOOL)));
      put(answer.fmt, mostly(up_to(RKNN_TENSOR_UNDEFINED)));
      answer.pass_through = one_in(4) ? 1 : 0;
    }
    return answer;
  }

  rknn_ext_port port() {
    rknn_ext_port port = {context(), RKNN_EXT_INPUT, nullptr, static_cast<uint32_t>(mostly(0))};
    put(port.direction, mostly(up_to(1)));
    return port;
  }

  void keep(int code, rknn_context made) {
    require(code <= RKNN_SUCC, "a call gives 0 or an error");
    if (code == RKNN_SUCC) {
      pick(contexts_) = all_contexts_.emplace_back(made);
    }
  }

  // ---- rknn_api.h

  void init() {
    setenv("RKNN_BACKEND", one_in(2) ? "simulator" : "emulator", 1);
    File& model = buffers_.emplace_back(models()[up_to(static_cast<int>(models().size()) - 1)]);
    uint32_t flags = 0;
    while (one_in(3)) {
      flags |= 1U << up_to(17) & ~kOutwardFlags;
    }
    rknn_init_extend extend{};
    extend.ctx = context();
    extend.real_model_offset = mostly(0);
    rknn_context made = 0;
    const int code =
        rknn_init(&made, model.data(), model.size(), flags, one_in(4) ? nullptr : &extend);
    keep(code, made);
  }

  void duplicate() {
    rknn_context made = 0;
    const int code = rknn_dup_context(&pick(contexts_), &made);
    keep(code, made);
  }

  void destroy() { rknn_destroy(context()); }

  void query() {
    constexpr uint32_t kSizes[] = {sizeof(rknn_tensor_attr), sizeof(rknn_input_range),
                                   sizeof(rknn_custom_string), sizeof(rknn_perf_detail), 1};
    File answer(choices_.PickValueInArray(kSizes));
    answer[0] = static_cast<uint8_t>(mostly(0));
    rknn_query(context(), static_cast<rknn_query_cmd>(up_to(RKNN_QUERY_CMD_MAX)), answer.data(),
               answer.size());
  }

  rknn_input input_for(rknn_context of) {
    const rknn_tensor_attr wanted = attr(of, RKNN_QUERY_CURRENT_INPUT_ATTR);
    const rknn_tensor_attr own = wanted.size > 0 ? wanted : attr(of, RKNN_QUERY_INPUT_ATTR);
    File& data = buffer(own.size << up_to(2));
    rknn_input input = {own.index,        data.data(), static_cast<uint32_t>(data.size()),
                        own.pass_through, {},          {}};
    std::memcpy(&input.type, &own.type, sizeof(input.type));
    std::memcpy(&input.fmt, &own.fmt, sizeof(input.fmt));
    return input;
  }

  rknn_output preallocated_output() {
    File& data = buffer(1024);
    return {static_cast<uint8_t>(up_to(1)), 1, static_cast<uint32_t>(mostly(0)), data.data(),
            static_cast<uint32_t>(data.size())};
  }

  void set_inputs() {
    const rknn_context of = context();
    rknn_input inputs[] = {input_for(of), {}};
    rknn_inputs_set(of, one_in(8) ? up_to(2) : 1, inputs);
  }

  void run_context() {
    rknn_run_extend extend = {0, up_to(1), mostly(0), -1};
    const rknn_context of = context();
    one_in(4) ? rknn_wait(of, &extend) : rknn_run(of, one_in(2) ? &extend : nullptr);
  }

  void get_outputs() {
    const rknn_context of = context();
    rknn_output output = one_in(2) ? preallocated_output() : rknn_output{one_in(2), 0, 0, {}, 0};
    if (rknn_outputs_get(of, 1, &output, nullptr) == RKNN_SUCC) {
      const auto* first = static_cast<const uint8_t*>(output.buf);
      buffers_.emplace_back(first, first + output.size);
    }
    for (int releases = up_to(2); releases > 0; --releases) {
      rknn_outputs_release(of, 1, &output);
    }
  }

  void set_cores() {
    one_in(2) ? rknn_set_batch_core_num(context(), mostly(2))
              : rknn_set_core_mask(context(), static_cast<rknn_core_mask>(up_to(8)));
  }

  void set_shapes() {
    const rknn_context of = context();
    rknn_tensor_attr wanted = attr(of, RKNN_QUERY_INPUT_ATTR);
    wanted.dims[1] = mostly(2 + up_to(1));
    wanted.dims[2] = mostly(4);
    one_in(4) ? rknn_set_input_shape(of, &wanted) : rknn_set_input_shapes(of, 1, &wanted);
  }

  void create_memory() {
    const rknn_context owner = one_in(4) ? pick(matmuls_) : context();
    const uint64_t size = static_cast<uint32_t>(mostly(4096)) % kLargestBuffer;
    memories_.push_back(rknn_create_mem2(owner, size, mostly(0)));
  }

  rknn_tensor_mem* memory() {
    if (memories_.empty() || one_in(4)) {
      create_memory();
    }
    return memories_[memories_.size() - 1 - up_to(3) % memories_.size()];
  }

  void use_memory() {
    rknn_tensor_mem* chosen = memory();
    switch (up_to(3)) {
      case 0: rknn_set_weight_mem(context(), chosen); break;
      case 1: rknn_set_internal_mem(context(), chosen); break;
      case 2: rknn_mem_sync(context(), chosen, static_cast<rknn_mem_sync_mode>(up_to(3))); break;
      default: rknn_destroy_mem(context(), chosen);
    }
  }

  // Programs bind parts of a buffer through a copy of its struct.
  void bind_memory() {
    constexpr rknn_query_cmd kQueries[] = {RKNN_QUERY_NATIVE_INPUT_ATTR,
                                           RKNN_QUERY_NATIVE_OUTPUT_ATTR,
                                           RKNN_QUERY_INPUT_ATTR,
                                           RKNN_QUERY_OUTPUT_ATTR,
                                           RKNN_QUERY_NATIVE_NHWC_INPUT_ATTR,
                                           RKNN_QUERY_NATIVE_NHWC_OUTPUT_ATTR};
    const rknn_context of = context();
    rknn_tensor_attr wanted = attr(of, choices_.PickValueInArray(kQueries));
    if (const rknn_tensor_mem* whole = memory()) {
      rknn_tensor_mem part = *whole;
      part.offset = mostly(0);
      part.size = mostly(static_cast<int>(part.size));
      rknn_set_io_mem(of, &part, &wanted);
    }
  }

  // ---- rknn_matmul_api.h

  // A size is small, or far too large.
  int matmul_size(int usual) { return one_in(16) ? INT32_MAX - up_to(64) : mostly(usual) % 130; }

  void create_matmul() {
    setenv("RKNN_BACKEND", one_in(2) ? "simulator" : "emulator", 1);
    setenv("RKNN_SOC", choices_.PickValueInArray({"rk3588", "rk3566", "rk3576", "rk3562"}), 1);
    for (rknn_matmul_shape& shape : shapes_) {
      shape = {matmul_size(1 + up_to(3)), matmul_size(64), matmul_size(64)};
    }
    rknn_matmul_info info = {shapes_[0].M, shapes_[0].K, shapes_[0].N, {}, 0, 0, 0, 0, 0, 0, {}};
    put(info.type, mostly(1 + up_to(15)));
    for (int16_t* field : {&info.B_layout, &info.B_quant_type, &info.AC_layout, &info.AC_quant_type,
                           &info.group_size}) {
      *field = static_cast<int16_t>(one_in(3) ? mostly(field == &info.group_size ? 32 : 1) : 0);
    }
    rknn_matmul_ctx made = 0;
    const int code = one_in(2) ? rknn_matmul_create(&made, &info, matrices_.data())
                               : rknn_matmul_create_dynamic_shape(&made, &info, kSlots - up_to(3),
                                                                  shapes_.data(), matrices_.data());
    unsetenv("RKNN_SOC");
    if (code == RKNN_SUCC) {
      pick(matmuls_) = all_matmuls_.emplace_back(made);
    }
  }

  void use_matmul() {
    const rknn_matmul_ctx matmul = pick(matmuls_);
    rknn_matmul_io_attr attrs = pick(matrices_);
    std::vector<float> scales(one_in(2) ? 1 : up_to(128), 0.5F);
    std::vector<int32_t> zero_points(scales.size(), mostly(0));
    const auto count = static_cast<int32_t>(scales.size());
    rknn_quant_params params = {
        {static_cast<char>('A' + up_to(3))}, scales.data(), count, zero_points.data(), count};
    switch (up_to(5)) {
      case 0: rknn_matmul_set_core_mask(matmul, static_cast<rknn_core_mask>(up_to(8))); break;
      case 1: rknn_matmul_set_quant_params(matmul, &params); break;
      case 2: rknn_matmul_set_dynamic_shape(matmul, &pick(shapes_)); break;
      case 3: rknn_matmul_run(matmul); break;
      default:
        for (rknn_matmul_tensor_attr* matrix : {&attrs.A, &attrs.B, &attrs.C}) {
          const uint32_t size = static_cast<uint32_t>(mostly(matrix->size)) % kLargestBuffer;
          memories_.push_back(rknn_create_mem(matmul, size));
          rknn_matmul_set_io_mem(matmul, memories_.back(), matrix);
        }
        rknn_matmul_run(matmul);
    }
  }

  // ---- rknn_ext.h

  void compile() {
    const File& file = models()[up_to(static_cast<int>(models().size()) - 1)];
    const rknn_ext_bytes source = {sizeof(source), RKNN_EXT_BYTES_MEMORY, file.data(), 0, 0,
                                   file.size()};
    auto options = ::rknn::defaults<rknn_ext_compile_options>();
    options.devices = choices_.PickValueInArray({"emulator", "simulator", "simulator,emulator"});
    put(options.priority, mostly(0));
    rknn_ext_model model = nullptr;
    rknn_ext_compilation compilation = nullptr;
    rknn_ext_model_open(&source, nullptr, &model);
    one_in(4) ? rknn_ext_instance_compilation(context(), &compilation)
              : rknn_ext_compile(model, &options, &compilation);
    handles_.insert(handles_.end(), {model, compilation});
    rknn_context made = 0;
    const int code = rknn_ext_instance_create(compilation, &made);
    keep(code, made);
  }

  void create_tensor() {
    const rknn_ext_port role = port();
    auto info = ::rknn::defaults<rknn_ext_value_info>();
    rknn_ext_instance_port(&role, &info);
    info.dims[up_to(3)] = one_in(2) ? info.dims[0] : mostly(3) % 40;
    info.w_stride = mostly(0) % 40;
    put(info.layout, mostly(up_to(1)));
    File& own = buffer(static_cast<uint32_t>(info.size));
    const rknn_ext_bytes bytes = {sizeof(bytes), RKNN_EXT_BYTES_MEMORY, own.data(), 0, 0,
                                  own.size()};
    rknn_ext_tensor& tensor = pick(tensors_);
    one_in(2) ? rknn_ext_tensor_create(&info, one_in(2) ? &bytes : nullptr, &tensor)
              : rknn_ext_tensor_create_for(&role, 1, mostly(RKNN_EXT_OWN_TYPE), &tensor);
    handles_.push_back(tensor);
    rknn_ext_bind(&role, tensor);
  }

  void write_picture(rknn_ext_tensor tensor) {
    const File& pixels = buffer(256);
    auto image = ::rknn::defaults<rknn_ext_image>();
    image.data = pixels.data();
    image.size = pixels.size();
    put(image.format, mostly(up_to(RKNN_EXT_PIXELS_GREY)));
    for (uint32_t* field : {&image.width, &image.height}) {
      *field = mostly(6);
    }
    for (uint32_t* field : {&image.row_bytes, &image.sample, &image.letterboxes}) {
      *field = mostly(0);
    }
    image.chroma_offset = mostly(0);
    rknn_ext_tensor_write_image(tensor, &image, nullptr);
  }

  void use_tensor() {
    rknn_ext_tensor tensor = pick(tensors_);
    const rknn_ext_port role = port();
    void* data = nullptr;
    switch (up_to(5)) {
      case 0: rknn_ext_tensor_lock(tensor, static_cast<rknn_ext_access>(up_to(3)), &data); break;
      case 1: rknn_ext_tensor_unlock(tensor); break;
      case 2: rknn_ext_tensor_copy(tensor, pick(tensors_)); break;
      case 3: rknn_ext_bind(&role, one_in(2) ? tensor : nullptr); break;
      case 4: write_picture(tensor); break;
      default: rknn_ext_release(handles_.empty() ? tensor : handles_[up_to(255) % handles_.size()]);
    }
  }

  void run_extended() {
    auto options = ::rknn::defaults<rknn_ext_run_options>();
    options.repeats = up_to(2);
    options.after = &event_;
    options.n_after = one_in(4) ? 1 : 0;
    rknn_ext_event done = nullptr;
    const rknn_context of = context();
    if (one_in(8)) {
      const rknn_tensor_attr output = attr(of, RKNN_QUERY_OUTPUT_ATTR);
      rknn_ext_keep_state(of, output.name, attr(of, RKNN_QUERY_INPUT_ATTR).name, up_to(255));
    }
    one_in(8) ? rknn_ext_reset(of) : rknn_ext_run(of, &options, one_in(2) ? &done : nullptr);
    handles_.push_back(event_ = done);
    one_in(4) ? rknn_ext_event_cancel(done) : rknn_ext_event_wait(done, RKNN_EXT_FOREVER);
  }

  void use_pipeline() {
    const rknn_ext_link link = {{contexts_[0], RKNN_EXT_OUTPUT, nullptr, 0},
                                {contexts_[1], RKNN_EXT_INPUT, nullptr, 0}};
    if (pipeline_ == nullptr || one_in(4)) {
      rknn_ext_pipeline_create(contexts_.data(), up_to(kSlots), &link, up_to(1), &pipeline_);
      handles_.push_back(pipeline_);
    }
    one_in(4) ? rknn_ext_pipeline_reset(pipeline_)
              : rknn_ext_pipeline_run(pipeline_, nullptr, nullptr);
  }

  // A full pool would wait, so each frame is received at once.
  void use_pool() {
    if (pool_ == nullptr || one_in(4)) {
      rknn_ext_pool_create(context(), 1 + up_to(1), &pool_);
      handles_.push_back(pool_);
    }
    const rknn_input input = input_for(context());
    const rknn_output output = preallocated_output();
    uint64_t frame = 0;
    rknn_ext_pool_submit(pool_, &input, 1, &output, 1, &frame);
    rknn_ext_pool_receive(pool_, &frame, RKNN_EXT_FOREVER);
  }

  FuzzedDataProvider choices_;
  std::deque<File> buffers_;
  // The handles that calls use. They stay when their objects are gone.
  Slots<rknn_context> contexts_{};
  Slots<rknn_matmul_ctx> matmuls_{};
  Slots<rknn_ext_tensor> tensors_{};
  rknn_ext_event event_ = nullptr;
  rknn_ext_pipeline pipeline_ = nullptr;
  rknn_ext_pool pool_ = nullptr;
  // Of the last matmul.
  Slots<rknn_matmul_shape> shapes_{};
  Slots<rknn_matmul_io_attr> matrices_{};
  // All that was ever made.
  std::vector<rknn_context> all_contexts_;
  std::vector<rknn_matmul_ctx> all_matmuls_;
  std::vector<rknn_tensor_mem*> memories_;
  std::vector<void*> handles_;
};

}  // namespace
}  // namespace outcrop::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  outcrop::fuzz::Program(data, size).run();
  return 0;
}
