#include "npu_sim/write_out.h"

#include <utility>

#include "kernels/strided_copy.h"

namespace outcrop::npu_sim {
namespace {

using ByteStream = std::vector<uint8_t>;

int64_t size_of(const ByteStream& stream) { return static_cast<int64_t>(stream.size()); }

// Fills the lanes of the last group that lie beyond the real channels.
void fill_padding(const Operation& operation, Precision precision, int64_t members, Cube& cube) {
  const OutputFields& fields = operation.npu.fields.output;
  const int64_t group = members * operation.lanes(precision);
  const int64_t first = (cube.channels - 1) / group * group +
                        operation.registers[fields.real_channels_less_one] % group + 1;
  const int64_t padded = round_up(cube.channels, operation.lanes(precision));
  cube.fit_channels(std::min(first, padded));
  cube.fit_channels(padded, decode_register(operation.registers[fields.filler], precision));
}

// ---- Transposition

int64_t transposed_unit(const Operation& operation, Precision precision) {
  const OutputFields& fields = operation.npu.fields.output;
  if (operation.registers.is_set(fields.transposes_atoms)) {
    return operation.npu.atom_bytes;
  }
  if (operation.npu.transposed_unit == TransposedUnit::kElement) {
    return byte_size(1, precision);
  }
  return operation.registers.is_set(fields.transposes_16_bits) ? sizeof(uint16_t) : 1;
}

// The stream of atoms is cut into square blocks of units, and each block is transposed. Then the
// atoms are dealt out to the surfaces of one group after another.
Result<Surfaces> transpose(const Operation& operation, ByteStream stream, int64_t unit,
                           int64_t members) {
  const PairFields& size_fields = operation.npu.fields.output.transposed_size_less_one;
  const int64_t atom = operation.npu.atom_bytes;
  const int64_t side = atom / unit;
  stream.resize(round_up(size_of(stream), atom * (side == 1 ? members : side)));
  ByteStream turned(stream.size());
  for (int64_t block = 0; block < size_of(stream); block += side * atom) {
    kernels::copy_plane(&stream[block], &turned[block], {side, atom, unit}, {side, unit, atom},
                        unit);
  }

  const int64_t pixel_bytes = members * atom;
  const Pair size = size_fields.x.exists() ? operation.counts(size_fields)
                                           : Pair{divide_up(size_of(stream), pixel_bytes), 1};
  const int64_t group_bytes = size.area() * pixel_bytes;
  if (size_of(stream) % group_bytes != 0) {
    return operation.unknown({size_fields.x, "transpositions that do not fill their cube"});
  }
  for (int64_t group = 0; group < size_of(stream); group += group_bytes) {
    kernels::copy_plane(&turned[group], &stream[group], {members, atom, size.area() * atom},
                        {size.area(), pixel_bytes, atom}, atom);
  }
  const int64_t count = size_of(stream) / group_bytes * members;
  return Surfaces{count, size, atom, std::move(stream)};
}

// ---- Dense output

ByteStream in_order_of_production(const Surfaces& surfaces, int64_t members) {
  const int64_t atom = surfaces.atom_bytes;
  const int64_t pixels = surfaces.size.area();
  ByteStream stream(surfaces.bytes.size());
  for (int64_t first = 0; first < surfaces.count; first += members) {
    const int64_t count = std::min(members, surfaces.count - first);
    kernels::copy_plane(surfaces.atom(first, 0), &stream[first * pixels * atom],
                        {count, pixels * atom, atom}, {pixels, atom, count * atom}, atom);
  }
  return stream;
}

ByteStream resize_lines(const ByteStream& stream, int64_t count, int64_t from, int64_t to,
                        uint8_t filler) {
  ByteStream resized(count * to, filler);
  kernels::copy_plane(stream.data(), resized.data(), {}, {count, from, to}, std::min(from, to));
  return resized;
}

// Newer designs either pad the stream's lines to whole atoms, or cut the end off each.
Status write_dense(const Operation& operation, ByteStream stream, int64_t line_atoms) {
  const OutputFields& fields = operation.npu.fields.output;
  const RegisterValues& registers = operation.registers;
  const int64_t atom = operation.npu.atom_bytes;
  const bool pads = !fields.pads_dense_lines.exists() || registers.is_set(fields.pads_dense_lines);
  if (const int64_t count = registers[fields.dense_lines]; pads && count > 0) {
    const int64_t line =
        registers[fields.dense_line_atoms] * atom + registers[fields.dense_line_bytes];
    if (line == 0 || count * line > size_of(stream)) {
      return Status::invalid_model("its {} bytes do not make {} lines of {}", stream.size(), count,
                                   line);
    }
    const auto filler = static_cast<uint8_t>(registers[fields.filler]);
    stream = resize_lines(stream, count, line, round_up(line, atom), filler);
  } else if (const int64_t tail = registers[fields.dense_tail_bytes]; tail > 0 && line_atoms > 0) {
    const int64_t line = line_atoms * atom;
    stream = resize_lines(stream, size_of(stream) / line, line, line - atom + tail, 0);
  }
  return operation.memory.write(registers[fields.address], {stream.data(), size_of(stream)});
}

Status write_channel_maxima(const Operation& operation, const Cube& cube, Precision precision) {
  const RegisterField mode = operation.npu.fields.output.extremum_mode;
  if (operation.registers[mode] != operation.npu.channel_maximum_mode) {
    return operation.unknown({mode, "this search for an extremum"});
  }
  const auto is_less = [&](Word left, Word right) {
    return cube.is_float ? bit_cast<float>(left) < bit_cast<float>(right) : left < right;
  };
  Words maxima(cube.size.area());
  for (int64_t pixel = 0; pixel < cube.size.area(); ++pixel) {
    maxima[pixel] = *std::max_element(cube.pixel(pixel), cube.pixel(pixel + 1), is_less);
  }
  return write_dense(operation, encode(maxima, precision), 0);
}

SurfacePlace place_in_groups(const Operation& operation, Pair size, int64_t atom_bytes,
                             int64_t surface) {
  const OutputFields& fields = operation.npu.fields.output;
  const RegisterValues& registers = operation.registers;
  const int64_t members = registers.count(fields.group_surfaces_less_one);
  const int64_t line_atoms = size.x + registers[fields.line_notch];
  const int64_t group_stride =
      fields.group_notch.exists()
          ? (size.y - 1) * line_atoms + size.x + registers.as_signed(fields.group_notch)
          : registers[fields.group_stride];
  const int64_t offset =
      surface / members * group_stride + surface % members * registers[fields.surface_stride];
  return {registers[fields.address] + offset * operation.npu.pipeline_stride_unit,
          line_atoms * atom_bytes};
}

}  // namespace

Status write_out(const Operation& operation, Cube cube) {
  const OutputFields& fields = operation.npu.fields.output;
  const RegisterValues& registers = operation.registers;
  RETURN_IF_ERROR(operation.refuse({{fields.regroup_type, "regrouping"},
                                    {fields.regroup_count, "regrouping"},
                                    {fields.has_several_surfaces, "writes of several surfaces"}}));
  const Precision precision = operation.data_precision(fields.precision);
  is_float(precision) ? cube.make_float() : cube.make_integer();
  if (registers.is_set(fields.extremum_mode)) {
    return write_channel_maxima(operation, cube, precision);
  }
  const int64_t members = registers.count(fields.group_surfaces_less_one);
  if (!registers.is_set(operation.npu.fields.source.upsamples)) {
    fill_padding(operation, precision, members, cube);
  }
  Surfaces surfaces = operation.to_surfaces(std::move(cube), precision);

  // In designs with no switch for dense output, that for atoms means it when it is set alone.
  const bool turns_lanes = registers.is_set(fields.transposes_lanes);
  const bool turns_atoms = registers.is_set(fields.transposes_atoms);
  const bool has_switch = fields.is_dense.exists();
  if (turns_lanes || (turns_atoms && has_switch)) {
    ASSIGN_OR_RETURN(surfaces, transpose(operation, std::move(surfaces.bytes),
                                         transposed_unit(operation, precision), members));
  }
  if (has_switch ? registers.is_set(fields.is_dense) : turns_atoms && !turns_lanes) {
    return write_dense(operation, in_order_of_production(surfaces, members), surfaces.size.x);
  }
  return operation.write_surfaces(surfaces, [&](int64_t surface) {
    return place_in_groups(operation, surfaces.size, surfaces.atom_bytes, surface);
  });
}

int64_t find_write_reach(const NpuHardware& npu, const RegisterValues& registers) {
  const OutputFields& fields = npu.fields.output;
  if (registers.is_set(fields.transposes_lanes) || registers.is_set(fields.transposes_atoms) ||
      registers.is_set(fields.is_dense) || registers.is_set(fields.extremum_mode)) {
    return 0;
  }
  Effort effort;
  const Operation operation = {npu,   registers, AddressSpace(), Tables(), kernels::kScalarKernels,
                               effort};
  const Precision precision = operation.data_precision(fields.precision);
  const Pair size = operation.counts(fields.size_less_one);
  const int64_t atom = operation.atom_bytes(precision);
  const int64_t surfaces =
      divide_up(registers.count(fields.channels_less_one), operation.lanes(precision));
  const SurfacePlace last = place_in_groups(operation, size, atom, surfaces - 1);
  return last.address - registers[fields.address] + (size.y - 1) * last.line_stride + size.x * atom;
}

}  // namespace outcrop::npu_sim
