#include "matmul/finisher.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/bytes.h"
#include "base/half.h"

namespace outcrop::matmul {
namespace {

bool counts_in_common_scale(Element result) {
  return result == Element::kInt32 || result == Element::kInt16;
}

bool is_unscaled(const Product& product, const Quantization& quantization) {
  const Quantization::Parameters& a = quantization.of(Matrix::kA);
  const Quantization::Parameters& b = quantization.of(Matrix::kB);
  if (a.has_zero_points() || b.has_zero_points() || b.scales.size() > 1 ||
      product.types.c == Element::kInt8) {
    return false;
  }
  return counts_in_common_scale(product.types.c) || (a.scale(0) == 1 && b.scale(0) == 1);
}

double factor_of(const Product& product, const Quantization& quantization) {
  if (counts_in_common_scale(product.types.c)) {
    return quantization.common_b_scale() == 0 ? 0 : 1.0 / quantization.common_b_scale();
  }
  const double a = quantization.of(Matrix::kA).scale(0);
  return product.types.c == Element::kInt8 ? a / quantization.of(Matrix::kC).scale(0) : a;
}

// To nearest, ties to even.
template <typename Integer, typename Number>
Integer saturate(Number number) {
  using Limits = std::numeric_limits<Integer>;
  if constexpr (std::is_floating_point_v<Number>) {
    return static_cast<Integer>(
        std::clamp<double>(std::nearbyint(number), Limits::min(), Limits::max()));
  } else {
    return static_cast<Integer>(std::clamp<Number>(number, Limits::min(), Limits::max()));
  }
}

uint16_t to_bfloat16(float number) {
  constexpr int kDroppedBits = 16;
  constexpr uint32_t kJustUnderHalf = 0x7FFF;
  constexpr uint16_t kNan = 0x7FC0;
  const auto bits = bit_cast<uint32_t>(number);
  const uint32_t rounded = bits + kJustUnderHalf + (bits >> kDroppedBits & 1);
  return std::isnan(number) ? kNan : static_cast<uint16_t>(rounded >> kDroppedBits);
}

// Stores stored(row, column) for each element of the block.
template <typename Stored>
void fill(const Sums sums, BlockedLayout layout, uint8_t* c, Stored stored) {
  // In runs of columns that are neighbours in C, since finding a place takes a division.
  for (int64_t first = 0, end = 0; first < sums.columns; first = end) {
    const int64_t column_in_c = sums.first_column + first;
    end = std::min(sums.columns, first + layout.width - column_in_c % layout.width);
    const int64_t start = layout.index(sums.first_row, column_in_c) - first;
    for (int64_t row = 0; row < sums.rows; ++row) {
      for (int64_t column = first; column < end; ++column) {
        const auto element = stored(row, column);
        std::memcpy(c + (start + row * layout.width + column) * sizeof(element), &element,
                    sizeof(element));
      }
    }
  }
}

}  // namespace

Finisher::Finisher(const Product& product, const Quantization& quantization, Operands operands)
    : product_(product),
      quantization_(quantization),
      c_(operands.c),
      group_depth_(quantization.group_depth(product)),
      is_unscaled_(is_unscaled(product, quantization)),
      factor_(factor_of(product, quantization)) {
  const auto add_up = [&](std::vector<double>& sums, int64_t lines, auto element) {
    sums.resize(lines * groups());
    for (int64_t line = 0; line < lines; ++line) {
      for (int64_t k = 0; k < product.k; ++k) {
        sums[line * groups() + k / group_depth_] += element(line, k);
      }
    }
  };
  if (quantization.of(Matrix::kB).has_zero_points()) {
    add_up(row_sums_, product.m, [&, layout = product.a_layout()](int64_t row, int64_t k) {
      return load(product.types.a, operands.a, layout.index(row, k));
    });
  }
  if (quantization.of(Matrix::kA).has_zero_points()) {
    add_up(column_sums_, product.n, [&, layout = product.native_b()](int64_t column, int64_t k) {
      return load(product.types.b, operands.b, layout.index(k, column));
    });
  }
}

bool Finisher::changes_nothing(const Product& product, const Quantization& quantization) {
  return product.types.c == sum_element(product) && is_unscaled(product, quantization);
}

double Finisher::scaled(double sum, int64_t row, int64_t column, int64_t group) const {
  const Quantization::Parameters& b = quantization_.of(Matrix::kB);
  const int64_t entry = column * groups() + group;
  const double b_zero = b.zero_point(entry);
  if (!row_sums_.empty()) {
    sum -= b_zero * row_sums_[row * groups() + group];
  }
  if (!column_sums_.empty()) {
    const double a_zero = quantization_.of(Matrix::kA).zero_point(0);
    sum -= a_zero * (column_sums_[entry] - b_zero * static_cast<double>(group_depth_));
  }
  return sum * b.scale(entry) * factor_;
}

template <typename Value>
void Finisher::write(const Sums& sums, Value value) const {
  const auto store_as = [&](auto convert) {
    fill(sums, product_.c_layout(), c_,
         [=](int64_t row, int64_t column) { return convert(value(row, column)); });
  };
  const double zero_point = quantization_.of(Matrix::kC).zero_point(0);
  switch (product_.types.c) {
    case Element::kFloat32: return store_as([](auto x) { return static_cast<float>(x); });
    case Element::kFloat16: return store_as([](auto x) { return to_half(static_cast<float>(x)); });
    case Element::kBFloat16:
      return store_as([](auto x) { return to_bfloat16(static_cast<float>(x)); });
    case Element::kInt32: return store_as([](auto x) { return saturate<int32_t>(x); });
    case Element::kInt16: return store_as([](auto x) { return saturate<int16_t>(x); });
    default:
      return store_as([=](double x) { return saturate<int8_t>(std::nearbyint(x) + zero_point); });
  }
}

void Finisher::take(const Sums& sums, int64_t group, double* totals) const {
  const auto index = [sums](int64_t row, int64_t column) {
    return row * sums.row_stride + column * sums.column_stride;
  };
  const auto float_at = [=](int64_t row, int64_t column) {
    return bit_cast<float>(sums.words[index(row, column)]);
  };
  const auto integer_at = [=](int64_t row, int64_t column) {
    return bit_cast<int32_t>(sums.words[index(row, column)]);
  };
  if (is_unscaled_) {
    return product_.has_float_sums() ? write(sums, float_at) : write(sums, integer_at);
  }
  const auto total_at = [&](int64_t row, int64_t column) {
    const double sum =
        product_.has_float_sums() ? double{float_at(row, column)} : integer_at(row, column);
    const double term = scaled(sum, sums.first_row + row, sums.first_column + column, group);
    return group == 0 ? term : term + totals[index(row, column)];
  };
  if (group + 1 == groups()) {
    return write(sums, total_at);
  }
  for (int64_t row = 0; row < sums.rows; ++row) {
    for (int64_t column = 0; column < sums.columns; ++column) {
      totals[index(row, column)] = total_at(row, column);
    }
  }
}

}  // namespace outcrop::matmul
