#include "npu_driver/bounds.h"

#include <algorithm>
#include <map>

#include "base/limits.h"
#include "soc/task_list.h"

namespace outcrop::npu_driver {
namespace {

// The block that fetches the commands is the one that takes links.
bool writes_link(Command word) {
  constexpr uint16_t kFetcherTarget = 0x0100;
  return (word.target & kFetcherTarget) != 0 && (word.address == kNextAddressCommand.address ||
                                                 word.address == kNextLengthCommand.address);
}

// Under any core mask. A file also has tasks that only the vendor's runtime submits.
std::vector<TaskRange> submitted_ranges(const Plan& plan) {
  std::vector<TaskRange> ranges;
  for (const PartPlan& part : plan.parts) {
    for (int cores = 1; cores <= kMostNpuCores; ++cores) {
      for (const Submit& submit : part.submits[cores - 1]) {
        Job job;
        describe_job(*plan.program, submit, (1 << cores) - 1, job);
        ranges.insert(ranges.end(), job.ranges.begin(), job.ranges.end());
      }
    }
  }
  return ranges;
}

// The NPU is told only a job's first task and their number, and finds the rest by their links.
class LinkChecker {
 public:
  explicit LinkChecker(const NpuProgram& program) : program_(program) {
    for (const AddressSite& site : program.sites) {
      if (writes_link(program.words[site.word])) {
        const auto [target, is_first] = targets_.emplace(site.word, site.offset);
        target->second = is_first && site.tensor == AddressSite::kCommands ? target->second : -1;
      }
    }
  }

  // `next` is null if the job ends with this task.
  bool is_sound(const TaskRecord& task, const TaskRecord* next) const {
    const Command* trailer = &program_.words[trailer_of(task)];
    if (std::any_of(trailer - task.word_count, trailer, writes_link) ||
        std::any_of(trailer + 2, trailer + kTrailerWords, writes_link)) {
      return false;
    }
    const auto target = targets_.find(trailer_of(task));
    return next == nullptr ||
           (trailer[0].is_like(kNextAddressCommand) && target != targets_.end() &&
            target->second == static_cast<int64_t>(next->byte_position) &&
            trailer[1].is_like(kNextLengthCommand) && targets_.count(trailer_of(task) + 1) == 0 &&
            kFetchesLessOne.in(trailer[1].value) == link_length_of(*next, *program_.npu));
  }

 private:
  const NpuProgram& program_;
  // By word: the position among the commands that it will hold, or -1 for any other address.
  std::map<size_t, int64_t> targets_;
};

// The result tells for each word whether the NPU can come to it.
Result<std::vector<bool>> follow_jobs(const Plan& plan, const DeviceTraits& device) {
  const NpuProgram& program = *plan.program;
  const LinkChecker links(program);
  std::vector<bool> is_run(program.words.size());
  for (const TaskRange range : submitted_ranges(plan)) {
    for (uint32_t number = range.first; number < range.end(); ++number) {
      const TaskRecord& task = program.tasks[number];
      const bool leads_on = number + 1 < range.end() && !device.starts_each_task;
      if (!links.is_sound(task, leads_on ? &task + 1 : nullptr)) {
        return Status::invalid_model(
            "the model is damaged: task {} does not lead to the next one; copy it again", number);
      }
      std::fill_n(is_run.begin() + static_cast<ptrdiff_t>(first_word_of(task)),
                  task.word_count + kTrailerWords, true);
    }
  }
  return is_run;
}

// The reader has bounded the constants.
Status check_memory(const Plan& plan) {
  auto bytes =
      static_cast<double>(plan.map.areas[kInternal].size + plan.map.areas[kNpuBuffer].size);
  for (const PortPlan& port : plan.ports) {
    bytes += static_cast<double>(port.own_size);
  }
  return limits::kMemory.check(bytes);
}

}  // namespace

Status check_bounds(const Plan& plan, const DeviceTraits& device) {
  ASSIGN_OR_RETURN(const std::vector<bool> is_run, follow_jobs(plan, device));
  for (const MemoryMap* map : {&plan.map, &plan.packed_map}) {
    for (size_t area = 0; area < map->areas.size(); ++area) {
      const int64_t room = plan.room_in(*map, area);
      for (const auto& [word, offset] : map->areas[area].pointers) {
        if (is_run[word] && offset >= room) {
          return Status::invalid_model(
              "the model is damaged: command {} points {} bytes into a buffer of {}; copy it again",
              word, offset, room);
        }
      }
    }
  }
  return check_memory(plan);
}

}  // namespace outcrop::npu_driver
