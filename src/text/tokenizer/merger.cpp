#include "text/tokenizer/merger.h"

#include <queue>

#include "text/base/utf8.h"

namespace outcrop::text {
namespace {

class Merger {
 public:
  Merger(std::string_view text, const MergePriority& priority)
      : text_(text), priority_(priority), lengths_(text.size()), previous_(text.size()) {
    for (size_t start = 0, before = 0; start < text.size(); start += lengths_[start]) {
      lengths_[start] = first_character(text.substr(start)).size;
      offer(before, start);
      before = start;
    }
  }

  std::vector<std::string_view> merge() {
    while (!pairs_.empty()) {
      const Pair pair = pairs_.top();
      pairs_.pop();
      const bool is_stale = lengths_[pair.left] != pair.right - pair.left ||
                            lengths_[pair.right] != pair.end - pair.right;
      if (!is_stale) {
        lengths_[pair.left] = pair.end - pair.left;
        lengths_[pair.right] = 0;
        offer(previous_[pair.left], pair.left);
        offer(pair.left, pair.end);
      }
    }
    std::vector<std::string_view> symbols;
    for (size_t start = 0; start < text_.size(); start += lengths_[start]) {
      symbols.push_back(text_.substr(start, lengths_[start]));
    }
    return symbols;
  }

 private:
  struct Pair {
    double priority;
    size_t left;
    size_t right;
    size_t end;

    bool operator<(const Pair& other) const {
      return priority != other.priority ? priority < other.priority : left > other.left;
    }
  };

  // Notes that two symbols are neighbours. At either end of the text there is no pair.
  void offer(size_t left, size_t right) {
    if (right == 0 || right == text_.size()) {
      return;
    }
    previous_[right] = left;
    const size_t end = right + lengths_[right];
    if (const auto priority = priority_(text_.substr(left, end - left), right - left)) {
      pairs_.push({*priority, left, right, end});
    }
  }

  std::string_view text_;
  const MergePriority& priority_;
  // Both by the byte at which a symbol starts. Where none does, the length is 0.
  std::vector<size_t> lengths_;
  std::vector<size_t> previous_;
  std::priority_queue<Pair> pairs_;
};

}  // namespace

std::vector<std::string_view> merge_characters(std::string_view text,
                                               const MergePriority& priority) {
  return Merger(text, priority).merge();
}

}  // namespace outcrop::text
