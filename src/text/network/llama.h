// The weights of a Llama-like network.
#pragma once

#include <vector>

#include "text/gguf/shards.h"
#include "text/network/config.h"
#include "text/network/weight_matrix.h"

namespace outcrop::text {

// The most tokens that go through the layers together.
constexpr size_t kLargestBatch = 64;

// What the model's family lacks is empty.
struct LlamaLayer {
  std::vector<float> attention_norm;
  WeightMatrix query_key_value;
  std::vector<float> query_key_value_bias;
  std::vector<float> query_norm;
  std::vector<float> key_norm;
  WeightMatrix attention_output;
  std::vector<float> feed_forward_norm;
  WeightMatrix gate_up;
  WeightMatrix down;
};

// Its shapes agree with its configuration. The files must outlive it.
struct Llama {
  LlamaConfig config;
  WeightMemory memory;
  Tensor embeddings;
  std::vector<double> rope_frequencies;  // For each pair of values, in radians a token.
  std::vector<LlamaLayer> layers;
  std::vector<float> output_norm;
  WeightMatrix output;

  // Allocates `memory`, and converts the matrices into it. If that fails, it holds no memory.
  void pack();

  std::vector<const WeightMatrix*> matrices() const;
};

// Checks everything, and packs nothing.
Llama read_llama(const Shards& files, size_t vocabulary, Precision narrowest);

}  // namespace outcrop::text
