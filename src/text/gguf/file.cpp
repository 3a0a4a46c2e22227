#include "text/gguf/file.h"

#include <cmath>
#include <iterator>

#include "text/base/error.h"
#include "text/base/half.h"
#include "text/gguf/limits.h"

namespace outcrop::text {
namespace {

constexpr std::string_view kMagic = "GGUF";
constexpr uint32_t kOldestVersion = 2;
constexpr uint32_t kNewestVersion = 3;
constexpr size_t kDefaultAlignment = 32;
constexpr uint32_t kStringType = 8;
constexpr uint32_t kArrayType = 9;

[[noreturn]] void damaged(const std::string& fault) {
  refuse_model("the GGUF file is damaged: ", fault);
}

void check_count(uint64_t count, uint64_t most, const std::string& subject) {
  if (count > most) {
    refuse_model("the GGUF file has ", count, " ", subject, ", and the limit is ", most);
  }
}

struct NumberType {
  size_t bytes = 0;
  double (*read)(const char*) = nullptr;
};

template <typename T>
constexpr NumberType kNumber = {
    sizeof(T), [](const char* bytes) { return static_cast<double>(load<T>(bytes)); }};

// By the file's number for the type. The eighth is bool, and the gaps are string and array.
constexpr NumberType kNumberTypes[] = {kNumber<uint8_t>,
                                       kNumber<int8_t>,
                                       kNumber<uint16_t>,
                                       kNumber<int16_t>,
                                       kNumber<uint32_t>,
                                       kNumber<int32_t>,
                                       kNumber<float>,
                                       kNumber<uint8_t>,
                                       {},
                                       {},
                                       kNumber<uint64_t>,
                                       kNumber<int64_t>,
                                       kNumber<double>};

const NumberType& number_type(uint32_t type, std::string_view key) {
  if (type >= std::size(kNumberTypes) || kNumberTypes[type].read == nullptr) {
    damaged(quoted_name(key) + " has the unexpected type " + std::to_string(type));
  }
  return kNumberTypes[type];
}

// Reads forward, and never past the end.
class Cursor {
 public:
  explicit Cursor(std::string_view bytes) : rest_(bytes) {}

  std::string_view rest() const { return rest_; }

