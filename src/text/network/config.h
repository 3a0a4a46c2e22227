// The sizes and the variant of a Llama-like network, as a GGUF file's metadata gives them.
#pragma once

#include "text/gguf/file.h"

namespace outcrop::text {

// Which two values of a head RoPE turns together.
enum class RopePairs { kNeighbours, kHalves };

struct Family {
  const char* name;  // As general.architecture, and before each key.
  RopePairs rope_pairs;
  bool has_biases;      // On queries, keys and values.
  bool has_head_norms;  // On each head of queries and keys.
};

struct LlamaConfig {
  Family family{};
  size_t layers = 0;
  size_t context = 0;  // The most tokens in a text.
  size_t width = 0;    // Of a token's state.
  size_t feed_forward = 0;
  size_t heads = 0;
  size_t kv_heads = 0;  // Each serves a group of heads.
  size_t head_size = 0;
  size_t rotated = 0;  // How many of a head's values RoPE turns.
  double rope_base = 0;
  double rope_stretch = 1;  // Positions are divided by it.
  float norm_epsilon = 0;

  size_t query_width() const { return heads * head_size; }
  size_t kv_width() const { return kv_heads * head_size; }
};

// Throws for another architecture, and for a variant of these that would come out wrong.
LlamaConfig read_config(const GgufFile& file);

}  // namespace outcrop::text
