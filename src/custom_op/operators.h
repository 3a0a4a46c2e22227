#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "core/backend.h"
#include "custom_op/call.h"

namespace outcrop::custom_op {

using Definitions = std::vector<std::shared_ptr<const Definition>>;

// The backend for the operators of one registration. It takes their nodes unless the NPU runs them.
class Operators final : public Backend, public std::enable_shared_from_this<Operators> {
 public:
  // `builtin` runs a node whose `init` asks for that.
  Operators(Definitions definitions, std::unique_ptr<const Backend> builtin, Cpu cpu,
            DescribeMemory describe_memory);

  // Calls `init` for each of its nodes now. The graph may still lack other operators, so the calls
  // wait here until a context can run them.
  Status start_calls(const Graph& graph);

  std::string_view name() const override { return is_on_gpu_ ? "opencl, custom" : "custom"; }
  bool takes_single_nodes() const override { return true; }
  Status supports(const Graph& graph, const Node& node) const override;
  Result<std::unique_ptr<Segment>> prepare(const Graph& graph,
                                           const GraphPart& part) const override;

  // One that waits here, or else a new one.
  Result<std::unique_ptr<Call>> take_call(const Graph& graph, size_t node) const;

 private:
  std::shared_ptr<const Definition> definition_for(const Node& node) const;

  Definitions definitions_;
  std::unique_ptr<const Backend> builtin_;
  Cpu cpu_;
  DescribeMemory describe_memory_;
  bool is_on_gpu_;
  mutable std::mutex mutex_;
  mutable std::map<std::string, std::unique_ptr<Call>> waiting_;
};

}  // namespace outcrop::custom_op
