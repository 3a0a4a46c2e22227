// A program's own use of its C++ runtime, which the one inside librknnmrt.a must not disturb.
#include <cstdlib>
#include <sstream>
#include <stdexcept>

namespace {

[[gnu::constructor]] void throw_and_catch() {
  std::ostringstream text;
  try {
    throw std::runtime_error("caught");
  } catch (const std::exception& error) {
    text << error.what() << 1.5;
  }
  if (text.str() != "caught1.5") {
    std::abort();
  }
}

}  // namespace
