#include "rknn/array.h"

#include <algorithm>
#include <limits>
#include <sstream>
#include <utility>

#include "base/arithmetic.h"
#include "base/npy.h"
#include "base/text.h"

namespace outcrop::tool {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr int64_t kLengthOffset = kMagic.size() + 2;  // Behind the two bytes of the version.
constexpr std::string_view kFloat64 = "f8";
constexpr std::string_view kUInt64 = "u8";

struct NpyType {
  std::string_view code;  // The kind and the size, which follow the byte order in a header.
  DataType type;

  int64_t element_size() const { return code.back() - '0'; }
};

constexpr NpyType kTypes[] = {
    {"f4", DataType::kFloat32}, {"f2", DataType::kFloat16},     {"i1", DataType::kInt8},
    {"u1", DataType::kUInt8},   {"i2", DataType::kInt16},       {"u2", DataType::kUInt16},
    {"i4", DataType::kInt32},   {"u4", DataType::kUInt32},      {"i8", DataType::kInt64},
    {"b1", DataType::kBool},    {kFloat64, DataType::kFloat32}, {kUInt64, DataType::kInt64},
};

int64_t column_major_index(const Shape& shape, int64_t row_major_index) {
  int64_t index = 0;
  for (auto size = shape.rbegin(); size != shape.rend(); ++size) {
    index = index * *size + row_major_index % *size;
    row_major_index /= *size;
  }
  return index;
}

// The text between the next `open` and `close` behind a key of the header's dictionary.
std::string_view value_of(std::string_view header, std::string_view key, char open, char close) {
  const size_t colon = header.find(':', header.find(key));
  const size_t start = header.find(open, colon);
  if (start == std::string_view::npos) {
    return "?";
  }
  return header.substr(start + 1, header.find(close, start + 1) - start - 1);
}

Result<Shape> parse_shape(std::string_view text) {
  std::string spaced(text);
  std::replace(spaced.begin(), spaced.end(), ',', ' ');
  std::istringstream numbers(spaced);
  Shape shape;
  constexpr size_t kMostAxes = 64;  // As in numpy.
  for (int64_t size = 0; shape.size() <= kMostAxes && numbers >> size;) {
    shape.push_back(size);
  }
  if (shape.size() > kMostAxes || !numbers.eof() ||
      !is_within(shape, std::numeric_limits<int32_t>::max())) {
    return Status::invalid_argument("its shape is ({})", text);
  }
  return shape;
}

}  // namespace

Array Array::zeros(DataType type, Shape shape) {
  std::vector<uint8_t> bytes(element_count(shape) * size_of(type));
  return {type, std::move(shape), std::move(bytes)};
}

bool is_npy(Bytes file) { return starts_with(file.text(), kMagic); }

Result<Array> parse_npy(Bytes file) {
  if (!file.holds(kLengthOffset, sizeof(uint32_t))) {
    return Status::invalid_argument("it is truncated");
  }
  const bool is_first_version = file.read<uint8_t>(kMagic.size()) == 1;
  const int64_t start = kLengthOffset + (is_first_version ? kSizeOf<uint16_t> : kSizeOf<uint32_t>);
  const int64_t length =
      is_first_version ? file.read<uint16_t>(kLengthOffset) : file.read<uint32_t>(kLengthOffset);
  if (!file.holds(start, length)) {
    return Status::invalid_argument("it is truncated");
  }
  const std::string_view header = file.part(start, length).text();
  const Bytes data = file.from(start + length);

  const std::string_view description = value_of(header, "descr", '\'', '\'');
  const auto* known = std::find_if(std::begin(kTypes), std::end(kTypes), [&](const NpyType& row) {
    return !description.empty() && description.substr(1) == row.code;
  });
  if (known == std::end(kTypes)) {
    return Status::invalid_argument("its type is '{}'; save it as float32", description);
  }
  ASSIGN_OR_RETURN(Shape shape, parse_shape(value_of(header, "shape", '(', ')')));
  const int64_t element_size = known->element_size();
  const int64_t size = element_count(shape) * element_size;
  if (!data.holds(0, size)) {
    return Status::invalid_argument("it is truncated: {} needs {} bytes, and it has {}",
                                    to_string(shape), size, data.size());
  }
  const bool is_column_major =
      value_of(header, "fortran_order", ':', ',').find("True") != std::string_view::npos;
  Array array = Array::zeros(known->type, std::move(shape));
  for (int64_t i = 0, count = array.count(); i < count; ++i) {
    const int64_t stored = is_column_major ? column_major_index(array.shape, i) : i;
    uint8_t element[sizeof(uint64_t)] = {};
    std::copy_n(data.data() + stored * element_size, element_size, element);
    if (description.front() == '>') {
      std::reverse(element, element + element_size);
    }
    if (known->code == kUInt64 && load_unaligned<int64_t>(element) < 0) {
      return Status::invalid_argument("it has values that int64 cannot hold; save it as float32");
    }
    if (known->code == kFloat64) {
      store_element(array.type, array.bytes.data(), i, load_unaligned<double>(element));
    } else {
      std::copy_n(element, element_size, array.bytes.data() + i * element_size);
    }
  }
  return array;
}

Status write_npy(const std::string& path, const Array& array) {
  const Bytes elements(array.bytes.data(), static_cast<int64_t>(array.bytes.size()));
  return save_npy(path, array.type, array.shape, elements);
}

}  // namespace outcrop::tool
