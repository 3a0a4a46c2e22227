#include <algorithm>

#include "fuzz/npu_model.h"
#include "soc/npu_design.h"
#include "soc/npu_hardware.h"
#include "soc/weight_compression.h"

namespace outcrop::fuzz {
namespace {

using Node = NpuModel::Node;

constexpr int64_t kRows = 2;
constexpr int64_t kColumns = 4;
constexpr int64_t kChannels = 16;
constexpr int64_t kStoredChannels = 32;

void set_size(Node& node, PairFields fields, int64_t bias) {
  node.set(fields.x, kColumns - bias);
  node.set(fields.y, kRows - bias);
}

void set_both(Node& node, PairFields fields, int64_t value) {
  node.set(fields.x, value);
  node.set(fields.y, value);
}

void set_pipeline(Node& node, const NpuFields& fields) {
  set_size(node, fields.output.size_less_one, 1);
  node.set(fields.output.channels_less_one, kChannels - 1);
  node.set(fields.output.real_channels_less_one, kChannels - 1);
  node.set(fields.output.goes_to_memory, 1);
  node.set(fields.output.converter.scale, 1);
  node.point(fields.output.address, node.output);
  for (const RegisterField field :
       {fields.output.converter.shift, fields.output.converter.offset, fields.output.line_notch,
        fields.output.group_surfaces_less_one, fields.output.transposed_size_less_one.x,
        fields.output.dense_lines, fields.output.surface_stride, fields.first_stage.is_skipped,
        fields.first_stage.shifts.positive, fields.first_stage.shifts.negative,
        fields.first_stage.multiplier, fields.second_stage.addend, fields.second_stage.multiplier,
        fields.second_stage.limits.high, fields.pipeline_precision, npu_register::kZeroTerm,
        npu_register::kFirstStageConfig, npu_register::kFirstOperand}) {
    node.set(field, 0);
  }
  node.set(npu_register::kSecondStageConfig, 0x53);
}

Node convolution(const NpuHardware& npu) {
  const ConvolutionFields& fields = npu.fields.convolution;
  const int64_t bias = npu.size_bias;
  Node node = {"Conv", {kPicture, kWeights, kBiases}, kFeatures, 0x1D};
  set_size(node, fields.size, bias);
  set_both(node, fields.kernel_size, 1 - bias);
  set_both(node, fields.stride, 1);
  set_both(node, fields.pad, 0);
  node.set(npu_register::kTopPad, 0);
  node.set(fields.pixel_format, 10);
  node.set(fields.channels, kChannels - bias);
  node.set(fields.fetched_rows, 1);
  node.set(fields.line_stride, 0);
  node.set(fields.surface_stride, 0);
  node.set(fields.converter.toggle, 0);
  node.set(fields.converter.lanes[0].scale, 1);
  node.set(fields.kernel_count, kChannels - bias);
  node.set(fields.kernel_bytes, kStoredChannels);
  node.set(fields.output_width, kColumns - bias);
  node.set(fields.output_pixels, kRows * kColumns - bias);
  node.set(fields.data_banks, 1);
  node.set(fields.weight_banks, 1);
  node.set(fields.accumulator_shift, 1);
  node.point(fields.input_address, kPicture);
  node.point(fields.weight_address, kWeights);
  set_pipeline(node, npu.fields);
  node.set(npu.fields.first_stage.channel_operands, 0x7);
  node.point(npu.fields.first_stage.channel_operand_address, kBiases);
  node.set(npu.fields.first_stage.constant_operands, 0xF);
  node.point(npu.fields.first_stage.constant_operand_address, kBiases);
  node.set(npu.fields.elementwise.is_skipped, 1);
  return node;
}

// With a lookup table behind it.
Node addition(const NpuHardware& npu) {
  constexpr int64_t kReach = 256;
  const NpuFields& fields = npu.fields;
  Node node = {"Add", {kFeatures, kFeatures}, kSums, 0x18};
  set_size(node, fields.source.size_less_one, 1);
  node.set(fields.source.channels_less_one, kChannels - 1);
  node.set(fields.source.precision, 0);
  node.set(fields.source.upsamples, 0);
  node.point(fields.source.port.address, kFeatures);
  set_pipeline(node, fields);
  node.set(fields.elementwise.uses_port, 1);
  node.set(fields.elementwise.operation, 2);
  node.set(fields.elementwise.operand_mode, 1);
  node.set(fields.elementwise.operand_size, 1);
  node.set(fields.elementwise.converter.scale, 1);
  node.point(fields.elementwise.port.address, kFeatures);
  node.set(fields.table.arrangement, npu.table_arrangement);
  node.set(fields.table.low_step_bits, 1);
  node.set(fields.table.start, -kReach);
  node.set(fields.table.end, kReach);
  node.set(npu_register::kTableSelect, 0x20000);
  node.set(npu_register::kTableData, 1);
  return node;
}

Node pooling(const NpuHardware& npu) {
  const PoolingFields& fields = npu.fields.pooling;
  Node node = {"MaxPool", {kSums}, kPooled, 0x60};
  set_size(node, fields.size_less_one, 1);
  set_size(node, fields.output_size_less_one, 1);
  set_both(node, fields.window_less_one, 1);
  set_both(node, fields.pad, 1);
  set_both(node, fields.reciprocal, 1);
  node.set(fields.channels_less_one, kChannels - 1);
  node.set(fields.reads_memory, 1);
  node.set(fields.method, 1);
  node.set(fields.precision, 0);
  node.set(fields.input_line_stride, kColumns * npu.atom_bytes);
  node.set(fields.output_surface_stride, 0);
  node.point(fields.input_address, kSums);
  node.point(fields.output_address, kPooled);
  return node;
}

}  // namespace

void Node::set(RegisterField field, int64_t value) {
  if (field.exists()) {
    const auto is_its = [&](Command word) { return word.address == field.address; };
    auto word = std::find_if(words.begin(), words.end(), is_its);
    word = word != words.end() ? word : words.insert(word, register_command(field.address, 0));
    word->value = field.with(word->value, value);
  }
}

void Node::point(RegisterField field, int32_t tensor) {
  if (field.exists()) {
    set(field, 0);
    relocations.push_back({field.address, tensor, 0});
  }
}

NpuModel::NpuModel(std::string_view soc_name) : soc(find_soc(soc_name)) {
  using file::Layout;
  using Kind = file::TensorKind;
  constexpr auto kInt8 = file::ElementType::Int8;
  const Shape image = {1, kChannels, kRows, kColumns};
  const Shape blocks = {1, kChannels / soc->atom_bytes, kRows, kColumns, soc->atom_bytes};
  const std::vector<uint8_t> ones(kRoom, 1);
  tensors = {
      {},
      {Kind::Input, kInt8, Layout::Nc1hwc2, {1, 3, kRows, kColumns}, {1, 1, kRows, kColumns, 3}},
      {Kind::Weight,
       kInt8,
       Layout::TiledWeight,
       {kChannels, 3, 1, 1},
       {1, 1, 1, 1, kChannels, kStoredChannels},
       0,
       kRoom,
       ones},
      {Kind::Weight, file::ElementType::Int32, Layout::Plain, {kChannels}, {}, kRoom, kRoom, ones},
      {Kind::Internal, kInt8, Layout::Nc1hwc2, image, blocks, 0, kRoom},
      {Kind::Internal, kInt8, Layout::Nc1hwc2, image, blocks, kRoom, kRoom},
      {Kind::Output, kInt8, Layout::Nc1hwc2, image, blocks, 0, kRoom}};
  tensors[kPicture].size = kRoom;
  const NpuHardware& npu = *find_npu_hardware(soc->npu_design);
  nodes = {convolution(npu), addition(npu), pooling(npu)};
}

// Streams of zeros are valid.
void NpuModel::compress_weights() {
  constexpr size_t kStreamBytes = 64;
  tensors[kWeights].data.assign(kWeightStreams * kStreamBytes, 0);
  tensors[kWeights].stream_count = kWeightStreams;
  const ConvolutionFields fields = v2_fields().convolution;
  nodes[0].set(fields.is_compressed, 1);
  RegisterField size = fields.first_stream_size;
  for (int stream = 0; stream < kWeightStreams; ++stream, size.address += 4) {
    nodes[0].set(size, 1);
  }
}

}  // namespace outcrop::fuzz
