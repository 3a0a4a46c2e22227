// Random calls on a few contexts, held against a plain model of what a context remembers. The
// network negates a row of any length.
#include <array>
#include <map>

#include "support/extension.h"
#include "support/zero_copy.h"

namespace outcrop::test {
namespace {

constexpr uint32_t kLongestRow = 3;

// A binding keeps the values after rknn_destroy_mem.
struct KnownMemory {
  rknn_tensor_mem* handle = nullptr;
  std::shared_ptr<Values> values;
};

struct KnownPort {
  Values values;
  std::shared_ptr<Values> bound = nullptr;
  bool is_owed = false;  // It was bound for another length.
};

struct KnownContext {
  rknn_context handle = 0;
  bool is_live = false;
  uint32_t length = 1;
  uint64_t frames = 0;
  std::map<uint32_t, std::array<KnownPort, 2>> by_length = {};

  KnownPort& port(size_t side) {
    KnownPort& known = by_length[length][side];
    known.values.resize(length);
    return known;
  }
  KnownPort& input() { return port(0); }
  KnownPort& output() { return port(1); }

  int code_if_live(int code) const { return is_live ? code : RKNN_ERR_CTX_INVALID; }
};

class Sequence {
 public:
  Sequence(const std::vector<uint8_t>& model, uint32_t seed) : first_(model), random_(seed) {
    attrs_ = {first_.attr(RKNN_QUERY_INPUT_ATTR), first_.attr(RKNN_QUERY_OUTPUT_ATTR)};
    attrs_[0].dims[0] = 1;
    REQUIRE(rknn_set_input_shapes(first_, 1, attrs_.data()) == RKNN_SUCC);
  }
  Sequence(const Sequence&) = delete;
  Sequence& operator=(const Sequence&) = delete;
  ~Sequence() {
    for (const KnownMemory& memory : memories_) {
      rknn_destroy_mem(first_, memory.handle);
    }
    for (const KnownContext& context : contexts_) {
      rknn_destroy(context.handle);
    }
  }

  // Returns whether it was a run that ended well.
  bool call_one() {
    using Call = void (Sequence::*)(KnownContext&);
    const int before = good_runs_;
    const Call call =
        random_.pick<Call>({&Sequence::duplicate_or_destroy, &Sequence::select_length,
                            &Sequence::set_input, &Sequence::set_input, &Sequence::replace_memory,
                            &Sequence::bind_memory, &Sequence::bind_memory, &Sequence::run,
                            &Sequence::run, &Sequence::get_output, &Sequence::get_output});
    (this->*call)(contexts_[random_.between(0, 1)]);
    for (const KnownMemory& memory : memories_) {
      const auto* data =
          memory.handle == nullptr ? nullptr : static_cast<float*>(memory.handle->virt_addr);
      REQUIRE((data == nullptr || std::equal(memory.values->begin(), memory.values->end(), data)));
    }
    return good_runs_ > before;
  }

 private:
  Values random_row() { return random_.reals(random_.between(1, kLongestRow), -9, 9); }

  void duplicate_or_destroy(KnownContext& context) {
    if (context.is_live && !random_.one_in(3)) {
      return;
    }
    REQUIRE(rknn_destroy(context.handle) == context.code_if_live(RKNN_SUCC));
    if (std::exchange(context.is_live, false)) {
      return;
    }
    const KnownContext& other = contexts_[&context == contexts_.data() ? 1 : 0];
    rknn_context original = other.is_live ? other.handle : rknn_context{first_};
    context = {0, true, other.is_live ? other.length : 1};
    REQUIRE(rknn_dup_context(&original, &context.handle) == RKNN_SUCC);
  }

  void select_length(KnownContext& context) {
    rknn_tensor_attr attr = attrs_[0];
    const uint32_t length = attr.dims[0] = random_.between(0, kLongestRow);
    REQUIRE(rknn_set_input_shapes(context.handle, 1, &attr) ==
            context.code_if_live(length == 0 ? RKNN_ERR_FAIL : RKNN_SUCC));
    if (length == 0 || length == context.length) {
      return;
    }
    const std::array<KnownPort, 2> earlier = {context.input(), context.output()};
    context.length = length;
    for (size_t side = 0; side < earlier.size(); ++side) {
      context.port(side).is_owed =
          !context.port(side).bound && (earlier[side].bound || earlier[side].is_owed);
    }
  }

