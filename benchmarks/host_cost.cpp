// host_cost MODEL: the time of one inference in each flow, beside a memcpy of its inputs and float
// outputs. On a virtual NPU that takes no time, that is the host's share.
#include <fmt/core.h>

#include <cstdlib>
#include <cstring>
#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

#include "rknn/statistics.h"
#include "rknn_api.h"

namespace {

using outcrop::tool::median;
using outcrop::tool::Stopwatch;
using Bytes = std::vector<uint8_t>;

constexpr int kRounds = 101;
constexpr int kRunsPerRound = 200;
constexpr double kMicrosecondsPerMillisecond = 1000;

void check(int code) {
  if (code != RKNN_SUCC) {
    throw std::runtime_error(fmt::format("a call gave {}", code));
  }
}

class Context {
 public:
  explicit Context(std::string path) {
    check(rknn_init(&handle_, path.data(), 0, 0, nullptr));
    check(rknn_query(handle_, RKNN_QUERY_IN_OUT_NUM, &counts_, sizeof(counts_)));
  }
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context() {
    for (rknn_tensor_mem* memory : memories_) {
      rknn_destroy_mem(handle_, memory);
    }
    rknn_destroy(handle_);
  }

  rknn_context handle() const { return handle_; }

  std::vector<rknn_tensor_attr> attrs(rknn_query_cmd query) const {
    const bool are_inputs = query == RKNN_QUERY_INPUT_ATTR || query == RKNN_QUERY_NATIVE_INPUT_ATTR;
    std::vector<rknn_tensor_attr> attrs(are_inputs ? counts_.n_input : counts_.n_output);
    for (uint32_t index = 0; index < attrs.size(); ++index) {
      attrs[index].index = index;
      check(rknn_query(handle_, query, &attrs[index], sizeof(attrs[index])));
    }
    return attrs;
  }

  void bind(rknn_tensor_attr attr) {
    memories_.push_back(rknn_create_mem(handle_, attr.size_with_stride));
    check(rknn_set_io_mem(handle_, memories_.back(), &attr));
  }

 private:
  rknn_context handle_ = 0;
  rknn_input_output_num counts_{};
  std::vector<rknn_tensor_mem*> memories_;
};

// Pixels in, and floats out into buffers of the runtime's, as most programs have it.
class GeneralFlow {
 public:
  explicit GeneralFlow(const std::string& path) : context_(path) {
    for (const rknn_tensor_attr& attr : context_.attrs(RKNN_QUERY_INPUT_ATTR)) {
      uint8_t* pixels = pixels_.emplace_back(attr.n_elems, 1).data();
      inputs_.push_back({attr.index, pixels, attr.n_elems, 0, RKNN_TENSOR_UINT8, attr.fmt});
      bytes_ += attr.n_elems;
    }
    for (const rknn_tensor_attr& attr : context_.attrs(RKNN_QUERY_OUTPUT_ATTR)) {
      outputs_.push_back({1, 0, attr.index, nullptr, 0});
      bytes_ += attr.n_elems * sizeof(float);
    }
  }

  size_t bytes() const { return bytes_; }

  void infer() {
    check(rknn_inputs_set(context_.handle(), inputs_.size(), inputs_.data()));
    check(rknn_run(context_.handle(), nullptr));
    check(rknn_outputs_get(context_.handle(), outputs_.size(), outputs_.data(), nullptr));
    check(rknn_outputs_release(context_.handle(), outputs_.size(), outputs_.data()));
  }

 private:
  Context context_;
  std::vector<Bytes> pixels_;
  std::vector<rknn_input> inputs_;
  std::vector<rknn_output> outputs_;
  size_t bytes_ = 0;
};

// They take turns, so that other load on the machine meets all alike.
std::vector<double> median_microseconds(const std::vector<std::function<void()>>& works) {
  std::vector<std::vector<double>> samples(works.size());
  for (int round = 0; round < kRounds; ++round) {
    for (size_t index = 0; index < works.size(); ++index) {
      const Stopwatch stopwatch;
      for (int run = 0; run < kRunsPerRound; ++run) {
        works[index]();
      }
      samples[index].push_back(stopwatch.milliseconds() * kMicrosecondsPerMillisecond /
                               kRunsPerRound);
    }
  }
  std::vector<double> medians(works.size());
  std::transform(samples.begin(), samples.end(), medians.begin(), median);
  return medians;
}

void measure(const std::string& path) {
  Context zero_copy(path);
  for (rknn_tensor_attr attr : zero_copy.attrs(RKNN_QUERY_NATIVE_INPUT_ATTR)) {
    attr.type = RKNN_TENSOR_UINT8;
    zero_copy.bind(attr);
  }
  for (const rknn_tensor_attr& attr : zero_copy.attrs(RKNN_QUERY_NATIVE_OUTPUT_ATTR)) {
    zero_copy.bind(attr);
  }
  GeneralFlow general(path);
  const Bytes source(general.bytes(), 1);
  Bytes target(general.bytes());
  const std::vector<double> times = median_microseconds({
      [&] { check(rknn_run(zero_copy.handle(), nullptr)); },
      [&] { general.infer(); },
      [&] { std::memcpy(target.data(), source.data(), source.size()); },
  });
  fmt::print("zero-copy flow  {:7.2f} us\n", times[0]);
  fmt::print("general flow    {:7.2f} us\n", times[1]);
  fmt::print("memcpy          {:7.2f} us for {} bytes\n", times[2], general.bytes());
  fmt::print("The general flow costs {:.2f} memcpy more.\n", (times[1] - times[0]) / times[2]);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) {
    throw std::runtime_error("pass one model");
  }
  measure(argv[1]);
  return EXIT_SUCCESS;
} catch (const std::exception& error) {
  std::fprintf(stderr, "host_cost: %s\n", error.what());
  return EXIT_FAILURE;
}
