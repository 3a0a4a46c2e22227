// A decoder as a model of rknn_ext.h.
#include <catch2/catch.hpp>

#include <algorithm>

#include "text/small_model.h"

namespace outcrop::test {
namespace {

// Ends the extension's handles and instances with the test.
class Stages : public SmallModel {
 public:
  ~Stages() {
    std::for_each(handles_.begin(), handles_.end(), rknn_ext_release);
    std::for_each(instances_.begin(), instances_.end(), rknn_destroy);
  }

  template <typename Handle>
  Handle own(int code, const Handle& handle) {
    REQUIRE(code == RKNN_SUCC);
    handles_.push_back(handle);
    return handle;
  }

  static int try_to_open(const char* path, rknn_ext_model* opened) {
    auto source = ::rknn::defaults<rknn_ext_bytes>();
    source.kind = RKNN_EXT_BYTES_PATH;
    source.data = path;
    return rknn_ext_model_open(&source, nullptr, opened);
  }

  rknn_ext_model open(const char* path) {
    rknn_ext_model opened = nullptr;
    return own(try_to_open(path, &opened), opened);
  }

  rknn_context instance_of(rknn_ext_model stage) {
    rknn_ext_compilation compilation = nullptr;
    own(rknn_ext_compile(stage, nullptr, &compilation), compilation);
    REQUIRE(rknn_ext_instance_create(compilation, &instances_.emplace_back()) == RKNN_SUCC);
    return instances_.back();
  }

  static rknn_ext_value_info value(const char* name, rknn_tensor_type type,
                                   const std::vector<int64_t>& dims) {
    auto info = ::rknn::defaults<rknn_ext_value_info>();
    info.name = name;
    info.type = type;
    info.n_dims = static_cast<uint32_t>(dims.size());
    std::copy(dims.begin(), dims.end(), info.dims);
    return info;
  }

  // The port gets the name of `info`.
  template <typename T>
  void bind(rknn_context instance, rknn_ext_direction direction, const rknn_ext_value_info& info,
            const std::vector<T>& values) {
    auto memory = ::rknn::defaults<rknn_ext_bytes>();
    memory.data = values.data();
    memory.size = values.size() * sizeof(T);
    rknn_ext_tensor tensor = nullptr;
    own(rknn_ext_tensor_create(&info, &memory, &tensor), tensor);
    const rknn_ext_port port = {instance, direction, info.name, 0};
    REQUIRE(rknn_ext_bind(&port, tensor) == RKNN_SUCC);
  }

  void bind_tokens(rknn_context instance, const Tokens& tokens) {
    tokens_ = tokens;
    const auto count = static_cast<int64_t>(tokens.size());
    bind(instance, RKNN_EXT_INPUT, value("tokens", RKNN_TENSOR_INT32, {count}), tokens_);
  }

  std::vector<float> run_stage(rknn_context instance, const Tokens& tokens) {
    bind_tokens(instance, tokens);
    bind(instance, RKNN_EXT_OUTPUT, logits_info, logits_);
    REQUIRE(rknn_ext_run(instance, nullptr, nullptr) == RKNN_SUCC);
    return logits_;
  }

  rknn_ext_model arg_max() {
    rknn_ext_graph graph = nullptr;
    own(rknn_ext_graph_create(&graph), graph);
    REQUIRE(rknn_ext_graph_add_input(graph, &logits_info) == RKNN_SUCC);
    const int64_t axis = 1;
    const rknn_ext_attribute attribute = {"axis", 1, &axis, nullptr, nullptr, nullptr};
    const char* const output = "token";
    auto node = ::rknn::defaults<rknn_ext_node>();
    node.op = "ArgMax";
    node.inputs = &logits_info.name;
    node.outputs = &output;
    node.attributes = &attribute;
    node.n_inputs = node.n_outputs = node.n_attributes = 1;
    REQUIRE(rknn_ext_graph_add_node(graph, &node) == RKNN_SUCC);
    REQUIRE(rknn_ext_graph_add_output(graph, output) == RKNN_SUCC);
    rknn_ext_model made = nullptr;
    return own(rknn_ext_graph_finish(graph, &made), made);
  }

  const rknn_ext_value_info logits_info = value("logits", RKNN_TENSOR_FLOAT32, {1, kVocabulary});

