#include "model/rknn/documents.h"

#include <nlohmann/json.hpp>

#include <vector>

#include "base/limits.h"

namespace outcrop::rknn {
namespace {

using Json = nlohmann::json;

// A value, or a list of them.
struct Field {
  bool is_present = false;
  bool is_flat = true;
  Attributes::Integers integers = {};
  Attributes::Reals numbers = {};  // The integers too.
  std::vector<std::string> texts = {};
};

// From a document of the form {name: {key: field, ...}, ...}, one field for each name. It builds no
// tree, since nlohmann's allocates in its destructor, where a lack of memory ends the process.
class FieldReader final : public Json::json_sax_t {
 public:
  explicit FieldReader(std::string_view key) : wanted_key_(key) {}

  const std::map<std::string, Field>& fields() const { return fields_; }

  bool null() override { return depth_ == kFieldDepth || note_nesting(); }
  bool boolean(bool value) override { return number_integer(value ? 1 : 0); }
  bool number_unsigned(uint64_t value) override {
    return number_integer(static_cast<int64_t>(value));
  }
  bool number_integer(int64_t value) override {
    return add(&Field::integers, value) && add(&Field::numbers, static_cast<double>(value));
  }
  bool number_float(double value, const std::string& /*text*/) override {
    return add(&Field::numbers, value);
  }
  bool string(std::string& value) override { return add(&Field::texts, value); }
  bool binary(binary_t& /*value*/) override { return note_nesting(); }

  bool start_object(size_t /*size*/) override { return note_nesting() && enter(); }
  bool start_array(size_t /*size*/) override {
    return (depth_ == kFieldDepth || note_nesting()) && enter();
  }
  bool end_object() override { return leave(); }
  bool end_array() override { return leave(); }

  bool key(std::string& name) override {
    if (depth_ == kNameDepth) {
      entry_ = &(fields_[name] = {});
    } else if (depth_ == kFieldDepth) {
      field_ = name == wanted_key_ ? entry_ : nullptr;
      if (field_ != nullptr) {
        *field_ = {true};
      }
    }
    return true;
  }

  bool parse_error(size_t /*position*/, const std::string& /*token*/,
                   const Json::exception& /*error*/) override {
    return false;
  }

 private:
  static constexpr int kNameDepth = 1;
  static constexpr int kFieldDepth = 2;

  // The BSON parser recurses, so a document may not choose its depth.
  bool enter() { return ++depth_ <= limits::kDeepestDocument; }

  bool leave() {
    field_ = --depth_ < kFieldDepth ? nullptr : field_;
    return true;
  }

  template <typename Item>
  bool add(std::vector<Item> Field::*list, const Item& item) {
    if (field_ != nullptr) {
      (field_->*list).push_back(item);
    }
    return true;
  }

  bool note_nesting() {
    if (field_ != nullptr) {
      field_->is_flat = false;
    }
    return true;
  }

  std::string_view wanted_key_;
  std::map<std::string, Field> fields_;
  Field* entry_ = nullptr;  // That of the last name.
  Field* field_ = nullptr;  // The same, while its wanted key is read.
  int depth_ = 0;
};

Result<Attributes::Value> attribute_value(const Field& field) {
  if (!field.is_flat || (!field.numbers.empty() && !field.texts.empty())) {
    return Status::unsupported("it is neither text nor numbers");
  }
  if (field.texts.empty()) {
    return field.integers.size() == field.numbers.size() ? Attributes::Value(field.integers)
                                                         : Attributes::Value(field.numbers);
  }
  std::string words;
  for (const std::string& text : field.texts) {
    words += (words.empty() ? "" : " ") + text;
  }
  return Attributes::Value(words);
}

}  // namespace

Status read_bson_attributes(Bytes bytes, Attributes& attributes) {
  if (!bytes.holds(0, sizeof(int32_t) + 1) || bytes.read<int32_t>(0) != bytes.size() ||
      bytes.text().back() != '\0') {
    return Status::ok();
  }
  FieldReader reader("value");
  const std::string_view text = bytes.text();
  if (!Json::sax_parse(text.begin(), text.end(), &reader, Json::input_format_t::bson)) {
    return Status::invalid_model("its attributes are no valid BSON");
  }
  attributes.set_origin(Attributes::Origin::kVendor);
  for (const auto& [name, field] : reader.fields()) {
    if (!field.is_present) {
      return Status::invalid_model("its attribute '{}' has no value", name);
    }
    Result<Attributes::Value> value = attribute_value(field);
    RETURN_IF_ERROR(value.status().within(fmt::format("attribute '{}'", name)));
    attributes.set(name, std::move(value).value());
  }
  return Status::ok();
}

Result<std::map<std::string, std::string>> read_port_types(std::string_view json) {
  std::map<std::string, std::string> types;
  if (json.empty()) {
    return types;
  }
  FieldReader reader("dtype");
  if (!Json::sax_parse(json.begin(), json.end(), &reader)) {
    return Status::invalid_model("the model is damaged: its list of tensor types is no JSON");
  }
  for (const auto& [name, field] : reader.fields()) {
    if (field.is_flat && field.texts.size() == 1) {
      types[name] = field.texts.front();
    }
  }
  return types;
}

}  // namespace outcrop::rknn
