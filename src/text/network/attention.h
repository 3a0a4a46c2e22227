#pragma once

#include <vector>

#include "text/network/config.h"

namespace outcrop::text {

// Rotary position embedding: turns each pair of values in a head by an angle of its own.
class Rotation {
 public:
  Rotation(RopePairs pairs, const std::vector<double>& frequencies, size_t position);

  void apply(float* head) const;

 private:
  RopePairs pairs_;
  std::vector<float> cosines_;
  std::vector<float> sines_;
};

// One layer's causal attention, with its cache of keys and values. The cache grows page by page.
class Attention {
 public:
  explicit Attention(const LlamaConfig& config) : config_(config), pages_(config.kv_heads) {}

  // Takes a row for each token from `position` on: its queries, keys and values, one after another.
  // The keys and values replace any that those positions had. `output` gets rows as long as the
  // queries.
  void attend(size_t position, size_t rows, const float* query_key_value, float* output);

  void clear();

 private:
  static constexpr size_t kPageTokens = 64;

  // Of one head. Keys are transposed, so that both products are sums of weighted rows.
  struct Page {
    std::vector<float> keys;    // [value][token]
    std::vector<float> values;  // [token][value]
  };

  void store(std::vector<Page>& pages, size_t position, const float* key, const float* value) const;
  void attend_group(const std::vector<Page>& pages, size_t tokens, const float* queries,
                    float* output) const;

  LlamaConfig config_;
  std::vector<std::vector<Page>> pages_;  // By the head of keys and values.
};

}  // namespace outcrop::text
