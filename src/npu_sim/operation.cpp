#include "npu_sim/operation.h"

#include <climits>

#include "kernels/strided_copy.h"

namespace outcrop::npu_sim {

Status Operation::unknown(Feature feature) const {
  const auto [address, high, low] = feature.field;
  return Status::unsupported("the simulator lacks {} (bits {} to {} of register {:#x} are {:#x})",
                             feature.name, high, low, address, registers[feature.field]);
}

Status Operation::refuse(std::initializer_list<Feature> features) const {
  for (const Feature& feature : features) {
    if (registers.is_set(feature.field)) {
      return unknown(feature);
    }
  }
  return Status::ok();
}

Precision Operation::data_precision(RegisterField field) const {
  // The divider takes and gives float16 under the name of int16.
  const bool is_renamed = npu.has_early_precision_codes && precision(field) == Precision::kInt16 &&
                          is_float(precision(npu.fields.pipeline_precision));
  return is_renamed ? Precision::kFloat16 : precision(field);
}

Converter Operation::converter(const ConverterFields& fields) const {
  Converter converter;
  converter.scale = registers.as_signed(fields.scale);
  converter.shift = Shifter(registers[fields.shift], registers.is_set(fields.ties_go_up));
  (registers.is_set(fields.adds_first) ? converter.early_offset : converter.late_offset) =
      registers.as_signed(fields.offset);
  return converter;
}

int64_t Operation::atom_bytes(Precision precision) const {
  constexpr int64_t kFewestLanes = 4;
  return std::max<int64_t>(npu.atom_bytes, byte_size(kFewestLanes, precision));
}

int64_t Operation::lanes(Precision precision) const {
  return atom_bytes(precision) * CHAR_BIT / bits_of(precision);
}

Result<Cube> Operation::read_cube(Pair size, int64_t channels, Precision precision,
                                  const SurfacePlaces& places) const {
  RETURN_IF_ERROR(admit(size, round_up(channels, lanes(precision))));
  const int64_t atom = atom_bytes(precision);
  const int64_t surfaces = divide_up(channels, lanes(precision));
  const int64_t pixel_bytes = surfaces * atom;
  std::vector<uint8_t> pixels(size.area() * pixel_bytes);
  for (int64_t surface = 0; surface < surfaces; ++surface) {
    const auto [address, line] = places(surface);
    ASSIGN_OR_RETURN(const Bytes bytes, memory.read(address, (size.y - 1) * line + size.x * atom));
    kernels::copy_plane(bytes.data(), &pixels[surface * atom], {size.y, line, size.x * pixel_bytes},
                        {size.x, atom, pixel_bytes}, atom);
  }
  Cube cube = {size, surfaces * lanes(precision), is_float(precision),
               decode({pixels.data(), size.area() * pixel_bytes}, precision)};
  cube.fit_channels(channels);
  return cube;
}

Surfaces Operation::to_surfaces(Cube cube, Precision precision) const {
  is_float(precision) ? cube.make_float() : cube.make_integer();
  const int64_t count = divide_up(cube.channels, lanes(precision));
  cube.fit_channels(count * lanes(precision));
  const std::vector<uint8_t> pixels = encode(cube.words, precision);
  const int64_t atom = atom_bytes(precision);
  Surfaces surfaces = {count, cube.size, atom, std::vector<uint8_t>(pixels.size())};
  kernels::copy_plane(pixels.data(), surfaces.bytes.data(), {count, atom, cube.size.area() * atom},
                      {cube.size.area(), count * atom, atom}, atom);
  return surfaces;
}

Status Operation::write_surfaces(const Surfaces& surfaces, const SurfacePlaces& places) const {
  for (int64_t surface = 0; surface < surfaces.count; ++surface) {
    const auto [address, line] = places(surface);
    for (int64_t row = 0; row < surfaces.size.y; ++row) {
      const Bytes bytes(surfaces.atom(surface, row * surfaces.size.x),
                        surfaces.size.x * surfaces.atom_bytes);
      RETURN_IF_ERROR(memory.write(address + row * line, bytes));
    }
  }
  return Status::ok();
}

}  // namespace outcrop::npu_sim
