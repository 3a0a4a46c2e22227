#include "model/rknn/documents.h"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace outcrop::rknn {
namespace {

using Json = nlohmann::json;

// The BSON parser recurses, so a document may not choose its depth.
class ShallowBuilder : public nlohmann::detail::json_sax_dom_parser<Json> {
 public:
  explicit ShallowBuilder(Json& result) : json_sax_dom_parser(result, false) {}

  bool start_object(size_t size) { return enter() && json_sax_dom_parser::start_object(size); }
  bool start_array(size_t size) { return enter() && json_sax_dom_parser::start_array(size); }
  bool end_object() { return leave() && json_sax_dom_parser::end_object(); }
  bool end_array() { return leave() && json_sax_dom_parser::end_array(); }

 private:
  static constexpr int kDeepest = 8;
  bool enter() { return ++depth_ <= kDeepest; }
  bool leave() { return --depth_ >= 0; }

  int depth_ = 0;
};

Result<Attributes::Value> attribute_value(const Json& value) {
  if (value.is_string()) {
    return Attributes::Value(value.get<std::string>());
  }
  // A scalar iterates as a list of itself, and null as an empty one.
  const auto all = [&](auto holds) { return std::all_of(value.begin(), value.end(), holds); };
  if (all([](const Json& item) { return item.is_number_integer() || item.is_boolean(); })) {
    Attributes::Integers integers;
    for (const Json& item : value) {
      integers.push_back(item.is_boolean() ? int64_t{item.get<bool>()} : item.get<int64_t>());
    }
    return Attributes::Value(integers);
  }
  if (all([](const Json& item) { return item.is_number(); })) {
    Attributes::Reals reals;
    for (const Json& item : value) {
      reals.push_back(item.get<double>());
    }
    return Attributes::Value(reals);
  }
  if (all([](const Json& item) { return item.is_string(); })) {
    std::string words;
    for (const Json& item : value) {
      words += (words.empty() ? "" : " ") + item.get<std::string>();
    }
    return Attributes::Value(words);
  }
  return Status::unsupported("it is neither text nor numbers");
}

}  // namespace

Status read_bson_attributes(Bytes bytes, Attributes& attributes) {
  if (!bytes.holds(0, sizeof(int32_t) + 1) || bytes.read<int32_t>(0) != bytes.size() ||
      bytes.text().back() != '\0') {
    return Status::ok();
  }
  Json document;
  ShallowBuilder builder(document);
  const std::string_view text = bytes.text();
  if (!Json::sax_parse(text.begin(), text.end(), &builder, Json::input_format_t::bson)) {
    return Status::invalid_model("its attributes are no valid BSON");
  }
  attributes.set_origin(Attributes::Origin::kVendor);
  for (const auto& [name, entry] : document.items()) {
    if (!entry.contains("value")) {
      return Status::invalid_model("its attribute '{}' has no value", name);
    }
    Result<Attributes::Value> value = attribute_value(entry["value"]);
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
  Json document;
  ShallowBuilder builder(document);
  if (!Json::sax_parse(json.begin(), json.end(), &builder)) {
    return Status::invalid_model("the model is damaged: its list of tensor types is no JSON");
  }
  for (const auto& [name, entry] : document.items()) {
    if (entry.contains("dtype") && entry["dtype"].is_string()) {
      types[name] = entry["dtype"].get<std::string>();
    }
  }
  return types;
}

}  // namespace outcrop::rknn
