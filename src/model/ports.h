// Inputs and outputs whose shapes are chosen after the model is loaded.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/graph.h"

namespace outcrop {

// One shape for each input.
using InputShapes = std::vector<Shape>;

// Such as "[1, 3, 8, 8] and [1, 4]".
std::string to_string(const InputShapes& shapes);

struct Dimension {
  int64_t size = -1;  // Negative if it is free.
  std::string symbol;
};

struct DeclaredPort {
  std::string name;
  DataType type = DataType::kFloat32;
  std::vector<Dimension> dimensions;

  bool has_free_axis() const;
};

struct DeclaredPorts {
  std::vector<DeclaredPort> inputs;
  std::vector<DeclaredPort> outputs;

  bool has_free_input() const;
  // Ok if each shape has the input's rank and fixed sizes.
  Status check(const InputShapes& shapes) const;
  // Ok if each free axis of an output has the symbol of an input's axis.
  Status check_output_symbols() const;
  // A graph without nodes. A free axis has the size that `shapes` gives its symbol, or else 1.
  Result<Graph> as_graph(const InputShapes& shapes) const;
};

// Gives the inputs and outputs of a graph that no vendor's compiler has seen the forms that it
// would.
void add_native_forms(Graph& graph);

}  // namespace outcrop
