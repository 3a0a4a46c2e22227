#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace outcrop {

// A node's attributes, by their ONNX names. Each getter gives `fallback` if there is no such one.
class Attributes {
 public:
  // A single integer or real is a list of one.
  using Integers = std::vector<int64_t>;
  using Reals = std::vector<double>;
  using Value = std::variant<Integers, Reals, std::string>;

  // An empty list is left out, so that the operator's default applies.
  void set(std::string name, Value value);

  bool has(std::string_view name) const { return values_.count(name) > 0; }
  int64_t integer(std::string_view name, int64_t fallback) const;
  Integers integers(std::string_view name, Integers fallback = {}) const;
  double real(std::string_view name, double fallback) const;
  std::string text(std::string_view name, std::string_view fallback = {}) const;

 private:
  template <typename T>
  const T* find(std::string_view name) const;

  std::map<std::string, Value, std::less<>> values_;
};

}  // namespace outcrop
