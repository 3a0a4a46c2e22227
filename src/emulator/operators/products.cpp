#include "emulator/operators/products.h"

#include <cstring>

namespace outcrop::emulator {

using kernels::kTilePixels;
using kernels::kWordBytes;

Result<Factors> Factors::pack(Planner& planner, const Matrices& matrices) {
  if (matrices.rows > INT32_MAX / (kTilePixels * kWordBytes)) {
    return Status::unsupported("it sums over {} elements, which is too much", matrices.rows);
  }
  Factors factors;
  factors.kernels_ = planner.cpu().kernels;
  factors.panels_ = {factors.kernels_->lanes, matrices.columns, matrices.rows, kWordBytes};
  factors.packed_ = planner.temporary({matrices.count(), factors.panels_.byte_size()},
                                      {DataType::kUInt8}, Layout::kRowMajor);
  for (int64_t row = 0; row < kTilePixels; ++row) {
    factors.row_offsets_.push_back(static_cast<int32_t>(row * matrices.rows * kWordBytes));
  }
  planner.emit(
      {matrices.value, factors.packed_},
      [matrices, panels = factors.panels_, packed = factors.packed_.buffer](const Frame& frame) {
        frame.threads.run(matrices.count(), [&](int64_t matrix, int /*thread*/) {
          uint8_t* own = frame.at(packed) + matrix * panels.byte_size();
          std::memset(own, 0, panels.byte_size());
          for (int64_t panel = 0; panel < panels.count(); ++panel) {
            const float* first = matrices.row(frame, matrix, 0) + panel * panels.lanes;
            panels.write_weights(own, panel, reinterpret_cast<const uint8_t*>(first), kWordBytes,
                                 matrices.columns * kWordBytes);
          }
        });
      });
  return factors;
}

int64_t Factors::product_bytes() const {
  return round_up(kTilePixels * panels_.channels * kWordBytes, kCacheLine) + kCacheLine;
}

void Factors::multiply(const Frame& frame, int64_t matrix, const float* rows, int64_t row_count,
                       float* product) const {
  constexpr int32_t kOnlyRun = 0;
  // The last tile's spare rows multiply the first one again.
  int32_t offsets[kTilePixels] = {};
  std::copy_n(row_offsets_.begin(), row_count, offsets);
  kernels_->dense_unfused({reinterpret_cast<const uint8_t*>(rows), offsets, row_count, &kOnlyRun, 1,
                           panels_.words, frame.at(packed_.buffer) + matrix * panels_.byte_size(),
                           panels_.panel_bytes(), panels_.channels,
                           reinterpret_cast<uint8_t*>(product)});
}

Status emit_product(Planner& planner, const Matrices& left, const Matrices& right,
                    const Matrices& result) {
  ASSIGN_OR_RETURN(const Factors factors, Factors::pack(planner, right));
  planner.reserve_scratch(factors.product_bytes());
  planner.emit({left.value, factors.value(), result.value}, [=](const Frame& frame) {
    for_row_tiles(frame, left, [&](int64_t matrix, int64_t first, int64_t count, float* product) {
      factors.multiply(frame, matrix, left.row(frame, matrix, first), count, product);
      std::copy_n(product, count * result.columns, result.row(frame, matrix, first));
    });
  });
  return Status::ok();
}

}  // namespace outcrop::emulator
