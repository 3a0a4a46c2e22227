#include "soc/npu_hardware.h"

#include <utility>

namespace outcrop {
namespace {

NpuHardware v2() {
  NpuHardware npu;
  npu.fields = v2_fields();
  npu.version = 0x46495245;
  npu.buffer_banks = 12;
  npu.decompresses_weights = true;
  npu.counts_table_loads_apart = true;
  npu.ends_submits_at_tables = true;
  npu.has_known_chains = true;
  npu.input_conversion_words = 6;
  return npu;
}

NpuHardware lite() {
  NpuHardware npu;
  npu.fields = lite_fields();
  npu.version = 0;
  npu.atom_bytes = 8;
  npu.words_per_fetch = 1;
  npu.buffer_banks = 8;
  npu.converter_on = 1;
  npu.cube_strides = CubeStrides::kAtoms;
  npu.pixel_stride = PixelStride::kAtoms;
  npu.has_small_kernel_tiles = true;
  npu.has_small_channel_tiles = true;
  npu.operand_group = 4;
  npu.has_early_precision_codes = true;
  npu.tasks_per_table_load = 2;
  npu.input_conversion_words = 5;
  npu.spreads_grey_pixels = false;
  return npu;
}

NpuHardware t3() {
  NpuHardware npu;
  npu.fields = t3_fields();
  npu.version = 0x54524548;
  npu.converter_shifts_offset = true;
  npu.cube_strides = CubeStrides::kFetchedLines;
  npu.pixel_stride = PixelStride::kNothing;
  npu.has_small_kernel_tiles = true;
  npu.depthwise_tile_atoms = 2;
  npu.depthwise_run = 1;
  npu.operand_group = 4;
  npu.has_newer_pipeline = true;
  npu.has_preset_inputs = true;
  npu.input_conversion_words = 7;
  npu.leaves_products_unpacked = true;
  return npu;
}

NpuHardware t4() {
  NpuHardware npu;
  npu.fields = t4_fields();
  npu.version = 0x54524549;
  npu.depthwise_mode = 1;
  npu.cube_strides = CubeStrides::kFetchedLines;
  npu.pixel_stride = PixelStride::kAtomsOfImage;
  npu.has_small_kernel_tiles = true;
  npu.depthwise_tile_atoms = 2;
  npu.depthwise_run = 2;
  npu.operand_group = 4;
  npu.has_newer_pipeline = true;
  npu.pipeline_stride_unit = npu.atom_bytes;
  npu.table_arrangement = 0x60;
  npu.transposed_unit = TransposedUnit::kByte;
  npu.input_conversion_words = 9;
  return npu;
}

NpuHardware f2() {
  NpuHardware npu = t4();
  npu.fields = f2_fields();
  npu.version.reset();
  npu.size_bias = 1;
  npu.pixel_stride = PixelStride::kAtoms;
  npu.has_small_kernel_tiles = false;
  npu.depthwise_tile_atoms = 4;
  npu.operand_group = 8;
  npu.table_arrangement = 0x06;
  npu.channel_maximum_mode = 0x25;
  npu.transposed_unit = TransposedUnit::kElement;
  npu.counts_table_loads_apart = true;
  npu.has_preset_inputs = true;
  npu.input_conversion_words = 7;
  return npu;
}

}  // namespace

const NpuHardware* find_npu_hardware(std::string_view design) {
  static const std::pair<std::string_view, NpuHardware> designs[] = {
      {"RKNPU lite", lite()}, {"RKNPU v2", v2()}, {"RKNPU t3", t3()},
      {"RKNPU t4", t4()},     {"RKNPU f2", f2()}, {"RKNPU f3", f2()},
  };
  for (const auto& [name, hardware] : designs) {
    if (name == design) {
      return &hardware;
    }
  }
  return nullptr;
}

}  // namespace outcrop
