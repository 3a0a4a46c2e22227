// Register commands, the tasks that they form, and the registers that they write.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "base/arithmetic.h"
#include "soc/npu_fields.h"

namespace outcrop {

// Bits of a task's enable mask.
namespace npu_block {
inline constexpr uint32_t kConvolution = 0x01;
inline constexpr uint32_t kPipeline = 0x08;
inline constexpr uint32_t kPipelineReader = 0x10;
inline constexpr uint32_t kPooling = 0x20;
}  // namespace npu_block

// One word of a task, as it lies in memory.
#pragma pack(push, 2)
struct Command {
  uint16_t address;
  uint32_t value : 32;  // A bit-field, so that no reference binds to its misaligned place.
  uint16_t target;

  bool is_like(const Command& other) const {
    return address == other.address && target == other.target;
  }
  Command with(uint32_t other_value) const { return {address, other_value, target}; }
};
#pragma pack(pop)

inline constexpr int64_t kCommandSize = kSizeOf<Command>;
static_assert(kCommandSize == sizeof(uint64_t));

// The four words that close each task, in their order. The first is all zero in a last task.
inline constexpr Command kNextAddressCommand = {0x0010, 0, 0x0101};
inline constexpr Command kNextLengthCommand = {0x0014, 0, 0x0101};
inline constexpr Command kBarrierCommand = {0, 0, 0x0041};
inline constexpr Command kEnableCommand = {0x0008, 0, 0x0081};
inline constexpr int64_t kTrailerWords = 4;

// These two load the lookup tables, which are not part of a register bank.
inline constexpr uint16_t kTableSelectRegister = 0x4100;
inline constexpr uint16_t kTableDataRegister = 0x4104;

// One entry of a task list, as the files and the vendor's kernel driver have it.
struct TaskRecord {
  uint32_t flags = 0;
  uint32_t node = 0;
  uint32_t enable_mask = 0;
  uint32_t interrupt_mask = 0;
  uint32_t interrupt_clear = 0;
  uint32_t interrupt_status = 0;
  uint32_t word_count = 0;  // Without the trailer.
  uint32_t word_offset = 0;
  uint64_t byte_position = 0;
};
inline constexpr int64_t kTaskRecordSize = kSizeOf<TaskRecord>;

// Registers 0xN000 to 0xNFFF belong to block N. Bit N - 1 of an enable mask starts it.
inline constexpr int kBlockAddressBits = 12;
inline constexpr int kBlockCount = 8;

constexpr int block_of(uint16_t address) { return address >> kBlockAddressBits; }

// The command that writes a register.
Command register_command(uint16_t address, uint32_t value);

// Register 0xN004 chooses among the banks of its block.
bool is_bank_control(uint16_t address);

// The registers of one operation. Those of a block that it does not start read as 0.
class RegisterValues {
 public:
  static constexpr int kPerBlock = (1 << kBlockAddressBits) / sizeof(uint32_t);
  using Bank = std::array<uint32_t, kPerBlock>;

  uint32_t at(uint16_t address) const {
    const Bank* bank = banks_[block_of(address) % kBlockCount];
    return bank == nullptr ? 0 : (*bank)[address / sizeof(uint32_t) % kPerBlock];
  }
  int64_t operator[](RegisterField field) const { return field.in(at(field.address)); }
  int32_t as_signed(RegisterField field) const { return field.signed_in(at(field.address)); }
  bool is_set(RegisterField field) const { return (*this)[field] != 0; }
  // Of a field that is stored less one.
  int64_t count(RegisterField field) const { return (*this)[field] + 1; }

 private:
  friend class RegisterBanks;
  std::array<const Bank*, kBlockCount> banks_{};
};

// Each block has two banks of registers, and as a rule turns to the other one after each operation.
// So a task need write only what differs from the block's last operation but one.
class RegisterBanks {
 public:
  // Ignores what is no register of a block.
  void write(uint16_t address, uint32_t value);

  // The result is valid until the next write.
  RegisterValues start(uint32_t enable_mask);

 private:
  struct Block {
    std::array<RegisterValues::Bank, 2> banks{};
    size_t current = 0;
    bool alternates = true;  // The drivers set this for the blocks whose commands do not.
  };

  std::array<Block, kBlockCount> blocks_;
};

}  // namespace outcrop
