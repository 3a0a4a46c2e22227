#include "soc/npu_commands.h"

namespace outcrop {

Command register_command(uint16_t address, uint32_t value) {
  constexpr uint16_t kFirstBlockTarget = 0x0100;
  constexpr int kBusBlock = 8;
  constexpr int kBlockWithBusTarget = 2;
  const int block = block_of(address) >= kBusBlock ? kBlockWithBusTarget : block_of(address);
  return {address, value, static_cast<uint16_t>(kFirstBlockTarget << block | 1)};
}

bool is_bank_control(uint16_t address) {
  constexpr uint16_t kBankControl = 0x004;
  return address % (1 << kBlockAddressBits) == kBankControl;
}

void RegisterBanks::write(uint16_t address, uint32_t value) {
  constexpr uint32_t kAlternate = 0x02;
  constexpr uint32_t kBackToFirst = 0x10;
  if (block_of(address) == 0 || block_of(address) >= kBlockCount) {
    return;
  }
  Block& block = blocks_[block_of(address)];
  if (is_bank_control(address)) {
    block.alternates = (value & kAlternate) != 0;
    block.current = (value & kBackToFirst) != 0 ? 0 : block.current;
  } else {
    block.banks[block.current][address / sizeof(uint32_t) % RegisterValues::kPerBlock] = value;
  }
}

RegisterValues RegisterBanks::start(uint32_t enable_mask) {
  RegisterValues values;
  for (int number = 1; number < kBlockCount; ++number) {
    if ((enable_mask >> (number - 1) & 1) != 0) {
      Block& block = blocks_[number];
      values.banks_[number] = &block.banks[block.current];
      block.current ^= block.alternates ? 1 : 0;
    }
  }
  return values;
}

}  // namespace outcrop