  void set_input(KnownContext& context) {
    Values row = random_row();
    rknn_input input = input_of(row, RKNN_TENSOR_FLOAT32);
    const bool fits = row.size() >= context.length;
    REQUIRE(rknn_inputs_set(context.handle, 1, &input) ==
            context.code_if_live(fits ? RKNN_SUCC : RKNN_ERR_PARAM_INVALID));
    if (fits) {
      context.input() = {row};
    }
  }

  void replace_memory(KnownContext& context) {
    KnownMemory& memory = memories_[random_.between(0, 2)];
    REQUIRE(rknn_destroy_mem(first_, memory.handle) ==
            (memory.values ? RKNN_SUCC : RKNN_ERR_PARAM_INVALID));
    const Values row = random_row();
    memory = {rknn_create_mem(context.handle, row.size() * sizeof(float)), nullptr};
    REQUIRE((memory.handle != nullptr) == context.is_live);
    if (context.is_live) {
      memory.values = std::make_shared<Values>(row);
      std::copy(row.begin(), row.end(), static_cast<float*>(memory.handle->virt_addr));
    }
  }

  void bind_memory(KnownContext& context) {
    const KnownMemory& memory = memories_[random_.between(0, 2)];
    const size_t side = random_.between(0, 1);
    const int code = !memory.values                           ? RKNN_ERR_PARAM_INVALID
                     : memory.values->size() < context.length ? RKNN_ERR_FAIL
                                                              : RKNN_SUCC;
    REQUIRE(rknn_set_io_mem(context.handle, memory.handle, &attrs_[side]) ==
            context.code_if_live(code));
    if (code == RKNN_SUCC) {
      context.port(side).bound = memory.values;
      context.port(side).is_owed = false;
    }
  }

  // One that does not block tells its error to rknn_wait.
  void run(KnownContext& context) {
    KnownPort& input = context.input();
    KnownPort& output = context.output();
    const int code =
        context.code_if_live(input.is_owed || output.is_owed ? RKNN_ERR_FAIL : RKNN_SUCC);
    const bool is_queued = context.is_live && random_.one_in(2);
    rknn_run_extend extend = {0, is_queued ? 1 : 0, 0, -1};
    REQUIRE(rknn_run(context.handle, &extend) == (is_queued ? RKNN_SUCC : code));
    REQUIRE((!is_queued || rknn_wait(context.handle, nullptr) == code));
    REQUIRE(extend.frame_id == (is_queued || code == RKNN_SUCC ? ++context.frames : 0));
    if (code != RKNN_SUCC) {
      return;
    }
    ++good_runs_;
    std::copy_n(input.bound ? input.bound->begin() : input.values.begin(), context.length,
                output.values.begin());
    std::transform(output.values.begin(), output.values.end(), output.values.begin(),
                   std::negate());
    if (output.bound) {
      std::copy(output.values.begin(), output.values.end(), output.bound->begin());
    }
  }

  void get_output(KnownContext& context) {
    rknn_output output = {1, 0, 0, nullptr, 0};
    rknn_output_extend extend{};
    REQUIRE(rknn_outputs_get(context.handle, 1, &output, &extend) ==
            context.code_if_live(RKNN_SUCC));
    if (context.is_live) {
      const auto* row = static_cast<const float*>(output.buf);
      REQUIRE(Values(row, row + output.size / sizeof(float)) == context.output().values);
      REQUIRE(extend.frame_id == context.frames);
    }
    // Otherwise it goes with the context.
    if (random_.one_in(2)) {
      REQUIRE(rknn_outputs_release(context.handle, 1, &output) == context.code_if_live(RKNN_SUCC));
    }
  }

  const Client first_;
  Random random_;
  std::array<rknn_tensor_attr, 2> attrs_{};
  std::array<KnownContext, 2> contexts_;
  std::array<KnownMemory, 3> memories_;
  int good_runs_ = 0;
};

}  // namespace

TEST_CASE("any sequence of calls gives the codes and the values of a plain model") {
  Network network;
  network.output(network.node("Neg", {network.input({-1})}));
  const std::vector<uint8_t> model = network.finish();
  const LogCapture refusals;
  int good_runs = 0;
  for (uint32_t seed = 0; seed < 40; ++seed) {
    Sequence sequence(model, seed);
    for (int call = 0; call < 400; ++call) {
      CAPTURE(seed, call);
      good_runs += sequence.call_one() ? 1 : 0;
    }
  }
  CHECK(good_runs > 500);
}

}  // namespace outcrop::test
