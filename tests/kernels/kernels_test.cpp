#include <catch2/catch.hpp>

#include <cmath>
#include <numeric>

#include "kernels/channel_transform.h"
#include "kernels/dispatch.h"
#include "kernels/strided_copy.h"
#include "support/all_kernels.h"
#include "support/random.h"

namespace outcrop::test {
namespace {

using kernels::ChannelTransform;
using kernels::Kernels;

LookupTable wavy_table() {
  LookupTable table;
  for (int entry = 0; entry < LookupTable::kEntries; ++entry) {
    table.low.push_back(static_cast<int16_t>(1000 * std::sin((entry - 512) / 100.0)));
    table.high.push_back(static_cast<int16_t>(1000 * std::sin(entry / 100.0)));
  }
  table.reach = 4;
  table.slope_below = 50;
  table.slope_above = -20;
  table.unit = 0.003;
  return table;
}

ChannelFunction random_function(Random& random, int64_t channels) {
  const auto doubles = [&](double low, double high) {
    const std::vector<float> values = random.reals(channels, low, high);
    return std::vector<double>(values.begin(), values.end());
  };
  ChannelFunction function = {
      random.one_in(2) ? doubles(-30, 30) : doubles(0, 0), doubles(-0.05, 0.05), {}};
  Activation& activation = function.activation;
  activation.negative_slopes = random.reals(random.one_in(2) ? channels : 0, -1, 1);
  activation.offsets = random.reals(random.one_in(2) ? channels : 0, -1, 1);
  if (random.one_in(3)) {
    activation.table = wavy_table();
  }
  if (random.one_in(2)) {
    activation.bounds = {-1, 2.5};
  }
  return function;
}

// Of exactly this size, so that a sanitizer sees any access beyond it.
std::vector<uint8_t> random_array(Random& random, DataType type, int64_t count) {
  std::vector<uint8_t> array(count * size_of(type));
  for (int64_t i = 0; i < count; ++i) {
    store_element(type, array.data(), i, random.real(-140, 270));
  }
  return array;
}

}  // namespace

TEST_CASE("every transform kernel rounds twice on the way to a table") {
  LookupTable identity;
  for (int entry = 0; entry < LookupTable::kEntries; ++entry) {
    identity.low.push_back(static_cast<int16_t>(entry - (LookupTable::kEntries - 1)));
    identity.high.push_back(static_cast<int16_t>(entry));
  }
  identity.reach = LookupTable::kEntries - 1;
  identity.unit = 1;
  // As the NPU's shift(shift(sum, 2) * 3, 1), where ties go to even.
  ChannelFunction function = {{0}, {0.375}, {}};
  function.activation.table = identity;
  function.activation.rounding_step = 1.5;
  const std::vector<int32_t> sums = {2, 3, 6, 11, -3, -13};
  const std::vector<float> expected = {0, 2, 3, 4, -2, -4};
  for (size_t i = 0; i < sums.size(); ++i) {
    CHECK(function.apply(sums[i], 0) == expected[i]);
  }
  for (const kernels::Kernels* kernels : kernels_under_test()) {
    std::vector<float> results(sums.size());
    kernels::ChannelTransform(*kernels, DataType::kInt32, function, kRealValues)
        .run(sums.data(), nullptr, results.data(), static_cast<int64_t>(sums.size()));
    CHECK(results == expected);
  }
}

TEST_CASE("a list of steps gives what its table gives") {
  const uint32_t seed = GENERATE(range(0, 12));
  CAPTURE(seed);
  Random random(seed);
  ChannelFunction function = {{0, 0, 0}, {0.5, 0.31, 0.7}, {}};
  LookupTable& table = function.activation.table.emplace(wavy_table());
  table.reach = random.pick({512, 16384});
  table.slope_below = random.pick({0.0, 0.5, 1e-5});  // The last would make the list too long.
  table.slope_above = random.pick({0.0, -0.25});
  function.activation.rounding_step = random.real(0.3, 2);
  const Encoding target = {DataType::kInt8, 0.04F, -7};
  const std::vector<float> reals = random.reals(3000, -4 * table.reach, 4 * table.reach);
  std::vector<int32_t> sums(reals.begin(), reals.end());
  sums.insert(sums.end(), {INT32_MIN, INT32_MAX, 0});
  for (const Kernels* kernels : kernels_under_test()) {
    std::vector<int8_t> steps(sums.size());
    ChannelTransform(*kernels, DataType::kInt32, function, target)
        .run(sums.data(), nullptr, steps.data(), static_cast<int64_t>(sums.size()));
    int wrong = 0;
    for (size_t i = 0; i < sums.size(); ++i) {
      const double real = function.apply(sums[i], i % 3) / target.scale + target.zero_point;
      wrong += std::abs(steps[i] - std::clamp(real, -128.0, 127.0)) > 0.52 ? 1 : 0;
    }
    CHECK(wrong <= 2);  // A float may round to the neighbouring whole number.
  }
}

TEST_CASE("every curve follows the C library, with the same bits from all kernels") {
  using kernels::Curve;
  const auto [curve, function] = GENERATE(table<Curve, double (*)(double)>({
      {Curve::kExp, [](double x) { return std::exp(x); }},
      {Curve::kErf, [](double x) { return std::erf(x); }},
      {Curve::kGelu, [](double x) { return x * std::erfc(-x * M_SQRT1_2) / 2; }},
      {Curve::kSigmoid, [](double x) { return 1 / (1 + std::exp(-x)); }},
      {Curve::kSwish, [](double x) { return x / (1 + std::exp(-x)); }},
  }));
  std::vector<float> inputs = Random(1).reals(1001, -6, 6);
  inputs.insert(inputs.end(), {0, 1e-6F, -0.249F, 0.251F, 80, 88.5F, -80, -100, -1e30F, NAN});
  std::vector<std::vector<float>> results;
  for (const Kernels* kernels : kernels_under_test()) {
    kernels->apply_curve(curve, results.emplace_back(inputs).data(),
                         static_cast<int64_t>(inputs.size()));
    CHECK(std::isnan(results.back().back()));
    results.back().pop_back();
    CHECK((results.back() == results.front()));
  }
  double worst = 0;
  for (size_t i = 0; i < results[0].size(); ++i) {
    const double expected = function(inputs[i]);
    const double scale = std::max(std::abs(expected), curve == Curve::kGelu ? 0.1 : 1e-30);
    worst = std::max(worst, std::abs(results[0][i] - expected) / scale);
  }
  CHECK(worst < 3e-6);
}

TEST_CASE("every transform kernel equals the plain function, and the others bit for bit") {
  const uint32_t seed = GENERATE(range(0, 300));
  Random random(seed);
  const DataType source = random.pick({DataType::kInt8, DataType::kUInt8, DataType::kInt16,
                                       DataType::kInt32, DataType::kFloat16, DataType::kFloat32});
  const Encoding target = random.pick<Encoding>(
      {{DataType::kInt8, 0.04F, -7}, {DataType::kInt16, 0.01F, 3}, {DataType::kFloat16}, {}});
  const int64_t channels = random.pick({1, 3, 8, 33, 64, 100});
  const int64_t count = channels * random.pick({0, 1, 15, 16, 17, 31, 32, 33, 63, 64, 65});
  ChannelFunction function = random_function(random, channels);
  std::optional<Encoding> added;
  if (random.one_in(2)) {
    added = is_float(target.type) ? target : Encoding{target.type, 0.01F, 20};
    function.activation.bounds_before_addend.low = 0;
  }
  const std::vector<uint8_t> input = random_array(random, source, count);
  const std::vector<uint8_t> addend = random_array(random, target.type, count);

  std::vector<std::vector<uint8_t>> results;
  for (const Kernels* kernels : kernels_under_test()) {
    CAPTURE(seed, kernels->name);
    ChannelTransform(*kernels, source, function, target, added)
        .run(input.data(), added ? addend.data() : nullptr,
             results.emplace_back(addend.size()).data(), count);
    REQUIRE(results.back() == results.front());
  }
  double worst = 0;
  for (int64_t i = 0; i < count; ++i) {
    const double real_addend =
        added ? (load_element(target.type, addend.data(), i) - added->zero_point) * added->scale
              : 0;
    const double real =
        function.apply(load_element(source, input.data(), i), i % channels, real_addend);
    double steps = real / target.scale + target.zero_point;
    steps = target.type == DataType::kInt8 ? std::clamp(steps, -128.0, 127.0) : steps;
    const double tolerance = is_float(target.type) ? 1e-3 * std::max(std::abs(real), 0.1) : 0.501;
    worst = std::max(worst,
                     std::abs(load_element(target.type, results[0].data(), i) - steps) / tolerance);
  }
  CAPTURE(seed);
  CHECK(worst <= 1);
}

TEST_CASE("quantising rounds ties to even, and survives the worst floats") {
  const Kernels* kernels = GENERATE(from_range(kernels_under_test()));
  const std::vector<float> reals = {0.5F, 1.5F, -2.5F, 1e20F, -1e20F, INFINITY, -INFINITY, NAN};
  std::vector<int8_t> steps(reals.size());
  ChannelTransform::between(*kernels, kRealValues, {DataType::kInt8, 1, 3})
      .run(reals.data(), nullptr, steps.data(), static_cast<int64_t>(reals.size()));
  CHECK(steps == std::vector<int8_t>{3, 5, 1, 127, -128, 127, -128, -128});
}

TEST_CASE("every look-up kernel finds every entry") {
  const Kernels* kernels = GENERATE(from_range(kernels_under_test()));
  const int64_t count = GENERATE(0, 1, 31, 32, 33, 64, 256, 300);
  const std::vector<uint8_t> table = Random(1).bytes(256);
  std::vector<uint8_t> indices(count);
  std::iota(indices.begin(), indices.end(), uint8_t{100});
  std::vector<uint8_t> expected(count);
  std::transform(indices.begin(), indices.end(), expected.begin(),
                 [&](uint8_t index) { return table[index]; });
  std::vector<uint8_t> actual(count);
  kernels->look_up(table.data(), indices.data(), actual.data(), count);
  CHECK(actual == expected);
}

TEST_CASE("a strided copy moves each element to its place") {
  const uint32_t seed = GENERATE(range(0, 150));
  Random random(seed);
  const int64_t size = random.pick({1, 2, 4, 8});
  Shape shape(random.between(0, 4));
  for (int64_t& axis : shape) {
    axis = element_count(Shape(shape.data(), &axis)) > 3000 ? 2 : random.pick({1, 2, 3, 17, 130});
  }
  Strides source = strides_of(shape, random.pick({Layout::kRowMajor, Layout::kChannelsLast}));
  const Strides target = strides_of(shape, random.pick({Layout::kRowMajor, Layout::kChannelsLast}));
  int64_t start = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const int64_t direction = random.pick({1, 1, 1, 1, 0, -1});
    start += direction < 0 ? (shape[axis] - 1) * source[axis] : 0;
    source[axis] *= direction;
  }
  const std::vector<uint8_t> input = random.bytes(element_count(shape) * size);
  std::vector<uint8_t> expected(input.size());
  for (int64_t number = 0; number < element_count(shape); ++number) {
    int64_t from = start;
    int64_t to = 0;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const int64_t index = number / product(shape, 0, axis) % shape[axis];
      from += index * source[axis];
      to += index * target[axis];
    }
    std::copy_n(&input[from * size], size, &expected[to * size]);
  }
  std::vector<uint8_t> actual(input.size());
  kernels::StridedCopy(shape, source, target, size)
      .run(&input[start * size], actual.data(), *ThreadPool::shared(2));
  CAPTURE(seed, shape);
  CHECK((actual == expected));
}

TEST_CASE("RKNN_ISA is an upper limit") {
  const std::vector<const Kernels*> usable = kernels::kernels_for_this_cpu();
  CHECK(kernels::select_kernels("").value() == usable.back());
  for (const Kernels* each : usable) {
    CHECK(kernels::select_kernels(each->name).value() == each);
  }
#if defined(__x86_64__)
  CHECK(kernels::select_kernels("AVX512VNNI").value() == usable.back());
#endif
}

}  // namespace outcrop::test
