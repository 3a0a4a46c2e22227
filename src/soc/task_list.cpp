#include "soc/task_list.h"

namespace outcrop {

TaskRecord close_task(std::vector<Command>& words, size_t first_word, uint32_t enable_mask,
                      bool has_several_cores) {
  constexpr uint32_t kPoolingAlone = 0x60;
  constexpr uint32_t kPipelineDone = 0x300;
  constexpr uint32_t kPoolingDone = 0xC00;
  constexpr uint32_t kAllInterrupts = 0x1FFFF;
  constexpr int64_t kAlignedWords = 8;
  TaskRecord record;
  record.enable_mask = enable_mask;
  record.interrupt_mask = enable_mask == kPoolingAlone ? kPoolingDone : kPipelineDone;
  record.interrupt_clear = kAllInterrupts;
  record.word_count = static_cast<uint32_t>(words.size() - first_word);
  record.byte_position = first_word * kCommandSize;
  words.insert(words.end(), {Command{}, has_several_cores ? kNextLengthCommand : Command{},
                             kBarrierCommand, kEnableCommand.with(enable_mask)});
  words.resize(round_up(static_cast<int64_t>(words.size()), kAlignedWords));
  return record;
}

uint32_t link_length_of(const TaskRecord& task, const NpuHardware& npu) {
  return static_cast<uint32_t>(divide_up(task.word_count + kTrailerWords, npu.words_per_fetch) - 1);
}

void link_tasks(std::vector<Command>& words, const TaskRecord& task, const TaskRecord& next,
                const NpuHardware& npu, uint32_t address) {
  Command* trailer = &words[trailer_of(task)];
  trailer[0] = kNextAddressCommand.with(address + static_cast<uint32_t>(next.byte_position));
  trailer[1] = kNextLengthCommand.with(link_length_of(next, npu));
}

}  // namespace outcrop
