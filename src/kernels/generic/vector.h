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
#include <type_traits>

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
  using Unsigned = typename VectorOf<uint32_t, kLanes>::Type;  // For sums that may wrap.
  using Shorts = typename VectorOf<int16_t, 2 * kLanes>::Type;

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

  // Adding 1.5 * 2^23 pushes the fraction out, with ties to even, and leaves the whole number in
  // the low bits. From 2^22 on it is only close.
  static constexpr float kShifter = 0x1.8p23F;
  static Floats rounded(Floats x) { return (x + kShifter) - kShifter; }
  static Ints nearest(Floats x) {
    return reinterpret_cast<Ints>(reinterpret_cast<Unsigned>(x + kShifter) -
                                  reinterpret_cast<Unsigned>(splat(kShifter)));
  }

  // One element for each lane, of any type that the kernels read.
  template <typename Element>
  static Floats read_floats(const Element* address) {
    if constexpr (std::is_same_v<Element, float>) {
      return load<Floats>(address);
    } else if constexpr (std::is_same_v<Element, int32_t>) {
      return to_floats(load<Ints>(address));
    } else if constexpr (std::is_integral_v<Element>) {
      return to_floats(Isa::widen(address));
    } else {
      return Isa::widen(address);
    }
  }
};

}  // namespace outcrop::kernels
