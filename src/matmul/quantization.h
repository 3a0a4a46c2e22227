#pragma once

#include <array>
#include <vector>

#include "matmul/product.h"

namespace outcrop::matmul {

// real = (stored - zero point) * scale, for A, B and C.
class Quantization {
 public:
  struct Parameters {
    std::vector<float> scales = {1};  // One entry stands for all.
    std::vector<int32_t> zero_points = {0};

    float scale(int64_t index) const { return scales[scales.size() == 1 ? 0 : index]; }
    int32_t zero_point(int64_t index) const {
      return zero_points[zero_points.size() == 1 ? 0 : index];
    }
    bool has_zero_points() const;
  };

  // Reads `group_size` only for a per-group kind, since an old caller's struct ends before it.
  static Result<Quantization> create(const rknn_matmul_info& info);

  // Whether the groups fit K. With parameters set, also whether those fit the shape.
  Status check(const Product& product) const;
  Status set(const Product& product, const rknn_quant_params& given);

  const Parameters& of(Matrix matrix) const { return parameters_[static_cast<size_t>(matrix)]; }
  bool is_per_group() const { return group_depth_ > 0; }
  // The rows of B that share parameters. B's entry is at column * groups + group.
  int64_t group_depth(const Product& product) const {
    return is_per_group() && !is_uniform() ? group_depth_ : product.k;
  }
  // An integer C counts in this, times A's scale.
  float common_b_scale() const { return common_b_scale_; }

 private:
  int64_t entries(const Product& product, Matrix matrix) const;
  bool is_uniform() const {
    return of(Matrix::kB).scales.size() == 1 && of(Matrix::kB).zero_points.size() == 1;
  }

  bool is_per_layer_ = true;
  int64_t group_depth_ = 0;
  float common_b_scale_ = 1;
  std::array<Parameters, 3> parameters_;
};

}  // namespace outcrop::matmul
