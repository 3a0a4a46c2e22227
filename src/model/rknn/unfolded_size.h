#pragma once

#include <flatbuffers/flatbuffers.h>

#include <cstdint>

namespace outcrop::rknn {

// The bytes of a verified table's strings and lists, and of those of the tables below it. One that
// several fields refer to counts each time, as it does for a reader that copies it.
int64_t unfolded_size(const void* table, const flatbuffers::TypeTable& type);

// The type of the table that a union holds under this tag. Null if the schema has none.
const flatbuffers::TypeTable* member_of_union(const flatbuffers::TypeTable& type, int64_t tag);

}  // namespace outcrop::rknn
