#include "gpu/kernels/lines.h"

#include <utility>

#include "gpu/kernels/common.h"

namespace outcrop::gpu {
namespace {

// A team of work-items shares each line, so that a few long lines still fill the device.
constexpr std::string_view kSource = R"cl(
enum { SOFTMAX, LOG_SOFTMAX, MAXIMUM, SUM, MEAN };

KERNEL along_lines(Source input, Format input_format, Target result, Format result_format,
                   int lines, int size, int inner, int team, int function) {
  local float maxima[GROUP_SIZE];
  local float sums[GROUP_SIZE];
  int line = get_global_id(0);
  const int member = next_index(&line, team);
  const int own = get_local_id(0);
  const int leader = own - member;
  const int start = line / inner * size * inner + line % inner;
  // The work-items that fill up the last group have nothing to do, but must reach the barriers.
  const int end = line < lines ? size : 0;

  float largest = -INFINITY;
  for (int i = member; function <= MAXIMUM && i < end; i += team) {
    largest = fmax(largest, load(input, input_format, start + i * inner));
  }
  maxima[own] = largest;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int i = 0; i < team; ++i) {
    largest = fmax(largest, maxima[leader + i]);
  }

  float sum = 0.0f;
  for (int i = member; function != MAXIMUM && i < end; i += team) {
    const float x = load(input, input_format, start + i * inner);
    sum += function < MAXIMUM ? exp(x - largest) : x;
  }
  sums[own] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);
  sum = 0.0f;
  for (int i = 0; i < team; ++i) {
    sum += sums[leader + i];
  }

  for (int i = member; function < MAXIMUM && i < end; i += team) {
    const float x = load(input, input_format, start + i * inner) - largest;
    store(result, result_format, start + i * inner, function == SOFTMAX ? exp(x) / sum : x - log(sum));
  }
  if (function >= MAXIMUM && member == 0 && line < lines) {
    store(result, result_format, line,
          function == MAXIMUM ? largest : function == SUM ? sum : sum / size);
  }
}
)cl";

std::string source() { return common_source().append(kSource); }

// A power of two, so that a team never spans two groups.
int64_t team_size(int64_t line_size) {
  constexpr int64_t kFewestElements = 8;
  int64_t team = 1;
  while (team < kGroupSize && 2 * team * kFewestElements <= line_size) {
    team *= 2;
  }
  return team;
}

}  // namespace

void emit_lines(Planner& planner, LineFunction function, int64_t size, int64_t inner,
                const Value& input, const Value& result) {
  const int64_t lines = input.count() / size;
  const int64_t team = team_size(size);
  Step step = {source, "along_lines", lines * team};
  step.add_value(input);
  step.add_value(result);
  for (const int64_t number : {lines, size, inner, team, static_cast<int64_t>(function)}) {
    step.add_struct(to_int(number));
  }
  planner.emit(std::move(step));
}

}  // namespace outcrop::gpu
