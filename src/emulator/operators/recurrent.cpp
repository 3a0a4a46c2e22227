// RNN, GRU and LSTM, with ONNX's plain weights.
#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.h"
#include "emulator/operators.h"

namespace outcrop::emulator {
namespace {

enum Operand : size_t {
  kInput,
  kWeights,
  kFeedback,
  kBiases,
  kLengths,
  kFirstHidden,
  kFirstCell,
  kPeepholes,
  kOperandCount,
};

enum Outcome : size_t { kAllHidden, kLastHidden, kLastCell, kOutcomeCount };

// Eight sums side by side, which the compiler makes vectors of.
float dot(const float* left, const float* right, int64_t count) {
  constexpr int64_t kLanes = 8;
  std::array<float, kLanes> sums{};
  int64_t done = 0;
  for (; done + kLanes <= count; done += kLanes) {
    for (int64_t lane = 0; lane < kLanes; ++lane) {
      sums[lane] += left[done + lane] * right[done + lane];
    }
  }
  float total = 0;
  for (; done < count; ++done) {
    total += left[done] * right[done];
  }
  for (const float sum : sums) {
    total += sum;
  }
  return total;
}

struct Curve {
  enum Kind { kSigmoid, kTanh, kRelu, kHardSigmoid };

  Kind kind;
  float limit;  // Of its argument.
  float alpha = 0;
  float beta = 0;

  float operator()(float x) const {
    x = std::min(std::max(x, -limit), limit);
    switch (kind) {
      case kSigmoid: return 1 / (1 + std::exp(-x));
      case kTanh: return std::tanh(x);
      case kRelu: return std::max(x, 0.0F);
      default: return std::clamp(alpha * x + beta, 0.0F, 1.0F);
    }
  }
};

// One direction of one sample, at one time.
struct Cell {
  int64_t size;
  int64_t input_size;
  int64_t gates;
  bool is_variant;  // A GRU's linear_before_reset, or an LSTM's input_forget.
  const Curve* curves;
  const float* weights;
  const float* feedback;
  const float* biases;
  const float* peepholes;
  const float* input;
  float* hidden;  // That of the step before.
  float* memory;  // An LSTM's cell. A GRU keeps its reset state here.

  float forward(int64_t gate, int64_t unit) const {
    const int64_t row = gate * size + unit;
    return dot(weights + row * input_size, input, input_size) + biases[row];
  }
  float backward(int64_t gate, int64_t unit, const float* state) const {
    const int64_t row = gate * size + unit;
    return dot(feedback + row * size, state, size) + biases[gates * size + row];
  }
  float sum(int64_t gate, int64_t unit) const {
    return forward(gate, unit) + backward(gate, unit, hidden);
  }
};

void step_rnn(const Cell& cell, float* next) {
  for (int64_t unit = 0; unit < cell.size; ++unit) {
    next[unit] = cell.curves[0](cell.sum(0, unit));
  }
}

void step_gru(const Cell& cell, float* next) {
  enum Gate { kUpdate, kReset, kCandidate };
  for (int64_t unit = 0; unit < cell.size; ++unit) {
    cell.memory[unit] =
        cell.curves[0](cell.sum(kReset, unit)) *
        (cell.is_variant ? cell.backward(kCandidate, unit, cell.hidden) : cell.hidden[unit]);
  }
  for (int64_t unit = 0; unit < cell.size; ++unit) {
    const float recalled =
        cell.is_variant ? cell.memory[unit] : cell.backward(kCandidate, unit, cell.memory);
    const float candidate = cell.curves[1](cell.forward(kCandidate, unit) + recalled);
    const float kept = cell.curves[0](cell.sum(kUpdate, unit));
    next[unit] = (1 - kept) * candidate + kept * cell.hidden[unit];
  }
}

void step_lstm(const Cell& cell, float* next) {
  enum Gate { kIn, kOut, kForget, kCandidate };
  Curve squash = cell.curves[2];
  squash.limit = HUGE_VALF;
  for (int64_t unit = 0; unit < cell.size; ++unit) {
    float& memory = cell.memory[unit];
    const auto opening = [&](Gate gate) {
      return cell.curves[0](cell.sum(gate, unit) +
                            cell.peepholes[gate * cell.size + unit] * memory);
    };
    const float taken = opening(kIn);
    const float kept = cell.is_variant ? 1 - taken : opening(kForget);
    memory = kept * memory + taken * cell.curves[1](cell.sum(kCandidate, unit));
    next[unit] = opening(kOut) * squash(memory);
  }
}

struct Kind {
  int64_t gates;
  std::string_view default_curves;
  void (*step)(const Cell&, float* next);
};

constexpr Kind kRnn = {1, "Tanh", step_rnn};
constexpr Kind kGru = {3, "Sigmoid Tanh", step_gru};
constexpr Kind kLstm = {4, "Sigmoid Tanh Tanh", step_lstm};

// Those of the first direction, and then those of the second.
Result<std::vector<Curve>> read_curves(const Attributes& attributes, const Kind& kind,
                                       int64_t directions) {
  constexpr std::string_view kNames[] = {"Sigmoid", "Tanh", "Relu", "HardSigmoid"};
  constexpr double kDefaultAlpha = 0.2;
  constexpr double kDefaultBeta = 0.5;
  const std::string names =
      attributes.text("activations", fmt::format("{0} {0}", kind.default_curves));
  const std::vector<double> alphas = attributes.reals("activation_alpha");
  const std::vector<double> betas = attributes.reals("activation_beta");
  std::vector<Curve> curves;
  size_t used = 0;
  for (const std::string_view name : split(names, " ")) {
    const auto* known =
        std::find_if(std::begin(kNames), std::end(kNames),
                     [&](std::string_view each) { return equals_ignoring_case(each, name); });
    if (known == std::end(kNames)) {
      return Status::unsupported("the activation '{}' is not implemented", name);
    }
    Curve curve = {static_cast<Curve::Kind>(known - kNames),
                   static_cast<float>(attributes.real("clip", HUGE_VAL))};
    if (curve.kind == Curve::kHardSigmoid) {
      curve.alpha = static_cast<float>(used < alphas.size() ? alphas[used] : kDefaultAlpha);
      curve.beta = static_cast<float>(used < betas.size() ? betas[used] : kDefaultBeta);
      ++used;
    }
    curves.push_back(curve);
  }
  if (curves.size() < directions * split(kind.default_curves, " ").size()) {
    return Status::invalid_model("the activations '{}' are too few", names);
  }
  return curves;
}

struct Recurrence {
  enum class Direction { kForward, kReverse, kBoth };

