#include "rknn/array.h"

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <limits>
#include <sstream>
#include <utility>

#include "base/arithmetic.h"
#include "base/file.h"
#include "base/text.h"

namespace outcrop::tool {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr int64_t kLengthOffset = kMagic.size() + 2;  // Behind the two bytes of the version.
constexpr std::string_view kFloat64 = "<f8";

constexpr std::pair<std::string_view, DataType> kDescriptions[] = {
    {"<f4", DataType::kFloat32}, {"<f2", DataType::kFloat16},    {"|i1", DataType::kInt8},
    {"|u1", DataType::kUInt8},   {"<i2", DataType::kInt16},      {"<u2", DataType::kUInt16},
    {"<i4", DataType::kInt32},   {"<u4", DataType::kUInt32},     {"<i8", DataType::kInt64},
    {"|b1", DataType::kBool},    {kFloat64, DataType::kFloat32},
};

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
  for (int64_t size = 0; numbers >> size;) {
    shape.push_back(size);
  }
  if (!numbers.eof() || !is_within(shape, std::numeric_limits<int32_t>::max())) {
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
  const auto* known = std::find_if(std::begin(kDescriptions), std::end(kDescriptions),
                                   [&](const auto& row) { return row.first == description; });
  if (known == std::end(kDescriptions)) {
    return Status::invalid_argument("its type is '{}'; save it as float32", description);
  }
  if (value_of(header, "fortran_order", ':', ',').find("True") != std::string_view::npos) {
    return Status::invalid_argument("it is in Fortran order; save numpy.ascontiguousarray of it");
  }
  ASSIGN_OR_RETURN(Shape shape, parse_shape(value_of(header, "shape", '(', ')')));
  const int64_t size =
      element_count(shape) * (description == kFloat64 ? kSizeOf<double> : size_of(known->second));
  if (!data.holds(0, size)) {
    return Status::invalid_argument("it is truncated: {} needs {} bytes, and it has {}",
                                    to_string(shape), size, data.size());
  }
  Array array = Array::zeros(known->second, std::move(shape));
  if (description != kFloat64) {
    std::copy_n(data.data(), size, array.bytes.begin());
    return array;
  }
  for (int64_t i = 0; i < array.count(); ++i) {
    store_element(array.type, array.bytes.data(), i, data.element<double>(i));
  }
  return array;
}

Status write_npy(const std::string& path, const Array& array) {
  constexpr int64_t kDataAlignment = 64;
  const auto* known = std::find_if(std::begin(kDescriptions), std::end(kDescriptions),
                                   [&](const auto& row) { return row.second == array.type; });
  std::string header =
      fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': (", known->first);
  for (const int64_t size : array.shape) {
    header += fmt::format("{},", size);
  }
  header += ")}";
  const int64_t start = kLengthOffset + kSizeOf<uint16_t>;
  const auto length = static_cast<uint16_t>(
      round_up(start + static_cast<int64_t>(header.size()) + 1, kDataAlignment) - start);
  header.resize(length - 1, ' ');

  std::ofstream file(path, std::ios::binary);
  file << kMagic << '\1' << '\0' << Bytes(&length, sizeof(length)).text() << header << '\n'
       << Bytes(array.bytes.data(), static_cast<int64_t>(array.bytes.size())).text();
  file.close();
  if (!file) {
    return Status::invalid_argument("cannot write '{}': {}", path, errno_text(errno));
  }
  return Status::ok();
}

}  // namespace outcrop::tool
