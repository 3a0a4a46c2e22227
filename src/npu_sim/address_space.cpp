#include "npu_sim/address_space.h"

#include <utility>

#include "base/arithmetic.h"

namespace outcrop::npu_sim {

std::optional<uint32_t> AddressSpace::map(std::shared_ptr<Block> block) {
  const auto room_for = [](const Block& each) {
    return round_up(each.bytes().size(), kPageSize) + kPageSize;
  };
  int64_t address = size_ - room_for(*block);
  for (const auto& [start, other] : blocks_) {
    if (start + room_for(*other) <= address) {
      break;
    }
    address = start - room_for(*block);
  }
  if (address < 0) {
    return std::nullopt;
  }
  blocks_.emplace(address, std::move(block));
  return static_cast<uint32_t>(address);
}

Result<AddressSpace::Place> AddressSpace::find(int64_t address, int64_t size) const {
  const auto below = blocks_.lower_bound(address);
  if (below == blocks_.end() || !below->second->bytes().holds(address - below->first, size)) {
    return Status::invalid_model("the {} bytes at the address {:#x} lie outside every buffer", size,
                                 address);
  }
  return Place{below->second.get(), address - below->first};
}

Result<Bytes> AddressSpace::read(int64_t address, int64_t size) const {
  ASSIGN_OR_RETURN(const Place place, find(address, size));
  return place.block->bytes().part(place.offset, size);
}

Bytes AddressSpace::read_to_end(int64_t address) const {
  const Result<Place> place = find(address, 0);
  return place.is_ok() ? place.value().block->bytes().from(place.value().offset) : Bytes();
}

Status AddressSpace::write(int64_t address, Bytes bytes) const {
  ASSIGN_OR_RETURN(const Place place, find(address, bytes.size()));
  place.block->write(place.offset, bytes);
  return Status::ok();
}

}  // namespace outcrop::npu_sim
