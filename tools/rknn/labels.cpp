#include "rknn/labels.h"

#include <algorithm>

#include "base/file.h"
#include "base/text.h"

namespace outcrop::tool {

Result<std::vector<std::string>> read_labels(const std::string& path) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  std::vector<std::string> labels;
  if (path.empty()) {
    return labels;
  }
  ASSIGN_OR_RETURN(const AlignedBuffer file, read_file(path));
  std::string_view text = file.bytes().text();
  text.remove_prefix(starts_with(text, kByteOrderMark) ? kByteOrderMark.size() : 0);
  while (!text.empty()) {
    std::string line(text.substr(0, text.find_first_of("\r\n")));
    text.remove_prefix(line.size());
    text.remove_prefix(starts_with(text, "\r\n") ? 2 : std::min<size_t>(text.size(), 1));
    std::replace(line.begin(), line.end(), '\t', ' ');
    if (printable(line) != line) {
      return Status::invalid_argument("line {} of '{}' is no UTF-8 text; save the labels as that",
                                      labels.size() + 1, path);
    }
    labels.push_back(line.substr(0, line.find_last_not_of(' ') + 1));
  }
  while (!labels.empty() && labels.back().empty()) {
    labels.pop_back();
  }
  if (labels.empty()) {
    return Status::invalid_argument("'{}' holds no labels", path);
  }
  return labels;
}

}  // namespace outcrop::tool
