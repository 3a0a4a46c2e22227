#include "npu_driver/unchain.h"

#include <map>

#include "base/limits.h"
#include "soc/task_list.h"

namespace outcrop::npu_driver {
namespace {

// The kernel writes these two before each task.
bool is_set_by_kernel(uint16_t address) {
  constexpr uint16_t kConvolutionBankControl = 0x1004;
  constexpr uint16_t kAccumulatorBankControl = 0x3004;
  return address == kConvolutionBankControl || address == kAccumulatorBankControl;
}

bool is_table_word(uint16_t address) {
  return address == kTableSelectRegister || address == kTableDataRegister;
}

class Unchainer {
 public:
  explicit Unchainer(const NpuProgram& chained) : chained_(chained) {
    program_.npu = chained.npu;
    program_.tensors = chained.tensors;
    program_.tensor_indices = chained.tensor_indices;
  }

  Result<NpuProgram> run() && {
    for (NodeTasks node : chained_.nodes) {
      const TaskRange range = {static_cast<uint32_t>(program_.tasks.size()), node.alone[0].count};
      for (uint32_t index = node.alone[0].first; index < node.alone[0].end(); ++index) {
        add_task(chained_.tasks[index]);
        RETURN_IF_ERROR(check_memory());
      }
      node.alone.fill(range);
      node.two_cores = node.three_cores = {range};
      program_.nodes.push_back(node);
    }
    RETURN_IF_ERROR(copy_patches());
    return std::move(program_);
  }

 private:
  Status check_memory() const {
    constexpr double kBytesPerCopy = 64;  // Of a word, with its entry in the map.
    return limits::kMemory.check(static_cast<double>(copies_.size() + patches_) * kBytesPerCopy);
  }

  void add_word(uint32_t source) {
    copies_.emplace(source, static_cast<uint32_t>(program_.words.size()));
    program_.words.push_back(chained_.words[source]);
  }

  void add_task(TaskRecord task) {
    const auto first = static_cast<uint32_t>(first_word_of(task));
    const uint32_t end = first + task.word_count;
    const size_t start = program_.words.size();
    for (uint32_t index = first; index < end; ++index) {
      const Command word = chained_.words[index];
      if (!is_table_word(word.address)) {
        writers_.write(word.address, is_bank_control(word.address) ? word.value : index + 1);
      }
      if (!is_set_by_kernel(word.address)) {
        add_word(index);
      }
    }
    const RegisterValues writers = writers_.start(task.enable_mask);
    for (int address = 0; address < kBlockCount << kBlockAddressBits; address += sizeof(uint32_t)) {
      const uint32_t writer = writers.at(static_cast<uint16_t>(address));
      if (writer != 0 && (writer <= first || writer > end)) {
        add_word(writer - 1);
      }
    }
    const TaskRecord closed = close_task(program_.words, start, task.enable_mask, true);
    task.word_count = closed.word_count;
    task.byte_position = closed.byte_position;
    program_.tasks.push_back(task);
  }

  template <typename Visit>
  Status for_each_copy(uint32_t source, Visit visit) {
    const auto [begin, end] = copies_.equal_range(source);
    for (auto copy = begin; copy != end; ++copy, ++patches_) {
      visit(copy->second);
    }
    return check_memory();
  }

  Status copy_patches() {
    for (const AddressSite& site : chained_.sites) {
      const auto add_site = [&](uint32_t word) {
        program_.sites.push_back({word, site.tensor, site.offset});
      };
      RETURN_IF_ERROR(for_each_copy(site.word, add_site));
    }
    for (const PixelReader& reader : chained_.pixel_readers) {
      PixelReader& copy = program_.pixel_readers.emplace_back(PixelReader{reader.input, {}});
      for (const uint32_t source : reader.words) {
        RETURN_IF_ERROR(for_each_copy(source, [&](uint32_t word) { copy.words.push_back(word); }));
      }
    }
    return Status::ok();
  }

  const NpuProgram& chained_;
  NpuProgram program_;
  // In place of a value, each register holds the number of the word that wrote it, counted from 1.
  RegisterBanks writers_;
  std::multimap<uint32_t, uint32_t> copies_;  // From the chained program's words to ours.
  size_t patches_ = 0;                        // The sites and pixel readers' words so far.
};

}  // namespace

Result<NpuProgram> unchain(const NpuProgram& chained) { return Unchainer(chained).run(); }

}  // namespace outcrop::npu_driver
