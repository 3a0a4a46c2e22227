#include "gpu/kernels/convolve.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/arithmetic.h"
#include "base/half.h"
#include "gpu/kernels/common.h"
#include "gpu/kernels/map.h"

namespace outcrop::gpu {
namespace {

constexpr int64_t kTileColumns = 4;

// A work-item keeps the sums of four pixels of a row and four output channels in registers, so
// eight vector loads feed 64 multiplications. Neighbouring work-items read the same pixels and
// neighbouring weights. Nothing goes through local memory, which on a Mali is only the cache.
//
// The types of the input and the weights are fixed when the program is built, which keeps branches
// out of the inner loop.
constexpr std::string_view kSource = R"cl(
#if HALF_INPUT
typedef half Input;
#define READ(index) vload_half(index, input)
#define READ4(index) vload_half4(0, input + (index))
#else
typedef float Input;
#define READ(index) input[index]
#define READ4(index) vload4(0, input + (index))
#endif

#if HALF_WEIGHTS
typedef half Weight;
#define WEIGHTS(block) vloada_half4(block, weights)
#else
typedef float4 Weight;
#define WEIGHTS(block) weights[block]
#endif

#define EACH_PIXEL _Pragma("unroll") for (int i = 0; i < TILE_COLUMNS; ++i)

// Output `o` and tap `t` meet the input at (o * step - pad + t * dilation) / spread, if that is a
// whole number. The stride is the spread of a transposed convolution, and the step of any other.
typedef struct {
  int inputs;
  int outputs;
  int taps;
  int step;
  int spread;
  int dilation;
  int pad;
} Axis;

typedef struct {
  int offset;
  int sample;
  int row;
  int column;
  int group;
} Strides;

typedef struct {
  Axis rows;
  Axis columns;
  Strides input;
  Strides result;
  int samples;
  int groups;
  int depth;
  int outputs;  // Of one group.
  int column_tiles;
  int group_channels;  // From the finish's first channel for one group to that for the next.
} Layer;

INLINE bool find_source(Axis axis, int output, int tap, int* source) {
  *source = output * axis.step - axis.pad + tap * axis.dilation;
  return axis.spread == 1 || next_index(source, axis.spread) == 0;
}

#if DEPTHWISE
// `left` channels remain, and a vector must not reach beyond the last.
INLINE void add_tap(float4* sums, global const Input* input, const int* at, const bool* is_inside,
                    int left, global const Weight* weights, int block) {
  const float4 weight = WEIGHTS(block);
  EACH_PIXEL {
    const float4 x = left >= 4 ? READ4(at[i])
                               : (float4)(READ(at[i]), READ(at[i] + min(1, left - 1)),
                                          READ(at[i] + min(2, left - 1)), 0.0f);
    sums[i] += (is_inside[i] ? x : (float4)0.0f) * weight;
  }
}
#else
INLINE void add_tap(float4* sums, global const Input* input, const int* at, const bool* is_inside,
                    int depth, global const Weight* weights, int block, int blocks) {
  int k = 0;
  for (; k + 4 <= depth; k += 4, block += 4 * blocks) {
    const float4 w0 = WEIGHTS(block);
    const float4 w1 = WEIGHTS(block + blocks);
    const float4 w2 = WEIGHTS(block + 2 * blocks);
    const float4 w3 = WEIGHTS(block + 3 * blocks);
    EACH_PIXEL {
      const float4 read = READ4(at[i] + k);
      const float4 x = is_inside[i] ? read : (float4)0.0f;
      sums[i] = sums[i] + x.x * w0 + x.y * w1 + x.z * w2 + x.w * w3;
    }
  }
  for (; k < depth; ++k, block += blocks) {
    const float4 weight = WEIGHTS(block);
    EACH_PIXEL {
      const float read = READ(at[i] + k);
      sums[i] += (is_inside[i] ? read : 0.0f) * weight;
    }
  }
}
#endif

KERNEL convolve(global const Input* input, global const Weight* weights, Layer layer,
                FINISH_PARAMETERS) {
  const Axis rows = layer.rows;
  const Axis columns = layer.columns;
  const int blocks = divide_up(layer.outputs, 4);
  int sample = get_global_id(0);
  const int block = next_index(&sample, blocks);
  int tile = next_index(&sample, layer.column_tiles);
  const int row = next_index(&sample, rows.outputs);
  const int group = next_index(&sample, layer.groups);
  if (sample >= layer.samples) {
    return;
  }
  // A tile's pixels are `spread` apart, so that the same taps meet the input for all of them.
  const int phase = next_index(&tile, columns.spread);
  const int column = tile * TILE_COLUMNS * columns.spread + phase;
  const int channel = block * 4;
  const int start = layer.input.offset + sample * layer.input.sample + group * layer.input.group +
                    (DEPTHWISE ? channel : 0);

  float4 sums[TILE_COLUMNS];
  EACH_PIXEL { sums[i] = 0.0f; }
  for (int tap_row = 0; tap_row < rows.taps; ++tap_row) {
    int y;
    if (!find_source(rows, row, tap_row, &y) || y < 0 || y >= rows.inputs) {
      continue;
    }
    for (int tap_column = 0; tap_column < columns.taps; ++tap_column) {
      int first_x;
      if (!find_source(columns, column, tap_column, &first_x)) {
        continue;
      }
      int at[TILE_COLUMNS];
      bool is_inside[TILE_COLUMNS];
      EACH_PIXEL {
        const int x = first_x + i * columns.step;
        is_inside[i] = x >= 0 && x < columns.inputs;
        at[i] = start + y * layer.input.row + (is_inside[i] ? x : 0) * layer.input.column;
      }
      const int tap = (group * rows.taps + tap_row) * columns.taps + tap_column;
      const int first_block = tap * layer.depth * blocks + block;
#if DEPTHWISE
      add_tap(sums, input, at, is_inside, layer.outputs - channel, weights, first_block);
#else
      add_tap(sums, input, at, is_inside, layer.depth, weights, first_block, blocks);
#endif
    }
  }

  // The sums move up, so that a loop serves without an index that would put them in memory.
  const int line = sample * layer.result.sample + row * layer.result.row +
                   group * layer.result.group + channel;
  const int end = min(column + TILE_COLUMNS * columns.spread, columns.outputs);
  for (int x = column; x < end; x += columns.spread) {
    FINISH(sums[0], group * layer.group_channels + channel, line + x * layer.result.column,
           layer.outputs - channel);
    EACH_PIXEL { sums[i] = sums[min(i + 1, TILE_COLUMNS - 1)]; }
  }
}
)cl";

std::string source() {
  return fmt::format("{}{}#define TILE_COLUMNS {}\n{}", common_source(), finish_source(),
                     kTileColumns, kSource);
}

struct AxisArgument {
  cl_int inputs;
  cl_int outputs;
  cl_int taps;
  cl_int step;
  cl_int spread;
  cl_int dilation;
  cl_int pad;
};

struct StridesArgument {
  cl_int offset;
  cl_int sample;
  cl_int row;
  cl_int column;
  cl_int group;
};

struct LayerArgument {
  AxisArgument rows;
  AxisArgument columns;
  StridesArgument input;
  StridesArgument result;
  cl_int samples;
  cl_int groups;
  cl_int depth;
  cl_int outputs;
  cl_int column_tiles;
  cl_int group_channels;
};

AxisArgument axis_argument(Planner& planner, const WindowAxis& window, bool is_transposed,
                           int64_t inputs, int64_t outputs) {
  const int64_t step = is_transposed ? 1 : window.stride;
  if (outputs * step + window.span(kTileColumns) + window.pad > kMostElements) {
    planner.fail(Status::unsupported("its window reaches too far"));
  }
  return {to_int(inputs),
          to_int(outputs),
          to_int(window.kernel),
          to_int(step),
          to_int(is_transposed ? window.stride : 1),
          to_int(window.dilation),
          to_int(is_transposed ? window.extent() - 1 - window.pad : window.pad)};
}

StridesArgument strides_argument(const Value& value) {
  return {to_int(value.offset), to_int(value.strides[kSample]), to_int(value.strides[kRow]),
          to_int(value.strides[kColumn]), to_int(value.strides[kGroup])};
}

// ---- Weights: row-major, with the outputs filled up to whole vectors

Shape packed_shape(Shape shape) {
  shape[kOutput] = round_up(shape[kOutput], kLanes);
  return shape;
}

std::vector<float> read_packed(const Value& filter, Bytes bytes) {
  const Shape shape = packed_shape(filter.shape);
  std::vector<float> packed(element_count(shape));
  for (int64_t line = 0; line < product(shape, 0, kOutput); ++line) {
    int64_t start = filter.offset;
    for (int64_t axis = kDepth, rest = line; axis >= 0; rest /= shape[axis--]) {
      start += rest % shape[axis] * filter.strides[axis];
    }
    for (int64_t output = 0; output < filter.shape[kOutput]; ++output) {
      const double stored =
          load_element(filter.type(), bytes.data(), start + output * filter.strides[kOutput]);
      packed[line * shape[kOutput] + output] =
          static_cast<float>((stored - filter.encoding.zero_point) * filter.encoding.scale);
    }
  }
  return packed;
}

// Empty if a weight would overflow, or change at all unless it may be rounded.
std::vector<Half> narrowed(const std::vector<float>& weights, bool may_round) {
  std::vector<Half> halves;
  halves.reserve(weights.size());
  for (const float weight : weights) {
    const float rounded = to_float(halves.emplace_back(to_half(weight)));
    if (rounded != weight && !(may_round && std::isfinite(rounded))) {
      return {};
    }
  }
  return halves;
}

struct Weights {
  BufferId buffer = kNoBuffer;
  bool is_half = false;
};

Weights pack_weights(Planner& planner, const Layer& layer) {
  const Value& filter = layer.filter;
  const Shape shape = packed_shape(filter.shape);
  const Bytes bytes = planner.borrowed_bytes(filter);
  // A rehearsal goes this way too, and so checks the size.
  if (bytes.empty() || !planner.needs_data()) {
    const bool is_half = filter.type() == DataType::kFloat16;
    const Value room =
        planner.temporary(shape, is_half ? kHalfValues : kRealValues, row_major(shape));
    planner.emit(copy_step(planner, filter, room.sliced(kOutput, {0, 1, filter.shape[kOutput]})));
    return {room.buffer, is_half};
  }
  const std::vector<float> reals = read_packed(filter, bytes);
  const bool may_round = planner.options().allows_float16;
  if (may_round || layer.input.type() == DataType::kFloat16) {
    if (const std::vector<Half> halves = narrowed(reals, may_round); !halves.empty()) {
      return {planner.upload(halves), true};
    }
  }
  return {planner.upload(reals), false};
}

// ---- Better forms of the same layer

// Groups of one channel become one group, whose vectors run across them.
bool make_depthwise(Layer& layer, Value& result) {
  const Shape& shape = layer.filter.shape;
  if (shape[kFilterGroup] == 1 || shape[kDepth] > 1 || shape[kOutput] > 1 ||
      !layer.has_channels_in_groups || layer.input.strides[kGroup] != 1 ||
      result.strides[kGroup] != 1) {
    return false;
  }
  layer.filter = layer.filter.transposed({kOutput, kTapRow, kTapColumn, kDepth, kFilterGroup});
  for (Value* value : {&layer.input, &result}) {
    *value = value->transposed({kSample, kRow, kColumn, kChannel, kGroup});
  }
  return true;
}

// Without a window all pixels are one row, and only its last tile is short.
void join_rows(Layer& layer, Value& result) {
  const auto is_point = [](const WindowAxis& axis) {
    return axis.kernel == 1 && axis.stride == 1 && axis.pad == 0;
  };
  const auto joined = [](const Value& value) {
    const Shape& shape = value.shape;
    return value.reshaped({1, 1, product(shape, kSample, kGroup), shape[kGroup], shape[kChannel]});
  };
  const std::optional<Value> input = joined(layer.input);
  const std::optional<Value> output = joined(result);
  if (is_point(layer.window.rows) && is_point(layer.window.columns) && input && output &&
      std::equal(result.shape.begin(), result.shape.begin() + kGroup, layer.input.shape.begin())) {
    layer.input = *input;
    result = *output;
  }
}

}  // namespace

