#include "gpu/kernels/curves.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

namespace outcrop::gpu {
namespace {

constexpr std::string_view kCurveHelpers = R"cl(
typedef struct {
  int row;
  float alpha;
  float beta;
} Curve;

INLINE float4 if_negative(float4 x, float4 other) { return select(x, other, x < 0.0f); }
INLINE float4 sigmoid(float4 x) { return 1.0f / (1.0f + exp(-x)); }
INLINE float4 softplus(float4 x) { return fmax(x, 0.0f) + log1p(exp(-fabs(x))); }
)cl";

struct CombinationRow {
  std::string_view op;
  std::string_view expression;
};

constexpr CombinationRow kCombinations[] = {
    {"Add", "x + y"},
    {"Div", "x / y"},
    {"Max", "select(x, y, (y > x) | isnan(y))"},
    {"Min", "select(x, y, (y < x) | isnan(y))"},
    {"Mul", "x * y"},
    {"PRelu", "select(x, x * y, x < 0.0f)"},
    {"Pow", "all(y == 2.0f) ? x * x : pow(x, y)"},
    {"Sub", "x - y"},
    {"Sum", "x + y"},
};

template <typename Rows>
cl_int find_row(const Rows& rows, std::string_view op) {
  const auto found =
      std::find_if(std::begin(rows), std::end(rows), [&](const auto& row) { return row.op == op; });
  return found == std::end(rows) ? -1 : static_cast<cl_int>(found - std::begin(rows));
}

std::string case_of(size_t number, std::string_view expression) {
  return fmt::format("    case {}: return {};\n", number, expression);
}

}  // namespace

const std::vector<CurveRow>& curve_rows() {
  constexpr std::string_view kHardSwish = "x * bounded(x / 6.0f + 0.5f, 0.0f, 1.0f)";
  constexpr std::string_view kMish = "x * tanh(softplus(x))";
  static const std::vector<CurveRow> rows = {
      {"HardSigmoid", "bounded(alpha * x + beta, 0.0f, 1.0f)", true, "alpha beta", 0.2, 0.5},
      {"HardSwish", kHardSwish, true},
      {"LeakyRelu", "if_negative(x, alpha * x)", true, "alpha", 0.01},
      {"Sigmoid", "sigmoid(x)", true},
      {"exHardSwish", kHardSwish, true},
      {"exSwish", "x * sigmoid(x)", true},
      {"Abs", "fabs(x)"},
      {"Ceil", "ceil(x)"},
      {"Celu", "if_negative(x, alpha * expm1(x / alpha))", false, "alpha", 1},
      {"Elu", "if_negative(x, alpha * expm1(x))", false, "alpha", 1},
      {"Erf", "erf(x)"},
      {"Exp", "exp(x)"},
      {"Floor", "floor(x)"},
      {"Gelu", "0.5f * x * erfc(-x * M_SQRT1_2_F)"},
      {"Log", "log(x)"},
      {"Mish", kMish},
      {"Neg", "-x"},
      {"Reciprocal", "1.0f / x"},
      {"Round", "rint(x)"},
      {"Selu", "beta * if_negative(x, alpha * expm1(x))", false, "alpha gamma", 1.67326319217681885,
       1.05070102214813232},
      {"Softplus", "softplus(x)"},
      {"Softsign", "x / (1.0f + fabs(x))"},
      {"Sqrt", "sqrt(x)"},
      {"Tanh", "tanh(x)"},
      {"ThresholdedRelu", "select((float4)0.0f, x, x > alpha)", false, "alpha", 1},
      {"exMish", kMish},
  };
  return rows;
}

Curve Curve::named(std::string_view op) { return {find_row(curve_rows(), op)}; }

std::string curve_source(bool is_for_fusion) {
  std::string cases;
  for (size_t number = 0; number < curve_rows().size(); ++number) {
    const CurveRow& row = curve_rows()[number];
    cases += row.is_fusable || !is_for_fusion ? case_of(number, row.expression) : "";
  }
  return fmt::format(R"cl({}
INLINE float4 apply_curve(float4 x, Curve curve) {{
  const float alpha = curve.alpha;
  const float beta = curve.beta;
  switch (curve.row) {{
{}    default: return x;
  }}
}}
)cl",
                     kCurveHelpers, cases);
}

cl_int combination_named(std::string_view op) { return find_row(kCombinations, op); }

std::string combination_source() {
  std::string cases;
  for (size_t number = 0; number < std::size(kCombinations); ++number) {
    cases += case_of(number, kCombinations[number].expression);
  }
  return fmt::format(R"cl(
INLINE float4 combine(float4 x, float4 y, int number) {{
  switch (number) {{
{}    default: return x;
  }}
}}
)cl",
                     cases);
}

}  // namespace outcrop::gpu
