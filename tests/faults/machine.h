// A machine that fails on demand. This program stands in front of malloc, the system calls and
// OpenCL, so the library needs no hook.
#pragma once

#include <atomic>
#include <cstdint>

namespace outcrop::test {

enum class Request { kAllocation, kCall };

struct Outage {
  Request request = Request::kAllocation;
  int64_t first = 0;   // Requests of that kind count from 1, across all threads.
  bool lasts = false;  // Otherwise only the first one fails.
};

void begin_outage(const Outage& outage);
void end_outage();

// Since the last outage began.
bool has_outage_struck();

// Counts one request of this thread.
bool must_fail(Request request);

// Only a watched thread's requests fail, and only what it takes is counted. That leaves out the
// virtual NPU and the OpenCL driver, which stand for the machine, and the threads that they start.
class Watching {
 public:
  explicit Watching(bool is_on);
  Watching(const Watching&) = delete;
  Watching& operator=(const Watching&) = delete;
  ~Watching();

  static bool is_on();

 private:
  bool was_on_;
};

// What watched threads have taken, and not given back.
struct Holdings {
  std::atomic<int64_t> heap_blocks{0};
  std::atomic<int64_t> mapped_pages{0};
  std::atomic<int64_t> opencl_objects{0};
};

Holdings& holdings();

}  // namespace outcrop::test
