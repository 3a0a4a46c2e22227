#include "text/network/attention.h"

#include <algorithm>
#include <cmath>

#include "text/kernels/kernels.h"

namespace outcrop::text {

Rotation::Rotation(RopePairs pairs, const std::vector<double>& frequencies, size_t position)
    : pairs_(pairs), cosines_(frequencies.size()), sines_(frequencies.size()) {
  for (size_t pair = 0; pair < frequencies.size(); ++pair) {
    const double angle = position * frequencies[pair];
    cosines_[pair] = static_cast<float>(std::cos(angle));
    sines_[pair] = static_cast<float>(std::sin(angle));
  }
}

void Rotation::apply(float* head) const {
  const size_t count = cosines_.size();
  // Called with constants, so that each of its two loops vectorises.
  const auto turn = [&](size_t stride, size_t distance) {
    for (size_t pair = 0; pair < count; ++pair) {
      const float first = head[pair * stride];
      const float second = head[pair * stride + distance];
      head[pair * stride] = first * cosines_[pair] - second * sines_[pair];
      head[pair * stride + distance] = first * sines_[pair] + second * cosines_[pair];
    }
  };
  if (pairs_ == RopePairs::kNeighbours) {
    turn(2, 1);
  } else {
    turn(1, count);
  }
}

void Attention::attend(size_t position, const float* query_key_value, std::vector<float>& scores,
                       float* output) {
  const size_t group_width = config_.query_width() / config_.kv_heads;
  for (size_t head = 0; head < config_.kv_heads; ++head) {
    const float* key = query_key_value + config_.query_width() + head * config_.head_size;
    store(pages_[head], position, key, key + config_.kv_width());
    attend_group(pages_[head], position + 1, query_key_value + head * group_width, scores,
                 output + head * group_width);
  }
}

void Attention::clear() {
  for (std::vector<Page>& pages : pages_) {
    pages.clear();
  }
}

void Attention::store(std::vector<Page>& pages, size_t position, const float* key,
                      const float* value) const {
  const size_t size = config_.head_size;
  if (position / kPageTokens == pages.size()) {
    pages.push_back(
        {std::vector<float>(kPageTokens * size), std::vector<float>(kPageTokens * size)});
  }
  Page& page = pages[position / kPageTokens];
  const size_t slot = position % kPageTokens;
  for (size_t index = 0; index < size; ++index) {
    page.keys[index * kPageTokens + slot] = key[index];
  }
  std::copy_n(value, size, &page.values[slot * size]);
}

// All heads of the group take a page while it is in the first-level cache.
void Attention::attend_group(const std::vector<Page>& pages, size_t tokens, const float* queries,
                             std::vector<float>& scores, float* output) const {
  const Kernels& loops = kernels();
  const size_t size = config_.head_size;
  const size_t heads = config_.heads / config_.kv_heads;
  const size_t slots = (tokens + kPageTokens - 1) / kPageTokens * kPageTokens;
  scores.assign(heads * slots, 0);
  for (size_t first = 0; first < tokens; first += kPageTokens) {
    for (size_t head = 0; head < heads; ++head) {
      loops.add_weighted_rows(queries + head * size, pages[first / kPageTokens].keys.data(), size,
                              kPageTokens, &scores[head * slots + first]);
    }
  }
  for (size_t head = 0; head < heads; ++head) {
    loops.softmax(&scores[head * slots], tokens, 1 / std::sqrt(static_cast<float>(size)));
  }
  std::fill_n(output, heads * size, 0.0F);
  for (size_t first = 0; first < tokens; first += kPageTokens) {
    for (size_t head = 0; head < heads; ++head) {
      loops.add_weighted_rows(&scores[head * slots + first],
                              pages[first / kPageTokens].values.data(),
                              std::min(kPageTokens, tokens - first), size, output + head * size);
    }
  }
}

}  // namespace outcrop::text
