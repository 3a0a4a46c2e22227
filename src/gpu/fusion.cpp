#include "gpu/fusion.h"

#include <algorithm>
#include <optional>

#include "base/text.h"
#include "gpu/operators/elementwise.h"

namespace outcrop::gpu {
namespace {

// An int8 tensor is not fused away, since its rounding is part of the model.
std::vector<const Node*> fusable_readers(const Planner& planner, TensorId id) {
  const std::vector<Tensor>& tensors = planner.graph().tensors;
  const std::vector<const Node*> readers = planner.readers_of(id);
  const bool is_fusable = std::all_of(readers.begin(), readers.end(), [&](const Node* reader) {
    return tensors[reader->outputs[0]].shape == tensors[id].shape;
  });
  return is_float(tensors[id].type()) && is_fusable ? readers : std::vector<const Node*>();
}

bool take_limits(const Operation& next, Bounds& bounds) {
  if (!has_word("Clip Relu", next.node().op)) {
    return false;
  }
  const Result<Bounds> limits = read_limits(next);
  if (limits.is_ok()) {
    bounds = followed_by(bounds, limits.value());
  }
  return limits.is_ok();
}

class Fuser {
 public:
  Fuser(Planner& planner, size_t channel_axis, Finish& finish)
      : planner_(planner), channel_axis_(channel_axis), finish_(finish) {}

  // Returns the result of the nodes that it took, or kNoTensor.
  TensorId take_readers(TensorId id) {
    const std::vector<const Node*> readers = fusable_readers(planner_, id);
    const bool is_taken = readers.size() == 1 ? take(Operation(*readers[0], planner_), id)
                                              : readers.size() == 2 && take_swish(readers);
    if (!is_taken) {
      return kNoTensor;
    }
    for (const Node* reader : readers) {
      planner_.absorb(*reader, id);
    }
    Bounds& bounds = finish_.activation.bounds;
    bounds = followed_by(bounds, readers.back()->function.activation.bounds);
    return readers.back()->outputs[0];
  }

 private:
  // Whether a curve may still come.
  bool is_open() const {
    return finish_.curve.is_none() && !finish_.addend && !is_bounded(finish_.activation.bounds) &&
           !is_bounded(finish_.activation.bounds_before_addend);
  }

  bool is_linear() const {
    const Activation& activation = finish_.activation;
    return is_open() && activation.negative_slopes.empty() && activation.offsets.empty() &&
           !activation.table && activation.rounding_step == 0;
  }

  bool take(const Operation& next, TensorId id) {
    const std::vector<TensorId>& operands = next.node().inputs;
    if (has_word("Add Mul Sub PRelu", next.node().op) && operands.size() == 2) {
      const size_t other = operands[0] == id ? 1 : 0;
      return take_constant(next, other) || take_addend(next, other);
    }
    return take_limits(next, finish_.activation.bounds) || take_curve(next) ||
           take_batch_norm(next);
  }

  bool take_curve(const Operation& next) {
    const std::optional<Curve> curve = read_curve(next);
    if (!curve || !curve->is_fusable() || !is_open()) {
      return false;
    }
    finish_.curve = *curve;
    return true;
  }

  // x * Sigmoid(x), as exporters write SiLU.
  bool take_swish(const std::vector<const Node*>& readers) {
    const Node& gate = *readers[0];
    if (gate.op != "Sigmoid" || is_bounded(gate.function.activation.bounds) ||
        readers[1]->op != "Mul" || !is_open() ||
        fusable_readers(planner_, gate.outputs[0]) != std::vector{readers[1]}) {
      return false;
    }
    finish_.curve = Curve::named("exSwish");
    return true;
  }

  bool take_batch_norm(const Operation& next) {
    if (next.node().op != "BatchNormalization" || channel_axis_ != kChannelAxis || !is_linear()) {
      return false;
    }
    const Result<Finish> norm = read_batch_norm(next);
    if (!norm.is_ok()) {
      return false;
    }
    for (size_t channel = 0; channel < finish_.scales.size(); ++channel) {
      finish_.follow_with(channel, norm.value().scales[channel], norm.value().shifts[channel]);
    }
    return true;
  }

  bool take_constant(const Operation& next, size_t other) {
    const std::string& op = next.node().op;
    const Tensor& constant = next.input(other);
    Shape by_channel(next.output().shape.size(), 1);
    by_channel[channel_axis_] = next.output().shape[channel_axis_];
    if (!constant.is_constant || !is_broadcastable(constant.shape, by_channel) || !is_linear() ||
        (other == 0 && !has_word("Add Mul", op))) {
      return false;
    }
    const std::vector<double> values = constant.real_values();
    for (size_t channel = 0; channel < finish_.scales.size(); ++channel) {
      const double value = values[channel % values.size()];
      if (op == "PRelu") {
        finish_.activation.negative_slopes.push_back(static_cast<float>(value));
      } else if (op == "Mul") {
        finish_.follow_with(channel, value, 0);
      } else {
        finish_.follow_with(channel, 1, op == "Add" ? value : -value);
      }
    }
    return true;
  }

  bool take_addend(const Operation& next, size_t other) {
    if (next.node().op != "Add" || finish_.addend ||
        next.input(other).shape != next.output().shape ||
        !planner_.is_defined(next.node().inputs[other])) {
      return false;
    }
    Activation& activation = finish_.activation;
    activation.bounds_before_addend =
        followed_by(activation.bounds_before_addend, activation.bounds);
    activation.bounds = {};
    finish_.addend = next.operand(other);
    return true;
  }

  Planner& planner_;
  size_t channel_axis_;
  Finish& finish_;
};

}  // namespace

TensorId fuse_followers(const Operation& operation, size_t channel_axis, Finish& finish) {
  Fuser fuser(operation.planner(), channel_axis, finish);
  TensorId result = kNoTensor;
  for (TensorId next = operation.node().outputs[0]; next != kNoTensor;) {
    result = next;
    next = fuser.take_readers(result);
  }
  return result;
}

TensorId fuse_limits(const Operation& operation, Bounds& bounds) {
  Planner& planner = operation.planner();
  const TensorId result = operation.node().outputs[0];
  const std::vector<const Node*> readers = fusable_readers(planner, result);
  if (readers.size() != 1 || !take_limits(Operation(*readers[0], planner), bounds)) {
    return result;
  }
  planner.absorb(*readers[0], result);
  return readers[0]->outputs[0];
}

}  // namespace outcrop::gpu
