#include "npu_driver/memory_map.h"

#include <algorithm>

namespace outcrop::npu_driver {
namespace {

std::vector<Place> place_as_in_file(const NpuProgram& program, const Graph& graph) {
  std::vector<Place> places;
  for (const NpuTensor& tensor : program.tensors) {
    if (tensor.kind != NpuTensor::Kind::kActivation) {
      places.push_back({kWeights, tensor.offset});
    } else {
      places.push_back(tensor.prefers_npu_buffer ? Place{kNpuBuffer}
                                                 : Place{kInternal, tensor.offset});
    }
  }
  // A tensor that is several ports lies in the first one.
  size_t area = kFirstPort;
  for (const std::vector<Port>* ports : {&graph.inputs, &graph.outputs}) {
    for (const Port& port : *ports) {
      const std::optional<int32_t> index = program.tensor_indices[port.tensor];
      if (index && places[*index].area < kFirstPort) {
        places[*index] = {area};
      }
      ++area;
    }
  }
  return places;
}

std::vector<bool> find_addressed(const NpuProgram& program) {
  std::vector<bool> is_addressed(program.tensors.size());
  for (const AddressSite& site : program.sites) {
    if (site.tensor != AddressSite::kCommands) {
      is_addressed[site.tensor] = true;
    }
  }
  return is_addressed;
}

}  // namespace

MemoryMap::MemoryMap(const NpuProgram& program, const Graph& graph, Constants layout)
    : places(place_as_in_file(program, graph)),
      areas(kFirstPort + graph.inputs.size() + graph.outputs.size()) {
  const std::vector<bool> is_addressed = find_addressed(program);
  for (size_t index = 0; index < places.size(); ++index) {
    Place& place = places[index];
    const NpuTensor& tensor = program.tensors[index];
    const bool is_constant = place.area == kWeights;
    if (is_constant && layout == Constants::kPacked) {
      if (!is_addressed[index]) {
        continue;
      }
      place.area = tensor.kind == NpuTensor::Kind::kWeight ? kWeights : kHelpers;
      place.offset = areas[place.area].size;
    }
    if (is_constant) {
      constants.push_back(index);
    }
    int64_t& size = areas[place.area].size;
    size = std::max(size, place.offset + round_up(tensor.size, is_constant ? kNpuAlignment : 1));
  }
  areas[kCommands].size = static_cast<int64_t>(program.words.size()) * kCommandSize;
  for (const AddressSite& site : program.sites) {
    const Place place =
        site.tensor == AddressSite::kCommands ? Place{kCommands} : places[site.tensor];
    areas[place.area].pointers.push_back(
        {site.word, static_cast<uint32_t>(place.offset + site.offset)});
  }
}

}  // namespace outcrop::npu_driver
