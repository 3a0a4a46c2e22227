#include "model/rknn/options.h"

#include <flatbuffers/flatbuffers.h>

#include "model/rknn/flatbuffer_values.h"
#include "model/rknn/unfolded_size.h"

namespace outcrop::rknn {
namespace {

// The schema's fields have the names of the ONNX attributes, so its type tables describe them all.
// A field that is absent stays absent, and takes the operator's default.
void read_field(const flatbuffers::Table& table, flatbuffers::voffset_t slot,
                flatbuffers::TypeCode type, const char* name, Attributes& attributes) {
  if (!table.CheckField(slot)) {
    return;
  }
  if (type.base_type == flatbuffers::ET_STRING) {
    attributes.set(name, text_of(table.GetPointer<const flatbuffers::String*>(slot)));
  } else if (type.is_repeating != 0) {
    attributes.set(name,
                   list_of<int64_t>(table.GetPointer<const flatbuffers::Vector<int32_t>*>(slot)));
  } else if (type.base_type == flatbuffers::ET_FLOAT) {
    attributes.set(name, Attributes::Reals{table.GetField<float>(slot, 0)});
  } else {
    attributes.set(name, Attributes::Integers{table.GetField<int32_t>(slot, 0)});
  }
}

}  // namespace

void read_options(file::Options tag, const void* table, Attributes& attributes) {
  if (table == nullptr || tag == file::Options::NONE) {
    attributes.set_origin(Attributes::Origin::kAbsent);
    return;
  }
  // The verifier has not looked at such a table. Many operators can do without it, and a BSON
  // document repeats it.
  const flatbuffers::TypeTable* type =
      member_of_union(*file::OptionsTypeTable(), static_cast<int64_t>(tag));
  if (type == nullptr) {
    attributes.set_origin(Attributes::Origin::kUnreadable);
    return;
  }
  for (size_t field = 0; field < type->num_elems; ++field) {
    read_field(*static_cast<const flatbuffers::Table*>(table),
               flatbuffers::FieldIndexToOffset(field), type->type_codes[field], type->names[field],
               attributes);
  }
}

}  // namespace outcrop::rknn
