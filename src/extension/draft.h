// A graph that a program builds. It is written as ONNX and read back, so it needs no reader, checks
// or cache of its own.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/model_file.h"

namespace outcrop::extension {

struct Quantization {
  DataType type = DataType::kInt8;
  std::vector<double> scales;  // One, or one for each slice along `axis`.
  int32_t zero_point = 0;
  int64_t axis = 0;
};

struct Draft {
  struct Input {
    DeclaredPort port;
    std::optional<Quantization> quantization;
  };

  struct Constant {
    std::string name;
    DataType type;
    Shape shape;
    SharedBytes data;
    std::optional<Quantization> quantization;
  };

  struct Operation {
    std::string op;
    std::string name;
    std::vector<std::string> inputs;
    std::vector<std::string> outputs;  // The first has a name.
    Attributes attributes;
    std::map<std::string, std::shared_ptr<const Draft>> graphs;
    // Of the first result.
    std::string activation;
    std::optional<Quantization> quantization;
    std::optional<DeclaredPort> declaration;
  };

  std::vector<Input> inputs;
  std::vector<Constant> constants;
  std::vector<Operation> operations;
  std::vector<std::string> outputs;
  int depth = 0;  // Of the graphs inside it.
};

// An error names the node.
Result<ModelFile> finish_draft(const Draft& draft);

}  // namespace outcrop::extension
