// Builds a graph in code: square roots by Newton's method, in a loop that ends when they are exact.
#include <algorithm>
#include <cstdio>

#include "common/program.h"
#include "rknn.hpp"

namespace example {
namespace {

using Node = rknn::Graph::Node;

std::string add_scalar(const rknn::Graph& graph, const std::string& name, float value) {
  return graph.constant(name, {}, rknn::in_memory(&value, sizeof(value)));
}

// It reads "numbers" from the graph around it.
rknn::Graph newton_step() {
  constexpr float kTolerance = 1e-6F;
  rknn::Graph body;
  body.input("round", {{}, RKNN_TENSOR_INT64});
  body.input("goes_on", {{}, RKNN_TENSOR_BOOL});
  body.input("guess", {});
  body.add("quotient", Node("Div", {"numbers", "guess"}));
  body.add("better", Node("Mean", {"guess", "quotient"}));
  body.add("change", Node("Sub", {"better", "guess"}).then("Abs"));
  body.add("shares", Node("Div", {"change", "better"}));
  body.add("largest", Node("ReduceMax", {"shares"}).integers("keepdims", {0}));
  body.output(body.add("is_moving",
                       Node("Greater", {"largest", add_scalar(body, "tolerance", kTolerance)})));
  body.output("better");
  return body;
}

rknn::Model square_roots() {
  const uint8_t yes = 1;
  const rknn::Graph graph;
  graph.input("numbers", {{RKNN_EXT_FREE}});
  graph.constant("yes", {{}, RKNN_TENSOR_BOOL}, rknn::in_memory(&yes, sizeof(yes)));
  graph.output(
      graph.add("roots", Node("Loop", {"", "yes", "numbers"}).graph("body", newton_step())));
  return graph.finish();
}

void print_roots(const Arguments& arguments) {
  std::vector<float> numbers(arguments.size());
  std::transform(arguments.begin(), arguments.end(), numbers.begin(),
                 [](const std::string& text) { return std::stof(text); });
  const rknn::Instance instance(square_roots());
  const rknn::Shape shape = {static_cast<int64_t>(numbers.size())};
  rknn::bind(instance.input(), rknn::Tensor(shape, rknn::in_memory(numbers)));
  const rknn::Tensor roots = rknn::bind_new(instance.output());
  instance.run();
  for (const float root : roots.lock<const float>()) {
    std::printf("%g\n", root);
  }
}

}  // namespace
}  // namespace example

int main(int argc, char** argv) {
  return example::run_program(argc, argv, 1, "POSITIVE_NUMBER...", example::print_roots);
}
