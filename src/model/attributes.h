#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace outcrop {

// A node's attributes, by their ONNX names. Each getter gives `fallback` if there is no such one.
class Attributes {
 public:
  // A single integer or real is a list of one.
  using Integers = std::vector<int64_t>;
  using Reals = std::vector<double>;
  using Variant = std::variant<Integers, Reals, std::string>;

  // If memory runs out in the copy constructor of such a variant, GCC 12's library destroys a
  // member that it never made. So this one copies the member first, and then moves it in.
  struct Value : Variant {
    using Variant::Variant;
    Value(const Value& other);
    Value(Value&&) = default;
    Value& operator=(const Value& other) { return *this = Value(other); }
    Value& operator=(Value&&) = default;
    ~Value() = default;

    // Older libraries cannot visit a class that derives from a variant.
    template <typename Visitor>
    auto visit(Visitor visitor) const {
      return std::visit(visitor, static_cast<const Variant&>(*this));
    }
  };
  using Map = std::map<std::string, Value, std::less<>>;

  // Tells what it means that an attribute is missing, or unheard of.
  enum class Origin {
    kVendor,      // The vendor adds notes of its own, which mean nothing to an operator.
    kOnnx,        // Each one has a meaning.
    kAbsent,      // The file holds none for this node.
    kUnreadable,  // The file holds some, in a table of unknown layout.
  };

  Origin origin() const { return origin_; }
  void set_origin(Origin origin) { origin_ = origin; }

  // An empty list is left out, so that the operator's default applies. A list of strings is one
  // string, with spaces between them.
  void set(std::string name, Value value);
  void set_integer(std::string name, int64_t value) { set(std::move(name), Integers{value}); }
  void erase(const std::string& name) { values_.erase(name); }
  const Map& all() const { return values_; }

  bool has(std::string_view name) const { return values_.count(name) > 0; }
  int64_t integer(std::string_view name, int64_t fallback) const;
  Integers integers(std::string_view name, Integers fallback = {}) const;
  double real(std::string_view name, double fallback) const;
  Reals reals(std::string_view name) const;
  bool flag(std::string_view name, bool fallback = false) const;
  std::string text(std::string_view name, std::string_view fallback = {}) const;

 private:
  template <typename T>
  const T* find(std::string_view name) const;

  Map values_;
  Origin origin_ = Origin::kVendor;
};

}  // namespace outcrop
