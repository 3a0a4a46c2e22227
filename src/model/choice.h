#pragma once

#include <algorithm>
#include <initializer_list>
#include <string>

#include "base/status.h"
#include "model/attributes.h"

namespace outcrop {

// The place of a text attribute among `choices`, whose first is the default.
template <typename Enum>
Result<Enum> read_choice(const Attributes& attributes, std::string_view name,
                         std::initializer_list<std::string_view> choices) {
  const std::string given = attributes.text(name, *choices.begin());
  const auto* found = std::find(choices.begin(), choices.end(), given);
  if (found == choices.end()) {
    return Status::unsupported("the {} '{}' is not implemented", name, given);
  }
  return static_cast<Enum>(found - choices.begin());
}

}  // namespace outcrop
