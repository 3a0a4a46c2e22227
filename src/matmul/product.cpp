#include "matmul/product.h"

#include <fmt/format.h>

#include <cstring>
#include <vector>

#include "base/arithmetic.h"
#include "base/bytes.h"
#include "base/half.h"
#include "base/text.h"

namespace outcrop::matmul {
namespace {

using E = Element;

struct TypeRow {
  rknn_matmul_type number;
  Element a;
  Element b;
  Element c;
};

constexpr TypeRow kTypes[] = {
    {RKNN_FLOAT16_MM_FLOAT16_TO_FLOAT32, E::kFloat16, E::kFloat16, E::kFloat32},
    {RKNN_INT8_MM_INT8_TO_INT32, E::kInt8, E::kInt8, E::kInt32},
    {RKNN_INT8_MM_INT8_TO_INT8, E::kInt8, E::kInt8, E::kInt8},
    {RKNN_FLOAT16_MM_FLOAT16_TO_FLOAT16, E::kFloat16, E::kFloat16, E::kFloat16},
    {RKNN_FLOAT16_MM_INT8_TO_FLOAT32, E::kFloat16, E::kInt8, E::kFloat32},
    {RKNN_FLOAT16_MM_INT8_TO_FLOAT16, E::kFloat16, E::kInt8, E::kFloat16},
    {RKNN_FLOAT16_MM_INT4_TO_FLOAT32, E::kFloat16, E::kInt4, E::kFloat32},
    {RKNN_FLOAT16_MM_INT4_TO_FLOAT16, E::kFloat16, E::kInt4, E::kFloat16},
    {RKNN_INT8_MM_INT8_TO_FLOAT32, E::kInt8, E::kInt8, E::kFloat32},
    {RKNN_INT4_MM_INT4_TO_INT16, E::kInt4, E::kInt4, E::kInt16},
    {RKNN_INT8_MM_INT4_TO_INT32, E::kInt8, E::kInt4, E::kInt32},
    {RKNN_FLOAT16_MM_INT4_TO_BFLOAT16, E::kFloat16, E::kInt4, E::kBFloat16},
    {RKNN_INT8_MM_INT4_TO_FLOAT16, E::kInt8, E::kInt4, E::kFloat16},
};

// By Element.
constexpr std::pair<int, rknn_tensor_type> kElements[] = {
    {4, RKNN_TENSOR_INT4},     {8, RKNN_TENSOR_INT8},     {16, RKNN_TENSOR_INT16},
    {32, RKNN_TENSOR_INT32},   {16, RKNN_TENSOR_FLOAT16}, {16, RKNN_TENSOR_BFLOAT16},
    {32, RKNN_TENSOR_FLOAT32},
};

Status check_shape(const Product& product) {
  const MatmulTiles& tiles = product.types.tiles;
  const int64_t most_k = product.rules->has_segments ? INT32_MAX : product.rules->segment_depth;
  const int64_t m = std::max<int64_t>(product.m, 1);
  const int64_t k = std::min(round_up(std::max<int64_t>(product.k, 1), tiles.b_depth), most_k);
  const int64_t n = round_up(std::max<int64_t>(product.n, 1), tiles.b_columns);
  if (m != product.m || k != product.k || n != product.n) {
    return Status::invalid_argument(
        "{} cannot take M={}, K={}, N={} with this type: K must be a multiple of {}{}, and N of "
        "{}; the nearest shape is M={}, K={}, N={}",
        product.soc->name, product.m, product.k, product.n, tiles.b_depth,
        product.rules->has_segments ? "" : fmt::format(" up to {}", most_k), tiles.b_columns, m, k,
        n);
  }
  const auto fits = [](int64_t rows, int64_t columns, Element element) {
    return rows * columns <= int64_t{UINT32_MAX} * 8 / bits_of(element);
  };
  if (!fits(m, k, product.types.a) || !fits(k, n, product.types.b) ||
      !fits(m, n, product.types.c)) {
    return Status::invalid_argument(
        "with M={}, K={}, N={} a matrix has 4 GiB or more; cut the product into parts", m, k, n);
  }
  return Status::ok();
}

Status check_layouts(const Product& product, const rknn_matmul_info& info) {
  if (info.B_layout < RKNN_MM_LAYOUT_NORM || info.B_layout > RKNN_MM_LAYOUT_TP_NORM ||
      info.AC_layout < RKNN_MM_LAYOUT_NORM || info.AC_layout > RKNN_MM_LAYOUT_NATIVE) {
    return Status::invalid_argument(
        "B_layout is {} and AC_layout {}; pass RKNN_MM_LAYOUT_NORM or _NATIVE, or for B _TP_NORM",
        info.B_layout, info.AC_layout);
  }
  if (info.B_layout == RKNN_MM_LAYOUT_TP_NORM && !product.rules->takes_transposed_b) {
    return Status::invalid_argument("{} has no RKNN_MM_LAYOUT_TP_NORM; pass B as [K, N]",
                                    product.soc->name);
  }
  return Status::ok();
}

std::vector<int64_t> dims_of(const Product& product, Matrix matrix) {
  if (matrix == Matrix::kB) {
    const MatmulTiles& tiles = product.types.tiles;
    switch (product.b_layout) {
      case RKNN_MM_LAYOUT_NORM: return {product.k, product.n};
      case RKNN_MM_LAYOUT_TP_NORM: return {product.n, product.k};
      default:
        return {product.n / tiles.b_columns, product.k / tiles.b_depth, tiles.b_columns,
                tiles.b_depth};
    }
  }
  const int64_t columns = matrix == Matrix::kA ? product.k : product.n;
  const int64_t width = (matrix == Matrix::kA ? product.a_layout() : product.c_layout()).width;
  if (product.is_native_ac) {
    return {columns / width, product.m, width};
  }
  return {product.m, columns};
}

}  // namespace

int bits_of(Element element) { return kElements[static_cast<size_t>(element)].first; }

double load(Element element, const uint8_t* array, int64_t index) {
  constexpr int kNibbleBits = 4;
  if (element == Element::kInt4) {
    const auto at_top = static_cast<int8_t>(array[index / 2] << (index % 2 == 0 ? kNibbleBits : 0));
    return at_top >> kNibbleBits;
  }
  if (element == Element::kInt8) {
    return static_cast<int8_t>(array[index]);
  }
  return to_float(load_unaligned<Half>(array + index * kSizeOf<Half>));
}

Result<Matrix> matrix_named(const char (&name)[RKNN_MAX_NAME_LEN]) {
  const std::string_view given(name, strnlen(name, sizeof(name)));
  for (const Matrix matrix : {Matrix::kA, Matrix::kB, Matrix::kC}) {
    if (given == name_of(matrix)) {
      return matrix;
    }
  }
  return Status::invalid_argument("no matrix is named '{}'; take `name` from rknn_matmul_io_attr",
                                  given);
}

const char* name_of(Matrix matrix) {
  return matrix == Matrix::kA ? "A" : matrix == Matrix::kB ? "B" : "C";
}

Result<Types> Types::find(const SocInfo& soc, int number) {
  const MatmulRules* rules = find_matmul_rules(soc);
  if (rules == nullptr) {
    return Status::unsupported("{} has no matmul API", soc.name);
  }
  std::vector<int> known;
  for (const auto& [type, a, b, c] : kTypes) {
    if ((rules->types >> type & 1) == 0) {
      continue;
    }
    if (type == number) {
      return Types{number, a, b, c,
                   a == E::kFloat16 ? rules->float16
                   : a == E::kInt8  ? rules->int8
                                    : rules->int4};
    }
    known.push_back(type);
  }
  return Status::invalid_argument("{} has no rknn_matmul_type {}; it has {}", soc.name, number,
                                  fmt::join(known, ", "));
}

Result<Product> Product::create(const SocInfo& soc, const rknn_matmul_info& info,
                                rknn_matmul_shape shape) {
  ASSIGN_OR_RETURN(const Types types, Types::find(soc, number_in(info.type)));
  Product product = {&soc, find_matmul_rules(soc), types, shape.M, shape.K, shape.N};
  RETURN_IF_ERROR(check_layouts(product, info));
  RETURN_IF_ERROR(check_shape(product));
  product.b_layout = static_cast<rknn_matmul_layout>(info.B_layout);
  product.is_native_ac = info.AC_layout == RKNN_MM_LAYOUT_NATIVE;
  return product;
}

Element sum_element(const Product& product) {
  if (product.has_float_sums()) {
    return Element::kFloat32;
  }
  return product.types.a == Element::kInt4 ? Element::kInt16 : Element::kInt32;
}

TiledLayout tile(const MatmulRules& rules, const MatmulTiles& tiles, int64_t k, int64_t n) {
  const int64_t depth = round_up(k, tiles.b_depth);
  return {depth, round_up(n, tiles.b_columns), tiles.b_depth, tiles.b_columns,
          rules.has_segments ? rules.segment_depth : depth};
}

TiledLayout Product::native_b() const { return tile(*rules, types.tiles, k, n); }

int64_t Product::native_width(Element element) {
  constexpr int kPixelBits = 128;
  return kPixelBits / bits_of(element);
}

int64_t Product::byte_size(Matrix matrix) const {
  switch (matrix) {
    case Matrix::kA: return bytes_of(m * k, types.a);
    case Matrix::kB: return bytes_of(k * n, types.b);
    default: return bytes_of(m * n, types.c);
  }
}

rknn_matmul_tensor_attr Product::attr(Matrix matrix) const {
  const Element element = matrix == Matrix::kA ? types.a : matrix == Matrix::kB ? types.b : types.c;
  const std::vector<int64_t> dims = dims_of(*this, matrix);
  rknn_matmul_tensor_attr attr{};
  copy_terminated(name_of(matrix), attr.name);
  attr.n_dims = static_cast<uint32_t>(dims.size());
  std::copy(dims.begin(), dims.end(), attr.dims);
  attr.size = static_cast<uint32_t>(byte_size(matrix));
  attr.type = kElements[static_cast<size_t>(element)].second;
  return attr;
}

}  // namespace outcrop::matmul
