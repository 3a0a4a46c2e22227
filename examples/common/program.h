#pragma once

#include <cstdio>
#include <cstdlib>
#include <exception>
#include <string>
#include <vector>

namespace example {

// Those behind the program's name.
using Arguments = std::vector<std::string>;

// What main() does: it checks the number of arguments, and turns an exception into a message.
inline int run_program(int argc, char** argv, int fewest_arguments, const char* usage,
                       void (*program)(const Arguments&)) noexcept {
  if (argc <= fewest_arguments) {
    std::fprintf(stderr, "usage: %s %s\n", argv[0], usage);
    return EXIT_FAILURE;
  }
  try {
    program({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return EXIT_FAILURE;
  }
  return EXIT_SUCCESS;
}

}  // namespace example
