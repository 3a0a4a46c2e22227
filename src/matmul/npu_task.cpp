// Each design's registers come in the order of the vendor's streams. The constants that have no
// comment are the vendor's too, and the same for every product.
#include "matmul/npu_task.h"

namespace outcrop::matmul {
namespace {

constexpr int64_t kBankBytes = 32768;
constexpr int64_t kEntryBytes = 64;
constexpr int64_t kResultAtom = 16;
constexpr int kLiteBanks = 8;
constexpr int kV2Banks = 12;
constexpr int kT4Banks = 8;
constexpr uint32_t kAlternateBanks = 0xE;
constexpr uint32_t kSingleLines = 1U << 29;
constexpr uint32_t kConvolutionBlocks = 0x0D;
constexpr uint32_t kLiteConvolutionBlocks = 0x0F;

int64_t halves(int64_t high, int64_t low) { return high << 16 | low; }

// A task's sizes in the units of the registers, and the stream that they are written to.
class Writer {
 public:
  Writer(const NpuTask& task, std::vector<Command>& words)
      : task(task),
        m(task.rows),
        k(task.depth),
        n(task.columns),
        row_bytes(task.row_bytes()),
        banks(divide_up(m * row_bytes, kBankBytes)),
        entries(divide_up(m * row_bytes, kEntryBytes)),
        other_rows(task.pitch - m),
        is_float(task.element == Element::kFloat16),
        words_(words) {}

  // Consecutive registers.
  void set(uint16_t first, std::initializer_list<int64_t> values) const {
    for (const int64_t value : values) {
      words_.push_back(register_command(first, static_cast<uint32_t>(value)));
      first += sizeof(uint32_t);
    }
  }
  void clear(uint16_t first, uint16_t last) const {
    for (; first <= last; first += sizeof(uint32_t)) {
      set(first, {0});
    }
  }
  void leave_unclamped(uint16_t first) const { set(first, {INT32_MIN, INT32_MAX}); }

  int64_t by_type(int64_t int8, int64_t float16, int64_t int4 = 0) const {
    return is_float ? float16 : task.element == Element::kInt8 ? int8 : int4;
  }
  int64_t precision() const { return by_type(0, 2, 6); }
  // A task with all rows of A fetches four lines at a time, and its line stride is for those.
  int64_t fetch_mode() const { return other_rows == 0 ? 0 : kSingleLines; }
  int64_t line_stride() const { return other_rows == 0 ? 4 * m : task.pitch; }

  const NpuTask& task;
  const int64_t m;
  const int64_t k;
  const int64_t n;
  const int64_t row_bytes;
  const int64_t banks;  // That its rows of A take.
  const int64_t entries;
  const int64_t other_rows;
  const bool is_float;

