#pragma once

#include <vector>

#include "llm/llama.h"

namespace example {

// Rotary position embedding: turns each pair of neighbours in a head by an angle of its own.
class Rotation {
 public:
  Rotation(const LlamaConfig& config, size_t position);

  void apply(float* head) const;

 private:
  struct Turn {
    float cosine;
    float sine;
  };
  std::vector<Turn> turns_;
};

// One layer's causal attention, with its cache of keys and values. The cache grows with the text.
class Attention {
 public:
  explicit Attention(const LlamaConfig& config) : config_(config), caches_(config.kv_heads) {}

  // Takes the next token's queries, keys and values, one after another, and overwrites them.
  // `output` gets as many values as the queries have.
  void attend(float* query_key_value, const Rotation& rotation, float* output);

 private:
  // A row for each token.
  struct HeadCache {
    std::vector<float> keys;
    std::vector<float> values;
  };

  void attend_head(const float* query, const HeadCache& cache, float* output);

  LlamaConfig config_;
  std::vector<HeadCache> caches_;
  std::vector<float> scores_;
};

}  // namespace example
