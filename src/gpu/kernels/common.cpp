#include "gpu/kernels/common.h"

#include "gpu/plan.h"

namespace outcrop::gpu {
namespace {

// All work-items take the same branch on the type, which costs little and saves a program for each
// combination of types. float16 is only stored, so that no cl_khr_fp16 is needed.
constexpr std::string_view kSource = R"cl(
#define KERNEL kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void
#define INLINE static inline __attribute__((always_inline))

typedef global const uchar* Source;
typedef global uchar* Target;

typedef struct {
  int type;
  int offset;
  float scale;
  float zero_point;
} Format;

INLINE float load(Source data, Format format, int index) {
  index += format.offset;
  switch (format.type) {
    case FLOAT32: return ((global const float*)data)[index];
    case FLOAT16: return vload_half(index, (global const half*)data);
    default: return (((global const char*)data)[index] - format.zero_point) * format.scale;
  }
}

INLINE void store(Target data, Format format, int index, float x) {
  index += format.offset;
  switch (format.type) {
    case FLOAT32: ((global float*)data)[index] = x; break;
    case FLOAT16: vstore_half_rte(x, index, (global half*)data); break;
    default:
      ((global char*)data)[index] = convert_char_sat(rint(x / format.scale) + format.zero_point);
  }
}

// Up to four elements, `stride` apart. The lanes beyond `count` repeat the last one.
INLINE float4 load4(Source data, Format format, int index, int stride, int count) {
  if (stride != 1 || count < 4) {
    const int4 at = index + min((int4)(0, 1, 2, 3), (int4)(count - 1)) * stride;
    return (float4)(load(data, format, at.x), load(data, format, at.y), load(data, format, at.z),
                    load(data, format, at.w));
  }
  index += format.offset;
  switch (format.type) {
    case FLOAT32: return vload4(0, (global const float*)data + index);
    case FLOAT16: return vload_half4(0, (global const half*)data + index);
    default:
      return (convert_float4(vload4(0, (global const char*)data + index)) - format.zero_point) *
             format.scale;
  }
}

INLINE void store4(Target data, Format format, int index, int stride, int count, float4 x) {
  if (stride != 1 || count < 4) {
    for (int lane = 0; lane < min(count, 4); ++lane, x = x.yzwx) {
      store(data, format, index + lane * stride, x.x);
    }
    return;
  }
  index += format.offset;
  switch (format.type) {
    case FLOAT32: vstore4(x, 0, (global float*)data + index); break;
    case FLOAT16: vstore_half4_rte(x, 0, (global half*)data + index); break;
    default:
      vstore4(convert_char4_sat(rint(x / format.scale) + format.zero_point), 0,
              (global char*)data + index);
  }
}

// Unlike clamp(), it keeps a NaN.
INLINE float4 bounded(float4 x, float low, float high) {
  x = select(x, (float4)low, x < low);
  return select(x, (float4)high, x > high);
}

// The position along the next axis, counting from the innermost one.
INLINE int next_index(int* rest, int size) {
  const int index = *rest % size;
  *rest /= size;
  return index;
}

INLINE int divide_up(int value, int divisor) { return (value + divisor - 1) / divisor; }
)cl";

}  // namespace

std::string common_source() {
  return fmt::format("#define GROUP_SIZE {}\n#define FLOAT32 {}\n#define FLOAT16 {}\n{}",
                     kGroupSize, static_cast<int>(DataType::kFloat32),
                     static_cast<int>(DataType::kFloat16), kSource);
}

}  // namespace outcrop::gpu
