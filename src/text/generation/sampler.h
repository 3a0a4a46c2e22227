#pragma once

#include <random>
#include <vector>

#include "text/tokenizer/vocabulary.h"

namespace outcrop::text {

// As in rknn_text_generation_options: each 0 is the default.
struct SamplingOptions {
  float temperature = 0;
  size_t top_k = 0;
  float top_p = 0;
  float min_p = 0;
  float repeat_penalty = 0;
  size_t repeat_window = 0;
  uint64_t seed = 0;
};

class Sampler {
 public:
  // Throws for an option that is out of range.
  explicit Sampler(const SamplingOptions& options);

  // The token that follows `text`. It changes `logits`, which must be finite.
  Token choose(std::vector<float>& logits, const std::vector<Token>& text);

 private:
  struct Candidate {
    float logit;
    Token token;

    bool operator<(const Candidate& other) const {
      return logit != other.logit ? logit < other.logit : token > other.token;
    }
  };

  void penalise_repeats(std::vector<float>& logits, const std::vector<Token>& text) const;
  void keep_top_k();
  void keep_top_p(float best);
  void keep_min_p(float best);
  Token draw(float best);

  SamplingOptions options_;
  std::mt19937_64 random_;
  std::vector<Candidate> candidates_;
  std::vector<double> bounds_;  // Running totals of the candidates' weights.
};

}  // namespace outcrop::text
