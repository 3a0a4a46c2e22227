#include "emulator/operators/elementwise.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "base/arithmetic.h"

namespace outcrop::emulator {
namespace {

using kernels::ChannelTransform;
using kernels::kByteValues;

constexpr int64_t kChunk = 2048;
constexpr int64_t kTaskElements = 8 * kChunk;

// Stored elements in, stored elements out.
class ChunkedFunction {
 public:
  ChunkedFunction(const Operation& operation, Encoding x, Encoding y, Encoding result,
                  ElementwiseFunction function, int64_t period)
      : function_(std::move(function)),
        period_(period),
        chunk_(period > 0 ? kChunk / period * period : kChunk),
        read_x_(ChannelTransform::between(*operation.planner().cpu().kernels, x, kRealValues)),
        read_y_(ChannelTransform::between(*operation.planner().cpu().kernels, y, kRealValues)),
        write_(*operation.planner().cpu().kernels, DataType::kFloat32, operation.bounding(),
               result),
        x_size_(size_of(x.type)),
        y_size_(size_of(y.type)),
        result_size_(size_of(result.type)) {}

  int64_t task_elements() const { return kTaskElements / kChunk * chunk_; }

  // `y` may be null.
  void run(const uint8_t* x, const uint8_t* y, uint8_t* result, int64_t first, int64_t end) const {
    alignas(kCacheLine) std::array<float, kChunk> x_reals;
    alignas(kCacheLine) std::array<float, kChunk> y_reals;
    if (period_ > 0) {
      read_y_.run(y, nullptr, y_reals.data(), period_);
      for (int64_t filled = period_; filled < std::min(chunk_, end - first); filled *= 2) {
        std::copy_n(y_reals.data(), std::min(filled, chunk_ - filled), &y_reals[filled]);
      }
    }
    for (; first < end; first += chunk_) {
      const auto count = static_cast<Eigen::Index>(std::min(chunk_, end - first));
      read_x_.run(x + first * x_size_, nullptr, x_reals.data(), count);
      if (y != nullptr && period_ == 0) {
        read_y_.run(y + first * y_size_, nullptr, y_reals.data(), count);
      }
      Reals values(x_reals.data(), count);
      function_(values, Reals(y_reals.data(), count));
      write_.run(x_reals.data(), nullptr, result + first * result_size_, count);
    }
  }

 private:
  ElementwiseFunction function_;
  int64_t period_;  // Of y. 0 if it is as long as x.
  int64_t chunk_;
  ChannelTransform read_x_;
  ChannelTransform read_y_;
  ChannelTransform write_;
  int64_t x_size_;
  int64_t y_size_;
  int64_t result_size_;
};

// Calls function(first, end) for parts of `count` elements, in parallel.
template <typename Function>
void for_each_part(const Frame& frame, int64_t count, int64_t part, const Function& function) {
  frame.threads.run(divide_up(count, part), [&](int64_t task, int /*thread*/) {
    function(task * part, std::min((task + 1) * part, count));
  });
}

// int8 has so few values that any function of one is a table.
void emit_table(Planner& planner, const ChunkedFunction& function, const Value& x,
                const Value& result) {
  std::array<uint8_t, kByteValues> table{};
  std::iota(table.begin(), table.end(), uint8_t{0});
  function.run(table.data(), nullptr, table.data(), 0, kByteValues);
  planner.emit({x, result},
               [table, look_up = planner.cpu().kernels->look_up, x, result](const Frame& frame) {
                 for_each_part(frame, x.count(), kTaskElements, [&](int64_t first, int64_t end) {
                   look_up(table.data(), frame.at(x.buffer) + first,
                           frame.at(result.buffer) + first, end - first);
                 });
               });
}

}  // namespace

std::optional<int64_t> period_of(const Shape& shape, const Value& like) {
  if (!is_broadcastable(shape, like.shape)) {
    return std::nullopt;
  }
  const int64_t count = element_count(shape);
  const auto axis = std::find(shape.begin(), shape.end(), count);
  if (count == 1 || (axis != shape.end() && like.strides().end()[axis - shape.end()] == 1)) {
    return count;
  }
  return std::nullopt;
}

Result<Value> repeating_operand(const Operation& operation, size_t number, const Value& like) {
  const std::optional<int64_t> period = period_of(operation.input(number).shape, like);
  if (operation.is_tuned() && period && *period <= kChunk) {
    return operation.operand(number);
  }
  return operation.broadcast_operand(number, like.layout);
}

Value emit_elementwise(const Operation& operation, const Value& x, const std::optional<Value>& y,
                       ElementwiseFunction function, Encoding encoding) {
  Planner& planner = operation.planner();
  Value result = planner.temporary(x.shape, encoding, x.layout);
  ChunkedFunction chunked(operation, x.encoding, y.value_or(x).encoding, encoding,
                          std::move(function), y && y->count() < x.count() ? y->count() : 0);
  if (operation.is_tuned() && !y && x.type() == DataType::kInt8 && result.type() == x.type()) {
    emit_table(planner, chunked, x, result);
  } else {
    planner.emit({x, y.value_or(x), result}, [chunked = std::move(chunked), x, y,
                                              result](const Frame& frame) {
      for_each_part(frame, x.count(), chunked.task_elements(), [&](int64_t first, int64_t end) {
        chunked.run(frame.at(x.buffer), y ? frame.at(y->buffer) : nullptr, frame.at(result.buffer),
                    first, end);
      });
    });
  }
  return result;
}

void plan_elementwise(const Operation& operation, const Value& x, const std::optional<Value>& y,
                      ElementwiseFunction function) {
  const std::optional<Value> other = y ? std::optional(operation.as_reals(*y)) : std::nullopt;
  operation.define(emit_elementwise(operation, operation.as_reals(x), other, std::move(function),
                                    operation.real_encoding()));
}

}  // namespace outcrop::emulator
