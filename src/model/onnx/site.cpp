#include "model/onnx/site.h"

#include <algorithm>
#include <string>
#include <utility>

#include "base/limits.h"

namespace outcrop::onnx {
namespace {

// Whether the operand has elements to read. Each list here has two numbers for an axis at most,
// or one for a result.
Result<bool> is_given(const Site& site, size_t number) {
  if (!site.has(number) || site.operand(number).count() == 0) {
    return false;
  }
  const Tensor& tensor = site.operand(number);
  if (!tensor.is_constant) {
    return Status::unsupported(
        "its shape depends on the values of '{}', and the file does not declare it; export the "
        "network with fixed shapes",
        tensor.name);
  }
  if (static_cast<size_t>(tensor.count()) > std::max(2 * kMaxRank, site.node.outputs.size())) {
    return site.mismatch();
  }
  return true;
}

}  // namespace

Result<std::vector<double>> Site::reals(size_t number, std::vector<double> fallback) const {
  ASSIGN_OR_RETURN(const bool has_values, is_given(*this, number));
  return has_values ? operand(number).real_values() : std::move(fallback);
}

Result<std::vector<int64_t>> Site::integers(size_t number, std::vector<int64_t> fallback) const {
  ASSIGN_OR_RETURN(const bool has_values, is_given(*this, number));
  return has_values ? operand(number).integers() : std::move(fallback);
}

Result<std::vector<int64_t>> Site::sizes(size_t number, std::vector<int64_t> fallback) const {
  ASSIGN_OR_RETURN(std::vector<int64_t> list, integers(number, std::move(fallback)));
  for (const int64_t size : list) {
    if (size < -limits::kMostElements || size > limits::kMostElements) {
      return Status::invalid_model("the size {} is too large", size);
    }
  }
  return list;
}

Result<std::vector<SliceRange>> Site::slice_ranges() const {
  enum Operand : size_t { kStarts = 1, kEnds, kAxes, kSteps };
  ASSIGN_OR_RETURN(const auto starts, integers(kStarts));
  ASSIGN_OR_RETURN(const auto ends, integers(kEnds));
  ASSIGN_OR_RETURN(const auto axes, integers(kAxes, axis_range(0, starts.size())));
  ASSIGN_OR_RETURN(const auto steps, integers(kSteps, Shape(starts.size(), 1)));
  if (ends.size() != starts.size() || axes.size() != starts.size() ||
      steps.size() != starts.size() || std::count(steps.begin(), steps.end(), 0) > 0) {
    return mismatch();
  }
  std::vector<SliceRange> ranges;
  for (const int64_t size : shape()) {
    ranges.push_back({0, 1, size});
  }
  for (size_t i = 0; i < starts.size(); ++i) {
    ASSIGN_OR_RETURN(const size_t sliced, resolve_axis(axes[i], shape()));
    ranges[sliced] = SliceRange::of(starts[i], ends[i], steps[i], shape()[sliced]);
  }
  return ranges;
}

Result<std::vector<int64_t>> Site::permutation() const {
  const std::vector<int64_t> axes = axis_range(0, shape().size());
  std::vector<int64_t> order = attributes().integers("perm", {axes.rbegin(), axes.rend()});
  if (!std::is_permutation(order.begin(), order.end(), axes.begin(), axes.end())) {
    return mismatch();
  }
  return order;
}

Status Site::mismatch() const {
  std::string shapes;
  for (size_t number = 0; number < operand_count(); ++number) {
    shapes += (number == 0 ? "" : ", ") + (has(number) ? to_string(shape(number)) : "none");
  }
  return Status::invalid_model("its attributes and its operands {} do not fit together", shapes);
}

}  // namespace outcrop::onnx
