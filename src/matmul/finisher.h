#pragma once

#include <vector>

#include "kernels/matmul.h"
#include "matmul/quantization.h"

namespace outcrop::matmul {

// One run's matrices. B is native.
struct Operands {
  const uint8_t* a = nullptr;
  const uint8_t* b = nullptr;
  uint8_t* c = nullptr;
};

// Sums of stored A times stored B, over one group, for a block of C. They are int32 or float.
struct Sums {
  const kernels::MatmulWord* words = nullptr;
  int64_t row_stride = 0;
  int64_t column_stride = 0;
  int64_t first_row = 0;
  int64_t rows = 0;
  int64_t first_column = 0;
  int64_t columns = 0;
};

// Turns sums into C: it applies zero points and scales, rounds, and lays the result out.
class Finisher {
 public:
  // Borrows the first two.
  Finisher(const Product& product, const Quantization& quantization, Operands operands);

  // Whether C is the sums themselves.
  static bool changes_nothing(const Product& product, const Quantization& quantization);

  int64_t group_depth() const { return group_depth_; }
  int64_t groups() const { return product_.k / group_depth_; }

  // A block's groups come in order. With several, `totals` holds what came before, in the layout of
  // the sums. Threads may call this for different blocks.
  void take(const Sums& sums, int64_t group, double* totals) const;

 private:
  template <typename Value>
  void write(const Sums& sums, Value value) const;
  double scaled(double sum, int64_t row, int64_t column, int64_t group) const;

  const Product& product_;
  const Quantization& quantization_;
  uint8_t* c_;
  int64_t group_depth_;
  bool is_unscaled_;
  double factor_;  // From the units of B's scale to those of C.
  // Of the stored elements in each group. Each is empty unless the other matrix has zero points.
  std::vector<double> row_sums_;
  std::vector<double> column_sums_;
};

}  // namespace outcrop::matmul
