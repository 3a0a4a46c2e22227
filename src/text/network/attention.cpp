#include "text/network/attention.h"

#include <algorithm>
#include <cmath>

#include "text/base/parallel.h"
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

void Attention::attend(size_t position, size_t rows, const float* query_key_value, float* output) {
  const size_t query_width = config_.query_width();
  const size_t stride = query_width + 2 * config_.kv_width();
  for (size_t row = 0; row < rows; ++row) {
    for (size_t head = 0; head < config_.kv_heads; ++head) {
      const float* key = query_key_value + row * stride + query_width + head * config_.head_size;
      store(pages_[head], position + row, key, key + config_.kv_width());
    }
  }
  const auto attend_one = [&](size_t task) {
    const size_t head = task / rows;
    const size_t row = task % rows;
    const size_t first = head * (query_width / config_.kv_heads);
    attend_group(pages_[head], position + row + 1, query_key_value + row * stride + first,
                 output + row * query_width + first);
  };
  // Less takes about as long as starting threads does.
  constexpr uint64_t kLeastWorkForThreads = uint64_t{1} << 22;
  const size_t tasks = config_.kv_heads * rows;
  if (uint64_t{rows} * (position + rows) * query_width >= kLeastWorkForThreads) {
    run_in_parallel(tasks, attend_one);
    return;
  }
  for (size_t task = 0; task < tasks; ++task) {
    attend_one(task);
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
                             float* output) const {
  const Kernels& loops = kernels();
  const size_t size = config_.head_size;
  const size_t heads = config_.heads / config_.kv_heads;
  const size_t slots = (tokens + kPageTokens - 1) / kPageTokens * kPageTokens;
  std::vector<float> scores(heads * slots);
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
