// Conversions between random layouts, held against the formula that defines an arrangement.
#include <catch2/catch.hpp>

#include "base/arithmetic.h"
#include "core/conversion.h"
#include "kernels/dispatch.h"
#include "support/random.h"

namespace outcrop::test {
namespace {

constexpr uint32_t kLayoutSeeds = 300;

Shape random_image(Random& random) {
  const bool is_wide = random.one_in(30);  // Then a line is converted in several pieces.
  return {random.between(1, 2), random.pick({1, 2, 3, 4, 7, 8, 15, 16, 17, 33}),
          random.between(1, is_wide ? 2 : 4),
          is_wide ? random.between(200, 500) : random.between(1, 19)};
}

Arrangement random_arrangement(const Shape& image, Random& random) {
  const auto padded = [&](int64_t size) { return size + random.pick({0, 0, 1, 5}); };
  if (random.one_in(3)) {
    return Arrangement::nchw(image);
  }
  if (random.one_in(2)) {
    const int64_t rows = padded(image[kRowAxis]);
    const int64_t columns = padded(image[kColumnAxis]);
    return Arrangement::nhwc(rows, columns, padded(image[kChannelAxis]));
  }
  const int64_t block = random.pick({2, 4, 8, 16});
  return Arrangement::nc1hwc2(image, divide_up(image[kChannelAxis], block),
                              padded(image[kRowAxis] * image[kColumnAxis]), block);
}

// Of each element, in the order of NCHW.
std::vector<int64_t> places_in(const Arrangement& order, const Shape& image) {
  std::vector<int64_t> places(element_count(image));
  for (int64_t index = 0; index < element_count(image); ++index) {
    int64_t rest = index;
    const auto next = [&](size_t axis) {
      return std::exchange(rest, rest / image[axis]) % image[axis];
    };
    const int64_t column = next(kColumnAxis);
    const int64_t row = next(kRowAxis);
    const int64_t channel = next(kChannelAxis);
    places[index] = rest * order.sample + channel / order.block_channels * order.block +
                    row * order.row + column * order.column + channel % order.block_channels;
  }
  return places;
}

// A whole buffer, whose padding has a value too.
std::vector<uint8_t> laid_out(const std::vector<float>& values, const Shape& image,
                              const DataFormat& format) {
  constexpr uint8_t kPadding = 0x5A;
  std::vector<uint8_t> buffer(format.arrangement.count(image) * size_of(format.type), kPadding);
  const std::vector<int64_t> places = places_in(format.arrangement, image);
  for (size_t index = 0; index < values.size(); ++index) {
    store_element(format.type, buffer.data(), places[index],
                  values[index] / format.scale + format.zero_point);
  }
  return buffer;
}

}  // namespace

TEST_CASE("a tensor comes back from any layout and type, and no padding is touched") {
  // Each holds the whole numbers from 0 to 100 exactly.
  const std::initializer_list<Encoding> encodings = {{DataType::kFloat32},
                                                     {DataType::kFloat16},
                                                     {DataType::kUInt8},
                                                     {DataType::kInt8, 0.5F, -100},
                                                     {DataType::kInt16, 0.25F, 7},
                                                     {DataType::kInt32},
                                                     {DataType::kInt64}};
  const std::vector<const kernels::Kernels*> all_kernels = kernels::kernels_for_this_cpu();
  const std::shared_ptr<ThreadPool> pools[] = {ThreadPool::shared(1), ThreadPool::shared(3)};
  for (uint32_t seed = 0; seed < kLayoutSeeds; ++seed) {
    Random random(seed);
    const Shape image = random_image(random);
    const Cpu cpu = {all_kernels[seed % all_kernels.size()], pools[random.between(0, 1)]};
    std::vector<float> values(element_count(image));
    std::generate(values.begin(), values.end(), [&] { return random.between(0, 100); });
    const Encoding first = random.pick(encodings);
    const Encoding second = random.one_in(2) ? first : random.pick(encodings);
    const DataFormat home = DataFormat::of(first, random_arrangement(image, random));
    const DataFormat away = DataFormat::of(second, random_arrangement(image, random));
    CAPTURE(seed, image, cpu.kernels->name, name_of(home.type), name_of(away.type));

    const std::vector<uint8_t> original = laid_out(values, image, home);
    const std::vector<float> zeros(values.size());
    std::vector<uint8_t> there = laid_out(zeros, image, away);
    std::vector<uint8_t> back = laid_out(zeros, image, home);
    Conversion(image, home, away, cpu).run(original.data(), there.data());
    Conversion(image, away, home, cpu).run(there.data(), back.data());
    REQUIRE((there == laid_out(values, image, away)));
    REQUIRE((back == original));
  }
}

TEST_CASE("layouts count as alike only if they put each element in the same place") {
  int alike = 0;
  for (uint32_t seed = 0; seed < 10 * kLayoutSeeds; ++seed) {
    Random random(seed);
    const Shape image = {random.between(1, 2), random.pick({1, 2, 4, 5}), random.between(1, 2),
                         random.between(1, 3)};
    const Arrangement left = random_arrangement(image, random);
    const Arrangement right = random_arrangement(image, random);
    if (left.places_alike(right, image)) {
      CAPTURE(seed, image);
      REQUIRE(places_in(left, image) == places_in(right, image));
      alike += left == right ? 0 : 1;
    }
  }
  CHECK(alike > 20);
}

}  // namespace outcrop::test
