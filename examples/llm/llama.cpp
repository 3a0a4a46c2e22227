#include "llm/llama.h"

#include <cmath>
#include <stdexcept>

#include "llm/safe_text.h"

namespace example {
namespace {

void require(bool holds, const std::string& fault) {
  if (!holds) {
    throw std::runtime_error(fault);
  }
}

size_t size_of(const GgufFile& file, const std::string& key, std::optional<size_t> fallback = {}) {
  const size_t size = file.integer(key, fallback);
  require(size > 0, key + " is 0");
  return size;
}

void refuse_scaled_rope(const GgufFile& file) {
  const std::string kind_key = "llama.rope.scaling.type";
  if (file.has(kind_key) && file.text(kind_key) == "none") {
    return;
  }
  for (const std::string key : {"llama.rope.scaling.factor", "llama.rope.scale_linear"}) {
    const double factor = file.number(key, 1);
    require(factor == 0 || factor == 1, "the model sets " + key + ", which is not supported");
  }
}

LlamaConfig read_config(const GgufFile& file) {
  constexpr double kDefaultRopeBase = 10000;
  LlamaConfig config;
  config.vocabulary = file.texts("tokenizer.ggml.tokens").size();
  config.context = size_of(file, "llama.context_length");
  config.width = size_of(file, "llama.embedding_length");
  config.feed_forward = size_of(file, "llama.feed_forward_length");
  config.heads = size_of(file, "llama.attention.head_count");
  config.kv_heads = size_of(file, "llama.attention.head_count_kv", config.heads);
  config.head_size = size_of(file, "llama.attention.key_length", config.width / config.heads);
  config.rotated = file.integer("llama.rope.dimension_count", config.head_size);
  config.rope_base = file.number("llama.rope.freq_base", kDefaultRopeBase);
  config.norm_epsilon = static_cast<float>(file.number("llama.attention.layer_norm_rms_epsilon"));
  require(config.heads % config.kv_heads == 0,
          "llama.attention.head_count is not a multiple of head_count_kv");
  require(config.head_size <= INT32_MAX / config.heads, "llama.attention.key_length is too large");
  require(config.rotated % 2 == 0 && config.rotated <= config.head_size,
          "llama.rope.dimension_count is odd, or more than a head has");
  require(config.rope_base > 0, "llama.rope.freq_base is not positive");
  refuse_scaled_rope(file);
  return config;
}

std::string shape_text(size_t rows, size_t columns) {
  return std::to_string(rows) + " by " + std::to_string(columns);
}

// The file's tensors that have not yet found their place.
class UnplacedTensors {
 public:
  explicit UnplacedTensors(const GgufFile& file) : tensors_(file.tensors()) {}

  bool has(const std::string& name) const { return tensors_.count(name + kSuffix) != 0; }

  Tensor take(const std::string& name, size_t rows, size_t columns) {
    const std::string full_name = name + kSuffix;
    const auto found = tensors_.find(full_name);
    require(found != tensors_.end(), "the file lacks tensor " + quoted_name(full_name));
    const Tensor tensor = found->second;
    require(tensor.rows == rows && tensor.columns == columns,
            "tensor " + quoted_name(full_name) + " is " + shape_text(tensor.rows, tensor.columns) +
                ", but the model's sizes call for " + shape_text(rows, columns));
    tensors_.erase(found);
    return tensor;
  }

  // Biases, say: without them the model would write nonsense.
  void refuse_the_rest() const {
    if (!tensors_.empty()) {
      throw std::runtime_error("tensor " + quoted_name(tensors_.begin()->first) +
                               " belongs to a variant of llama that is not supported");
    }
  }

 private:
  static constexpr char kSuffix[] = ".weight";
  std::map<std::string_view, Tensor> tensors_;
};

LlamaLayerTensors take_layer(UnplacedTensors& tensors, const LlamaConfig& config, size_t index) {
  const auto take = [&](const char* name, size_t rows, size_t columns) {
    return tensors.take("blk." + std::to_string(index) + "." + name, rows, columns);
  };
  const size_t width = config.width;
  return {take("attn_norm", 1, width),
          StackedTensors({take("attn_q", config.query_width(), width),
                          take("attn_k", config.kv_width(), width),
                          take("attn_v", config.kv_width(), width)}),
          StackedTensors({take("attn_output", width, config.query_width())}),
          take("ffn_norm", 1, width),
          StackedTensors({take("ffn_gate", config.feed_forward, width),
                          take("ffn_up", config.feed_forward, width)}),
          StackedTensors({take("ffn_down", width, config.feed_forward)})};
}

}  // namespace

uint64_t Llama::packed_bytes() const {
  uint64_t bytes = output.packed_bytes();
  for (const LlamaLayerTensors& layer : layers) {
    bytes += layer.query_key_value.packed_bytes() + layer.attention_output.packed_bytes();
    bytes += layer.gate_up.packed_bytes() + layer.down.packed_bytes();
  }
  return bytes;
}

Llama read_llama(const GgufFile& file) {
  const std::string_view architecture = file.text("general.architecture");
  require(architecture == "llama",
          "the architecture is " + quoted_name(architecture) + "; only 'llama' is supported");
  const LlamaConfig config = read_config(file);
  UnplacedTensors tensors(file);
  const Tensor embeddings = tensors.take("token_embd", config.vocabulary, config.width);
  const size_t layer_count = size_of(file, "llama.block_count");
  std::vector<LlamaLayerTensors> layers;
  while (layers.size() < layer_count) {
    layers.push_back(take_layer(tensors, config, layers.size()));
  }
  const Tensor output_norm = tensors.take("output_norm", 1, config.width);
  // A model with tied embeddings uses them at both ends.
  const Tensor output =
      tensors.has("output") ? tensors.take("output", config.vocabulary, config.width) : embeddings;
  tensors.refuse_the_rest();
  return {config, embeddings, std::move(layers), output_norm, StackedTensors({output})};
}

}  // namespace example
