// The shapes that come of moving elements.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/arithmetic.h"
#include "model/onnx/constants.h"
#include "model/onnx/shapes.h"

namespace outcrop::onnx {
namespace {

Shape joined(Shape front, const Shape& back, size_t first_of_back = 0) {
  front.insert(front.end(), back.begin() + static_cast<ptrdiff_t>(first_of_back), back.end());
  return front;
}

Shape first_axes(Shape shape, size_t count) {
  shape.resize(count);
  return shape;
}

// A size of 0 copies the operand's, and one of -1 takes what is left.
Result<Shape> reshape(const Site& site) {
  ASSIGN_OR_RETURN(Shape shape, site.sizes(1));
  for (size_t axis = 0; axis < std::min(shape.size(), site.shape().size()); ++axis) {
    if (shape[axis] == 0 && !site.attributes().flag("allowzero")) {
      shape[axis] = site.shape()[axis];
    }
  }
  if (const auto open = std::find(shape.begin(), shape.end(), -1); open != shape.end()) {
    *open = 1;
    RETURN_IF_ERROR(check_shape(shape));
    *open = site.operand(0).count() / std::max<int64_t>(element_count(shape), 1);
  }
  RETURN_IF_ERROR(check_shape(shape));
  if (element_count(shape) != site.operand(0).count()) {
    return Status::invalid_model("{} cannot be reshaped to {}", to_string(site.shape()),
                                 to_string(shape));
  }
  return shape;
}

Result<Shape> flatten(const Site& site) {
  const Shape& shape = site.shape();
  size_t axis = shape.size();
  if (site.attributes().integer("axis", 1) != static_cast<int64_t>(shape.size())) {
    ASSIGN_OR_RETURN(axis, site.axis(1));
  }
  return Shape{product(shape, 0, axis), product(shape, axis, shape.size())};
}

Result<Shape> squeeze(const Site& site) {
  ASSIGN_OR_RETURN(const auto axes, site.integers(1));
  ASSIGN_OR_RETURN(const std::vector<bool> is_named, mark_axes(axes, site.shape()));
  Shape shape;
  for (size_t axis = 0; axis < is_named.size(); ++axis) {
    const int64_t size = site.shape()[axis];
    if (is_named[axis] && size != 1) {
      return site.mismatch();
    }
    if (axes.empty() ? size != 1 : !is_named[axis]) {
      shape.push_back(size);
    }
  }
  return shape;
}

Result<Shape> unsqueeze(const Site& site) {
  ASSIGN_OR_RETURN(const auto axes, site.integers(1));
  Shape shape(site.shape().size() + axes.size(), 1);
  ASSIGN_OR_RETURN(const std::vector<bool> is_new, mark_axes(axes, shape));
  if (static_cast<size_t>(std::count(is_new.begin(), is_new.end(), true)) != axes.size()) {
    return site.mismatch();
  }
  auto next = site.shape().begin();
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    shape[axis] = is_new[axis] ? 1 : *next++;
  }
  return shape;
}

Result<Shape> transpose(const Site& site) {
  ASSIGN_OR_RETURN(Shape shape, site.permutation());
  for (int64_t& entry : shape) {
    entry = site.shape()[entry];
  }
  return shape;
}

Result<Shape> concat(const Site& site) {
  ASSIGN_OR_RETURN(const size_t axis, site.axis(0));
  Shape shape = site.shape();
  int64_t total = 0;
  for (size_t number = 0; number < site.operand_count(); ++number) {
    if (!site.has(number) || site.shape(number).size() != shape.size()) {
      return site.mismatch();
    }
    shape[axis] = site.shape(number)[axis];
    total += shape[axis];
    if (shape != site.shape(number)) {
      return site.mismatch();
    }
  }
  shape[axis] = total;
  return shape;
}

// Without sizes the parts are equal, but for a smaller last one.
Result<Shape> split_part(const Site& site) {
  ASSIGN_OR_RETURN(const size_t axis, site.axis(0));
  Shape shape = site.shape();
  const size_t parts = site.node.outputs.size();
  Shape equal(parts, divide_up(shape[axis], static_cast<int64_t>(parts)));
  equal.back() = shape[axis] - equal.front() * static_cast<int64_t>(parts - 1);
  ASSIGN_OR_RETURN(const auto sizes, site.sizes(1, equal));
  if (sizes.size() != parts || *std::min_element(sizes.begin(), sizes.end()) < 0 ||
      std::accumulate(sizes.begin(), sizes.end(), int64_t{0}) != shape[axis]) {
    return site.mismatch();
  }
  shape[axis] = sizes[site.result];
  return shape;
}

Result<Shape> slice(const Site& site) {
  ASSIGN_OR_RETURN(const std::vector<SliceRange> ranges, site.slice_ranges());
  Shape shape;
  for (const SliceRange& range : ranges) {
    shape.push_back(range.size);
  }
  return shape;
}

Result<Shape> pad(const Site& site) {
  constexpr size_t kAxes = 3;
  Shape shape = site.shape();
  ASSIGN_OR_RETURN(const auto pads, site.sizes(1));
  ASSIGN_OR_RETURN(const auto axes, site.integers(kAxes, axis_range(0, shape.size())));
  if (pads.size() != 2 * axes.size()) {
    return site.mismatch();
  }
  for (size_t i = 0; i < axes.size(); ++i) {
    ASSIGN_OR_RETURN(const size_t axis, resolve_axis(axes[i], site.shape()));
    shape[axis] += pads[i] + pads[axes.size() + i];
  }
  return shape;
}

Result<Shape> resize(const Site& site) {
  enum Operand : size_t { kScales = 2, kSizes };
  Shape shape = site.shape();
  const auto axes = site.attributes().integers("axes", axis_range(0, shape.size()));
  ASSIGN_OR_RETURN(const auto sizes, site.sizes(kSizes));
  ASSIGN_OR_RETURN(const auto scales, site.reals(kScales));
  if ((sizes.empty() ? scales.size() : sizes.size()) != axes.size()) {
    return site.mismatch();
  }
  for (size_t i = 0; i < axes.size(); ++i) {
    ASSIGN_OR_RETURN(const size_t axis, resolve_axis(axes[i], site.shape()));
    if (sizes.empty()) {
      // In float32, where 10 times 0.7 is 7.
      const float size = static_cast<float>(scales[i]) * static_cast<float>(shape[axis]);
      store_element(DataType::kInt64, &shape[axis], 0, std::floor(size));
    } else {
      shape[axis] = sizes[i];
    }
  }
  return shape;
}

Result<Shape> expand(const Site& site) {
  ASSIGN_OR_RETURN(const Shape target, site.sizes(1));
  const std::optional<Shape> shape = broadcast_together(site.shape(), target);
  return shape ? Result<Shape>(*shape) : site.mismatch();
}

Result<Shape> tile(const Site& site) {
  ASSIGN_OR_RETURN(Shape shape, site.sizes(1));
  if (shape.size() != site.shape().size()) {
    return site.mismatch();
  }
  std::transform(shape.begin(), shape.end(), site.shape().begin(), shape.begin(),
                 std::multiplies<>());
  return shape;
}

template <bool kToSpace>
Result<Shape> blocks(const Site& site) {
  constexpr int64_t kLargestBlock = 1024;
  const Shape& shape = site.shape();
  const int64_t block = site.attributes().integer("blocksize", 0);
  if (!is_image(shape) || block < 1 || block > kLargestBlock) {
    return site.mismatch();
  }
  const auto side = [&](int64_t size) { return kToSpace ? size * block : size / block; };
  const int64_t channels = shape[kChannelAxis];
  return Shape{shape[kBatchAxis], kToSpace ? channels / (block * block) : channels * block * block,
               side(shape[kRowAxis]), side(shape[kColumnAxis])};
}

Result<Shape> gather(const Site& site) {
  ASSIGN_OR_RETURN(const size_t axis, site.axis(0));
  return joined(joined(first_axes(site.shape(), axis), site.shape(1)), site.shape(), axis + 1);
}

Result<Shape> gather_elements(const Site& site) { return site.shape(1); }

Result<Shape> gather_nd(const Site& site) {
  const Shape& indices = site.shape(1);
  const int64_t batch_axes = site.attributes().integer("batch_dims", 0);
  if (indices.empty() || batch_axes < 0 ||
      batch_axes > static_cast<int64_t>(site.shape().size()) - indices.back()) {
    return site.mismatch();
  }
  return joined(first_axes(indices, indices.size() - 1), site.shape(), batch_axes + indices.back());
}

Result<Shape> one_hot(const Site& site) {
  ASSIGN_OR_RETURN(const auto depth, site.sizes(1, {-1}));
  ASSIGN_OR_RETURN(const size_t axis,
                   resolve_axis(site.attributes().integer("axis", -1), joined(site.shape(), {1})));
  return joined(joined(first_axes(site.shape(), axis), {depth[0]}), site.shape(), axis);
}

Result<Shape> shape_of(const Site& site) {
  const auto rank = static_cast<int64_t>(site.shape().size());
  const Attributes& attributes = site.attributes();
  return Shape{
      SliceRange::of(attributes.integer("start", 0), attributes.integer("end", rank), 1, rank)
          .size};
}

Result<DataType> sizes_type(const Site& /*site*/) { return DataType::kInt64; }
Result<DataType> values_type(const Site& site) { return site.operand(2).type(); }

}  // namespace

std::vector<ShapeRule> movement_rules() {
  return {
      {"Concat", 1, concat},
      {"DepthToSpace", 1, blocks<true>},
      {"Expand", 2, expand},
      {"Flatten", 1, flatten},
      {"Gather", 2, gather},
      {"GatherElements", 2, gather_elements},
      {"GatherND", 2, gather_nd},
      {"OneHot", 3, one_hot, values_type},
      {"Pad", 2, pad},
      {"Reshape", 2, reshape},
      {"Resize", 1, resize},
      {"Shape", 1, shape_of, sizes_type},
      {"Slice", 3, slice},
      {"SpaceToDepth", 1, blocks<false>},
      {"Split", 1, split_part},
      {"Squeeze", 1, squeeze},
      {"Tile", 2, tile},
      {"Transpose", 1, transpose},
      {"Unsqueeze", 2, unsqueeze},
  };
}

}  // namespace outcrop::onnx
