// A file's commands are checked before any device sees them.
#include "fuzz/npu_model.h"
#include "model/rknn/container.h"
#include "model/rknn/tables.h"
#include "soc/task_list.h"
#include "support/client.h"

namespace outcrop::test {
namespace {

using fuzz::NpuModel;
using Container = NpuModel::Container;

// It points into `bytes`.
rknn::File tables_in(const std::vector<uint8_t>& bytes) {
  const Bytes all(bytes.data(), static_cast<int64_t>(bytes.size()));
  return rknn::read_tables(rknn::open_container(all).value(), nullptr, 0).value();
}

// Changes one word of the first task's trailer.
template <typename Change>
std::vector<uint8_t> with_trailer_word(size_t number, Change change) {
  std::vector<uint8_t> bytes = NpuModel("rk3588").finish();
  const rknn::File file = tables_in(bytes);
  const size_t word = trailer_of(file.task_records.element<TaskRecord>(0)) + number;
  uint8_t* place = &bytes[file.registers.data() - bytes.data() + word * kCommandSize];
  const Command changed = change(load_unaligned<Command>(place));
  std::memcpy(place, &changed, sizeof(changed));
  return bytes;
}

}  // namespace

TEST_CASE("an address may reach the last byte of its buffer, and no further") {
  const ScopedVariable backend("RKNN_BACKEND", "simulator");
  NpuModel model(GENERATE("rk3566", "rk3588"));
  model.container = GENERATE(Container::kLoose, Container::kLinked);
  REQUIRE(rknn_run(Client(model.finish()), nullptr) == RKNN_SUCC);
  // The pooling reads the last of the internal tensors.
  uint32_t& offset = model.nodes.back().relocations.front().offset;
  offset = fuzz::kRoom - 1;
  REQUIRE(Client(model.finish()).attr(RKNN_QUERY_OUTPUT_ATTR).n_elems > 0);
  offset = fuzz::kRoom;
  check_init_refusal(RKNN_ERR_MODEL_INVALID, "1024 bytes into a buffer of 1024", model.finish());
}

TEST_CASE("every relocation is held to its own buffer") {
  const ScopedVariable backend("RKNN_BACKEND", "simulator");
  NpuModel model("rv1106");
  model.container = Container::kCompact;
  for (NpuModel::Node& node : model.nodes) {
    for (NpuModel::Relocation& relocation : node.relocations) {
      CAPTURE(node.op, relocation.address);
      relocation.offset = 1U << 31;
      rknn_context context = 0;
      std::vector<uint8_t> bytes = model.finish();
      const LogCapture log;
      CHECK(rknn_init(&context, bytes.data(), bytes.size(), 0, nullptr) == RKNN_ERR_MODEL_INVALID);
      relocation.offset = 0;
    }
  }
}

TEST_CASE("a task leads to the next one, and nowhere else") {
  const ScopedVariable backend("RKNN_BACKEND", "simulator");
  const auto check_refused = [](const std::vector<uint8_t>& bytes) {
    check_init_refusal(RKNN_ERR_MODEL_INVALID, "task 0 does not lead to the next", bytes);
  };
  check_refused(with_trailer_word(0, [](Command link) { return link.with(0); }));
  check_refused(with_trailer_word(0, [](Command link) { return link.with(link.value + 8); }));
  check_refused(with_trailer_word(0, [](Command /*link*/) { return Command{}; }));
  check_refused(with_trailer_word(1, [](Command length) { return length.with(0xFFFF); }));
  check_refused(with_trailer_word(2, [](Command /*barrier*/) { return kNextAddressCommand; }));

  NpuModel model("rk3588");
  model.container = GENERATE(Container::kLoose, Container::kLinked);
  model.nodes[0].words.push_back(kNextAddressCommand.with(64));
  check_refused(model.finish());
}

TEST_CASE("the commands of an old container stay out of a tensor that claims to hold them") {
  const ScopedVariable backend("RKNN_BACKEND", "simulator");
  NpuModel model("rk3588");
  model.container = Container::kLoose;
  model.tensors.push_back({file::TensorKind::Registers});
  model.tensors.back().data.resize(kCommandSize);
  model.nodes[0].words.resize(1000, model.nodes[0].words.back());
  CHECK(rknn_run(Client(model.finish()), nullptr) == RKNN_SUCC);
}

TEST_CASE("the commands stay out of the weights if their tensor is an output") {
  const ScopedVariable backend("RKNN_BACKEND", "simulator");
  NpuModel model("rk3588");
  model.nodes[0].words.resize(1000, model.nodes[0].words.back());
  const std::vector<uint8_t> sound = model.finish();
  const rknn::File lists = tables_in(sound);
  const auto store = [&](int32_t index, file::TensorKind kind, Bytes data) {
    model.tensors[index].kind = kind;
    model.tensors[index].data.assign(data.data(), data.data() + data.size());
  };
  store(fuzz::kNothing, file::TensorKind::Tasks, lists.task_records);
  store(fuzz::kPooled, file::TensorKind::Registers, lists.registers);

  // The writer adds its own two lists behind the output, where they would make room.
  std::vector<uint8_t> bytes = model.finish();
  const auto* tensors = tables_in(bytes).graph->tensors();
  for (const uint32_t index : {tensors->size() - 2, tensors->size() - 1}) {
    const auto* table = reinterpret_cast<const flatbuffers::Table*>(tensors->Get(index));
    bytes[table->GetAddressOf(file::Tensor::VT_KIND) - bytes.data()] = 0;
  }
  CHECK(rknn_run(Client(bytes), nullptr) == RKNN_SUCC);
}

TEST_CASE("the simulator refuses a task that would keep it busy for hours") {
  const ScopedVariable backend("RKNN_BACKEND", "simulator");
  const ConvolutionFields fields = t4_fields().convolution;
  NpuModel model("rk3562");
  model.tensors[fuzz::kWeights].data.resize(size_t{31} * 31 * 32 * 16);
  NpuModel::Node& node = model.nodes[0];
  node.set(fields.kernel_size.x, 31);
  node.set(fields.kernel_size.y, 31);
  node.set(fields.kernel_bytes, int64_t{31} * 31 * 32);
  node.set(fields.output_width, 2047);
  node.set(fields.output_pixels, int64_t{2047} * 2047);
  const Client client(model.finish());
  check_refusal(RKNN_ERR_MODEL_INVALID, "as no NPU could",
                [&] { return rknn_run(client, nullptr); });
}

}  // namespace outcrop::test
