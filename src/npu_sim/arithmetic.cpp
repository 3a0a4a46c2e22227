#include "npu_sim/arithmetic.h"

#include <cmath>
#include <type_traits>

namespace outcrop::npu_sim {
namespace {

// Calls function(value, operand's value, channel) for each value.
template <typename Value, typename Function>
void apply_with(const Cube& operand, Cube& cube, Function function) {
  const Word* others = operand.words.data();
  const int64_t stride = operand.size.area() == 1 ? 0 : operand.channels;
  cube.apply_by_place<Value>([=](Value value, int64_t pixel, int64_t channel) {
    return function(value, bit_cast<Value>(others[pixel * stride + channel]), channel);
  });
}

// `Wide` holds any result.
template <typename Value, typename Wide>
bool combine_as(Arithmetic arithmetic, const Cube& operand, Cube& cube) {
  const auto run = [&](auto function) {
    apply_with<Value>(operand, cube, [=](Wide x, Wide other, int64_t /*channel*/) {
      if constexpr (std::is_integral_v<Wide>) {
        return saturate(function(x, other));
      } else {
        return function(x, other);
      }
    });
    return true;
  };
  switch (arithmetic) {
    case Arithmetic::kMaximum: return run([](Wide x, Wide other) { return std::max(x, other); });
    case Arithmetic::kMinimum: return run([](Wide x, Wide other) { return std::min(x, other); });
    case Arithmetic::kAdd: return run([](Wide x, Wide other) { return x + other; });
    case Arithmetic::kSubtract: return run([](Wide x, Wide other) { return x - other; });
    case Arithmetic::kAbsolute: return run([](Wide x, Wide /*other*/) { return std::abs(x); });
    case Arithmetic::kNegate: return run([](Wide x, Wide /*other*/) { return -x; });
    default: break;
  }
  if constexpr (!std::is_integral_v<Wide>) {
    switch (arithmetic) {
      case Arithmetic::kDivide: return run([](Wide x, Wide other) { return x / other; });
      case Arithmetic::kFloor: return run([](Wide x, Wide /*other*/) { return std::floor(x); });
      case Arithmetic::kCeiling: return run([](Wide x, Wide /*other*/) { return std::ceil(x); });
      default: break;
    }
  }
  return false;
}

void reinterpret(Precision from, Precision to, Cube& cube) {
  const std::vector<uint8_t> bytes = encode(cube.words, from);
  cube.words = decode({bytes.data(), static_cast<int64_t>(bytes.size())}, to);
  cube.is_float = is_float(to);
}

// One table: straight lines between its entries, and one more beyond its far end.
struct TableHalf {
  const int16_t* entries;
  int64_t start;
  int64_t step_bits;
  Shifter step_shift;
  int64_t tail_start;
  int64_t tail_value;
  int64_t tail_slope;
  Shifter tail_shift;

