// Activations, arithmetic with broadcasting, and functions with terms for each channel.
#include "gpu/operators/elementwise.h"

#include <cmath>

#include "base/text.h"
#include "gpu/fusion.h"
#include "gpu/kernels/map.h"
#include "gpu/operators.h"

namespace outcrop::gpu {
namespace {

Status finish_formula(const Operation& operation, Formula formula, const Value& x, const Value& y,
                      const AxisOrder& order) {
  if (x.shape != operation.output().shape) {
    return operation.shape_mismatch();
  }
  Planner& planner = operation.planner();
  formula.bounds = followed_by(formula.bounds, operation.bounds());
  const TensorId id = fuse_limits(operation, formula.bounds);
  const Value result = planner.room_for(id, order);
  emit_map(planner, formula, x, y, result);
  planner.define(id, result);
  return Status::ok();
}

Status plan_unary(const Operation& operation, const Formula& formula) {
  const Value x = operation.operand(0);
  return finish_formula(operation, formula, x, x, x.order());
}

Status plan_curve(const Operation& operation) {
  RETURN_IF_ERROR(operation.choice("approximate", {"none"}).status());
  Formula formula;
  formula.curve = read_curve(operation).value_or(Curve());
  return plan_unary(operation, formula);
}

Status plan_limits(const Operation& operation) {
  Formula formula;
  ASSIGN_OR_RETURN(formula.bounds, read_limits(operation));
  return plan_unary(operation, formula);
}

// That of the largest operand that is no constant, so that most is read in the order of memory.
AxisOrder common_order(const Operation& operation, const std::vector<Value>& operands) {
  size_t best = 0;
  const auto weight = [&](size_t number) {
    return operation.input(number).is_constant ? 0 : operation.input(number).count();
  };
  for (size_t number = 1; number < operands.size(); ++number) {
    best = weight(number) > weight(best) ? number : best;
  }
  return operands[best].order();
}

// Joins any number of operands, from the first on.
Status plan_chain(const Operation& operation) {
  Planner& planner = operation.planner();
  std::vector<Value> operands;
  for (size_t number = 0; number < operation.node().inputs.size(); ++number) {
    ASSIGN_OR_RETURN(operands.emplace_back(), operation.broadcast_operand(number));
  }
  const AxisOrder order = common_order(operation, operands);
  const Formula formula = {operands.size() == 1 ? -1 : combination_named(operation.node().op)};
  Value total = operands.front();
  for (size_t number = 1; number + 1 < operands.size(); ++number) {
    const Value next = planner.temporary(total.shape, kRealValues, order);
    emit_map(planner, formula, total, operands[number], next);
    total = next;
  }
  return finish_formula(operation, formula, total, operands.back(), order);
}

Status plan_binary(const Operation& operation) {
  return operation.node().inputs.size() == 2 ? plan_chain(operation) : operation.shape_mismatch();
}

Status plan_by_channel(const Operation& operation, Finish finish, const Value& input) {
  if (input.shape != operation.output().shape) {
    return operation.shape_mismatch();
  }
  Planner& planner = operation.planner();
  const bool has_channels = finish.scales.size() > 1;
  const AxisOrder order = has_channels ? channels_last(input.shape) : input.order();
  const TensorId id = has_channels ? fuse_followers(operation, kChannelAxis, finish)
                                   : fuse_limits(operation, finish.activation.bounds);
  if (finish.addend) {
    finish.addend = planner.dense(*finish.addend, order);
  }
  const Value source = planner.dense(input, order);
  const Value result = planner.room_for(id, order);
  emit_finish(planner, finish, source, result);
  planner.define(id, result);
  return Status::ok();
}

Status plan_batch_norm(const Operation& operation) {
  ASSIGN_OR_RETURN(const Finish finish, read_batch_norm(operation));
  return plan_by_channel(operation, finish, operation.operand(0));
}

Status plan_channel_function(const Operation& operation) {
  const ChannelFunction& function = operation.node().function;
  Value input = operation.operand(0);
  const bool has_channels = function.scale.size() > 1 && input.shape.size() > kChannelAxis;
  const std::optional<Finish> finish =
      Finish::of(function, has_channels ? input.shape[kChannelAxis] : 1);
  if (!finish) {
    return Status::unsupported("its function does not fit its channels");
  }
  // It is a function of the stored values.
  if (operation.input(0).type() == DataType::kInt8) {
    input.encoding = {DataType::kInt8};
  }
  return plan_by_channel(operation, *finish, input);
}

}  // namespace

std::optional<Curve> read_curve(const Operation& operation) {
  Curve curve = Curve::named(operation.node().op);
  if (curve.is_none()) {
    return std::nullopt;
  }
  const CurveRow& row = curve_rows()[curve.row];
  std::vector<std::string_view> names = split(row.attributes, " ");
  names.resize(2);
  curve.alpha = static_cast<float>(operation.attributes().real(names[0], row.alpha));
  curve.beta = static_cast<float>(operation.attributes().real(names[1], row.beta));
  return curve;
}

Result<Bounds> read_limits(const Operation& operation) {
  const Attributes& attributes = operation.attributes();
  if (operation.node().op == "Relu") {
    return followed_by({0, Bounds().high}, operation.bounds());
  }
  if (operation.node().inputs.size() == 1 && attributes.origin() != Attributes::Origin::kOnnx &&
      !attributes.has("min") && !attributes.has("max")) {
    return Status::unsupported("the file does not hold its limits");
  }
  ASSIGN_OR_RETURN(const double low, operation.real(1, attributes.real("min", Bounds().low)));
  ASSIGN_OR_RETURN(const double high, operation.real(2, attributes.real("max", Bounds().high)));
  return followed_by({static_cast<float>(low), static_cast<float>(high)}, operation.bounds());
}

Result<Finish> read_batch_norm(const Operation& operation) {
  enum Operand : size_t { kGain = 1, kBias, kMean, kVariance };
  constexpr double kDefaultEpsilon = 1e-5;
  const Attributes& attributes = operation.attributes();
  const Shape& shape = operation.input(0).shape;
  if (attributes.flag("training_mode") || !attributes.flag("spatial", true)) {
    return Status::unsupported("training, and statistics for each pixel, are not implemented");
  }
  std::vector<double> terms[kVariance + 1];
  for (const size_t number : {kGain, kBias, kMean, kVariance}) {
    terms[number] = operation.input(number).real_values();
    if (shape.size() <= kChannelAxis ||
        static_cast<int64_t>(terms[number].size()) != shape[kChannelAxis]) {
      return operation.shape_mismatch();
    }
  }
  const double epsilon = attributes.real("epsilon", kDefaultEpsilon);
  Finish finish = Finish::identity(shape[kChannelAxis]);
  for (size_t channel = 0; channel < finish.scales.size(); ++channel) {
    const double gain = terms[kGain][channel] / std::sqrt(terms[kVariance][channel] + epsilon);
    finish.follow_with(channel, gain, terms[kBias][channel] - terms[kMean][channel] * gain);
  }
  return finish;
}

OperatorTable elementwise_operators() {
  OperatorTable table = {
      {kChannelFunctionOp, plan_channel_function, 1, 1, "", kTakesBounds},
      {"BatchNormalization", plan_batch_norm, 5, 1, "epsilon spatial training_mode", kNotForNpu},
      {"Clip", plan_limits, 1, 1, "", kTakesBounds},
      {"Relu", plan_limits, 1, 1, "", kTakesBounds},
  };
  for (const std::string_view op : {"Add", "Div", "Mul", "PRelu", "Pow", "Sub"}) {
    table.push_back({op, plan_binary, 2, 2, "", kTakesBounds});
  }
  for (const std::string_view op : {"Max", "Min", "Sum"}) {
    table.push_back({op, plan_chain, 1, kAllOperands, "", kTakesBounds});
  }
  for (const CurveRow& row : curve_rows()) {
    const std::string_view attributes = row.op == "Gelu" ? "approximate" : row.attributes;
    table.push_back({row.op, plan_curve, 1, 1, attributes, kTakesBounds});
  }
  return table;
}

}  // namespace outcrop::gpu
