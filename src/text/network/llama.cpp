#include "text/network/llama.h"

#include <cmath>

#include "text/base/error.h"

namespace outcrop::text {
namespace {

// The files' tensors that have not yet found their place.
class UnplacedTensors {
 public:
  explicit UnplacedTensors(TensorMap tensors) : tensors_(std::move(tensors)) {}

  bool has(const std::string& name) const { return tensors_.count(name) != 0; }

  Tensor take(const std::string& name, size_t rows, size_t columns) {
    const auto found = tensors_.find(name);
    if (found == tensors_.end()) {
      refuse_model("the file lacks tensor ", quoted_name(name));
    }
    const Tensor tensor = found->second;
    if (tensor.rows != rows || tensor.columns != columns) {
      refuse_model("tensor ", quoted_name(name), " is ", tensor.rows, " by ", tensor.columns,
                   ", but the model's sizes call for ", rows, " by ", columns);
    }
    tensors_.erase(found);
    return tensor;
  }

  std::vector<float> take_vector(const std::string& name, size_t size) {
    return take(name, 1, size).first_row();
  }

  // Experts, say: without them the model would write nonsense.
  void refuse_the_rest(const Family& family) const {
    if (!tensors_.empty()) {
      refuse_model("tensor ", quoted_name(tensors_.begin()->first), " belongs to a variant of ",
                   family.name, " that is not supported");
    }
  }

 private:
  TensorMap tensors_;
};

std::vector<float> take_biases(UnplacedTensors& tensors, const LlamaConfig& config,
                               const std::string& layer) {
  std::vector<float> biases = tensors.take_vector(layer + "attn_q.bias", config.query_width());
  for (const char* name : {"attn_k.bias", "attn_v.bias"}) {
    const std::vector<float> more = tensors.take_vector(layer + name, config.kv_width());
    biases.insert(biases.end(), more.begin(), more.end());
  }
  return biases;
}

LlamaLayer take_layer(UnplacedTensors& tensors, const LlamaConfig& config, size_t index,
                      Precision narrowest, WeightMemory& memory) {
  const std::string layer = concatenate("blk.", index, ".");
  const auto take = [&](const char* name, size_t rows, size_t columns) {
    return tensors.take(layer + name + ".weight", rows, columns);
  };
  const auto matrix = [&](std::vector<Tensor> parts) {
    return WeightMatrix(std::move(parts), narrowest, kLargestBatch, memory);
  };
  const auto head_norm = [&](const char* name) {
    return config.family.has_head_norms ? take(name, 1, config.head_size).first_row()
                                        : std::vector<float>();
  };
  const size_t width = config.width;
  const size_t hidden = config.feed_forward;
  return {
      take("attn_norm", 1, width).first_row(),
      matrix({take("attn_q", config.query_width(), width), take("attn_k", config.kv_width(), width),
              take("attn_v", config.kv_width(), width)}),
      config.family.has_biases ? take_biases(tensors, config, layer) : std::vector<float>(),
      head_norm("attn_q_norm"),
      head_norm("attn_k_norm"),
      matrix({take("attn_output", width, config.query_width())}),
      take("ffn_norm", 1, width).first_row(),
      matrix({take("ffn_gate", hidden, width), take("ffn_up", hidden, width)}),
      matrix({take("ffn_down", width, hidden)})};
}

// Llama 3.1 and later slow each frequency down by a factor of its own.
std::vector<double> take_rope_frequencies(UnplacedTensors& tensors, const LlamaConfig& config) {
  const std::string name = "rope_freqs.weight";
  const size_t pairs = config.rotated / 2;
  const std::vector<float> factors =
      tensors.has(name) ? tensors.take_vector(name, pairs) : std::vector<float>(pairs, 1);
  std::vector<double> frequencies(pairs);
  for (size_t pair = 0; pair < pairs; ++pair) {
    const double plain = std::pow(config.rope_base, -static_cast<double>(pair) / pairs);
    frequencies[pair] = plain / factors[pair] / config.rope_stretch;
  }
  return frequencies;
}

// The output comes first. It is the largest, and lies in memory twice while it is packed.
template <typename Network>
auto matrices_of(Network& network) {
  std::vector<decltype(&network.output)> matrices = {&network.output};
  for (auto& layer : network.layers) {
    matrices.insert(matrices.end(),
                    {&layer.query_key_value, &layer.attention_output, &layer.gate_up, &layer.down});
  }
  return matrices;
}

}  // namespace

void Llama::pack() {
  try {
    memory.allocate();
    for (WeightMatrix* matrix : matrices_of(*this)) {
      matrix->pack(memory);
    }
    memory.flush();
  } catch (...) {
    memory.release();
    throw;
  }
}

std::vector<const WeightMatrix*> Llama::matrices() const { return matrices_of(*this); }

Llama read_llama(const Shards& files, size_t vocabulary, Precision narrowest) {
  const LlamaConfig config = read_config(files.first());
  UnplacedTensors tensors(files.tensors());
  WeightMemory memory;
  const Tensor embeddings = tensors.take("token_embd.weight", vocabulary, config.width);
  std::vector<LlamaLayer> layers;
  while (layers.size() < config.layers) {
    layers.push_back(take_layer(tensors, config, layers.size(), narrowest, memory));
  }
  std::vector<double> frequencies = take_rope_frequencies(tensors, config);
  std::vector<float> output_norm = tensors.take_vector("output_norm.weight", config.width);
  // A model with tied embeddings uses them at both ends.
  const Tensor output_tensor = tensors.has("output.weight")
                                   ? tensors.take("output.weight", vocabulary, config.width)
                                   : embeddings;
  WeightMatrix output({output_tensor}, narrowest, 1, memory);
  tensors.refuse_the_rest(config.family);
  return {config,
          std::move(memory),
          embeddings,
          std::move(frequencies),
          std::move(layers),
          std::move(output_norm),
          std::move(output)};
}

}  // namespace outcrop::text
