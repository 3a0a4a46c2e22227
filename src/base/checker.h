// RKNN_CHECK: reporting what works here, but would fail on a board with the vendor's runtime.
#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <utility>

#include "base/status.h"

namespace outcrop {

enum class Fault {
  kInputNotSynced,
  kOutputNotSynced,
  kMixedFlows,
  kNchwInput,
  kInputType,
  kChangedStride,
  kSecondRelease,
  kDestroyedWhileBound,
  kInternalMemoryInUse,
};

// Reports each kind of fault once. Any thread may call it.
class Checker {
 public:
  enum class Mode { kOff, kReport, kFatal };

  static Result<Mode> mode_from_environment();

  explicit Checker(Mode mode) : mode_(mode) {}

  bool is_on() const { return mode_ != Mode::kOff; }

  // An error only in the fatal mode, and then each time. Allocates only when it has news.
  template <typename... Args>
  Status found(Fault fault, Status::Format<Args...> format, Args&&... args) {
    if (mode_ != Mode::kFatal && !is_news(fault)) {
      return Status::ok();
    }
    return report(fmt::format(format, std::forward<Args>(args)...));
  }

 private:
  bool is_news(Fault fault);
  Status report(const std::string& message) const;

  Mode mode_;
  std::atomic<uint32_t> reported_{0};
};

// For a finding that no call is left to fail for.
void log_check_finding(const std::string& message);

}  // namespace outcrop