 private:
  std::vector<Command>& words_;
};

// ---- RK3588, RK3566 and RK3568

void write_early_sizes(const Writer& w, int all_banks, int64_t entries, int64_t converter_off) {
  w.set(0x1020, {halves(w.m, 1), halves(w.k - 1, w.k), w.m, w.m});    // Input, and output.
  w.set(0x1030, {w.n * w.row_bytes, w.row_bytes, 0x01010000 | w.n});  // Kernels.
  w.set(0x1040, {(all_banks - w.banks) << 4 | w.banks, entries});
  w.set(0x104C, {converter_off, 0x10000, 0x10000, 0x10000, 0x10000, 0, 0, 0});
}

// All stages are skipped. `group` surfaces of C come from one tile of kernels.
void write_early_pipeline(const Writer& w, int64_t mode, int64_t grouping, int64_t group,
                          bool is_v2) {
  const int64_t surface = kResultAtom * w.task.pitch;
  w.set(0x400C, {mode, w.by_type(0x80000000, 0xA8000002, 0x38000006), 0});  // Precisions.
  w.set(0x4020, {w.task.c_address, surface});
  w.set(0x4030, {w.m - 1, 0, halves(w.other_rows, w.other_rows), halves(w.n - 1, w.n - 1)});
  w.set(0x4040, {0x53, 0, 0, 0, grouping, 0});
  if (is_v2) {
    w.set(0x4058, {w.n - 1, w.m - 1});
  }
  w.set(0x4060, {0x53, 0, 0, 0, 0x383, 0, 1, 0, 0, 1, 0});
  w.clear(0x4090, 0x40AC);
  w.set(0x40C0, {surface * group, 0});
  w.clear(0x4100, 0x412C);
}

void write_v2(const Writer& w) {
  constexpr int64_t kStrideMask = 0x0FFFFFFF;
  w.set(0x4004, {kAlternateBanks});
  w.set(0x100C, {w.precision() << 7 | w.precision() << 4 | w.fetch_mode(), 0x10, 9});
  write_early_sizes(w, kV2Banks, w.entries, 0xB);
  // The surface stride leaves out the lines that were fetched.
  const int64_t surface_stride = w.task.pitch - (w.other_rows == 0 ? 4 * w.m : w.m);
  w.set(0x1070, {w.task.a_address, 0, 0xF000F, w.line_stride(), surface_stride & kStrideMask,
                 halves(w.m, 1), w.k});
  w.clear(0x1100, 0x1104);
  w.set(0x1110, {w.task.b_address});
  w.clear(0x1140, 0x1184);
  w.set(0x3010, {w.precision() << 8 | w.by_type(1, 1, 0), w.m - 1, w.n - 1, 0});
  w.set(0x3030, {0});
  write_early_pipeline(w, 0x1E4, w.by_type(0x7FC, 0x36E, 0x7FE), w.by_type(8, 4, 8), true);
}

void write_lite(const Writer& w) {
  constexpr int64_t kAtom = 8;
  for (const uint16_t control : {0x1004, 0x2004, 0x3004, 0x4004}) {
    w.set(control, {kAlternateBanks});
  }
  w.set(0x100C, {w.precision() << 8 | w.precision() << 4, 0x10, 9, 0});
  write_early_sizes(w, kLiteBanks, halves(w.m, divide_up(w.m * w.row_bytes, kEntryBytes / 2)), 0xA);
  w.set(0x1070, {w.task.a_address, 0, 0x171C07, w.task.pitch, w.task.pitch});
  // A single row is fetched as a line of atoms, and written in one burst.
  const bool is_one_row = w.task.pitch == 1;
  w.set(0x1084, {halves(is_one_row ? w.row_bytes / kAtom : w.m, 1),
                 is_one_row ? w.by_type(kAtom, kAtom / 2) : w.k});
  w.clear(0x1100, 0x1104);
  w.set(0x1110, {w.task.b_address});
  w.clear(0x1114, 0x114C);
  w.clear(0x1210, 0x1230);
  w.set(0x200C, {w.precision() << 12 | 1});
  w.set(0x300C, {w.precision() << 12, w.m - 1, w.n - 1});
  w.set(0x302C, {0});
  write_early_pipeline(w, is_one_row ? 0x2000108 | (w.n / 2) << 9 : 0x108, w.by_type(0x36C, 0x126),
                       w.by_type(4, 2), false);
}

// ---- RK3562 and RK3576

void write_later_input(const Writer& w, int64_t size, int64_t channels, bool is_t4) {
  w.set(0x1044, {halves(w.m, w.entries), 0xB, 0x10001, 0x10001});  // The converter is off.
  w.clear(0x1054, 0x1068);
  w.set(0x106C, {is_t4 ? 0x20 : 0, 0, 0, size, channels, 0, 0});
  w.set(0x1088,
        {w.task.a_address, is_t4 ? 0xF400F : 0xF000F, w.line_stride(), w.task.pitch, w.task.pitch});
}

void write_later_weights(const Writer& w, int64_t output_size) {
  w.clear(0x1100, 0x1104);
  w.set(0x1110, {w.task.b_address});
  w.clear(0x1140, 0x1144);
  w.set(0x118C, {output_size});
}

void write_later_output(const Writer& w, int64_t mode, int64_t channel_flags) {
  w.set(0x400C, {mode, w.by_type(0x80000000, 0xA0000002), 0, w.task.c_address, w.task.pitch});
  w.set(0x4020, {w.m - 1, 0, w.other_rows, w.n - 1, halves(w.n - 1, channel_flags), w.m - 1});
}

void write_later_elementwise(const Writer& w) {
  w.leave_unclamped(0x406C);
  w.leave_unclamped(0x4074);
  w.set(0x407C, {0x10041C1, 0, 1});
  w.leave_unclamped(0x4088);
}

void write_t4(const Writer& w) {
  for (const uint16_t control : {0x1004, 0x3004, 0x4004}) {
    w.set(control, {kAlternateBanks});
  }
  w.set(0x100C,
        {0x10000000 | w.by_type(0, 0x200120) | w.fetch_mode(), w.other_rows == 0 ? 0x38 : 0xE0, 9});
  w.set(0x1018, {0x180000 | w.banks << 8 | w.banks});
  w.set(0x101C, {w.n * w.row_bytes, 0x20000000 | w.row_bytes, 0x01010000 | w.n});  // Kernels.
  w.set(0x1028, {w.k, halves(w.m, 1), w.m, w.m, 8, halves(w.entries, 0), w.banks << 25});
  write_later_input(w, halves(w.m, 1), w.k, true);
  write_later_weights(w, halves(w.m - 1, w.m - 1));
  w.set(0x3018, {w.by_type(1, 0x200), w.m - 1, w.n - 1, 0});
  write_later_output(w, 0x1E4, w.by_type(0x13, 0x11));
  w.set(0x4038, {w.by_type(0x20041, 0x53), 0, 0, 0});
  w.leave_unclamped(0x4048);
  w.set(0x4050, {w.by_type(0x36E, 0x126), w.by_type(0x80000000, 0)});
  w.leave_unclamped(0x4058);
  w.set(0x4060, {0x13, 0, 0});
  write_later_elementwise(w);
  w.clear(0x4090, 0x40A0);
  w.leave_unclamped(0x40A4);
  w.set(0x40AC, {0, 1, 0, w.task.pitch * w.by_type(4, 2), 0, 0x40102});
  w.clear(0x40C8, 0x40CC);
  w.clear(0x4100, 0x412C);
  w.set(0x8028, {0xC, 0xFFFFFFFF});
}

// No stream of the vendor's is known. This is a compiled 1x1 convolution without its bias, with a
// result of 32 bits. The two cores share the buffer, and the second has its upper half.
void write_f2(const Writer& w) {
  const bool is_second = w.task.core == 1;
  const int64_t first_entry = is_second ? 0x1C00 : 0;
  const int64_t group = w.by_type(8, 4);
  for (const uint16_t control : {0x1004, 0x3004, 0x4004}) {
    w.set(control, {kAlternateBanks});
  }
  w.set(0x100C,
        {w.by_type(0, 0x200120) | w.fetch_mode(), 0xFFF, 9, is_second ? 0x4000040B : 0x40000404});
  w.set(0x101C, {w.n * w.row_bytes, w.row_bytes, w.n - 1});  // Kernels.
  w.set(0x1028,
        {halves(w.entries, w.k - 1), halves(w.m - 1, 0), halves(2 * w.k, w.m - 1), w.m - 1});
  w.set(0x1038, {is_second ? 0x10E : 7, halves(w.entries, first_entry),
                 halves(first_entry + 0x1000, first_entry)});
  write_later_input(w, halves(w.m - 1, 0), w.k - 1, false);
  w.set(0x109C, {0});
  write_later_weights(w, halves(w.m - 1, 0));
  w.set(0x3018, {w.by_type(0x10000001, 0x10000200), w.m - 1, w.n - 1, 0});
  write_later_output(w, 0x40000004, 0x710);
  w.set(0x4038, {w.by_type(0x120081, 0x100093), 0});
  w.set(0x4044, {w.by_type(1, 2)});
  w.leave_unclamped(0x4048);
  w.set(0x4050, {w.by_type(0x80011010, 0x21010) | (group - 1)});
  w.leave_unclamped(0x4058);
  w.set(0x4060, {0x903});
  write_later_elementwise(w);
  w.clear(0x4090, 0x409C);
  w.leave_unclamped(0x40A4);
  w.set(0x40AC, {0, 1, 0, group * w.task.pitch - w.m, 0, 0x4440100});
  w.set(0x40C8, {0, 0, 0x40FFFF});
  w.clear(0x4100, 0x4120);
  w.clear(0x4140, 0x4154);
  for (const uint16_t table : {0x4130, 0x4160, 0x4170, 0x4174}) {
    w.set(table, {0});
  }
  w.clear(0x4184, 0x4194);
}

}  // namespace

NpuTaskLimits find_task_limits(const Product& product, int64_t depth) {
  constexpr int64_t kMostRows = 2047;
  constexpr int64_t kMostColumns = 8160;
  constexpr int64_t kMostT4DataBanks = 6;
  const MatmulCommands design = product.rules->commands;
  const int64_t row_bytes = bytes_of(depth, product.types.a);
  const int64_t tile_columns = product.types.tiles.b_columns;
  // One tile of kernels must fit beside the rows. On RK356x all kernels of a task must.
  const int64_t tile_banks = divide_up(tile_columns * row_bytes, kBankBytes);
  const int64_t data_banks = design == MatmulCommands::kLite ? 2
                             : design == MatmulCommands::kT4
                                 ? std::min(kMostT4DataBanks, kT4Banks - tile_banks)
                                 : 4;
  NpuTaskLimits limits = {std::min({data_banks * kBankBytes / row_bytes, kMostRows, product.m}),
                          kMostColumns};
  if (design == MatmulCommands::kLite && product.m > 1) {
    const int64_t free_banks = kLiteBanks - divide_up(limits.rows * row_bytes, kBankBytes);
    limits.columns = std::min(free_banks * kBankBytes / row_bytes, kMostColumns);
  }
  limits.columns = limits.columns / tile_columns * tile_columns;
  return limits;
}

uint32_t write_task(MatmulCommands design, const NpuTask& task, std::vector<Command>& words) {
  const Writer writer(task, words);
  switch (design) {
    case MatmulCommands::kLite: write_lite(writer); return kLiteConvolutionBlocks;
    case MatmulCommands::kT4: write_t4(writer); break;
    case MatmulCommands::kF2: write_f2(writer); break;
    default: write_v2(writer);
  }
  return kConvolutionBlocks;
}

}  // namespace outcrop::matmul