  std::string_view take(uint64_t count, size_t bytes_each = 1) {
    if (count > rest_.size() / bytes_each) {
      damaged("it ends inside its header");
    }
    const std::string_view taken = rest_.substr(0, count * bytes_each);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  template <typename T>
  T read() {
    return load<T>(take(sizeof(T)).data());
  }

  std::string_view read_string() { return take(read<uint64_t>()); }

 private:
  std::string_view rest_;
};

void read_magic_and_version(Cursor& cursor, const std::string& path) {
  if (cursor.rest().substr(0, kMagic.size()) != kMagic) {
    refuse_model(path, " is not a GGUF file");
  }
  cursor.take(kMagic.size());
  const auto version = cursor.read<uint32_t>();
  if (version < kOldestVersion || version > kNewestVersion) {
    refuse_model("the file has GGUF version ", version, "; use one of version 2 or 3");
  }
}

GgufFile::Value read_value(Cursor& cursor, std::string_view key) {
  auto type = cursor.read<uint32_t>();
  uint64_t count = 1;
  if (type == kArrayType) {
    type = cursor.read<uint32_t>();
    count = cursor.read<uint64_t>();
    check_count(count, limits::kLongestList, "values in " + quoted_name(key));
  }
  const std::string_view start = cursor.rest();
  if (type == kStringType) {
    for (uint64_t index = 0; index < count; ++index) {
      cursor.read_string();
    }
  } else {
    cursor.take(count, number_type(type, key).bytes);
  }
  return {type, static_cast<size_t>(count), start.substr(0, start.size() - cursor.rest().size())};
}

// A tensor as the header lists it.
struct Entry {
  std::string_view name;
  Tensor tensor;
  uint64_t offset = 0;
};

Entry read_entry(Cursor& cursor) {
  Entry entry;
  entry.name = cursor.read_string();
  const std::string subject = "tensor " + quoted_name(entry.name);
  const auto dimensions = cursor.read<uint32_t>();
  if (dimensions == 0 || dimensions > limits::kMostDimensions) {
    damaged(subject + " has " + std::to_string(dimensions) + " dimensions");
  }
  Tensor& tensor = entry.tensor;
  tensor.rows = 1;
  tensor.columns = 1;
  for (uint32_t axis = 0; axis < dimensions; ++axis) {
    const auto length = cursor.read<uint64_t>();
    size_t& side = axis == 0 ? tensor.columns : tensor.rows;
    if (length == 0 || length > limits::kLargestSide / side) {
      damaged(subject + " has a dimension of " + std::to_string(length));
    }
    side *= length;
  }
  tensor.encoding = &find_encoding(cursor.read<uint32_t>(), entry.name);
  if (tensor.columns % tensor.encoding->block_values != 0) {
    damaged("the rows of " + subject + " are not whole blocks");
  }
  entry.offset = cursor.read<uint64_t>();
  return entry;
}

Tensor locate(const Entry& entry, std::string_view data) {
  Tensor tensor = entry.tensor;
  if (entry.offset > data.size() ||
      tensor.rows > (data.size() - entry.offset) / tensor.row_bytes()) {
    damaged("it ends before tensor " + quoted_name(entry.name) + " does");
  }
  tensor.data = data.data() + entry.offset;
  return tensor;
}

template <typename T>
T only_one(const std::vector<T>& values, const std::string& key) {
  if (values.size() != 1) {
    damaged(quoted_name(key) + " has " + std::to_string(values.size()) + " values, not one");
  }
  return values.front();
}

}  // namespace

GgufFile::GgufFile(const std::string& path, Parts parts) : mapping_(path) {
  Cursor cursor(mapping_.bytes());
  read_magic_and_version(cursor, path);
  const auto tensor_count = cursor.read<uint64_t>();
  const auto key_count = cursor.read<uint64_t>();
  check_count(tensor_count, limits::kMostTensors, "tensors");
  check_count(key_count, limits::kMostKeys, "keys");
  for (uint64_t index = 0; index < key_count; ++index) {
    const std::string_view key = cursor.read_string();
    metadata_[key] = read_value(cursor, key);
  }
  if (parts == Parts::kMetadataAndTensors && tensor_count > 0) {
    read_tensors(cursor.rest(), tensor_count);
  }
}

void GgufFile::read_tensors(std::string_view rest, uint64_t count) {
  Cursor cursor(rest);
  std::vector<Entry> entries(count);
  for (Entry& entry : entries) {
    entry = read_entry(cursor);
  }
  const size_t alignment = integer("general.alignment", kDefaultAlignment);
  if (alignment == 0) {
    damaged("its alignment is 0");
  }
  const size_t header_bytes = mapping_.bytes().size() - cursor.rest().size();
  cursor.take((alignment - header_bytes % alignment) % alignment);
  uint64_t tensor_bytes = 0;
  for (const Entry& entry : entries) {
    const Tensor tensor = locate(entry, cursor.rest());
    if (!tensors_.emplace(entry.name, tensor).second) {
      damaged("it has two tensors named " + quoted_name(entry.name));
    }
    // Otherwise a small file could ask for any amount of memory.
    tensor_bytes += tensor.bytes().size();
    if (tensor_bytes > cursor.rest().size()) {
      damaged("its tensors overlap");
    }
  }
}

const GgufFile::Value& GgufFile::value(const std::string& key) const {
  const auto found = metadata_.find(key);
  if (found == metadata_.end()) {
    refuse_model("the file lacks the key ", quoted_name(key));
  }
  return found->second;
}

double GgufFile::number(const std::string& key, std::optional<double> fallback) const {
  return fallback && !has(key) ? *fallback : only_one(numbers(key), key);
}

size_t GgufFile::integer(const std::string& key, std::optional<size_t> fallback) const {
  if (fallback && !has(key)) {
    return *fallback;
  }
  const double found = number(key);
  if (found < 0 || found > INT32_MAX || found != std::floor(found)) {
    damaged(quoted_name(key) + " is not a count");
  }
  return static_cast<size_t>(found);
}

std::string_view GgufFile::text(const std::string& key) const { return only_one(texts(key), key); }

std::vector<double> GgufFile::numbers(const std::string& key) const {
  const Value& list = value(key);
  const NumberType& type = number_type(list.type, key);
  std::vector<double> numbers(list.count);
  for (size_t index = 0; index < list.count; ++index) {
    numbers[index] = type.read(list.bytes.data() + index * type.bytes);
    if (std::isnan(numbers[index])) {
      damaged(quoted_name(key) + " is not a number");
    }
  }
  return numbers;
}

std::vector<std::string_view> GgufFile::texts(const std::string& key) const {
  const Value& list = value(key);
  if (list.type != kStringType) {
    damaged(quoted_name(key) + " is not text");
  }
  Cursor cursor(list.bytes);
  std::vector<std::string_view> texts(list.count);
  for (std::string_view& text : texts) {
    text = cursor.read_string();
  }
  return texts;
}

}  // namespace outcrop::text
