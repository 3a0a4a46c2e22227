#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/backend.h"
#include "core/endpoint.h"
#include "kernels/cpu.h"
#include "model/model_file.h"
#include "soc/soc.h"

namespace outcrop {

// A loaded model, planned for its backends. It never changes, so contexts share it freely.
class Model {
 public:
  struct Part {
    GraphPart part;
    std::unique_ptr<Segment> segment;
  };

  // `backends` are in order of preference, and needed during the call only.
  static Result<std::shared_ptr<const Model>> create(ModelFile file, const SocInfo& soc, Cpu cpu,
                                                     const std::vector<const Backend*>& backends);

  // A model that only tells its sizes: it has no inputs or outputs, and cannot run.
  static std::shared_ptr<const Model> create_for_sizes(ModelFile file, const SocInfo& soc);

  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;
  ~Model() = default;

  const ModelFile& file() const { return file_; }
  const ModelInfo& info() const { return file_.info; }
  const Graph& graph() const { return file_.graph; }
  const SocInfo& soc() const { return *soc_; }
  const Cpu& cpu() const { return cpu_; }
  const std::vector<Endpoint>& inputs() const { return inputs_; }
  const std::vector<Endpoint>& outputs() const { return outputs_; }
  const std::vector<Part>& parts() const { return parts_; }

  // Ok, or why it loaded but cannot run, such as operators that could be custom ones.
  const Status& runnable() const { return runnable_; }

 private:
  Model(ModelFile file, const SocInfo& soc, Cpu cpu);

  Status add_endpoints();
  Status prepare(const std::vector<const Backend*>& backends);

  ModelFile file_;
  const SocInfo* soc_;
  Cpu cpu_;
  std::vector<Endpoint> inputs_;
  std::vector<Endpoint> outputs_;
  std::vector<Part> parts_;
  Status runnable_ = Status::ok();
};

}  // namespace outcrop
