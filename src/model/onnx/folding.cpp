#include "model/onnx/folding.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "base/text.h"

namespace outcrop::onnx {
namespace {

using Data = std::vector<uint8_t>;

// From here on a double no longer holds every integer.
constexpr double kLargestExact = 0x1p53;

// Where element `index` of the row-major `shape` lies in a view with these strides.
int64_t position_in_view(int64_t index, const Shape& shape, const Strides& strides) {
  int64_t position = 0;
  for (size_t axis = shape.size(); axis-- > 0; index /= shape[axis]) {
    position += index % shape[axis] * strides[axis];
  }
  return position;
}

void append(const Tensor& source, int64_t first, int64_t count, Data& data) {
  const uint8_t* start = source.data.data() + first * size_of(source.type());
  data.insert(data.end(), start, start + count * size_of(source.type()));
}

Data viewed(const Tensor& source, const Shape& shape, int64_t offset, const Strides& strides) {
  Data data;
  for (int64_t i = 0, count = element_count(shape); i < count; ++i) {
    append(source, offset + position_in_view(i, shape, strides), 1, data);
  }
  return data;
}

Data generated(const Tensor& result, const std::function<double(int64_t)>& element) {
  Data data(result.byte_size());
  for (int64_t i = 0, count = result.count(); i < count; ++i) {
    store_cast(result.type(), data.data(), i, element(i));
  }
  return data;
}

Strides own_strides(const Site& site, size_t number = 0) {
  return strides_of(site.shape(number), Layout::kRowMajor);
}

Strides repeating(const Site& site, size_t number, const Shape& target) {
  return broadcast_strides(site.shape(number), own_strides(site, number), target);
}

double element(const Site& site, size_t number, int64_t index) {
  return load_element(site.operand(number).type(), site.operand(number).data.data(), index);
}

// Each of these gives the result's data, or none if it cannot.

// ---- From shapes alone

Data shape_of(const Site& site, const Tensor& result) {
  const auto rank = static_cast<int64_t>(site.shape().size());
  const int64_t first = SliceRange::of(site.attributes().integer("start", 0), rank, 1, rank).first;
  return generated(result, [&](int64_t i) { return site.shape()[first + i]; });
}

Data count_of(const Site& site, const Tensor& result) {
  return generated(result, [&](int64_t /*i*/) { return site.operand(0).count(); });
}

// ---- Movement

Data unchanged(const Site& site, const Tensor& /*result*/) {
  return {site.operand(0).data.begin(), site.operand(0).data.end()};
}

Data expand(const Site& site, const Tensor& result) {
  return viewed(site.operand(0), result.shape, 0, repeating(site, 0, result.shape));
}

Data transpose(const Site& site, const Tensor& result) {
  Strides strides = site.permutation().value();
  for (int64_t& entry : strides) {
    entry = own_strides(site)[entry];
  }
  return viewed(site.operand(0), result.shape, 0, strides);
}

Data slice(const Site& site, const Tensor& result) {
  const std::vector<SliceRange> ranges = site.slice_ranges().value();
  Strides strides = own_strides(site);
  int64_t offset = 0;
  for (size_t axis = 0; axis < ranges.size(); ++axis) {
    offset += ranges[axis].first * strides[axis];
    strides[axis] *= ranges[axis].step;
  }
  return viewed(site.operand(0), result.shape, offset, strides);
}

Data split_part(const Site& site, const Tensor& result) {
  const size_t axis = site.axis(0).value();
  int64_t start = 0;
  for (size_t number = 0; number < site.result; ++number) {
    if (site.node.outputs[number] == kNoTensor) {
      return {};
    }
    start += site.graph.tensors[site.node.outputs[number]].shape[axis];
  }
  return viewed(site.operand(0), result.shape, start * own_strides(site)[axis], own_strides(site));
}

Data concat(const Site& site, const Tensor& result) {
  const int64_t outer_count = product(result.shape, 0, site.axis(0).value());
  std::vector<const Tensor*> operands;
  for (size_t number = 0; number < site.operand_count(); ++number) {
    if (site.operand(number).count() > 0) {
      operands.push_back(&site.operand(number));
    }
  }
  Data data;
  for (int64_t outer = 0; outer < outer_count; ++outer) {
    for (const Tensor* operand : operands) {
      const int64_t part = operand->count() / outer_count;
      append(*operand, outer * part, part, data);
    }
  }
  return data;
}

Data gather(const Site& site, const Tensor& /*result*/) {
  const size_t axis = site.axis(0).value();
  const int64_t size = site.shape()[axis];
  const int64_t inner = own_strides(site)[axis];
  const std::vector<int64_t> indices = site.operand(1).integers();
  Data data;
  for (int64_t outer = 0; outer < product(site.shape(), 0, axis); ++outer) {
    for (const int64_t index : indices) {
      if (index < -size || index >= size) {
        return {};
      }
      append(site.operand(0), (outer * size + (index + size) % size) * inner, inner, data);
    }
  }
  return data;
}

// ---- Arithmetic

Data cast(const Site& site, const Tensor& result) {
  if (site.operand(0).type() == result.type()) {
    return unchanged(site, result);
  }
  return generated(result, [&](int64_t i) { return element(site, 0, i); });
}

Data range(const Site& site, const Tensor& result) {
  return generated(result, [&](int64_t i) {
    return element(site, 0, 0) + static_cast<double>(i) * element(site, 2, 0);
  });
}

// Of the sizes in a shape. A longer list would take time that its result does not show.
Data product_of_all(const Site& site, const Tensor& result) {
  if (site.operand(0).count() > int64_t{kMaxRank}) {
    return {};
  }
  const std::vector<double> values = site.operand(0).stored_values();
  const double all = std::accumulate(values.begin(), values.end(), 1.0, std::multiplies<>());
  return result.count() == 1 ? generated(result, [&](int64_t /*i*/) { return all; }) : Data();
}

using Operands = const double*;

struct Formula {
  std::string_view op;
  size_t operand_count;
  double (*apply)(Operands);
};

constexpr size_t kMostOperands = 3;

constexpr Formula kFormulas[] = {
    {"Abs", 1, [](Operands x) { return std::abs(x[0]); }},
    {"Add", 2, [](Operands x) { return x[0] + x[1]; }},
    {"And", 2, [](Operands x) { return x[0] * x[1]; }},
    {"Ceil", 1, [](Operands x) { return std::ceil(x[0]); }},
    {"Div", 2, [](Operands x) { return x[0] / x[1]; }},
    {"Equal", 2, [](Operands x) { return x[0] == x[1] ? 1.0 : 0.0; }},
    {"Floor", 1, [](Operands x) { return std::floor(x[0]); }},
    {"Greater", 2, [](Operands x) { return x[0] > x[1] ? 1.0 : 0.0; }},
    {"GreaterOrEqual", 2, [](Operands x) { return x[0] >= x[1] ? 1.0 : 0.0; }},
    {"Less", 2, [](Operands x) { return x[0] < x[1] ? 1.0 : 0.0; }},
    {"LessOrEqual", 2, [](Operands x) { return x[0] <= x[1] ? 1.0 : 0.0; }},
    {"Max", 2, [](Operands x) { return std::max(x[0], x[1]); }},
    {"Min", 2, [](Operands x) { return std::min(x[0], x[1]); }},
    {"Mod", 2, [](Operands x) { return x[0] - x[1] * std::floor(x[0] / x[1]); }},
    {"Mul", 2, [](Operands x) { return x[0] * x[1]; }},
    {"Neg", 1, [](Operands x) { return -x[0]; }},
    {"Not", 1, [](Operands x) { return 1 - x[0]; }},
    {"Or", 2, [](Operands x) { return x[0] + x[1]; }},
    {"Pow", 2, [](Operands x) { return std::pow(x[0], x[1]); }},
    {"Reciprocal", 1, [](Operands x) { return 1 / x[0]; }},
    {"Round", 1, [](Operands x) { return std::nearbyint(x[0]); }},
    {"Sqrt", 1, [](Operands x) { return std::sqrt(x[0]); }},
    {"Sub", 2, [](Operands x) { return x[0] - x[1]; }},
    {"Where", 3, [](Operands x) { return x[0] != 0 ? x[1] : x[2]; }},
};

Data calculate(const Site& site, const Tensor& result, const Formula& formula) {
  if (site.operand_count() != formula.operand_count || site.attributes().flag("fmod") ||
      site.attributes().has("broadcast")) {
    return {};
  }
  std::vector<Strides> strides;
  for (size_t number = 0; number < formula.operand_count; ++number) {
    strides.push_back(repeating(site, number, result.shape));
  }
  bool is_exact = true;
  Data data = generated(result, [&](int64_t i) {
    double operands[kMostOperands] = {};
    for (size_t number = 0; number < formula.operand_count; ++number) {
      operands[number] = element(site, number, position_in_view(i, result.shape, strides[number]));
    }
    const double value = formula.apply(operands);
    is_exact = is_exact && (is_float(result.type()) || std::abs(value) < kLargestExact);
    return value;
  });
  return is_exact ? std::move(data) : Data();
}

// QuantizeLinear and DequantizeLinear, with one scale or one for each slice along an axis.
template <bool kQuantizes>
Data rescale(const Site& site, const Tensor& result) {
  enum Operand : size_t { kValues, kScales, kZeroPoints };
  const int64_t slices = site.operand(kScales).count();
  const Result<size_t> axis = site.axis(1);
  const bool fits = slices == 1 || (axis.is_ok() && site.shape()[axis.value()] == slices);
  if (!fits || site.attributes().flag("block_size") ||
      (site.has(kZeroPoints) && site.operand(kZeroPoints).count() != slices)) {
    return {};
  }
  const int64_t inner = slices == 1 ? 1 : own_strides(site)[axis.value()];
  Data data(result.byte_size());
  for (int64_t i = 0, count = result.count(); i < count; ++i) {
    const int64_t slice = i / inner % slices;
    const auto value = static_cast<float>(element(site, kValues, i));
    const auto scale = static_cast<float>(element(site, kScales, slice));
    const double zero = site.has(kZeroPoints) ? element(site, kZeroPoints, slice) : 0;
    store_element(result.type(), data.data(), i,
                  kQuantizes ? std::nearbyint(value / scale) + zero : (value - zero) * scale);
  }
  return data;
}

struct Folder {
  std::string_view operators;
  Data (*fold)(const Site&, const Tensor& result);
};

constexpr Folder kFolders[] = {
    {"Cast", cast},
    {"Concat", concat},
    {"DequantizeLinear", rescale<false>},
    {"Expand", expand},
    {"Flatten Identity Reshape Squeeze Unsqueeze", unchanged},
    {"Gather", gather},
    {"QuantizeLinear", rescale<true>},
    {"Range", range},
    {"ReduceProd", product_of_all},
    {"Shape", shape_of},
    {"Size", count_of},
    {"Slice", slice},
    {"Split", split_part},
    {"Transpose", transpose},
};

const Formula* find_formula(std::string_view op) {
  const auto* found = std::find_if(std::begin(kFormulas), std::end(kFormulas),
                                   [&](const Formula& formula) { return formula.op == op; });
  return found == std::end(kFormulas) ? nullptr : found;
}

const Folder* find_folder(std::string_view op) {
  const auto* found = std::find_if(std::begin(kFolders), std::end(kFolders),
                                   [&](const Folder& row) { return has_word(row.operators, op); });
  return found == std::end(kFolders) ? nullptr : found;
}

}  // namespace

bool may_fold(const Site& site) {
  const std::string& op = site.node.op;
  const bool reads_values = op != "Shape" && op != "Size";
  for (size_t number = 0; reads_values && number < site.operand_count(); ++number) {
    if (site.has(number) && !site.operand(number).is_constant) {
      return false;
    }
  }
  return find_formula(op) != nullptr || find_folder(op) != nullptr;
}

void fold(const Site& site, Tensor& result) {
  const Formula* formula = find_formula(site.node.op);
  Data data = formula != nullptr ? calculate(site, result, *formula)
                                 : find_folder(site.node.op)->fold(site, result);
  if (static_cast<int64_t>(data.size()) != result.byte_size()) {
    return;
  }
  result.data = std::move(data);
  result.is_constant = true;
  if (static_cast<int64_t>(site.operand(0).steps.size()) <= result.count()) {
    result.steps = site.operand(0).steps;
  }
  if (site.node.op == "DequantizeLinear") {
    const std::vector<double> scales = site.operand(1).stored_values();
    result.steps.assign(scales.begin(), scales.end());
  }
}

}  // namespace outcrop::onnx
