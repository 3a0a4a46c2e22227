#include "virtual_npu/faults.h"

#include <algorithm>
#include <array>
#include <limits>
#include <mutex>

#include "base/environment.h"
#include "base/text.h"
#include "virtual_npu/board.h"

namespace outcrop::virtual_npu {
namespace {

constexpr std::array<std::string_view, 5> kNames = {"timeout", "no-memory", "interrupt", "gone",
                                                    "invalid"};

// Occasions count from 1.
struct Schedule {
  int64_t first = 0;
  int64_t last = 0;
  int64_t occasions = 0;
};
using Schedules = std::array<Schedule, kNames.size()>;

// Such as "timeout", "timeout:3" or "no-memory:2+".
void add_schedule(std::string_view item, Schedules& schedules) {
  const bool is_lasting = item.find('+') != std::string_view::npos;
  const std::vector<std::string_view> parts = split(item.substr(0, item.find('+')), ": ");
  const size_t kind =
      std::find(kNames.begin(), kNames.end(), parts.empty() ? "" : parts[0]) - kNames.begin();
  const int first = parts.size() > 1 ? parse_integer(parts[1]).value_or(0) : 1;
  if (kind == kNames.size() || first < 1 || parts.size() > 2) {
    complain(0,
             fmt::format("VIRTUAL_NPU_FAULT has '{}'; write timeout, no-memory, interrupt, "
                         "gone or invalid, with :N for the Nth occasion or :N+ for all from it on",
                         item));
    return;
  }
  const bool has_end = !is_lasting && static_cast<InjectedFault>(kind) != InjectedFault::kGone;
  schedules[kind] = {first, has_end ? first : std::numeric_limits<int64_t>::max(), 0};
}

}  // namespace

bool is_due(InjectedFault fault) {
  static std::mutex mutex;
  static std::string& known = *new std::string;  // Programs make requests while they exit.
  static Schedules schedules;
  const std::lock_guard lock(mutex);
  if (const std::string_view wanted = environment_variable("VIRTUAL_NPU_FAULT"); wanted != known) {
    known = wanted;
    schedules = {};
    for (const std::string_view item : split(wanted, ",")) {
      add_schedule(item, schedules);
    }
  }
  Schedule& schedule = schedules[static_cast<size_t>(fault)];
  ++schedule.occasions;
  return schedule.occasions >= schedule.first && schedule.occasions <= schedule.last;
}

}  // namespace outcrop::virtual_npu
