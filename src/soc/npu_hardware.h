// What differs between the NPU designs, beyond the places of their registers.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "soc/npu_fields.h"

namespace outcrop {

// What a convolution's line and surface strides count, for a cube.
enum class CubeStrides {
  kAtoms,
  kFetchedLines,      // The line stride is that of one line or four, as they are fetched.
  kPastFetchedLines,  // The same, and the surface stride leaves those lines out.
};

// What its line stride counts, for an input of pixels.
enum class PixelStride {
  kAtoms,
  kPixels,
  kAtomsOfImage,
  kNothing,  // The lines follow each other, so the width has to cover their padding.
};

// The unit that a transposition of lanes moves.
enum class TransposedUnit { kByte, kByRegister, kElement };

struct NpuHardware {
  NpuFields fields;
  // What the driver reports as the hardware's version, where that is known.
  std::optional<uint32_t> version;

  int atom_bytes = 16;  // Of one pixel in one surface.
  int words_per_fetch = 2;
  int buffer_banks = 0;  // 0 where the rules of the convolution's buffer are not known.

  // ---- Convolutions
  int size_bias = 0;  // 1 where their sizes are stored less one.
  uint32_t depthwise_mode = 3;
  uint32_t converter_on = 0;
  bool converter_shifts_offset = false;
  CubeStrides cube_strides = CubeStrides::kPastFetchedLines;
  PixelStride pixel_stride = PixelStride::kPixels;
  bool has_small_kernel_tiles = false;
  bool has_small_channel_tiles = false;
  int depthwise_tile_atoms = 4;
  // int8 depthwise weights alternate with zero terms in runs this long. 0: they have none.
  int depthwise_run = 0;
  bool decompresses_weights = false;

  // ---- The pipeline
  int operand_group = 8;  // Channels in one record of a stage's operands.
  // Its stages add first, use whatever they fetch, and clamp. Its element-wise stage can add,
  // divide and multiply in one pass.
  bool has_newer_pipeline = false;
  int pipeline_stride_unit = 1;  // In bytes.
  // Its element-wise port has no 4-bit operands, and float16 goes by other codes in places.
  bool has_early_precision_codes = false;
  uint32_t table_arrangement = 0x68;
  uint32_t channel_maximum_mode = 7;
  TransposedUnit transposed_unit = TransposedUnit::kByRegister;

  // ---- What its files expect of a runtime
  int tasks_per_table_load = 1;
  bool counts_table_loads_apart = false;
  bool ends_submits_at_tables = false;
  // Its chains of convolutions have been decoded.
  bool has_known_chains = false;
  // The words for an input of pixels normalise uint8 already.
  bool has_preset_inputs = false;
  int input_conversion_words = 0;   // How many of them the file lists for each task.
  bool spreads_grey_pixels = true;  // Over all lanes of the converter.
  // A MatMul leaves its result row-major, behind the tensor's place.
  bool leaves_products_unpacked = false;

  // The padding of a pixel input's rows is part of the image that a convolution sees.
  bool reads_row_padding() const {
    return pixel_stride == PixelStride::kPixels || pixel_stride == PixelStride::kNothing;
  }
};

// The design that a file names, such as "RKNPU v2". Null if its registers are not known.
const NpuHardware* find_npu_hardware(std::string_view design);

}  // namespace outcrop