 private:
  std::vector<void*> handles_;
  std::vector<rknn_context> instances_;
  Tokens tokens_;
  std::vector<float> logits_ = std::vector<float>(kVocabulary);
};

TEST_CASE_METHOD(Stages, "need 9: a sharded GGUF file opens as a model of the extension") {
  const rknn_ext_model stage = open(OUTCROP_TEXT_SHARD);
  auto port = ::rknn::defaults<rknn_ext_value_info>();
  REQUIRE(rknn_ext_model_port(stage, RKNN_EXT_INPUT, 0, &port) == RKNN_SUCC);
  CHECK(port.dims[0] == RKNN_EXT_FREE);
  CHECK(run_stage(instance_of(stage), encode("the cat")) == run(decoder, encode("the cat")));
}

TEST_CASE_METHOD(Stages, "need 32: a decoder stage keeps each instance's text until it is reset") {
  const rknn_ext_model stage = open(OUTCROP_TEXT_MODEL);
  const rknn_context instance = instance_of(stage);
  const rknn_context other = instance_of(stage);
  for (const Tokens& tokens : {Tokens{1, 300, 301}, Tokens{302}, Tokens{303}, Tokens(70, 304)}) {
    run_stage(other, {5, 6});
    CHECK(run_stage(instance, tokens) == run(decoder, tokens));
  }
  REQUIRE(rknn_ext_reset(instance) == RKNN_SUCC);
  CHECK(run_stage(instance, {1, 305}) == run(new_decoder(), {1, 305}));
}

TEST_CASE_METHOD(Stages, "need 30: a pipeline of a decoder stage and an ArgMax graph generates") {
  const Tokens expected = generate("the cat", exactly(10)).tokens;
  const rknn_context stages[] = {instance_of(open(OUTCROP_TEXT_MODEL)), instance_of(arg_max())};
  std::vector<int64_t> token(1);
  bind(stages[1], RKNN_EXT_OUTPUT, value("token", RKNN_TENSOR_INT64, {1, 1}), token);
  const rknn_ext_link link = {{stages[0], RKNN_EXT_OUTPUT, "logits", 0},
                              {stages[1], RKNN_EXT_INPUT, "logits", 0}};
  rknn_ext_pipeline pipeline = nullptr;
  own(rknn_ext_pipeline_create(stages, 2, &link, 1, &pipeline), pipeline);
  for (int text = 0; text < 2; ++text) {
    Tokens made;
    for (Tokens next = encode("the cat"); made.size() < expected.size(); next = {made.back()}) {
      bind_tokens(stages[0], next);
      REQUIRE(rknn_ext_pipeline_run(pipeline, nullptr, nullptr) == RKNN_SUCC);
      made.push_back(static_cast<rknn_text_token>(token[0]));
    }
    CHECK(made == expected);
    REQUIRE(rknn_ext_pipeline_reset(pipeline) == RKNN_SUCC);
  }
}

TEST_CASE_METHOD(Stages, "a decoder stage refuses a text beyond its capacity, and goes on") {
  auto options = ::rknn::defaults<rknn_text_decoder_options>();
  options.capacity = 3;
  rknn_ext_model stage = nullptr;
  const rknn_context instance =
      instance_of(own(rknn_text_make_stage(model, &options, &stage), stage));
  run_stage(instance, {1, 300});
  bind_tokens(instance, {301, 302});
  const LogCapture log;
  CHECK(rknn_ext_run(instance, nullptr, nullptr) == RKNN_ERR_PARAM_INVALID);
  CHECK_THAT(rknn_text_last_error(), Catch::Contains("the context holds 3"));
  CHECK(run_stage(instance, {301}) == run(decoder, {1, 300, 301}));
}

TEST_CASE("the extension names what is wrong with a GGUF file") {
  std::vector<uint8_t> bytes = read_bytes(OUTCROP_TEXT_MODEL);
  bytes.pop_back();
  TemporaryFile file(bytes);
  LogCapture log;
  rknn_ext_model stage = nullptr;
  check_refusal(log, Stages::try_to_open(file.path(), &stage), RKNN_ERR_MODEL_INVALID, "damaged");
  CHECK_THAT(rknn_ext_last_error(), Catch::Contains("damaged"));
}

}  // namespace
}  // namespace outcrop::test
