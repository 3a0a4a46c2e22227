// rknn compare: the emulator's results beside those of the source network, or of the NPU's
// commands.
#include <algorithm>

#include "rknn/commands.h"
#include "rknn/session.h"
#include "rknn/source_network.h"

namespace outcrop::tool {
namespace {

// A layer with a larger error is named, unless --max-error is smaller still.
constexpr double kWrongCommands = 0.05;
constexpr double kLostAccuracy = 0.1;

Result<Comparison> compare_with_backend(const Model& model, const std::vector<Values>& values,
                                        const Session& emulated, const std::vector<Input>& inputs,
                                        const CompareOptions& options) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Session> session,
                   Session::open_on(options.backend, options.model));
  ASSIGN_OR_RETURN(NpuLayers npu, options.backend == "npu" ? NpuLayers::on_board(model)
                                                           : NpuLayers::on_simulator(model));
  RETURN_IF_ERROR(session->infer(inputs));
  ASSIGN_OR_RETURN(const Activations activations, Activations::compute(model, values));
  ASSIGN_OR_RETURN(Differences layers, compare_layers(activations, npu));
  return Comparison{
      compare_outputs(emulated.output_attrs(), session->outputs(), emulated.outputs()),
      std::move(layers)};
}

Result<Comparison> make_comparison(const CompareOptions& options) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Session> emulated,
                   Session::open_on("emulator", options.model));
  ASSIGN_OR_RETURN(const std::shared_ptr<const Model> model, load_for_emulator(options.model));
  if (model->info().awaits_shapes) {
    return Status::invalid_argument(
        "the model has free axes, which only its source may have; export it with fixed sizes");
  }
  ASSIGN_OR_RETURN(const std::vector<Input> inputs,
                   read_inputs(emulated->input_attrs(), options.inputs, options.pictures));
  RETURN_IF_ERROR(emulated->infer(inputs));
  const std::vector<Values> values = normalize(*model, inputs);
  return options.source.empty() ? compare_with_backend(*model, values, *emulated, inputs, options)
                                : compare_with_source(*model, values, options.source);
}

}  // namespace

Status compare(const CompareOptions& options) {
  ASSIGN_OR_RETURN(const Comparison comparison, make_comparison(options));
  const double error = worst_error(comparison.outputs);
  const double layer_limit =
      options.source.empty() ? std::min(options.max_error.value_or(kWrongCommands), kWrongCommands)
                             : options.max_error.value_or(kLostAccuracy);
  const Json document = {{"model", options.model},
                         {"against", options.source.empty() ? options.backend : options.source},
                         {"worst_output_error", error},
                         {"layer_limit", layer_limit},
                         {"first_wrong_layer", first_beyond(comparison.layers, layer_limit)},
                         {"outputs", to_table(comparison.outputs)},
                         {"layers", to_table(comparison.layers)}};
  print_report(document, options.prints_json);
  if (options.max_error && error > *options.max_error) {
    return Status::error(RKNN_ERR_FAIL, "an output has the error {:.4g}, over --max-error {}",
                         error, *options.max_error);
  }
  return Status::ok();
}

}  // namespace outcrop::tool
