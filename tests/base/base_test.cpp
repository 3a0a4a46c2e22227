#include <catch2/catch.hpp>

#include <cmath>

#include "base/data_type.h"
#include "base/environment.h"
#include "base/half.h"
#include "base/log.h"
#include "base/shape.h"
#include "base/text.h"
#include "support/surroundings.h"

namespace outcrop::test {

TEST_CASE("printable text keeps letters and escapes what could steer a terminal") {
  CHECK(printable("conv/1 é 卷积 🙂") == "conv/1 é 卷积 🙂");
  CHECK(printable("a\nb\x1b[2J") == "a\\x0ab\\x1b[2J");
  CHECK(printable("\xc2\x9b") == "\\xc2\\x9b");
  CHECK(printable("\xe5\x8d") == "\\xe5\\x8d");
  CHECK(printable("\xed\xa0\x80") == "\\xed\\xa0\\x80");
}

TEST_CASE("the log has the vendor's form, and obeys its level") {
  const ScopedVariable level("RKNN_LOG_LEVEL", " 1\r");
  LogCapture capture;
  log(LogLevel::kWarning, "two\nlines");
  log(LogLevel::kInfo, "hidden");
  const std::vector<std::string> lines = capture.take_lines();
  REQUIRE(lines.size() == 1);
  CHECK_THAT(lines[0], Catch::Matches(R"(W RKNN: \[\d\d:\d\d:\d\d\.\d\d\d\] two\\x0alines)"));
}

TEST_CASE("a container's quota limits the CPUs") {
  CHECK(cpus_of_quota("200000 100000\n") == 2);
  CHECK(cpus_of_quota("50000 100000\n") == 1);
  CHECK_FALSE(cpus_of_quota("max 100000\n"));
  CHECK_FALSE(cpus_of_quota(""));
}

TEST_CASE("float16 rounds as IEEE 754 says") {
  CHECK(to_half(1.0F).bits == 0x3C00);
  CHECK(to_half(1.0F + 0x1p-11F).bits == 0x3C00);
  CHECK(to_half(1.0F + 0x3p-11F).bits == 0x3C02);
  CHECK(to_half(65519.0F).bits == 0x7BFF);
  CHECK(to_half(65520.0F).bits == 0x7C00);
  CHECK(to_float(Half{0x0001}) == 0x1p-24F);
}

TEST_CASE("stored integers round to even and saturate") {
  const auto stored = [](DataType type, double value) {
    int64_t element = 0;
    store_element(type, &element, 0, value);
    return load_element(type, &element, 0);
  };
  CHECK(stored(DataType::kInt8, 2.5) == 2);
  CHECK(stored(DataType::kInt8, 1000) == 127);
  CHECK(stored(DataType::kUInt8, -3) == 0);
  CHECK(stored(DataType::kInt16, NAN) == -32768);
  CHECK(stored(DataType::kInt64, 1e30) == 0x1p63);
  CHECK(stored(DataType::kBool, 7) == 1);
}

TEST_CASE("a shape from outside cannot overflow") {
  CHECK(is_within({4, 25}, 100));
  CHECK_FALSE(is_within({4, 26}, 100));
  CHECK_FALSE(is_within({-1}, 100));
  CHECK_FALSE(is_within({0, INT64_MAX, INT64_MAX}, INT32_MAX));
}

}  // namespace outcrop::test
