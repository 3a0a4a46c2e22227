// The extension API, as tests call it.
#pragma once

#include <sys/eventfd.h>

#include <condition_variable>
#include <mutex>

#include "onnx/network.h"
#include "rknn.hpp"
#include "support/client.h"

namespace outcrop::test {

namespace ext = ::rknn;
using Op = ext::Graph::Node;
using Values = std::vector<float>;

inline ext::Model open_bytes(const std::vector<uint8_t>& bytes) {
  return ext::Model(ext::in_memory(bytes));
}

inline rknn_ext_compile_options on_devices(const char* devices) {
  auto options = ext::defaults<rknn_ext_compile_options>();
  options.devices = devices;
  return options;
}

inline std::string add_floats(const ext::Graph& graph, const std::string& name, ext::Shape shape,
                              const Values& values) {
  return graph.constant(name, std::move(shape), ext::in_memory(values));
}

// y = op(x)
inline ext::Model one_node(const std::string& op, const ext::Value& input) {
  const ext::Graph graph;
  graph.output(graph.add("y", Op(op, {graph.input("x", input)})));
  return graph.finish();
}

inline ext::Tensor tensor_of(ext::Shape shape, const Values& values) {
  ext::Tensor tensor{ext::Value(std::move(shape))};
  tensor.write(values);
  return tensor;
}

// Binds the first input and output, and runs.
inline Values infer(const ext::Instance& instance, const ext::Tensor& input) {
  ext::bind(instance.input(), input);
  const ext::Tensor output = ext::bind_new(instance.output());
  instance.run();
  return output.read();
}

// Checks that call() throws this code, and that the one line that it logs holds `cause`.
template <typename Call>
void check_throws(int code, const std::string& cause, Call call) {
  check_refusal(code, cause, [&] {
    try {
      call();
    } catch (const ext::Error& error) {
      return std::string(error.what()).find(cause) == std::string::npos ? 1 : error.code();
    }
    return 0;
  });
}

// A descriptor that polls as a fence does.
class Fence {
 public:
  int fd() const { return fd_.get(); }
  void signal() const { eventfd_write(fd(), 1); }

 private:
  UniqueFd fd_{eventfd(0, EFD_CLOEXEC)};
};

// Holds callbacks until the test lets them pass, one by one.
class Gate {
 public:
  void enter() {
    std::unique_lock lock(mutex_);
    ++arrived_;
    changed_.notify_all();
    changed_.wait(lock, [this] { return passes_ > 0; });
    --passes_;
  }
  void await_arrivals(int count) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return arrived_ >= count; });
  }
  void let_pass(int count = 1) {
    const std::lock_guard lock(mutex_);
    passes_ += count;
    changed_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  int arrived_ = 0;
  int passes_ = 0;
};

// The spans of the given phases that call() causes, as log lines.
template <typename Call>
std::vector<std::string> spans_of(uint32_t phases, Call call) {
  LogCapture log;
  rknn_ext_trace(phases, nullptr);
  call();
  rknn_ext_trace(0, nullptr);
  return log.take_lines();
}

inline int64_t count_holding(const std::vector<std::string>& lines, const std::string& text) {
  return std::count_if(lines.begin(), lines.end(), [&](const std::string& line) {
    return line.find(text) != std::string::npos;
  });
}

// A folder that goes with its files.
class TemporaryFolder {
 public:
  TemporaryFolder() : path_(std::filesystem::temp_directory_path() / "outcrop-XXXXXX") {
    REQUIRE(mkdtemp(path_.data()) != nullptr);
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::string& path() const { return path_; }
  std::vector<std::filesystem::path> files() const {
    std::vector<std::filesystem::path> all{std::filesystem::directory_iterator(path_), {}};
    std::sort(all.begin(), all.end());
    return all;
  }

 private:
  std::string path_;
};

}  // namespace outcrop::test
