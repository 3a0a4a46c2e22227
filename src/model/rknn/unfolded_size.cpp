#include "model/rknn/unfolded_size.h"

#include <flatbuffers/minireflect.h>

namespace outcrop::rknn {
namespace {

using flatbuffers::Table;
using flatbuffers::TypeTable;

// A list of any elements starts as one of bytes does.
using AnyList = flatbuffers::Vector<uint8_t>;
using OffsetList = flatbuffers::Vector<flatbuffers::Offset<void>>;

// Of what an offset leads to: a string if `type` is null.
int64_t size_behind(const void* object, const TypeTable* type) {
  return type == nullptr ? static_cast<const AnyList*>(object)->size()
                         : unfolded_size(object, *type);
}

int64_t size_of_field(const Table& table, const TypeTable& type, flatbuffers::voffset_t field) {
  const flatbuffers::TypeCode code = type.type_codes[field];
  const auto base = static_cast<flatbuffers::ElementaryType>(code.base_type);
  const TypeTable* inner =
      base == flatbuffers::ET_SEQUENCE ? type.type_refs[code.sequence_ref]() : nullptr;
  const bool is_offset =
      base == flatbuffers::ET_STRING || (inner != nullptr && inner->st != flatbuffers::ST_STRUCT);
  const void* object = is_offset || code.is_repeating != 0
                           ? table.GetPointer<const void*>(flatbuffers::FieldIndexToOffset(field))
                           : nullptr;
  if (object == nullptr) {
    return 0;
  }
  if (inner != nullptr && inner->st == flatbuffers::ST_UNION) {
    // The field before it holds its tag.
    const auto tag = table.GetField<uint8_t>(flatbuffers::FieldIndexToOffset(field - 1), 0);
    const TypeTable* member = member_of_union(*inner, tag);
    return member == nullptr ? 0 : unfolded_size(object, *member);
  }
  if (code.is_repeating == 0) {
    return size_behind(object, inner);
  }
  const flatbuffers::uoffset_t count = static_cast<const AnyList*>(object)->size();
  int64_t size = int64_t{count} * static_cast<int64_t>(flatbuffers::InlineSize(base, inner));
  for (flatbuffers::uoffset_t index = 0; is_offset && index < count; ++index) {
    size += size_behind(static_cast<const OffsetList*>(object)->Get(index), inner);
  }
  return size;
}

}  // namespace

int64_t unfolded_size(const void* table, const TypeTable& type) {
  int64_t size = 0;
  for (size_t field = 0; field < type.num_elems; ++field) {
    size += size_of_field(*static_cast<const Table*>(table), type, field);
  }
  return size;
}

const TypeTable* member_of_union(const TypeTable& type, int64_t tag) {
  for (size_t member = 0; member < type.num_elems; ++member) {
    if (type.values[member] == tag && type.type_codes[member].sequence_ref >= 0) {
      return type.type_refs[type.type_codes[member].sequence_ref]();
    }
  }
  return nullptr;
}

}  // namespace outcrop::rknn
