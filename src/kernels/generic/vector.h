// Vectors of the compiler's own kind, on which the usual operators work lane by lane.
//
// Each kernel in this folder is a template over an instruction set: a struct with the few
// operations that operators cannot say. portable/isa.h documents them.
//
// The linker keeps one copy of an inline function, perhaps one that was built for AVX-512. So
// everything here depends on the `Isa` type, and calls no inline function from elsewhere.
#pragma once

#include <cstdint>
#include <cstring>

namespace outcrop::kernels {

template <typename Element, int kCount>
struct VectorOf {
  // NOLINTNEXTLINE(modernize-use-using): GCC drops the attribute from a dependent alias.
  typedef Element Type __attribute__((vector_size(kCount * sizeof(Element))));
};

// What every instruction set derives from.
template <typename Isa, int kLaneCount>
struct Vectors {
  static constexpr int kLanes = kLaneCount;
  static constexpr int kVectorBytes = kLanes * sizeof(int32_t);
  // As many vectors of words as narrow to one vector of bytes.
  static constexpr int kBlockVectors = sizeof(int32_t);

  using Floats = typename VectorOf<float, kLanes>::Type;
  using Ints = typename VectorOf<int32_t, kLanes>::Type;

  template <typename Value>
  static Value load(const void* address) {
    Value value;
    std::memcpy(&value, address, sizeof(value));
    return value;
  }

  template <typename Value>
  static void store(void* address, Value value) {
    std::memcpy(address, &value, sizeof(value));
  }

  // Subtracting zero is the one way to copy a float to all lanes that also keeps -0.
  static Floats splat(float value) { return value - Floats{}; }
  static Ints splat(int32_t value) { return value - Ints{}; }

  static Floats to_floats(Ints values) { return __builtin_convertvector(values, Floats); }
  static Ints truncate(Floats values) { return __builtin_convertvector(values, Ints); }
};

}  // namespace outcrop::kernels
