#include "npu_sim/pooling.h"

#include <cmath>
#include <utility>

namespace outcrop::npu_sim {
namespace {

// The numbers are the register's codes.
enum class Method { kAverage, kMaximum, kMinimum };

double value_of(Word word, bool is_float) {
  return is_float ? double{bit_cast<float>(word)} : static_cast<double>(word);
}

Precision pooling_precision(const Operation& operation) {
  const Precision precision = operation.precision(operation.npu.fields.pooling.precision);
  const bool is_renamed = operation.npu.has_early_precision_codes && precision == Precision::kInt4;
  return is_renamed ? Precision::kFloat16 : precision;
}

Result<Cube> read_input(const Operation& operation, Precision precision, Cube streamed) {
  const PoolingFields& fields = operation.npu.fields.pooling;
  const RegisterValues& registers = operation.registers;
  const Pair size = operation.counts(fields.size_less_one);
  if (registers.is_set(fields.reads_memory)) {
    const int64_t channels = registers.count(fields.channels_less_one);
    return operation.read_cube(size, channels, precision, [&](int64_t surface) {
      return SurfacePlace{
          registers[fields.input_address] + surface * registers[fields.input_surface_stride],
          registers[fields.input_line_stride]};
    });
  }
  if (streamed.words.empty()) {
    return Status::invalid_model("it pools the pipeline's result, but does not start the pipeline");
  }
  const int64_t lanes = operation.lanes(precision);
  RETURN_IF_ERROR(operation.admit(streamed.size, round_up(streamed.channels, lanes)));
  return restream(std::move(streamed), lanes, size, lanes);
}

class Pooler {
 public:
  Pooler(const Operation& operation, Precision precision, Method method) : method_(method) {
    const PoolingFields& fields = operation.npu.fields.pooling;
    const RegisterValues& registers = operation.registers;
    const auto number_in = [&](RegisterField field, int64_t integer) {
      return is_float(precision) ? value_of(decode_register(registers[field], precision), true)
                                 : static_cast<double>(integer);
    };
    window_ = operation.counts(fields.window_less_one);
    stride_ = operation.counts(fields.stride_less_one);
    pad_ = operation.pair(fields.pad);
    pad_value_ = number_in(fields.pad_value, registers.as_signed(fields.pad_value));
    leaves_padding_out_ = registers.is_set(fields.leaves_padding_out);
    for (const RegisterField field : {fields.reciprocal.x, fields.reciprocal.y}) {
      // As float16, the reciprocal of 1 looks like infinity.
      reciprocal_ *= std::min(number_in(field, registers[field]), kOne) / kOne;
    }
  }

  // Sets a value for each channel.
  void pool_window(const Cube& input, Pair place, std::vector<double>& results) const {
    constexpr double kStarts[] = {0, -HUGE_VAL, HUGE_VAL};
    std::fill(results.begin(), results.end(), kStarts[static_cast<size_t>(method_)]);
    const Pair corner = {place.x * stride_.x - pad_.x, place.y * stride_.y - pad_.y};
    const Pair end = {std::min(corner.x + window_.x, input.size.x),
                      std::min(corner.y + window_.y, input.size.y)};
    double inside = 0;
    for (int64_t y = std::max<int64_t>(corner.y, 0); y < end.y; ++y) {
      for (int64_t x = std::max<int64_t>(corner.x, 0); x < end.x; ++x, ++inside) {
        const Word* words = input.pixel(y * input.size.x + x);
        for (double& result : results) {
          result = fold(result, value_of(*words++, input.is_float));
        }
      }
    }
    const double outside = static_cast<double>(window_.area()) - inside;
    for (size_t i = 0; method_ == Method::kAverage && i < results.size(); ++i) {
      const double sum = results[i] + (outside > 0 ? outside * pad_value_ : 0);
      results[i] = leaves_padding_out_ ? sum / inside : sum * reciprocal_;
    }
  }

 private:
  static constexpr double kOne = 65536;

  double fold(double result, double value) const {
    if (method_ == Method::kAverage) {
      return result + value;
    }
    return method_ == Method::kMaximum ? std::max(result, value) : std::min(result, value);
  }

  Method method_;
  Pair window_;
  Pair stride_;
  Pair pad_;
  double pad_value_ = 0;
  bool leaves_padding_out_ = false;
  double reciprocal_ = 1;
};

}  // namespace

Status pool(const Operation& operation, Cube streamed) {
  const PoolingFields& fields = operation.npu.fields.pooling;
  const RegisterValues& registers = operation.registers;
  RETURN_IF_ERROR(operation.refuse(
      {{fields.gives_indices, "pooling with indices"}, {fields.is_dense, "dense pooling"}}));
  const auto method = static_cast<Method>(registers[fields.method]);
  if (method > Method::kMinimum) {
    return operation.unknown({fields.method, "this method of pooling"});
  }
  const Precision precision = pooling_precision(operation);
  ASSIGN_OR_RETURN(const Cube input, read_input(operation, precision, std::move(streamed)));
  const Pair size = operation.counts(fields.output_size_less_one);
  RETURN_IF_ERROR(operation.admit(size, round_up(input.channels, operation.lanes(precision)),
                                  operation.counts(fields.window_less_one).area()));

  const Pooler pooler(operation, precision, method);
  Cube output = Cube::filled(size, input.channels, is_float(precision));
  std::vector<double> results(input.channels);
  for (int64_t pixel = 0; pixel < size.area(); ++pixel) {
    pooler.pool_window(input, {pixel % size.x, pixel / size.x}, results);
    std::transform(results.begin(), results.end(), output.pixel(pixel), [&](double result) {
      return output.is_float ? bit_cast<Word>(static_cast<float>(result)) : round_to_word(result);
    });
  }
  const Surfaces surfaces = operation.to_surfaces(std::move(output), precision);
  return operation.write_surfaces(surfaces, [&](int64_t surface) {
    return SurfacePlace{
        registers[fields.output_address] + surface * registers[fields.output_surface_stride],
        (size.x + registers[fields.output_line_notch]) * surfaces.atom_bytes};
  });
}

}  // namespace outcrop::npu_sim
