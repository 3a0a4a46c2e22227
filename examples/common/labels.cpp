#include "common/labels.h"

#include <fstream>
#include <stdexcept>

namespace example {

Labels::Labels(const std::string& path) {
  std::ifstream file(path);
  if (!path.empty() && !file) {
    throw std::runtime_error("cannot read the labels " + path);
  }
  const std::string byte_order_mark = "\xEF\xBB\xBF";
  for (std::string line; std::getline(file, line);) {
    line.erase(0, line.rfind(byte_order_mark, 0) == 0 ? byte_order_mark.size() : 0);
    names_.push_back(line.substr(0, line.find_last_not_of(" \t\r") + 1));
  }
}

std::string Labels::name(size_t number) const {
  const bool is_named = number < names_.size() && !names_[number].empty();
  return is_named ? names_[number] : "class " + std::to_string(number);
}

}  // namespace example