  const Kind* kind;
  Direction direction;
  bool is_batch_first;
  bool is_variant;
  int64_t directions;
  int64_t steps;
  int64_t samples;
  int64_t input_size;
  int64_t size;
  int64_t curves_each;
  std::vector<Curve> curves;
  std::array<BufferId, kOperandCount> operands;
  std::array<BufferId, kOutcomeCount> outcomes;

  // Where a time and a sample are among the inputs.
  int64_t input_at(int64_t time, int64_t sample) const {
    return is_batch_first ? sample * steps + time : time * samples + sample;
  }
  int64_t state_at(int64_t way, int64_t sample) const {
    return is_batch_first ? sample * directions + way : way * samples + sample;
  }
  int64_t output_at(int64_t time, int64_t way, int64_t sample) const {
    return is_batch_first ? input_at(time, sample) * directions + way
                          : time * directions * samples + state_at(way, sample);
  }

  // The last states are the working ones. The outputs behind a sequence's end are 0.
  void run(const Frame& frame, int64_t way, int64_t sample) const {
    const auto operand = [&](Operand number, int64_t offset) {
      return frame.at<float>(operands[number]) + offset;
    };
    const auto output = [&](int64_t time) {
      return frame.at<float>(outcomes[kAllHidden]) + output_at(time, way, sample) * size;
    };
    const int64_t rows = kind->gates * size;
    const int64_t state = state_at(way, sample) * size;
    Cell cell = {size,
                 input_size,
                 kind->gates,
                 is_variant,
                 &curves[way * curves_each],
                 operand(kWeights, way * rows * input_size),
                 operand(kFeedback, way * rows * size),
                 operand(kBiases, way * 2 * rows),
                 operand(kPeepholes, way * (rows - size)),
                 nullptr,
                 frame.at<float>(outcomes[kLastHidden]) + state,
                 frame.at<float>(outcomes[kLastCell]) + state};
    std::copy_n(operand(kFirstHidden, state), size, cell.hidden);
    std::copy_n(operand(kFirstCell, state), size, cell.memory);
    const float given_length = *operand(kLengths, sample);
    if (!(given_length >= 0 && given_length <= static_cast<float>(steps))) {
      return frame.fail("a sequence's length lies outside its input; check the inputs");
    }
    const int64_t length = std::min(static_cast<int64_t>(given_length), steps);
    for (int64_t step = 0; step < length; ++step) {
      const int64_t time = way == 1 || direction == Direction::kReverse ? length - 1 - step : step;
      cell.input = operand(kInput, input_at(time, sample) * input_size);
      kind->step(cell, output(time));
      std::copy_n(output(time), size, cell.hidden);
    }
    for (int64_t time = length; time < steps; ++time) {
      std::fill_n(output(time), size, 0.0F);
    }
  }
};

Result<Recurrence> read_recurrence(const Operation& operation, const Kind& kind) {
  constexpr size_t kRank = 3;
  const Attributes& attributes = operation.attributes();
  const Shape& input = operation.input(kInput).shape;
  const Shape& weights = operation.input(kWeights).shape;
  // The vendor may add axes of size 1 behind ONNX's.
  if (input.size() < kRank || weights.size() < kRank || weights[1] % kind.gates != 0) {
    return operation.shape_mismatch();
  }
  Recurrence plan{};
  plan.kind = &kind;
  ASSIGN_OR_RETURN(plan.direction, operation.choice<Recurrence::Direction>(
                                       "direction", {"forward", "reverse", "bidirectional"}));
  plan.is_batch_first = attributes.flag("layout");
  plan.is_variant = attributes.flag("linear_before_reset") || attributes.flag("input_forget");
  plan.directions = plan.direction == Recurrence::Direction::kBoth ? 2 : 1;
  plan.steps = input[plan.is_batch_first ? 1 : 0];
  plan.samples = input[plan.is_batch_first ? 0 : 1];
  plan.input_size = input[2];
  plan.size = weights[1] / kind.gates;
  plan.curves_each = static_cast<int64_t>(split(kind.default_curves, " ").size());
  ASSIGN_OR_RETURN(plan.curves, read_curves(attributes, kind, plan.directions));
  if (!is_within({plan.steps, plan.directions, plan.samples, plan.size}, INT32_MAX)) {
    return operation.shape_mismatch();
  }
  return plan;
}

Status plan_recurrence(const Operation& operation, const Kind& kind) {
  ASSIGN_OR_RETURN(Recurrence plan, read_recurrence(operation, kind));
  Planner& planner = operation.planner();
  const int64_t rows = plan.directions * kind.gates * plan.size;
  const Shape state = plan.is_batch_first ? Shape{plan.samples, plan.directions, plan.size}
                                          : Shape{plan.directions, plan.samples, plan.size};
  Shape sequence = state;
  sequence.insert(sequence.begin() + (plan.is_batch_first ? 1 : 0), plan.steps);
  const int64_t counts[kOperandCount] = {plan.steps * plan.samples * plan.input_size,
                                         rows * plan.input_size,
                                         rows * plan.size,
                                         2 * rows,
                                         plan.samples,
                                         element_count(state),
                                         element_count(state),
                                         rows - plan.directions * plan.size};
  std::vector<Value> values;
  for (size_t number = 0; number < kOperandCount; ++number) {
    if (!operation.has_input(number)) {
      const Value usual =
          planner.scalar(number == kLengths ? static_cast<double>(plan.steps) : 0, kRealValues);
      values.push_back(planner.repeated(usual, {counts[number]}, Layout::kRowMajor));
    } else if (operation.input(number).count() == counts[number]) {
      RETURN_IF_ERROR(number == kLengths ? Status::ok() : operation.expect_real_constant(number));
      values.push_back(operation.real_operand(number, Layout::kRowMajor));
    } else {
      return operation.shape_mismatch();
    }
    plan.operands[number] = values.back().buffer;
  }
  for (size_t number = 0; number < kOutcomeCount; ++number) {
    values.push_back(
        planner.temporary(number == kAllHidden ? sequence : state, kRealValues, Layout::kRowMajor));
    plan.outcomes[number] = values.back().buffer;
  }
  planner.emit(values, [plan](const Frame& frame) {
    frame.threads.run(plan.directions * plan.samples, [&](int64_t task, int /*thread*/) {
      plan.run(frame, task / plan.samples, task % plan.samples);
    });
  });
  for (size_t number = 0; number < kOutcomeCount; ++number) {
    RETURN_IF_ERROR(operation.define_if_wanted(values[kOperandCount + number], number));
  }
  return Status::ok();
}

template <const Kind& kKind>
Status plan_cells(const Operation& operation) {
  return plan_recurrence(operation, kKind);
}

}  // namespace

OperatorTable recurrent_operators() {
  constexpr unsigned kTraits = kMayOmitFirstResult | kNotForNpu;
  return {
      {"GRU", 3, plan_cells<kGru>, Computes::kReals,
       "activation_alpha activation_beta activations clip direction layout linear_before_reset",
       kTraits},
      {"LSTM", 3, plan_cells<kLstm>, Computes::kReals,
       "activation_alpha activation_beta activations clip direction input_forget layout", kTraits},
      {"RNN", 3, plan_cells<kRnn>, Computes::kReals,
       "activation_alpha activation_beta activations clip direction layout", kTraits},
  };
}

}  // namespace outcrop::emulator
