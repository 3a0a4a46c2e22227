#pragma once

#include <string>
#include <string_view>

namespace example {

// A name from a file, for a message: in quotes, cut short, and in printable ASCII alone.
std::string quoted_name(std::string_view name);

// Generated text without the ASCII control characters, which a terminal would obey. Line breaks and
// tabs stay.
std::string without_controls(std::string_view text);

}  // namespace example
