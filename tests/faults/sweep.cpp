#include "faults/sweep.h"

#include <fmt/core.h>
#include <array>
#include <catch2/catch.hpp>
#include <new>

#include "base/text.h"
#include "faults/machine.h"
#include "support/descriptors.h"
#include "support/surroundings.h"

namespace outcrop::test {

void Trial::note_failure(const std::exception& error) {
  end_outage();
  ++failures_;
  const auto* ours = dynamic_cast<const ::rknn::Error*>(&error);
  code_ = ours != nullptr ? ours->code() : code_;
  expect(ours != nullptr || dynamic_cast<const std::bad_alloc*>(&error) != nullptr,
         "a failure is an error code");
}

class Sweep {
 public:
  explicit Sweep(const Scenario& scenario) : scenario_(scenario) {
    settle();
    play_undisturbed();
    held_ = count_holdings();
  }

  // Returns the number of requests.
  int64_t run(Request request, bool lasts) {
    Outage outage = {request, 0, lasts};
    do {
      ++outage.first;
      const std::string fault = play(outage);
      if (!fault.empty()) {
        FAIL((request == Request::kAllocation ? "allocation " : "call ")
             << outage.first << (lasts ? " and all later ones" : "") << ": " << fault);
      }
    } while (has_struck_);
    return outage.first - 1;
  }

 private:
  using Counts = std::array<int64_t, 4>;

  static Counts count_holdings() {
    const Holdings& held = holdings();
    return {held.heap_blocks, held.mapped_pages, held.opencl_objects, count_descriptors()};
  }

  // The first line of the log loads the time zone, and the library keeps the structs of the last
  // destroyed memories, to recognise them.
  static void settle() {
    constexpr int kMoreThanAreKept = 1100;
    const Watching watched(true);
    rknn_destroy(0);
    for (static int count = 0; count < kMoreThanAreKept; ++count) {
      rknn_destroy_mem(0, rknn_create_mem2(0, 1, RKNN_MEM_FLAG_ALLOC_NO_CONTEXT));
    }
  }

  Trial play_scenario(const Outage& outage) {
    Trial trial;
    const Watching watched(true);
    begin_outage(outage);
    try {
      scenario_(trial);
    } catch (const std::exception& error) {
      trial.note_failure(error);
    }
    end_outage();
    return trial;
  }

  void play_undisturbed() {
    const Trial trial = play_scenario({Request::kCall, INT64_MAX, false});
    const std::vector<std::string> lines = log_.take_lines();
    const std::string broken_claim = trial.broken_claim_ == nullptr ? "" : trial.broken_claim_;
    CAPTURE(lines, broken_claim);
    REQUIRE((trial.failures_ == 0 && broken_claim.empty()));
  }

  // Empty if all is well.
  static std::string judge(const Trial& trial, const Outage& outage,
                           const std::vector<std::string>& lines) {
    const auto count = [&](std::string_view start) {
      return std::count_if(lines.begin(), lines.end(),
                           [&](const std::string& line) { return starts_with(line, start); });
    };
    if (trial.broken_claim_ != nullptr) {
      return std::string("it is not true that ") + trial.broken_claim_;
    }
    if (trial.failures_ > (has_outage_struck() ? 1 : 0)) {
      return "a call fails on a sound machine";
    }
    if (count("E RKNN") > 1 || (trial.code_ != RKNN_SUCC && count("E RKNN") == 0)) {
      return "an error is not one line of the log";
    }
    if (outage.request == Request::kAllocation && trial.code_ != RKNN_SUCC &&
        trial.code_ != RKNN_ERR_MALLOC_FAIL) {
      return fmt::format("a lack of memory has the code {}", trial.code_);
    }
    return count("virtual NPU") > 0 ? "a real kernel could crash" : "";
  }

  std::string play(const Outage& outage) {
    const Trial trial = play_scenario(outage);
    const std::vector<std::string> lines = log_.take_lines();
    has_struck_ = has_outage_struck();
    std::string fault = judge(trial, outage, lines);
    if (fault.empty() && count_holdings() != held_) {
      fault = find_leak();
    }
    for (size_t number = 0; !fault.empty() && number < lines.size(); ++number) {
      fault += "\n" + lines[number];
    }
    return fault;
  }

  // What the library keeps for its next user depends on how far the last one came.
  std::string find_leak() {
    play_undisturbed();
    const Counts held = count_holdings();
    return held == held_
               ? ""
               : fmt::format(
                     "{} blocks, {} mapped pages, {} OpenCL objects and {} descriptors are left",
                     held[0] - held_[0], held[1] - held_[1], held[2] - held_[2],
                     held[3] - held_[3]);
  }

  const Watching unwatched_{false};
  const Scenario& scenario_;
  LogCapture log_;
  Counts held_{};
  bool has_struck_ = false;
};

void sweep(const Scenario& scenario) {
  Sweep sweep(scenario);
  const int64_t allocations = sweep.run(Request::kAllocation, false);
  const int64_t calls = sweep.run(Request::kCall, false);
  sweep.run(Request::kAllocation, true);
  sweep.run(Request::kCall, true);
  CAPTURE(calls);
  CHECK(allocations > 0);
}

void sweep_calls(const Scenario& scenario) {
  const int64_t calls = Sweep(scenario).run(Request::kCall, false);
  CHECK(calls > 0);
}

}  // namespace outcrop::test
