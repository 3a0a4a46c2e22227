#pragma once

#include <array>
#include <functional>
#include <initializer_list>
#include <string_view>
#include <vector>

#include "kernels/kernels.h"
#include "npu_sim/address_space.h"
#include "npu_sim/cube.h"
#include "soc/npu_commands.h"
#include "soc/npu_hardware.h"

namespace outcrop::npu_sim {

// The lookup tables for negative and for positive values.
struct Tables {
  static constexpr size_t kRoom = 1024;

  std::array<std::array<int16_t, kRoom>, 2> entries{};
  bool is_loaded = false;
};

// Stored values as memory holds them: [surface][row][column][byte of the atom].
struct Surfaces {
  int64_t count = 0;
  Pair size;
  int64_t atom_bytes = 0;
  std::vector<uint8_t> bytes;

  const uint8_t* atom(int64_t surface, int64_t pixel) const {
    return bytes.data() + (surface * size.area() + pixel) * atom_bytes;
  }
};

// Where one surface starts, and the bytes from one of its lines to the next.
struct SurfacePlace {
  int64_t address;
  int64_t line_stride;
};
using SurfacePlaces = std::function<SurfacePlace(int64_t surface)>;

// What the blocks have at hand during one operation.
struct Operation {
  const NpuHardware& npu;
  RegisterValues registers;
  const AddressSpace& memory;
  const Tables& tables;
  const kernels::Kernels& kernels;
  Effort& effort;

  // To be asked before a cube is made. The default is for one that is only read or converted.
  Status admit(Pair size, int64_t channels, int64_t steps_each = 1) const {
    return effort.spend(size, channels, steps_each);
  }

  struct Feature {
    RegisterField field;
    std::string_view name;
  };
  // An error that names the first of these which is switched on.
  Status refuse(std::initializer_list<Feature> features) const;
  // The error for a value of this field that is not known.
  Status unknown(Feature feature) const;

  Pair pair(const PairFields& fields, int64_t bias = 0) const {
    return {registers[fields.x] + bias, registers[fields.y] + bias};
  }
  Pair counts(const PairFields& less_one) const { return pair(less_one, 1); }
  Precision precision(RegisterField field) const {
    return static_cast<Precision>(registers[field]);
  }
  // Of the pipeline's input or output.
  Precision data_precision(RegisterField field) const;
  Converter converter(const ConverterFields& fields) const;

  // An atom is one pixel of one surface.
  int64_t atom_bytes(Precision precision) const;
  int64_t lanes(Precision precision) const;

  Result<Cube> read_cube(Pair size, int64_t channels, Precision precision,
                         const SurfacePlaces& places) const;
  Surfaces to_surfaces(Cube cube, Precision precision) const;
  Status write_surfaces(const Surfaces& surfaces, const SurfacePlaces& places) const;
};

}  // namespace outcrop::npu_sim
