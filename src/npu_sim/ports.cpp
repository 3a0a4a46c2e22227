#include "npu_sim/ports.h"

namespace outcrop::npu_sim {
namespace {

// With these values of `port_sharing`, even surfaces of that cube come through the main port and
// odd ones through the other.
constexpr int64_t kSharedForSource = 3;
constexpr int64_t kSharedForOperand = 5;

// Among the bits that say what a stage fetches, this follows those of the three operands.
constexpr int64_t kFetchesShifts = 8;

SurfacePlace place_in_port(const Operation& operation, const PortFields& port, Pair size,
                           Precision precision, int64_t surface, int64_t series) {
  const RegisterValues& registers = operation.registers;
  const int64_t unit = operation.npu.pipeline_stride_unit;
  const int64_t atom = operation.atom_bytes(precision);
  const int64_t line = (size.x + registers[port.line_notch]) * atom;
  const int64_t series_stride = registers[operation.npu.fields.elementwise.surface_stride] * unit;
  const int64_t stride =
      port.surface_notch.exists()
          ? (size.y - 1) * line + size.x * atom + registers.as_signed(port.surface_notch) * unit
          : series_stride;
  return {registers[port.address] + surface / series * stride + surface % series * series_stride,
          line};
}

Result<Cube> read_port(const Operation& operation, bool is_operand, Pair size, int64_t channels,
                       Precision precision) {
  const NpuFields& fields = operation.npu.fields;
  const bool is_shared = operation.registers[fields.source.port_sharing] ==
                         (is_operand ? kSharedForOperand : kSharedForSource);
  const int64_t series =
      is_operand ? int64_t{1} << operation.registers[fields.elementwise.series_bits] : 1;
  return operation.read_cube(size, channels, precision, [&](int64_t surface) {
    const bool is_second = is_shared ? surface % 2 == 1 : is_operand;
    return place_in_port(operation, is_second ? fields.elementwise.port : fields.source.port, size,
                         precision, is_shared ? surface / 2 : surface, series);
  });
}

// Of one surface. Each copy of a line becomes a surface of its own.
Result<Cube> read_upsampled(const Operation& operation, Pair size) {
  const SourceFields& fields = operation.npu.fields.source;
  const Pair repeats = operation.counts(fields.repeats_less_one);
  if (!(repeats == operation.counts(fields.repeat_stride_less_one))) {
    return operation.unknown({fields.repeat_stride_less_one.x, "upsampling with overlaps"});
  }
  const Precision precision = operation.data_precision(operation.npu.fields.output.precision);
  const int64_t lanes = operation.lanes(precision);
  ASSIGN_OR_RETURN(const Cube small, read_port(operation, false, size, lanes, precision));
  Cube large = {{size.x * repeats.x, size.y}, lanes * repeats.y, small.is_float, {}};
  RETURN_IF_ERROR(operation.admit(large.size, large.channels));
  large.words.resize(large.size.area() * large.channels);
  for (int64_t atom = 0; atom < size.area() * repeats.area(); ++atom) {
    std::copy_n(small.pixel(atom / repeats.area()), lanes, &large.words[atom * lanes]);
  }
  return large;
}

Result<Precision> operand_precision(const Operation& operation, const Cube& cube) {
  const RegisterField field = operation.npu.fields.elementwise.operand_size;
  const Precision precisions[] = {Precision::kInt4, Precision::kInt8,
                                  narrow_precision(operation, cube), wide_precision(cube)};
  const auto code = static_cast<size_t>(operation.registers[field]) +
                    (operation.npu.has_early_precision_codes ? 1 : 0);
  if (code >= std::size(precisions)) {
    return operation.unknown({field, "this size of an element-wise operand"});
  }
  return precisions[code];
}

struct StoredOperand {
  Words* values;
  Precision precision;
};

// Those that `fetched` has a bit for, in the order in which they are stored.
std::vector<StoredOperand> stored_operands(const Operation& operation, int64_t fetched,
                                           const Cube& cube, StageOperands& operands) {
  const Precision narrow = narrow_precision(operation, cube);
  std::vector<StoredOperand> stored;
  for (const StoredOperand& operand : {StoredOperand{&operands.addends, wide_precision(cube)},
                                       StoredOperand{&operands.zero_terms, narrow},
                                       StoredOperand{&operands.multipliers, narrow}}) {
    if ((fetched & 1) != 0) {
      stored.push_back(operand);
    }
    fetched >>= 1;
  }
  return stored;
}

}  // namespace

Precision wide_precision(const Cube& cube) {
  return cube.is_float ? Precision::kFloat32 : Precision::kInt32;
}

Precision narrow_precision(const Operation& operation, const Cube& cube) {
  if (!cube.is_float) {
    return Precision::kInt16;
  }
  const Precision pipeline = operation.precision(operation.npu.fields.pipeline_precision);
  return pipeline == Precision::kBFloat16 ? pipeline : Precision::kFloat16;
}

Result<Cube> read_source(const Operation& operation) {
  const SourceFields& fields = operation.npu.fields.source;
  const Pair size = operation.counts(fields.size_less_one);
  if (operation.registers.is_set(fields.upsamples)) {
    return read_upsampled(operation, size);
  }
  return read_port(operation, false, size, operation.registers.count(fields.channels_less_one),
                   operation.data_precision(fields.precision));
}

Result<Cube> read_elementwise_operand(const Operation& operation, const Cube& cube) {
  enum Mode { kOnePixel, kWholeCube };
  const ElementwiseFields& fields = operation.npu.fields.elementwise;
  RETURN_IF_ERROR(operation.refuse({{fields.is_operand_dense, "dense element-wise operands"}}));
  ASSIGN_OR_RETURN(const Precision precision, operand_precision(operation, cube));
  switch (operation.registers[fields.operand_mode]) {
    case kOnePixel:
      return operation.read_cube({}, cube.channels, precision, [&](int64_t surface) {
        const int64_t offset = surface * operation.atom_bytes(precision);
        return SurfacePlace{operation.registers[fields.port.address] + offset, 0};
      });
    case kWholeCube: return read_port(operation, true, cube.size, cube.channels, precision);
    default: return operation.unknown({fields.operand_mode, "this kind of element-wise operand"});
  }
}

// Each constant has the room of a whole record, and two bytes of shifts follow them.
Status fetch_constant_operands(const Operation& operation, const StageFields& stage,
                               const Cube& cube, StageOperands& operands) {
  constexpr RegisterField kPositiveShift = {0, 5, 0};
  constexpr RegisterField kNegativeShift = {0, 13, 8};
  const int64_t fetched = operation.registers[stage.constant_operands];
  int64_t address = operation.registers[stage.constant_operand_address];
  for (const auto& [values, precision] : stored_operands(operation, fetched, cube, operands)) {
    ASSIGN_OR_RETURN(const Bytes bytes, operation.memory.read(address, byte_size(1, precision)));
    values->assign(cube.channels, decode(bytes, precision).front());
    address += byte_size(operation.npu.operand_group, precision);
  }
  if ((fetched & kFetchesShifts) != 0) {
    ASSIGN_OR_RETURN(const Bytes shifts, operation.memory.read(address, sizeof(uint16_t)));
    operands.positive_shift = Shifter(kPositiveShift.in(shifts.read<uint16_t>(0)));
    operands.negative_shift = Shifter(kNegativeShift.in(shifts.read<uint16_t>(0)));
  }
  return Status::ok();
}

// A record holds the values of a group of channels, for one operand after another.
Status fetch_channel_operands(const Operation& operation, const StageFields& stage,
                              const Cube& cube, StageOperands& operands) {
  const int64_t fetched = operation.registers[stage.channel_operands];
  if ((fetched & kFetchesShifts) != 0) {
    return operation.unknown({stage.channel_operands, "shifts for each channel"});
  }
  const int64_t group = operation.npu.operand_group;
  const std::vector<StoredOperand> stored = stored_operands(operation, fetched, cube, operands);
  int64_t address = operation.registers[stage.channel_operand_address];
  for (int64_t first = 0; first < cube.channels; first += group) {
    for (const auto& [values, precision] : stored) {
      ASSIGN_OR_RETURN(const Bytes bytes,
                       operation.memory.read(address, byte_size(group, precision)));
      values->resize(cube.channels);
      std::copy_n(decode(bytes, precision).begin(), std::min(group, cube.channels - first),
                  values->begin() + first);
      address += bytes.size();
    }
  }
  return Status::ok();
}

}  // namespace outcrop::npu_sim
