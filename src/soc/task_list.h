// Writing tasks: the record of each, the trailer that closes it, and the link to the next.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "soc/npu_commands.h"
#include "soc/npu_hardware.h"

namespace outcrop {

// Ends the task whose words start at `first_word` with a trailer that links to no other, and pads
// it so that the next one is aligned. The record's position counts from the first of all words.
TaskRecord close_task(std::vector<Command>& words, size_t first_word, uint32_t enable_mask,
                      bool has_several_cores);

inline size_t first_word_of(const TaskRecord& task) { return task.byte_position / kCommandSize; }
inline size_t trailer_of(const TaskRecord& task) { return first_word_of(task) + task.word_count; }

// The bits of kNextLengthCommand above these are flags.
inline constexpr RegisterField kFetchesLessOne = {kNextLengthCommand.address, 15, 0};

// What that field holds to fetch this task.
uint32_t link_length_of(const TaskRecord& task, const NpuHardware& npu);

// Makes `task` lead on to `next`. The NPU has the first of all words at `address`.
void link_tasks(std::vector<Command>& words, const TaskRecord& task, const TaskRecord& next,
                const NpuHardware& npu, uint32_t address);

}  // namespace outcrop
