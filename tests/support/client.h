// The public API, as tests call it.
#pragma once

#include <catch2/catch.hpp>

#include <string>
#include <vector>

#include "rknn_api.h"
#include "support/model_writer.h"
#include "support/surroundings.h"

namespace outcrop::test {

class Client {
 public:
  explicit Client(std::vector<uint8_t> model, uint32_t flags = 0,
                  rknn_init_extend* extend = nullptr) {
    REQUIRE(rknn_init(&handle_, model.data(), model.size(), flags, extend) == RKNN_SUCC);
  }
  explicit Client(const ModelWriter& writer, uint32_t flags = 0) : Client(writer.finish(), flags) {}
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client() { rknn_destroy(handle_); }

  operator rknn_context() const { return handle_; }

  template <typename Struct>
  Struct query(rknn_query_cmd command, Struct info = {}) const {
    REQUIRE(rknn_query(handle_, command, &info, sizeof(info)) == RKNN_SUCC);
    return info;
  }

  rknn_tensor_attr attr(rknn_query_cmd command, uint32_t index = 0) const {
    rknn_tensor_attr wanted{};
    wanted.index = index;
    return query(command, wanted);
  }

  // Row-major real values, NCHW if 4-D.
  void set(uint32_t index, std::vector<float> values) const;
  std::vector<float> get(uint32_t index = 0) const;
  std::vector<float> run(const std::vector<std::vector<float>>& inputs) const;

 private:
  rknn_context handle_ = 0;
};

template <typename T>
rknn_input input_of(std::vector<T>& data, rknn_tensor_type type,
                    rknn_tensor_format format = RKNN_TENSOR_NHWC) {
  return {0, data.data(), static_cast<uint32_t>(data.size() * sizeof(T)), 0, type, format};
}

inline void Client::set(uint32_t index, std::vector<float> values) const {
  rknn_input input = input_of(values, RKNN_TENSOR_FLOAT32, RKNN_TENSOR_NCHW);
  input.index = index;
  REQUIRE(rknn_inputs_set(handle_, 1, &input) == RKNN_SUCC);
}

inline std::vector<float> Client::get(uint32_t index) const {
  std::vector<float> values(attr(RKNN_QUERY_OUTPUT_ATTR, index).n_elems);
  rknn_output output = {1, 1, index, values.data(), static_cast<uint32_t>(4 * values.size())};
  REQUIRE(rknn_outputs_get(handle_, 1, &output, nullptr) == RKNN_SUCC);
  return values;
}

inline std::vector<float> Client::run(const std::vector<std::vector<float>>& inputs) const {
  for (uint32_t index = 0; index < inputs.size(); ++index) {
    set(index, inputs[index]);
  }
  REQUIRE(rknn_run(handle_, nullptr) == RKNN_SUCC);
  return get();
}

// Checks that call() returns `code`, and logs one line that holds `cause`.
template <typename Call>
void check_refusal(int code, const std::string& cause, Call call) {
  std::vector<std::string> lines;
  int result = 0;
  {
    LogCapture log;
    result = call();
    lines = log.take_lines();
  }
  CAPTURE(cause, lines);
  CHECK(result == code);
  REQUIRE(lines.size() == 1);
  CHECK_THAT(lines[0], Catch::StartsWith("E RKNN: [") && Catch::Contains(cause));
}

inline void check_init_refusal(int code, const std::string& cause, std::vector<uint8_t> model,
                               rknn_init_extend* extend = nullptr) {
  rknn_context handle = 1;
  check_refusal(code, cause,
                [&] { return rknn_init(&handle, model.data(), model.size(), 0, extend); });
  CHECK(handle == 0);
}

// Whether a model loads and runs. Checks that a refusal logs one line, and a success none.
inline bool runs_or_logs_one_line(std::vector<uint8_t> model) {
  rknn_context context = 0;
  size_t lines = 0;
  int code = 0;
  {
    LogCapture log;
    code = rknn_init(&context, model.data(), model.size(), 0, nullptr);
    code = code == RKNN_SUCC ? rknn_run(context, nullptr) : code;
    lines = log.take_lines().size();
  }
  CAPTURE(code);
  REQUIRE(lines == (code == RKNN_SUCC ? 0 : 1));
  if (context != 0) {
    rknn_destroy(context);
  }
  return code == RKNN_SUCC;
}

// A model whose output is its input.
inline ModelWriter identity_model(const TensorSpec& spec, std::vector<float> mean = {},
                                  std::vector<float> std = {}) {
  ModelWriter writer;
  writer.output(
      writer.node("exDataConvert", {writer.input(spec, std::move(mean), std::move(std))}, {spec}));
  return writer;
}

}  // namespace outcrop::test
