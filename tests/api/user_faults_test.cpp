// Faults that users report of the vendor's runtime, as far as no other test shows their absence.
// docs/robustness.md lists them all.
#include <sys/mman.h>

#include <array>
#include <atomic>
#include <csignal>

#include "support/extension.h"

namespace outcrop::test {
namespace {

// Memory of which only the last two chunks that were touched can be read. Touching any other is
// noted.
class WatchedSource {
 public:
  static constexpr size_t kChunkSize = 65536;
  static constexpr size_t kChunks = 12;

  WatchedSource() {
    start = static_cast<uint8_t*>(
        mmap(nullptr, kChunks * kChunkSize, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    touch_count = 0;
    struct sigaction action {};
    action.sa_sigaction = note_touch;
    action.sa_flags = SA_SIGINFO;
    sigaction(SIGSEGV, &action, &earlier_);
  }
  WatchedSource(const WatchedSource&) = delete;
  WatchedSource& operator=(const WatchedSource&) = delete;
  ~WatchedSource() {
    sigaction(SIGSEGV, &earlier_, nullptr);
    munmap(start, kChunks * kChunkSize);
  }

  static inline uint8_t* start = nullptr;
  static inline std::array<size_t, 16 * kChunks> touches;
  static inline std::atomic<size_t> touch_count;

 private:
  static void note_touch(int /*signal*/, siginfo_t* info, void* /*context*/) {
    const size_t chunk = (static_cast<uint8_t*>(info->si_addr) - start) / kChunkSize;
    const size_t number = touch_count++;
    if (chunk >= kChunks || number >= touches.size()) {
      std::abort();
    }
    touches[number] = chunk;
    mprotect(start + chunk * kChunkSize, kChunkSize, PROT_READ);
    if (number >= 2) {
      mprotect(start + touches[number - 2] * kChunkSize, kChunkSize, PROT_NONE);
    }
  }

  struct sigaction earlier_ {};
};

template <typename Element>
bool is_handed_on(const Client& client, uint32_t index) {
  Element value = 0;
  rknn_output output = {0, 1, index, &value, sizeof(value)};
  return rknn_outputs_get(client, 1, &output, nullptr) == RKNN_SUCC && value == -Element(index);
}

}  // namespace

TEST_CASE("a picture that is copied is read once, in order") {
  const ScopedVariable one_thread("RKNN_THREADS", "1");
  const Encoding stored = GENERATE(int8_range(0, 1), kFloat16);
  const Client client(identity_model({{1, 3, 512, 512}, stored}, {1, 2, 3}, {4, 5, 6}));
  const WatchedSource source;
  rknn_input input = {0, WatchedSource::start, 3 * 512 * 512,
                      0, RKNN_TENSOR_UINT8,    RKNN_TENSOR_NHWC};
  REQUIRE(rknn_inputs_set(client, 1, &input) == RKNN_SUCC);
  CHECK(WatchedSource::touch_count == WatchedSource::kChunks);
  CHECK(std::is_sorted(WatchedSource::touches.begin(),
                       WatchedSource::touches.begin() + WatchedSource::kChunks));
}

TEST_CASE("dozens of state inputs of three types each reach their own output") {
  constexpr uint32_t kStates = 60;
  constexpr DataType kTypes[] = {DataType::kFloat32, DataType::kInt32, DataType::kInt64};
  Network network;
  std::array<int64_t, kStates> states{};
  std::vector<rknn_input> inputs;
  for (uint32_t index = 0; index < kStates; ++index) {
    const DataType type = kTypes[index % 3];
    network.output(network.node("Neg", {network.input({1}, type)}), type);
    store_element(type, &states[index], 0, index);
    inputs.push_back({index, &states[index], static_cast<uint32_t>(size_of(type)), 0,
                      static_cast<rknn_tensor_type>(type), RKNN_TENSOR_UNDEFINED});
  }
  const Client client(network.finish());
  REQUIRE(rknn_inputs_set(client, kStates, inputs.data()) == RKNN_SUCC);
  REQUIRE(rknn_run(client, nullptr) == RKNN_SUCC);
  for (uint32_t index = 0; index < kStates; index += 3) {
    CHECK(is_handed_on<float>(client, index));
    CHECK(is_handed_on<int32_t>(client, index + 1));
    CHECK(is_handed_on<int64_t>(client, index + 2));
  }
}

}  // namespace outcrop::test
