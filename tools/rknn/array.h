// Arrays, and numpy's .npy files.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/data_type.h"
#include "base/shape.h"
#include "base/status.h"

namespace outcrop::tool {

// Row-major.
struct Array {
  DataType type = DataType::kFloat32;
  Shape shape;
  std::vector<uint8_t> bytes;

  static Array zeros(DataType type, Shape shape);

  int64_t count() const { return element_count(shape); }
  double at(int64_t index) const { return load_element(type, bytes.data(), index); }
};

bool is_npy(Bytes file);

// Of any byte order and memory order. float64, numpy's default, becomes float32, and uint64 int64.
Result<Array> parse_npy(Bytes file);

Status write_npy(const std::string& path, const Array& array);

}  // namespace outcrop::tool
