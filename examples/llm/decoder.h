#pragma once

#include <vector>

#include "llm/attention.h"
#include "llm/llama.h"
#include "llm/tokenizer.h"
#include "llm/weight_matrix.h"

namespace example {

// The forward pass over one growing text. It reads embeddings from the model's file, which must
// outlive it. For one thread at a time.
class Decoder {
 public:
  static constexpr size_t kLargestBatch = 32;

  // Converts and packs all weights.
  explicit Decoder(const Llama& model);

  // How many more tokens the context holds.
  size_t room() const { return config_.context - length_; }

  // Adds 1 to kLargestBatch tokens to the text, reading the layers' weights once for all of them.
  void append(const Token* tokens, size_t count);

  // Each token's score for coming next. Valid until the next call.
  const std::vector<float>& logits();

 private:
  struct Layer {
    Layer(MatmulDevice& device, const LlamaConfig& config, const LlamaLayerTensors& tensors);

    std::vector<float> attention_norm;
    WeightMatrix query_key_value;
    Attention attention;
    WeightMatrix attention_output;
    std::vector<float> feed_forward_norm;
    WeightMatrix gate_up;
    WeightMatrix down;
  };

  void add_attention(Layer& layer, const std::vector<Rotation>& rotations);
  void add_feed_forward(Layer& layer, size_t rows);
  void normalise(const std::vector<float>& gains, size_t first_row, size_t rows);
  void add_product(WeightMatrix& matrix);

  LlamaConfig config_;
  Tensor embeddings_;
  MatmulDevice device_;
  std::vector<float> output_norm_;
  WeightMatrix output_;
  std::vector<Layer> layers_;
  size_t length_ = 0;

  // Each has a row for each token of the batch.
  std::vector<float> states_;
  std::vector<float> factor_;   // The next product's input.
  std::vector<float> product_;  // The last product's output.
};

}  // namespace example
