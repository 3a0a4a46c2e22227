// Copies of a FlatBuffer's fields, any of which may be absent.
#pragma once

#include <flatbuffers/flatbuffers.h>

#include <string>
#include <vector>

#include "base/bytes.h"

namespace outcrop::rknn {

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
    list[i] = bytes.element<From>(static_cast<int64_t>(i));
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
