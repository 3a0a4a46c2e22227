// compare_layers MODEL FOLDER: runs each node alone on the numpy reference's tensors, which lie in
// FOLDER, and prints each int8 result's largest distance from the reference's, in steps.
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <nlohmann/json.hpp>

#include "base/file.h"
#include "emulator/emulator.h"
#include "model/model_file.h"

namespace outcrop::test {
namespace {

// By a tensor's name, the file that holds its stored elements, channels last.
using Files = std::map<std::string, std::string>;

// The reference has no tensors between the links of a chain, so those nodes are skipped.
std::optional<GraphPart> part_of(const Graph& graph, size_t number, const Files& files) {
  GraphPart part = {number, number + 1, {}, {}};
  bool is_known = true;
  const auto add = [&](const std::vector<TensorId>& ids, std::vector<TensorId>& border) {
    for (const TensorId id : ids) {
      if (id != kNoTensor && !graph.tensors[id].is_constant) {
        is_known = is_known && files.count(graph.tensors[id].name) > 0;
        border.push_back(id);
      }
    }
  };
  add(graph.nodes[number].inputs, part.inputs);
  add(graph.nodes[number].outputs, part.outputs);
  return is_known ? std::optional(part) : std::nullopt;
}

Status compare_part(const Graph& graph, const GraphPart& part, const Files& files,
                    const Backend& backend) {
  std::vector<AlignedBuffer> buffers;
  TensorAddresses addresses(graph.tensors.size());
  for (const TensorId id : part.inputs) {
    ASSIGN_OR_RETURN(AlignedBuffer input, read_file(files.at(graph.tensors[id].name)));
    addresses[id] = buffers.emplace_back(std::move(input)).data();
  }
  for (const TensorId id : part.outputs) {
    addresses[id] = buffers.emplace_back(graph.tensors[id].byte_size()).data();
  }
  RETURN_IF_ERROR(backend.supports(graph, graph.nodes[part.first_node]));
  ASSIGN_OR_RETURN(const auto segment, backend.prepare(graph, part));
  ASSIGN_OR_RETURN(const auto instance, segment->instantiate());
  RETURN_IF_ERROR(instance->run(addresses, {}, nullptr));
  for (const TensorId id : part.outputs) {
    if (graph.tensors[id].type() != DataType::kInt8) {
      continue;
    }
    ASSIGN_OR_RETURN(const AlignedBuffer expected, read_file(files.at(graph.tensors[id].name)));
    const auto* ours = reinterpret_cast<const int8_t*>(addresses[id]);
    int steps = 0;
    for (int64_t i = 0; i < expected.size(); ++i) {
      steps = std::max(steps, std::abs(ours[i] - expected.as<int8_t>()[i]));
    }
    std::cout << steps << ' ' << describe(graph.nodes[part.first_node]) << '\n';
  }
  return Status::ok();
}

Status compare_layers(const std::string& model, const std::string& folder) {
  const Files files = nlohmann::json::parse(std::ifstream(folder + "/files.json"));
  ASSIGN_OR_RETURN(AlignedBuffer bytes, read_file(model));
  ASSIGN_OR_RETURN(const ModelFile file, read_model_file(std::move(bytes)));
  ASSIGN_OR_RETURN(const Cpu cpu, Cpu::from_environment());
  const emulator::Emulator backend(cpu);
  for (size_t number = 0; number < file.graph.nodes.size(); ++number) {
    if (const std::optional<GraphPart> part = part_of(file.graph, number, files)) {
      RETURN_IF_ERROR(compare_part(file.graph, *part, files, backend));
    }
  }
  return Status::ok();
}

}  // namespace
}  // namespace outcrop::test

int main(int argc, char** argv) try {
  if (argc != 3) {
    return EXIT_FAILURE;
  }
  const outcrop::Status status = outcrop::test::compare_layers(argv[1], argv[2]);
  std::cerr << status.message();
  return status.is_ok() ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return EXIT_FAILURE;
}
