#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace example {

// The names of a model's classes.
class Labels {
 public:
  // From a text file with one name on each line. An empty path gives none.
  explicit Labels(const std::string& path);

  // "class N" for a class without a name.
  std::string name(size_t number) const;

 private:
  std::vector<std::string> names_;
};

}  // namespace example