  int64_t inside(int64_t x) const {
    const int64_t index = (x - start) >> step_bits;
    const int64_t fraction = x - start - (index << step_bits);
    return entries[index] + step_shift((entries[index + 1] - entries[index]) * fraction);
  }
  int64_t outside(int64_t x) const {
    return tail_value + tail_shift((x - tail_start) * tail_slope);
  }
};

Result<TableHalf> read_table_half(const Operation& operation, bool is_high) {
  constexpr int64_t kLastEntry = 512;
  constexpr int64_t kMostStepBits = 31;
  const TableFields& fields = operation.npu.fields.table;
  const RegisterValues& registers = operation.registers;
  const int64_t end = registers.as_signed(is_high ? fields.end : fields.start);
  const int64_t step_bits = registers[is_high ? fields.high_step_bits : fields.low_step_bits];
  const int64_t reach = is_high ? end : -end;
  if (reach < 0 || step_bits > kMostStepBits || reach >> step_bits > kLastEntry) {
    return Status::invalid_model("its table does not reach {} in steps of 2^{}", end, step_bits);
  }
  const int16_t* entries = operation.tables.entries[is_high ? 1 : 0].data();
  const RegisterField value = is_high ? fields.value_above : fields.value_below;
  const SlopeFields slope = is_high ? fields.slope_above : fields.slope_below;
  const int64_t tail_value =
      value.exists() ? registers.as_signed(value) : entries[is_high ? reach >> step_bits : 0];
  return TableHalf{entries,
                   is_high ? 0 : end,
                   step_bits,
                   Shifter(step_bits),
                   end,
                   tail_value,
                   registers.as_signed(slope.multiplier),
                   Shifter(registers[slope.shift])};
}

}  // namespace

bool combine(Arithmetic arithmetic, const Cube& operand, Cube& cube) {
  return cube.is_float ? combine_as<float, float>(arithmetic, operand, cube)
                       : combine_as<Word, int64_t>(arithmetic, operand, cube);
}

void multiply(const Cube& factors, const Scaling& scaling, Cube& cube) {
  const Words addends = scaling.addends.empty() ? Words(cube.channels) : scaling.addends;
  const bool scales_all = !scaling.multiplies_only_negatives;
  if (cube.is_float) {
    const bool adds = !scaling.addends.empty();
    apply_with<float>(factors, cube, [&](float x, float factor, int64_t channel) {
      const float product = scales_all || x < 0 ? x * factor : x;
      return adds ? product + bit_cast<float>(addends[channel]) : product;
    });
    return;
  }
  // By the sign bit, since a branch on it would be guessed wrong half the time.
  const Shifter shifts[] = {scaling.positive_shift, scaling.negative_shift};
  apply_with<Word>(factors, cube, [&](int64_t x, int64_t factor, int64_t channel) {
    const int64_t is_negative = x < 0 ? 1 : 0;
    const int64_t gain = scales_all ? factor : 1 + (factor - 1) * is_negative;
    return saturate(shifts[is_negative](x * gain + addends[channel]));
  });
}

void divide(Cube divisors, Cube& cube) {
  const bool carries_bits = !cube.is_float;
  if (carries_bits) {
    reinterpret(Precision::kInt16, Precision::kFloat16, divisors);
    reinterpret(Precision::kInt16, Precision::kFloat16, cube);
  }
  combine_as<float, float>(Arithmetic::kDivide, divisors, cube);
  if (carries_bits) {
    reinterpret(Precision::kFloat16, Precision::kInt16, cube);
  }
}

void limit(const Operation& operation, const LimitFields& fields, Cube& cube) {
  // For floats too, these stand for no limit.
  constexpr Word kNoFloor = std::numeric_limits<Word>::min();
  constexpr Word kNoCeiling = std::numeric_limits<Word>::max();
  const RegisterValues& registers = operation.registers;
  const bool clamps = fields.low.exists();
  const Word low = clamps ? registers.as_signed(fields.low) : 0;
  const Word high = clamps || registers.is_set(fields.has_ceiling)
                        ? registers.as_signed(fields.high)
                        : kNoCeiling;
  if (registers.is_set(fields.skips_relu) || (low == kNoFloor && high == kNoCeiling)) {
    return;
  }
  if (!cube.is_float) {
    cube.apply<Word>([=](Word x) { return std::min(std::max(x, low), high); });
    return;
  }
  const float floor = low == kNoFloor ? -HUGE_VALF : bit_cast<float>(low);
  const auto ceiling = bit_cast<float>(high);  // No comparison with a NaN holds.
  cube.apply<float>([=](float x) { return std::min(std::max(x, floor), ceiling); });
}

Status look_up(const Operation& operation, Cube& cube) {
  const RegisterField arrangement = operation.npu.fields.table.arrangement;
  if (operation.registers[arrangement] != operation.npu.table_arrangement) {
    return operation.unknown({arrangement, "this arrangement of the lookup tables"});
  }
  if (!operation.tables.is_loaded) {
    return Status::invalid_model("it uses a lookup table that no task has loaded");
  }
  ASSIGN_OR_RETURN(const TableHalf low, read_table_half(operation, false));
  ASSIGN_OR_RETURN(const TableHalf high, read_table_half(operation, true));
  const TableHalf halves[] = {high, low};
  cube.make_integer();
  cube.apply<Word>([&](Word x) {
    const TableHalf& half = halves[x < 0 ? 1 : 0];
    const bool is_inside = x >= low.tail_start && x < high.tail_start;
    return saturate(is_inside ? half.inside(x) : half.outside(x));
  });
  return Status::ok();
}

}  // namespace outcrop::npu_sim
