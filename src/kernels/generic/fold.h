// The Fold kernel, of which pooling is made.
#pragma once

#include "kernels/generic/vector.h"
#include "kernels/kernels.h"

namespace outcrop::kernels {

// In vectors of kCount elements, whose last one overlaps the one before. Shorter arrays take
// shorter vectors.
template <typename Isa, typename Element, int kCount, typename Combine>
void fold_vectors(const Fold& given, Combine combine) {
  using Vector = typename VectorOf<Element, kCount>::Type;
  const Fold job = given;
  if constexpr (kCount > 1) {
    if (job.count < kCount) {
      return fold_vectors<Isa, Element, (kCount > 4 ? kCount / 2 : 1)>(job, combine);
    }
  }
  for (int64_t next = 0; next < job.count; next += kCount) {
    const int64_t offset =
        (next < job.count - kCount ? next : job.count - kCount) * sizeof(Element);
    auto result = Isa::template load<Vector>(job.first + offset);
    for (int64_t term = 1; term < job.terms; ++term) {
      result =
          combine(result, Isa::template load<Vector>(job.first + offset + term * job.step_bytes));
    }
    Isa::store(job.result + offset, result);
  }
}

template <typename Isa>
void fold(const Fold& job) {
  const auto larger = [](auto left, auto right) { return left > right ? left : right; };
  switch (job.kind) {
    case Fold::kLargestInt8: return fold_vectors<Isa, int8_t, Isa::kVectorBytes>(job, larger);
    case Fold::kLargestFloat: return fold_vectors<Isa, float, Isa::kLanes>(job, larger);
    case Fold::kSumOfFloats:
      return fold_vectors<Isa, float, Isa::kLanes>(
          job, [](auto left, auto right) { return left + right; });
  }
}

}  // namespace outcrop::kernels
