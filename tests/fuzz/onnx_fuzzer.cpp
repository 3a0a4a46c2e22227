// ONNX files. Most mutations change one field of one message, and mend the lengths around it.
#include <algorithm>
#include <optional>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "fuzz/edge_values.h"
#include "fuzz/exercise.h"
#include "fuzz/harness.h"

namespace outcrop::fuzz {
namespace {

using Wire = protozero::pbf_wire_type;

struct Field {
  uint32_t number;
  Wire wire;
  uint64_t integer;  // Also the bits of a float.
  std::string bytes;
};
using Message = std::vector<Field>;

// Empty if the bytes are no message. The wire format does not tell, so some text passes for one.
Message parse(const std::string& bytes) try {
  Message message;
  for (protozero::pbf_reader reader(bytes); reader.next();) {
    Field& field = message.emplace_back(Field{reader.tag(), reader.wire_type(), 0, {}});
    switch (field.wire) {
      case Wire::varint: field.integer = reader.get_uint64(); break;
      case Wire::fixed32: field.integer = reader.get_fixed32(); break;
      case Wire::length_delimited: field.bytes = reader.get_bytes(); break;
      default: return {};
    }
  }
  return message;
} catch (const protozero::exception&) {
  return {};
}

std::string encode(const Message& message) {
  std::string bytes;
  protozero::pbf_writer writer(bytes);
  for (const Field& field : message) {
    switch (field.wire) {
      case Wire::varint: writer.add_uint64(field.number, field.integer); break;
      case Wire::fixed32: writer.add_fixed32(field.number, field.integer); break;
      default: writer.add_bytes(field.number, field.bytes);
    }
  }
  return bytes;
}

void mutate_bytes(std::string& bytes, test::Random& random) {
  constexpr size_t kRoomToGrow = 16;
  const size_t size = bytes.size();
  if (size > 0 && size % sizeof(uint64_t) == 0 && !random.one_in(3)) {
    // Perhaps the sizes or axes that an operator takes.
    char* place = &bytes[random.between(0, size / sizeof(uint64_t) - 1) * sizeof(uint64_t)];
    uint64_t value = 0;
    std::memcpy(&value, place, sizeof(value));
    value = edge_value(value, random.pick({24, 64}), random);
    std::memcpy(place, &value, sizeof(value));
    return;
  }
  bytes.resize(size + kRoomToGrow);
  bytes.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(bytes.data()), std::max<size_t>(size, 1),
                                bytes.size()));
}

// An attribute may thus hold a value of another kind than its name calls for.
void change_role(Field& field, test::Random& random) {
  constexpr int64_t kLastFieldNumber = 20;
  field.number = static_cast<uint32_t>(random.between(1, kLastFieldNumber));
  field.wire = random.pick({field.wire, Wire::varint, Wire::fixed32, Wire::length_delimited});
}

// Larger fields are likelier, since they hold more.
size_t choose_field(const Message& message, test::Random& random) {
  const size_t one = random.between(0, message.size() - 1);
  const size_t other = random.between(0, message.size() - 1);
  return message[one].bytes.size() >= message[other].bytes.size() ? one : other;
}

// `donor` is the message at the same place of another file, or empty.
void mutate(Message& message, const Message& donor, test::Random& random) {
  const auto field = message.begin() + choose_field(message, random);
  const Message& others = donor.empty() ? message : donor;
  const Field other = others[choose_field(others, random)];
  if (Message inner = parse(field->bytes); !inner.empty() && !random.one_in(6)) {
    const auto twin = std::find_if(donor.begin(), donor.end(),
                                   [&](const Field& each) { return each.number == field->number; });
    mutate(inner, twin == donor.end() ? Message() : parse(twin->bytes), random);
    field->bytes = encode(inner);
  } else if (!donor.empty() || random.one_in(5)) {
    const bool replaces = other.number == field->number && random.one_in(2);
    message.insert(replaces ? message.erase(field) : field, other);
  } else if (random.one_in(6)) {
    message.erase(field);
  } else if (random.one_in(8)) {
    change_role(*field, random);
  } else if (field->wire == Wire::length_delimited) {
    mutate_bytes(field->bytes, random);
  } else {
    field->integer = edge_value(field->integer, random.pick({12, 32, 64}), random);
  }
}

// Empty if the file is no model any more, or the result does not fit.
std::optional<size_t> mutate_graph(const std::string& file, const std::string& donor_file,
                                   uint8_t* result, size_t room, test::Random& random) {
  constexpr uint32_t kGraphField = 7;
  const auto is_graph = [](const Field& field) { return field.number == kGraphField; };
  Message model = parse(file);
  const Message donor = parse(donor_file);
  const auto graph = std::find_if(model.begin(), model.end(), is_graph);
  const auto donated = std::find_if(donor.begin(), donor.end(), is_graph);
  Message fields = graph == model.end() ? Message() : parse(graph->bytes);
  if (fields.empty()) {
    return std::nullopt;
  }
  if (random.one_in(16)) {
    mutate(model, {}, random);
  } else {
    mutate(fields, donated == donor.end() ? Message() : parse(donated->bytes), random);
    graph->bytes = encode(fields);
  }
  const std::string bytes = encode(model);
  return bytes.size() > room ? std::nullopt
                             : std::optional(bytes.copy(reinterpret_cast<char*>(result), room));
}

}  // namespace
}  // namespace outcrop::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  outcrop::fuzz::exercise_model(data, size, "emulator", outcrop::fuzz::variant_of(data, size));
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t room, unsigned seed) {
  outcrop::test::Random random(seed);
  const std::optional<size_t> new_size =
      random.one_in(8) ? std::nullopt
                       : outcrop::fuzz::mutate_graph({data, data + size}, {}, data, room, random);
  return new_size ? *new_size : LLVMFuzzerMutate(data, size, room);
}

extern "C" size_t LLVMFuzzerCustomCrossOver(const uint8_t* data, size_t size, const uint8_t* donor,
                                            size_t donor_size, uint8_t* result, size_t room,
                                            unsigned seed) {
  outcrop::test::Random random(seed);
  return outcrop::fuzz::mutate_graph({data, data + size}, {donor, donor + donor_size}, result, room,
                                     random)
      .value_or(0);
}
