#include "text/model/decoder.h"

#include <algorithm>
#include <cmath>

#include "text/base/error.h"
#include "text/kernels/kernels.h"

namespace outcrop::text {

Decoder::Decoder(std::shared_ptr<const Model> model, size_t capacity)
    : model_(std::move(model)),
      capacity_(model_->checked_capacity(capacity)),
      network_(model_->packed_network()),
      config_(network_.config),
      multiplier_(network_.memory, network_.matrices()),
      attentions_(config_.layers, Attention(config_)) {}

bool Decoder::run(const Token* tokens, size_t count, float* logits,
                  const std::atomic<bool>& is_cancelled) {
  const size_t length = text_.size();
  if (count == 0) {
    refuse_argument("there are no tokens; pass at least one");
  }
  if (count > capacity_ - length) {
    refuse_argument("the text has ", length, " tokens and would get ", count,
                    " more, but the context holds ", capacity_, "; truncate or reset the decoder");
  }
  model_->tokenizer().vocabulary().check(tokens, count);
  try {
    for (size_t done = 0; done < count; done += kLargestBatch) {
      if (!append_batch(tokens + done, std::min(kLargestBatch, count - done), is_cancelled)) {
        truncate(length);
        return false;
      }
    }
    if (logits != nullptr) {
      write_logits(logits);
    }
  } catch (...) {
    truncate(length);
    throw;
  }
  return true;
}

void Decoder::truncate(size_t length) {
  if (length > text_.size()) {
    refuse_argument("cannot keep ", length, " tokens of a text of ", text_.size());
  }
  text_.resize(length);
}

void Decoder::reset() {
  text_.clear();
  for (Attention& attention : attentions_) {
    attention.clear();
  }
}

// Reads the layers' weights once for all of the tokens.
bool Decoder::append_batch(const Token* tokens, size_t rows,
                           const std::atomic<bool>& is_cancelled) {
  states_.resize(rows * config_.width);
  std::vector<Rotation> rotations;
  rotations.reserve(rows);
  for (size_t row = 0; row < rows; ++row) {
    network_.embeddings.read(tokens[row], 0, config_.width, &states_[row * config_.width]);
    rotations.emplace_back(config_.family.rope_pairs, network_.rope_frequencies,
                           text_.size() + row);
  }
  for (size_t layer = 0; layer < config_.layers; ++layer) {
    if (is_cancelled) {
      return false;
    }
    add_attention(network_.layers[layer], attentions_[layer], rotations);
    add_feed_forward(network_.layers[layer], rows);
  }
  text_.insert(text_.end(), tokens, tokens + rows);
  return true;
}

void Decoder::add_attention(const LlamaLayer& layer, Attention& attention,
                            const std::vector<Rotation>& rotations) {
  const size_t rows = rotations.size();
  normalise(layer.attention_norm, 0, rows);
  multiply(layer.query_key_value, layer.query_key_value_bias, rows);
  factor_.resize(std::max(factor_.size(), rows * config_.query_width()));
  for (size_t row = 0; row < rows; ++row) {
    float* queries = &product_[row * layer.query_key_value.outputs()];
    float* keys = queries + config_.query_width();
    prepare_heads(queries, config_.heads, layer.query_norm, rotations[row]);
    prepare_heads(keys, config_.kv_heads, layer.key_norm, rotations[row]);
  }
  attention.attend(text_.size(), rows, product_.data(), factor_.data());
  multiplier_.add_product(layer.attention_output, factor_.data(), rows, states_.data());
}

void Decoder::prepare_heads(float* heads, size_t count, const std::vector<float>& norm,
                            const Rotation& rotation) const {
  for (size_t index = 0; index < count; ++index) {
    float* head = heads + index * config_.head_size;
    if (!norm.empty()) {
      kernels().normalise(head, norm.data(), norm.size(), config_.norm_epsilon, head);
    }
    rotation.apply(head);
  }
}

void Decoder::add_feed_forward(const LlamaLayer& layer, size_t rows) {
  const size_t hidden = config_.feed_forward;
  normalise(layer.feed_forward_norm, 0, rows);
  multiply(layer.gate_up, {}, rows);
  factor_.resize(std::max(factor_.size(), rows * hidden));
  for (size_t row = 0; row < rows; ++row) {
    const float* gates = &product_[row * 2 * hidden];
    kernels().gate(gates, gates + hidden, hidden, &factor_[row * hidden]);
  }
  multiplier_.add_product(layer.down, factor_.data(), rows, states_.data());
}

// Those of the batch's last token.
void Decoder::write_logits(float* logits) {
  normalise(network_.output_norm, states_.size() / config_.width - 1, 1);
  multiply(network_.output, {}, 1);
  if (!std::isfinite(kernels().largest_magnitude(product_.data(), product_.size()))) {
    refuse_model("the model's scores are not finite: its weights are damaged, or overflow float16");
  }
  std::copy(product_.begin(), product_.end(), logits);
}

// From the states to the next product's input.
void Decoder::normalise(const std::vector<float>& gains, size_t first_row, size_t rows) {
  const size_t width = config_.width;
  factor_.resize(std::max(factor_.size(), rows * width));
  for (size_t row = 0; row < rows; ++row) {
    kernels().normalise(&states_[(first_row + row) * width], gains.data(), width,
                        config_.norm_epsilon, &factor_[row * width]);
  }
}

// From `factor_` to `product_`. The bias may be empty.
void Decoder::multiply(const WeightMatrix& matrix, const std::vector<float>& bias, size_t rows) {
  product_.clear();
  product_.resize(rows * matrix.outputs());
  for (size_t row = 0; row < rows; ++row) {
    std::copy(bias.begin(), bias.end(), &product_[row * matrix.outputs()]);
  }
  multiplier_.add_product(matrix, factor_.data(), rows, product_.data());
}

}  // namespace outcrop::text
