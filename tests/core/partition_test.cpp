#include <catch2/catch.hpp>

#include "core/context.h"
#include "emulator/emulator.h"
#include "support/model_writer.h"

namespace outcrop::test {
namespace {

// The emulator, for one operator only.
class Specialist final : public Backend {
 public:
  explicit Specialist(const Backend& general) : general_(general) {}
  std::string_view name() const override { return "specialist"; }
  Status supports(const Graph& /*graph*/, const Node& node) const override {
    return node.op == "Mul" ? Status::ok() : Status::unsupported("only Mul");
  }
  Result<std::unique_ptr<Segment>> prepare(const Graph& graph,
                                           const GraphPart& part) const override {
    return general_.prepare(graph, part);
  }

 private:
  const Backend& general_;
};

}  // namespace

TEST_CASE("segments on two backends hand their tensors over") {
  const TensorSpec spec = {{1, 2, 1, 2}};
  ModelWriter writer;
  const int x = writer.input(spec);
  const int twice = writer.node("Add", {x, x}, {spec});
  const int product = writer.node("Mul", {twice, x}, {spec});
  writer.output(writer.node("Sub", {product, twice}, {spec}));
  const std::vector<uint8_t> bytes = writer.finish();

  const Cpu cpu = Cpu::from_environment().value();
  const emulator::Emulator general(cpu);
  const Specialist specialist(general);
  ModelFile file =
      read_model_file(AlignedBuffer::copy_of({bytes.data(), static_cast<int64_t>(bytes.size())}))
          .value();
  const auto model =
      Model::create(std::move(file), *find_soc("rk3588"), cpu, {&specialist, &general}).value();
  CHECK(model->parts().size() == 3);

  const auto context = Context::create(model, 0).value();
  std::vector<float> values = {1, 2, 3, 4};
  const rknn_input input = {0, values.data(), 16, 0, RKNN_TENSOR_FLOAT32, RKNN_TENSOR_NCHW};
  rknn_output output = {1, 1, 0, values.data(), 16};
  REQUIRE(context->set_inputs(&input, 1).is_ok());
  REQUIRE(context->run().is_ok());
  REQUIRE(context->get_outputs(&output, 1).is_ok());
  CHECK(values == std::vector<float>{0, 4, 12, 24});
}

}  // namespace outcrop::test
