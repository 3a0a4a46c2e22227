#pragma once

#include "matmul/product.h"

namespace outcrop::matmul {

// B without tiles or padding.
struct PlainB {
  const uint8_t* data = nullptr;
  Element element = Element::kInt8;
  int64_t k = 0;
  int64_t n = 0;
  bool is_transposed = false;  // [N, K].
};

// Writes all of `target`: its padding is 0.
void pack_b(const PlainB& source, const TiledLayout& layout, uint8_t* target);

// As many rows of A as `to` has, into that layout. One of the two widths divides the other.
void copy_rows(const uint8_t* source, BlockedLayout from, int64_t first_row, uint8_t* target,
               BlockedLayout to, int64_t columns, Element element);

}  // namespace outcrop::matmul
