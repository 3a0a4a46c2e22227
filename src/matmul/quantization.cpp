#include "matmul/quantization.h"

#include <cmath>

namespace outcrop::matmul {

bool Quantization::Parameters::has_zero_points() const {
  return zero_points.size() > 1 || zero_points[0] != 0;
}

Result<Quantization> Quantization::create(const rknn_matmul_info& info) {
  constexpr int kGroupUnit = 32;
  if (info.B_quant_type < RKNN_QUANT_TYPE_PER_LAYER_SYM ||
      info.B_quant_type > RKNN_QUANT_TYPE_PER_GROUP_ASYM ||
      info.AC_quant_type < RKNN_QUANT_TYPE_PER_LAYER_SYM ||
      info.AC_quant_type > RKNN_QUANT_TYPE_PER_LAYER_ASYM) {
    return Status::invalid_argument(
        "B_quant_type is {} and AC_quant_type {}; pass an rknn_matmul_quant_type, for A and C a "
        "per-layer one",
        info.B_quant_type, info.AC_quant_type);
  }
  Quantization quantization;
  quantization.is_per_layer_ = info.B_quant_type <= RKNN_QUANT_TYPE_PER_LAYER_ASYM;
  if (info.B_quant_type >= RKNN_QUANT_TYPE_PER_GROUP_SYM) {
    if (info.group_size <= 0 || info.group_size % kGroupUnit != 0) {
      return Status::invalid_argument("group_size is {}; pass a multiple of {}", info.group_size,
                                      kGroupUnit);
    }
    quantization.group_depth_ = info.group_size;
  }
  return quantization;
}

int64_t Quantization::entries(const Product& product, Matrix matrix) const {
  if (matrix != Matrix::kB || is_per_layer_) {
    return 1;
  }
  return product.n * (is_per_group() ? product.k / group_depth_ : 1);
}

Status Quantization::check(const Product& product) const {
  if (is_per_group() && product.k % group_depth_ != 0) {
    return Status::invalid_argument("K is {}; make it a multiple of group_size, {}", product.k,
                                    group_depth_);
  }
  const Parameters& b = of(Matrix::kB);
  const auto count = static_cast<int64_t>(std::max(b.scales.size(), b.zero_points.size()));
  if (count > 1 && count != entries(product, Matrix::kB)) {
    return Status::invalid_argument("B has {} scales, but this shape needs {}; set them again",
                                    count, entries(product, Matrix::kB));
  }
  return Status::ok();
}

Status Quantization::set(const Product& product, const rknn_quant_params& given) {
  ASSIGN_OR_RETURN(const Matrix matrix, matrix_named(given.name));
  const int64_t count = entries(product, matrix);
  const bool has_zero_points = given.zp != nullptr && given.zp_len != 0;
  if (given.scale == nullptr || given.scale_len != count ||
      (has_zero_points && given.zp_len != count && given.zp_len != 1)) {
    return Status::invalid_argument(
        "{} needs {} scales, and as many zero points or none, but `scale` has {} and `zp` {}",
        name_of(matrix), count, given.scale == nullptr ? 0 : given.scale_len, given.zp_len);
  }
  Parameters parameters;
  parameters.scales.assign(given.scale, given.scale + count);
  float largest = 0;
  for (const float scale : parameters.scales) {
    if (!std::isfinite(scale) || (matrix == Matrix::kC && scale == 0)) {
      return Status::invalid_argument("{} cannot have the scale {}", name_of(matrix), scale);
    }
    largest = std::abs(scale) > std::abs(largest) ? scale : largest;
  }
  const auto is_set = [](int32_t zero_point) { return zero_point != 0; };
  if (has_zero_points && std::any_of(given.zp, given.zp + given.zp_len, is_set)) {
    parameters.zero_points.assign(given.zp, given.zp + given.zp_len);
  }
  common_b_scale_ = matrix == Matrix::kB ? largest : common_b_scale_;
  parameters_[static_cast<size_t>(matrix)] = std::move(parameters);
  return Status::ok();
}

}  // namespace outcrop::matmul
