#include "model/attributes.h"

#include <utility>

namespace outcrop {

Attributes::Value::Value(const Value& other)
    : Variant(other.visit([](auto copy) { return Variant(std::move(copy)); })) {}

template <typename T>
const T* Attributes::find(std::string_view name) const {
  const auto entry = values_.find(name);
  return entry == values_.end() ? nullptr : std::get_if<T>(&entry->second);
}

void Attributes::set(std::string name, Value value) {
  if (!value.visit([](const auto& list) { return list.empty(); })) {
    values_.insert_or_assign(std::move(name), std::move(value));
  }
}

int64_t Attributes::integer(std::string_view name, int64_t fallback) const {
  const auto* list = find<Integers>(name);
  return list == nullptr ? fallback : list->front();
}

Attributes::Integers Attributes::integers(std::string_view name, Integers fallback) const {
  const auto* list = find<Integers>(name);
  if (list == nullptr) {
    return fallback;
  }
  return *list;
}

double Attributes::real(std::string_view name, double fallback) const {
  if (const auto* list = find<Reals>(name)) {
    return list->front();
  }
  const auto* whole = find<Integers>(name);
  return whole == nullptr ? fallback : static_cast<double>(whole->front());
}

Attributes::Reals Attributes::reals(std::string_view name) const {
  const auto* list = find<Reals>(name);
  return list == nullptr ? Reals() : *list;
}

bool Attributes::flag(std::string_view name, bool fallback) const {
  return integer(name, fallback ? 1 : 0) != 0;
}

std::string Attributes::text(std::string_view name, std::string_view fallback) const {
  const auto* value = find<std::string>(name);
  return value == nullptr ? std::string(fallback) : *value;
}

}  // namespace outcrop
