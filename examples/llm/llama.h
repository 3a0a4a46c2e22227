// The llama architecture, as a GGUF file describes it.
#pragma once

#include <vector>

#include "llm/gguf.h"
#include "llm/weight_matrix.h"

namespace example {

struct LlamaConfig {
  size_t vocabulary = 0;
  size_t context = 0;  // The most tokens in a text.
  size_t width = 0;    // Of a token's state.
  size_t feed_forward = 0;
  size_t heads = 0;
  size_t kv_heads = 0;  // Each serves a group of heads.
  size_t head_size = 0;
  size_t rotated = 0;  // How many of a head's values RoPE turns.
  double rope_base = 0;
  float norm_epsilon = 0;

  size_t query_width() const { return heads * head_size; }
  size_t kv_width() const { return kv_heads * head_size; }
};

struct LlamaLayerTensors {
  Tensor attention_norm;
  StackedTensors query_key_value;
  StackedTensors attention_output;
  Tensor feed_forward_norm;
  StackedTensors gate_up;
  StackedTensors down;
};

// A model whose shapes agree with its configuration. The file must outlive it.
struct Llama {
  LlamaConfig config;
  Tensor embeddings;
  std::vector<LlamaLayerTensors> layers;
  Tensor output_norm;
  StackedTensors output;

  // What the products read for each token.
  uint64_t packed_bytes() const;
};

// Throws for another architecture, and for a variant of this one that would come out wrong.
Llama read_llama(const GgufFile& file);

}  // namespace example
