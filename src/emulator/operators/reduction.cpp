// Operators that sum along axes: softmax, means and norms.
#include <Eigen/Core>

#include <algorithm>
#include <numeric>

#include "emulator/operators.h"
#include "emulator/operators/elementwise.h"

namespace outcrop::emulator {
namespace {

// Each column is the elements that are summed together.
using Columns = Eigen::Map<Eigen::ArrayXXf>;

// The first operand as float32, with some of its axes moved to the back.
class Grouping {
 public:
  static Result<Grouping> create(const Shape& shape, const std::vector<int64_t>& axes) {
    std::vector<bool> is_summed(shape.size(), false);
    for (const int64_t given : axes) {
      ASSIGN_OR_RETURN(const size_t axis, resolve_axis(given, shape));
      is_summed[axis] = true;
    }
    Grouping grouping;
    for (const bool summed : {false, true}) {
      for (size_t axis = 0; axis < shape.size(); ++axis) {
        if (is_summed[axis] == summed) {
          grouping.order_.push_back(axis);
          (summed ? grouping.size_ : grouping.count_) *= static_cast<Eigen::Index>(shape[axis]);
        }
      }
    }
    return grouping;
  }

  Eigen::Index count() const { return count_; }
  Columns columns(const Frame& frame, const Value& grouped) const {
    return {frame.at<float>(grouped.buffer), size_, count_};
  }

  // A copy that the operator may overwrite.
  Value group(const Operation& operation) const {
    Planner& planner = operation.planner();
    const Value input = operation.operand(0);
    Value grouped = planner.temporary(input.shape, input.encoding, Layout::kRowMajor);
    planner.copy(input.shape, input, {0, input.strides()}, grouped, view_of(input.shape));
    return planner.in_encoding(grouped, kRealValues);
  }

  // Back in the order of the operand.
  Value ungroup(const Operation& operation, const Value& grouped, Encoding encoding) const {
    Planner& planner = operation.planner();
    Value stored = planner.in_encoding(grouped, encoding);
    if (std::is_sorted(order_.begin(), order_.end())) {
      return stored;
    }
    return planner.gather(stored.shape, stored, view_of(stored.shape), operation.operand(0).layout);
  }

 private:
  View view_of(const Shape& shape) const {
    View view = {0, Strides(shape.size())};
    int64_t stride = 1;
    for (auto axis = order_.rbegin(); axis != order_.rend(); ++axis) {
      view.strides[*axis] = stride;
      stride *= shape[*axis];
    }
    return view;
  }

  std::vector<size_t> order_;
  Eigen::Index size_ = 1;
  Eigen::Index count_ = 1;
};

std::vector<int64_t> axes_from(size_t first, const Shape& shape) {
  std::vector<int64_t> axes(shape.size() - first);
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

Status plan_softmax(const Operation& operation, const std::vector<int64_t>& axes) {
  RETURN_IF_ERROR(operation.expect_shape(operation.input(0).shape));
  ASSIGN_OR_RETURN(const Grouping grouping, Grouping::create(operation.input(0).shape, axes));
  const Value values = grouping.group(operation);
  operation.planner().emit({values}, [=](const Frame& frame) {
    Columns columns = grouping.columns(frame, values);
    for (auto column : columns.colwise()) {
      column -= column.maxCoeff();
    }
    columns = columns.exp();  // All at once, since a column may be shorter than a vector.
    for (auto column : columns.colwise()) {
      column /= column.sum();
    }
  });
  operation.define(grouping.ungroup(operation, values, operation.output().encoding));
  return Status::ok();
}

Status plan_softmax_13(const Operation& operation) {
  return plan_softmax(operation, {operation.attributes().integer("axis", -1)});
}

// Before ONNX opset 13, all axes from `axis` on are normalised together.
Status plan_flattened_softmax(const Operation& operation) {
  const Shape& shape = operation.input(0).shape;
  ASSIGN_OR_RETURN(const size_t axis,
                   resolve_axis(operation.attributes().integer("axis", 0), shape));
  return plan_softmax(operation, axes_from(axis, shape));
}

template <float (*kReduce)(const Columns::ColXpr&)>
Status plan_reduction(const Operation& operation) {
  const Shape& shape = operation.input(0).shape;
  ASSIGN_OR_RETURN(
      const std::vector<int64_t> axes,
      operation.constant_integers(1, operation.attributes().integers("axes", axes_from(0, shape))));
  ASSIGN_OR_RETURN(const Grouping grouping, Grouping::create(shape, axes));
  if (grouping.count() != operation.output().count()) {
    return operation.shape_mismatch();
  }
  const Value values = grouping.group(operation);
  const Value result = operation.real_result(Layout::kRowMajor);
  operation.planner().emit({values, result}, [=](const Frame& frame) {
    Columns columns = grouping.columns(frame, values);
    for (Eigen::Index number = 0; number < columns.cols(); ++number) {
      frame.at<float>(result.buffer)[number] = kReduce(columns.col(number));
    }
  });
  operation.define(result);
  return Status::ok();
}

// Applies the gain and the bias that the node may have as operands.
Status finish_layer_norm(const Operation& operation, const Value& normalized) {
  enum Operand : size_t { kGain = 1, kBias };
  Planner& planner = operation.planner();
  for (const size_t number : {kGain, kBias}) {
    if (!operation.has_input(number)) {
      continue;
    }
    ASSIGN_OR_RETURN(Value other, operation.broadcast_operand(number, normalized.layout));
    other = planner.in_encoding(other, kRealValues);
    planner.emit({normalized, other}, [=](const Frame& frame) {
      const auto count = static_cast<Eigen::Index>(normalized.count());
      Reals x(frame.at<float>(normalized.buffer), count);
      const Reals y(frame.at<float>(other.buffer), count);
      number == kGain ? x *= y : x += y;
    });
  }
  operation.define(normalized);
  return Status::ok();
}

Status plan_norm(const Operation& operation) {
  const Attributes& attributes = operation.attributes();
  const std::string mode = attributes.text("mode");
  const bool is_layer = mode == "layer";
  if ((!is_layer && (mode != "l2" || operation.has_input(1))) || !attributes.has("axes")) {
    return Status::unsupported("the mode '{}' is not implemented in this form", mode);
  }
  RETURN_IF_ERROR(operation.expect_shape(operation.input(0).shape));
  ASSIGN_OR_RETURN(const Grouping grouping,
                   Grouping::create(operation.input(0).shape, attributes.integers("axes")));
  const auto epsilon = static_cast<float>(attributes.real("eps", 0));
  const Value values = grouping.group(operation);
  operation.planner().emit({values}, [=](const Frame& frame) {
    Columns columns = grouping.columns(frame, values);
    for (auto column : columns.colwise()) {
      column -= is_layer ? column.mean() : 0;
      column /= std::sqrt((is_layer ? column.square().mean() : column.square().sum()) + epsilon);
    }
  });
  return finish_layer_norm(operation, grouping.ungroup(operation, values, kRealValues));
}

float mean(const Columns::ColXpr& column) { return column.mean(); }
float length(const Columns::ColXpr& column) { return column.matrix().norm(); }

}  // namespace

OperatorTable reduction_operators() {
  return {
      {"ReduceL2", 1, plan_reduction<length>}, {"ReduceMean", 1, plan_reduction<mean>},
      {"Softmax", 1, plan_flattened_softmax},  {"exNorm", 1, plan_norm},
      {"exSoftmax13", 1, plan_softmax_13},
  };
}

}  // namespace outcrop::emulator
