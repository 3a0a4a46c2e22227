#include "text/generation/sampler.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "text/base/error.h"

namespace outcrop::text {
namespace {

void check_range(const char* name, float value, float highest, const char* allowed) {
  if (std::isnan(value) || value < 0 || value > highest) {
    refuse_argument(name, " is ", value, "; pass ", allowed);
  }
}

}  // namespace

Sampler::Sampler(const SamplingOptions& options)
    : options_(options), random_(options.seed != 0 ? options.seed : std::random_device()()) {
  check_range("temperature", options.temperature, FLT_MAX, "0 or more");
  check_range("top_p", options.top_p, 1, "0 to 1");
  check_range("min_p", options.min_p, 1, "0 to 1");
  check_range("repeat_penalty", options.repeat_penalty, FLT_MAX, "0 or more");
}

Token Sampler::choose(std::vector<float>& logits, const std::vector<Token>& text) {
  penalise_repeats(logits, text);
  const auto best = std::max_element(logits.begin(), logits.end());
  if (options_.temperature == 0) {
    return static_cast<Token>(best - logits.begin());
  }
  candidates_.resize(logits.size());
  for (size_t token = 0; token < logits.size(); ++token) {
    candidates_[token] = {logits[token], static_cast<Token>(token)};
  }
  keep_top_k();
  keep_top_p(*best);
  keep_min_p(*best);
  return draw(*best);
}

void Sampler::penalise_repeats(std::vector<float>& logits, const std::vector<Token>& text) const {
  constexpr size_t kDefaultWindow = 64;
  const float penalty = options_.repeat_penalty;
  if (penalty == 0) {
    return;
  }
  const size_t window = options_.repeat_window != 0 ? options_.repeat_window : kDefaultWindow;
  std::vector<Token> recent(text.end() - std::min(window, text.size()), text.end());
  std::sort(recent.begin(), recent.end());
  recent.erase(std::unique(recent.begin(), recent.end()), recent.end());
  for (const Token token : recent) {
    float& logit = logits[token];
    logit = std::clamp(logit > 0 ? logit / penalty : logit * penalty, -FLT_MAX, FLT_MAX);
  }
}

void Sampler::keep_top_k() {
  if (options_.top_k != 0 && options_.top_k < candidates_.size()) {
    const auto first_kept = candidates_.end() - options_.top_k;
    std::nth_element(candidates_.begin(), first_kept, candidates_.end());
    candidates_.erase(candidates_.begin(), first_kept);
  }
}

// From a heap, because a few tokens of a vast vocabulary tend to be enough.
void Sampler::keep_top_p(float best) {
  if (options_.top_p == 0 || options_.top_p == 1) {
    return;
  }
  double total = 0;
  for (const Candidate& candidate : candidates_) {
    total += std::exp(candidate.logit - best);
  }
  std::make_heap(candidates_.begin(), candidates_.end());
  auto first_kept = candidates_.end();
  for (double kept = 0; kept < options_.top_p * total && first_kept != candidates_.begin();) {
    std::pop_heap(candidates_.begin(), first_kept--);
    kept += std::exp(first_kept->logit - best);
  }
  candidates_.erase(candidates_.begin(), first_kept);
}

void Sampler::keep_min_p(float best) {
  if (options_.min_p != 0) {
    const float lowest = best + std::log(options_.min_p);
    const auto is_too_low = [lowest](const Candidate& each) { return each.logit < lowest; };
    candidates_.erase(std::remove_if(candidates_.begin(), candidates_.end(), is_too_low),
                      candidates_.end());
  }
}

Token Sampler::draw(float best) {
  bounds_.clear();
  double total = 0;
  for (const Candidate& candidate : candidates_) {
    total += std::exp((candidate.logit - best) / options_.temperature);
    bounds_.push_back(total);
  }
  const double point = std::uniform_real_distribution<double>(0, total)(random_);
  const auto bound = std::upper_bound(bounds_.begin(), bounds_.end() - 1, point);
  return candidates_[bound - bounds_.begin()].token;
}

}  // namespace outcrop::text
