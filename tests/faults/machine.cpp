#include "faults/machine.h"

#include <utility>

#include "support/heap.h"

namespace outcrop::test {
namespace {

thread_local bool is_watched = true;

Outage planned;
std::atomic<bool> is_under_way{false};
std::atomic<int64_t> requests{0};

void count_block(int change) {
  if (is_watched) {
    holdings().heap_blocks += change;
  }
}

// Before any thread starts.
[[maybe_unused]] const bool is_heap_watched = [] {
  watch_heap({[] { return must_fail(Request::kAllocation); }, count_block});
  return true;
}();

}  // namespace

void begin_outage(const Outage& outage) {
  planned = outage;
  requests = 0;
  is_under_way = true;
}

void end_outage() { is_under_way = false; }

bool has_outage_struck() { return requests >= planned.first; }

bool must_fail(Request request) {
  if (!is_watched || !is_under_way || request != planned.request) {
    return false;
  }
  const int64_t number = ++requests;
  return number == planned.first || (number > planned.first && planned.lasts);
}

Watching::Watching(bool is_on) : was_on_(std::exchange(is_watched, is_on)) {}

Watching::~Watching() { is_watched = was_on_; }

bool Watching::is_on() { return is_watched; }

Holdings& holdings() {
  static Holdings held;
  return held;
}

}  // namespace outcrop::test
