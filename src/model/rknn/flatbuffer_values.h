// Copies of a FlatBuffer's fields, any of which may be absent.
#pragma once

#include <flatbuffers/flatbuffers.h>

#include <algorithm>
#include <string>
#include <vector>

#include "base/bytes.h"

namespace outcrop::rknn {

// A table takes this much with the offset that leads to it, unless several offsets share one.
inline flatbuffers::Verifier verifier_of(Bytes bytes) {
  constexpr int64_t kSmallestTable = 2 * sizeof(flatbuffers::uoffset_t);
  constexpr int64_t kMostTables = 1 << 22;
  constexpr flatbuffers::uoffset_t kDeepest = 16;
  return {
      bytes.data(), static_cast<size_t>(bytes.size()), kDeepest,
      static_cast<flatbuffers::uoffset_t>(std::min(bytes.size() / kSmallestTable, kMostTables))};
}

// An entry of a relocation table.
struct RelocationSite {
  uint32_t offset;  // In the tensor.
  uint32_t word;

  explicit RelocationSite(uint64_t entry = 0)
      : offset(static_cast<uint32_t>(entry)), word(static_cast<uint32_t>(entry >> kHalfBits)) {}

 private:
  static constexpr int kHalfBits = 32;
};

inline std::string text_of(const flatbuffers::String* text) {
  return text == nullptr ? "" : text->str();
}

template <typename T>
Bytes bytes_of(const flatbuffers::Vector<T>* vector) {
  return vector == nullptr ? Bytes() : Bytes(vector->Data(), int64_t{sizeof(T)} * vector->size());
}

// The verifier does not check that 8-byte elements are aligned, so they are not read in place.
template <typename To, typename From>
std::vector<To> list_of(const flatbuffers::Vector<From>* vector) {
  const Bytes bytes = bytes_of(vector);
  std::vector<To> list(bytes.size() / sizeof(From));
  for (size_t i = 0; i < list.size(); ++i) {
    list[i] = static_cast<To>(bytes.element<From>(static_cast<int64_t>(i)));
  }
  return list;
}

template <typename Table>
std::vector<const Table*> tables_of(const flatbuffers::Vector<flatbuffers::Offset<Table>>* vector) {
  std::vector<const Table*> tables;
  for (flatbuffers::uoffset_t i = 0; vector != nullptr && i < vector->size(); ++i) {
    tables.push_back(vector->Get(i));
  }
  return tables;
}

}  // namespace outcrop::rknn