Value as_layer_input(Planner& planner, const Value& value, const AxisOrder& order) {
  if (!is_float(value.type())) {
    return planner.dense(value, order, kRealValues);
  }
  // A part of a Split is read where it lies.
  return value.strides[order.back()] == 1 ? value : planner.dense(value, order);
}

void emit_layer(Planner& planner, Layer layer, const Finish& finish, Value result) {
  const bool is_depthwise = make_depthwise(layer, result);
  join_rows(layer, result);
  const Shape& from = layer.input.shape;
  const Shape& to = result.shape;
  const Window& window = layer.window;
  const int64_t spread = layer.is_transposed ? window.columns.stride : 1;
  const int64_t column_tiles = divide_up(to[kColumn], kTileColumns * spread) * spread;
  const LayerArgument argument = {
      axis_argument(planner, window.rows, layer.is_transposed, from[kRow], to[kRow]),
      axis_argument(planner, window.columns, layer.is_transposed, from[kColumn], to[kColumn]),
      strides_argument(layer.input),
      strides_argument(result),
      to_int(to[kSample]),
      to_int(to[kGroup]),
      to_int(layer.filter.shape[kDepth]),
      to_int(to[kChannel]),
      to_int(column_tiles),
      to_int(layer.has_channels_in_groups ? to[kChannel] : 0)};
  const Weights weights = pack_weights(planner, layer);

  Step step = {
      source, "convolve",
      to[kSample] * to[kGroup] * to[kRow] * column_tiles * divide_up(to[kChannel], kLanes)};
  step.options = fmt::format("-DDEPTHWISE={:d} -DHALF_INPUT={:d} -DHALF_WEIGHTS={:d}", is_depthwise,
                             layer.input.type() == DataType::kFloat16, weights.is_half);
  step.add_buffer(layer.input.buffer);
  step.add_buffer(weights.buffer);
  step.add_struct(argument);
  add_finish(planner, finish, result, step);
  planner.emit(std::move(step));
}

}  // namespace outcrop::gpu
