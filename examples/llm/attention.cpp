#include "llm/attention.h"

#include <algorithm>
#include <cmath>

#include "llm/vector_math.h"

namespace example {

Rotation::Rotation(const LlamaConfig& config, size_t position) {
  for (size_t index = 0; index < config.rotated; index += 2) {
    const double frequency =
        std::pow(config.rope_base, -static_cast<double>(index) / config.rotated);
    const double angle = position * frequency;
    turns_.push_back({static_cast<float>(std::cos(angle)), static_cast<float>(std::sin(angle))});
  }
}

void Rotation::apply(float* head) const {
  for (const Turn& turn : turns_) {
    const float first = head[0];
    const float second = head[1];
    head[0] = first * turn.cosine - second * turn.sine;
    head[1] = first * turn.sine + second * turn.cosine;
    head += 2;
  }
}

void Attention::attend(float* query_key_value, const Rotation& rotation, float* output) {
  const size_t size = config_.head_size;
  float* key = query_key_value + config_.query_width();
  for (HeadCache& cache : caches_) {
    const float* value = key + config_.kv_width();
    rotation.apply(key);
    cache.keys.insert(cache.keys.end(), key, key + size);
    cache.values.insert(cache.values.end(), value, value + size);
    key += size;
  }
  const size_t group = config_.heads / config_.kv_heads;
  for (size_t head = 0; head < config_.heads; ++head) {
    float* query = query_key_value + head * size;
    rotation.apply(query);
    attend_head(query, caches_[head / group], output + head * size);
  }
}

void Attention::attend_head(const float* query, const HeadCache& cache, float* output) {
  const size_t size = config_.head_size;
  const size_t tokens = cache.keys.size() / size;
  const float scale = 1 / std::sqrt(static_cast<float>(size));
  scores_.resize(tokens);
  for (size_t token = 0; token < tokens; ++token) {
    scores_[token] = scale * dot(query, &cache.keys[token * size], size);
  }
  const float highest = *std::max_element(scores_.begin(), scores_.end());
  float total = 0;
  for (float& score : scores_) {
    score = std::exp(score - highest);
    total += score;
  }
  std::fill_n(output, size, 0.0F);
  for (size_t token = 0; token < tokens; ++token) {
    add_scaled(&cache.values[token * size], scores_[token] / total, size, output);
  }
}

}  // namespace example
