// The functions of rknn_text.h that make a decoder a model of rknn_ext.h.
#include "text/api/guard.h"
#include "text/api/objects.h"

namespace outcrop::text {
namespace {

// What the instances of a stage share. Each has a Decoder, and the runtime makes its calls in turn.
struct Stage {
  std::shared_ptr<const Model> model;
  size_t capacity;
};

int create_stage_decoder(void* user, void** state) {
  return guarded("creating a decoder stage", [&] {
    const Stage& stage = *static_cast<const Stage*>(user);
    *state = new Decoder(stage.model, stage.capacity);
  });
}

int run_stage_decoder(void* state, const rknn_ext_view* tokens, const rknn_ext_view* logits) {
  return guarded("running a decoder stage", [&] {
    static_cast<Decoder*>(state)->run(static_cast<const Token*>(tokens->data), tokens->dims[0],
                                      static_cast<float*>(logits->data));
  });
}

int reset_stage_decoder(void* state) {
  static_cast<Decoder*>(state)->reset();
  return RKNN_SUCC;
}

rknn_ext_value_info stage_port(const char* name, rknn_tensor_type type,
                               std::initializer_list<int64_t> dims) {
  rknn_ext_value_info port{};
  port.struct_size = sizeof(port);
  port.name = name;
  port.type = type;
  for (const int64_t size : dims) {
    port.dims[port.n_dims++] = size;
  }
  return port;
}

rknn_ext_model make_stage(const std::shared_ptr<const Model>& model, size_t capacity) {
  auto stage = std::make_unique<Stage>(Stage{model, model->checked_capacity(capacity)});
  const auto vocabulary = static_cast<int64_t>(model->tokenizer().vocabulary().size());
  rknn_ext_value_info tokens = stage_port("tokens", RKNN_TENSOR_INT32, {RKNN_EXT_FREE});
  tokens.symbols[0] = "count";
  const rknn_ext_value_info logits = stage_port("logits", RKNN_TENSOR_FLOAT32, {1, vocabulary});
  const rknn_ext_value_info* const inputs[] = {&tokens};
  const rknn_ext_value_info* const outputs[] = {&logits};

  rknn_ext_processor processor{};
  processor.struct_size = sizeof(processor);
  processor.inputs = inputs;
  processor.n_inputs = 1;
  processor.outputs = outputs;
  processor.n_outputs = 1;
  processor.user = stage.get();
  processor.run = run_stage_decoder;
  processor.create = create_stage_decoder;
  processor.reset = reset_stage_decoder;
  processor.destroy = [](void* state) { delete static_cast<Decoder*>(state); };
  processor.release = [](void* user) { delete static_cast<Stage*>(user); };
  rknn_ext_model made = nullptr;
  check(rknn_ext_model_from_processor(&processor, &made), "rknn_ext_model_from_processor");
  static_cast<void>(stage.release());  // To the callback.
  return made;
}

}  // namespace

RKNN_TEXT_EXPORT int rknn_text_make_stage(rknn_text_model model,
                                          const rknn_text_decoder_options* options,
                                          rknn_ext_model* stage) {
  return guarded(__func__, [&] {
    rknn_ext_model& handle = output_handle(stage, "stage");
    handle = make_stage(models().find(model), read_options(options).capacity);
  });
}

RKNN_TEXT_EXPORT int rknn_text_open_stage(const char* path, rknn_ext_model* stage) {
  return guarded(__func__, [&] {
    rknn_ext_model& handle = output_handle(stage, "stage");
    check_pointer(path, "path");
    handle = make_stage(std::make_shared<const Model>(path, Model::Options()), 0);
  });
}

}  // namespace outcrop::text
