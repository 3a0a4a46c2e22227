// ONNX's messages as plain data. Only the wire format is checked. Views point into the file.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/shape.h"
#include "base/status.h"
#include "model/attributes.h"
#include "model/ports.h"

namespace outcrop::onnx {

using Entries = std::map<std::string, std::string, std::less<>>;

// The elements are in one of four places.
struct TensorMessage {
  std::string name;
  int element_type = 0;
  Shape shape;
  std::string_view raw;
  std::vector<int64_t> integers;  // Also the bits of float16.
  std::vector<double> reals;
  Entries external;
};

struct ValueMessage {
  std::string name;
  int element_type = 0;  // 0 for a sequence, a map or an optional.
  std::optional<std::vector<Dimension>> shape;
};

struct NodeMessage {
  std::string op;  // With its domain and a dot in front, unless that is ONNX's own.
  std::string name;
  std::vector<std::string> inputs;  // An empty name is one that is left out.
  std::vector<std::string> outputs;
  Attributes attributes;
  // The attributes that are tensors or graphs, still encoded, so that parsing never recurses.
  std::map<std::string, std::string_view> nested;
};

struct GraphMessage {
  std::vector<NodeMessage> nodes;
  std::vector<TensorMessage> initializers;
  std::vector<ValueMessage> inputs;
  std::vector<ValueMessage> outputs;
  std::vector<ValueMessage> values;
  bool has_sparse_initializers = false;
};

struct ModelMessage {
  int64_t ir_version = 0;
  int64_t opset = 0;
  std::string producer;
  Entries metadata;
  GraphMessage graph;
};

Result<ModelMessage> parse_model(std::string_view bytes);
Result<GraphMessage> parse_graph(std::string_view bytes);
Result<TensorMessage> parse_tensor(std::string_view bytes);

}  // namespace outcrop::onnx
