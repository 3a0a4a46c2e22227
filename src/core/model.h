#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/accelerator.h"
#include "core/backend.h"
#include "core/endpoint.h"
#include "kernels/cpu.h"
#include "model/model_file.h"
#include "soc/soc.h"

namespace outcrop {

class Model;

// An accelerator that a model may use.
struct AcceleratorOffer {
  // The model has its graph and its endpoints. Null: there is no accelerator.
  std::function<Result<std::unique_ptr<Accelerator>>(const Model&)> open;
  // It gets only the NPU's nodes that no backend can run, and is opened only if there are any.
  bool is_fallback = false;
  size_t place = 0;  // Otherwise it comes before this one of the backends.
};

struct PlanOptions {
  bool splits_into_layers = false;
  // If the devices were named, a node that none of them runs is an error at once.
  bool are_devices_named = false;
  bool only_places = false;  // The model then tells where each node would go, but cannot run.
  const Interruption* interruption = nullptr;
};

// A model for one set of shapes, planned for its backends. It never changes, so contexts share it
// freely.
class Model {
 public:
  struct Part {
    GraphPart part;
    std::unique_ptr<Segment> segment;  // Null if the accelerator runs it.
    std::string device;
  };

  struct NodePlace {
    std::string device;    // Empty if there is none.
    std::string refusals;  // Why the runners that come before it do not take the node.
  };

  // `backends` are in order of preference, and needed during the call only.
  static Result<std::shared_ptr<const Model>> create(ModelFile file, const SocInfo& soc, Cpu cpu,
                                                     const std::vector<const Backend*>& backends,
                                                     const AcceleratorOffer& offer = {},
                                                     const PlanOptions& options = {});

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
  const Accelerator* accelerator() const { return accelerator_.get(); }  // May be null.
  InputShapes input_shapes() const;
  bool takes(const InputShapes& shapes) const;
  bool is_split_into_layers() const { return is_split_into_layers_; }

  bool is_accelerated(size_t node) const;
  const NodePlace& place_of(size_t node) const { return places_[node]; }
  // Such as "0.9.8", or "0.0.0 (emulator)".
  std::string driver_version() const;

  // Ok, or why it loaded but cannot run, such as operators that could be custom ones.
  const Status& runnable() const { return runnable_; }
  // Ok unless its inputs have free axes that still await their sizes.
  Status check_has_shapes() const { return info().awaits_shapes ? runnable_ : Status::ok(); }

 private:
  Model(ModelFile file, const SocInfo& soc, Cpu cpu);

  Status add_endpoints();
  Status prepare(const std::vector<const Backend*>& backends, const AcceleratorOffer& offer,
                 const PlanOptions& options);
  Result<std::vector<RunnerChoice>> choose_runners(const std::vector<const Backend*>& backends,
                                                   const AcceleratorOffer& offer);
  Status note_refusal(const Status& refusal, bool could_be_custom, const PlanOptions& options);
  bool mark_unplannable_nodes(const Backend& backend, const GraphPart& part);

  ModelFile file_;
  const SocInfo* soc_;
  Cpu cpu_;
  std::vector<Endpoint> inputs_;
  std::vector<Endpoint> outputs_;
  std::unique_ptr<Accelerator> accelerator_;
  bool is_accelerator_fallback_ = false;
  bool is_split_into_layers_ = false;
  std::vector<Part> parts_;
  std::vector<NodePlace> places_;
  Status runnable_ = Status::ok();
};

}  // namespace outcrop
