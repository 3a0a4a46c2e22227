#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "text/model/model.h"
#include "text/network/attention.h"
#include "text/network/multiplier.h"

namespace outcrop::text {

// The forward pass over one growing text. For one thread at a time.
class Decoder {
 public:
  // A `capacity` of 0 is the model's context.
  Decoder(std::shared_ptr<const Model> model, size_t capacity);

  // These two are safe from any thread.
  const std::shared_ptr<const Model>& model() const { return model_; }
  size_t capacity() const { return capacity_; }

  const std::vector<Token>& text() const { return text_; }
  double matmul_seconds() const { return multiplier_.seconds(); }

  // Adds tokens to the text. Unless it is null, `logits` gets each token's score for coming next.
  // If it throws, or is cancelled and returns false, the text is as before.
  bool run(const Token* tokens, size_t count, float* logits,
           const std::atomic<bool>& is_cancelled = false);

  void truncate(size_t length);
  void reset();

 private:
  bool append_batch(const Token* tokens, size_t rows, const std::atomic<bool>& is_cancelled);
  void add_attention(const LlamaLayer& layer, Attention& attention,
                     const std::vector<Rotation>& rotations);
  void prepare_heads(float* heads, size_t count, const std::vector<float>& norm,
                     const Rotation& rotation) const;
  void add_feed_forward(const LlamaLayer& layer, size_t rows);
  void write_logits(float* logits);
  void normalise(const std::vector<float>& gains, size_t first_row, size_t rows);
  void multiply(const WeightMatrix& matrix, const std::vector<float>& bias, size_t rows);

  std::shared_ptr<const Model> model_;
  size_t capacity_;
  const Llama& network_;
  const LlamaConfig& config_;
  Multiplier multiplier_;
  std::vector<Attention> attentions_;  // By layer.
  std::vector<Token> text_;

  // Each has a row for each token of the batch.
  std::vector<float> states_;
  std::vector<float> factor_;   // The next product's input.
  std::vector<float> product_;  // The last product's output.
};

}  // namespace outcrop::text
