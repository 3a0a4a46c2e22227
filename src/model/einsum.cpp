#include "model/einsum.h"

#include <algorithm>
#include <map>
#include <string>

namespace outcrop {
namespace {

constexpr std::string_view kEllipsis = "...";
constexpr std::string_view kArrow = "->";

// The axes of an ellipsis get the labels ..., 2, 1, 0. No letter has those, and they align the
// operands at their ends.
std::string spelled_out(std::string term, size_t hidden_axes) {
  if (const size_t place = term.find(kEllipsis); place != std::string::npos) {
    term.erase(place, kEllipsis.size());
    for (size_t label = 0; label < hidden_axes; ++label) {
      term.insert(place, 1, static_cast<char>(label));
    }
  }
  return term;
}

// Without an arrow: the ellipsis, and then the letters that occur once, in their alphabet's order.
std::string implied_result(std::string_view operands) {
  std::string term;
  for (const char label : operands) {
    if (label != ',' && label != '.' && operands.find(label) == operands.rfind(label)) {
      term += label;
    }
  }
  std::sort(term.begin(), term.end());
  return std::string(kEllipsis) + term;
}

// A label that an operand has twice walks its diagonal.
Strides strides_in(std::string_view loops, std::string_view term, const Shape& shape) {
  const Strides own = strides_of(shape, Layout::kRowMajor);
  Strides strides(loops.size(), 0);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (const size_t loop = loops.find(term[axis]); loop != loops.npos && shape[axis] != 1) {
      strides[loop] += own[axis];
    }
  }
  return strides;
}

}  // namespace

Result<Contraction> parse_einsum(std::string_view equation, const std::vector<Shape>& operands) {
  const auto misfit = [&] {
    return Status::invalid_model("the equation '{}' does not fit its operands", equation);
  };
  std::string text(equation);
  text.erase(std::remove(text.begin(), text.end(), ' '), text.end());
  const size_t arrow = text.find(kArrow);
  const std::string left = text.substr(0, arrow);

  std::vector<std::string> terms;
  std::map<char, int64_t> sizes;
  size_t most_hidden = 0;
  size_t start = 0;
  for (const Shape& shape : operands) {
    const std::string term =
        start > left.size() ? "" : left.substr(start, left.find(',', start) - start);
    start += term.size() + 1;
    const size_t hidden = shape.size() - std::min(shape.size(), spelled_out(term, 0).size());
    most_hidden = std::max(most_hidden, hidden);
    if (terms.emplace_back(spelled_out(term, hidden)).size() != shape.size()) {
      return misfit();
    }
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      int64_t& size = sizes.emplace(terms.back()[axis], 1).first->second;
      size = size == 1 ? shape[axis] : size;
      if (shape[axis] != size && shape[axis] != 1) {
        return misfit();
      }
    }
  }
  if (start != left.size() + 1) {
    return misfit();
  }

  Contraction loops;
  const std::string kept = spelled_out(
      arrow == text.npos ? implied_result(left) : text.substr(arrow + kArrow.size()), most_hidden);
  for (const char label : kept) {
    if (sizes.count(label) == 0) {
      return misfit();
    }
    loops.kept.push_back(sizes.extract(label).mapped());
  }
  std::string summed;
  for (const auto& [label, size] : sizes) {
    summed += label;
    loops.summed.push_back(size);
  }
  for (size_t number = 0; number < operands.size(); ++number) {
    loops.kept_strides.push_back(strides_in(kept, terms[number], operands[number]));
    loops.summed_strides.push_back(strides_in(summed, terms[number], operands[number]));
  }
  return loops;
}

}  // namespace outcrop
