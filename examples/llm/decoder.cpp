#include "llm/decoder.h"

#include <cmath>
#include <stdexcept>

#include "llm/vector_math.h"

namespace example {
namespace {

// The middle one spares a short prompt, or the end of a long one, the cost of a whole batch.
std::vector<size_t> layer_batches() { return {1, 8, Decoder::kLargestBatch}; }

std::vector<float> values_of(const Tensor& vector) {
  std::vector<float> values(vector.columns);
  vector.read_row(0, values.data());
  return values;
}

float silu(float value) { return value / (1 + std::exp(-value)); }

}  // namespace

Decoder::Layer::Layer(MatmulDevice& device, const LlamaConfig& config,
                      const LlamaLayerTensors& tensors)
    : attention_norm(values_of(tensors.attention_norm)),
      query_key_value(device, tensors.query_key_value, layer_batches()),
      attention(config),
      attention_output(device, tensors.attention_output, layer_batches()),
      feed_forward_norm(values_of(tensors.feed_forward_norm)),
      gate_up(device, tensors.gate_up, layer_batches()),
      down(device, tensors.down, layer_batches()) {}

Decoder::Decoder(const Llama& model)
    : config_(model.config),
      embeddings_(model.embeddings),
      device_(model.packed_bytes()),
      output_norm_(values_of(model.output_norm)),
      output_(device_, model.output, {1}) {
  layers_.reserve(model.layers.size());
  for (const LlamaLayerTensors& tensors : model.layers) {
    layers_.emplace_back(device_, config_, tensors);
  }
}

void Decoder::append(const Token* tokens, size_t count) {
  if (count == 0 || count > kLargestBatch || count > room()) {
    throw std::length_error("a batch is empty, too large, or runs past the context");
  }
  states_.resize(count * config_.width);
  std::vector<Rotation> rotations;
  for (size_t row = 0; row < count; ++row) {
    if (tokens[row] >= config_.vocabulary) {
      throw std::out_of_range("token " + std::to_string(tokens[row]) + " is not in the vocabulary");
    }
    embeddings_.read_row(tokens[row], &states_[row * config_.width]);
    rotations.emplace_back(config_, length_ + row);
  }
  for (Layer& layer : layers_) {
    add_attention(layer, rotations);
    add_feed_forward(layer, count);
  }
  length_ += count;
}

const std::vector<float>& Decoder::logits() {
  if (length_ == 0) {
    throw std::logic_error("an empty text has no logits");
  }
  const size_t last_row = states_.size() / config_.width - 1;
  normalise(output_norm_, last_row, 1);
  output_.multiply(factor_, product_);
  return product_;
}

void Decoder::add_attention(Layer& layer, const std::vector<Rotation>& rotations) {
  const size_t rows = rotations.size();
  normalise(layer.attention_norm, 0, rows);
  layer.query_key_value.multiply(factor_, product_);
  const size_t stacked_width = product_.size() / rows;
  factor_.resize(rows * config_.query_width());
  for (size_t row = 0; row < rows; ++row) {
    layer.attention.attend(&product_[row * stacked_width], rotations[row],
                           &factor_[row * config_.query_width()]);
  }
  add_product(layer.attention_output);
}

void Decoder::add_feed_forward(Layer& layer, size_t rows) {
  const size_t hidden = config_.feed_forward;
  normalise(layer.feed_forward_norm, 0, rows);
  layer.gate_up.multiply(factor_, product_);
  factor_.resize(rows * hidden);
  for (size_t row = 0; row < rows; ++row) {
    const float* gate = &product_[row * 2 * hidden];
    const float* up = gate + hidden;
    for (size_t index = 0; index < hidden; ++index) {
      factor_[row * hidden + index] = silu(gate[index]) * up[index];
    }
  }
  add_product(layer.down);
}

// RMS normalisation, from the states to the next product's input.
void Decoder::normalise(const std::vector<float>& gains, size_t first_row, size_t rows) {
  const size_t width = config_.width;
  factor_.resize(rows * width);
  for (size_t row = 0; row < rows; ++row) {
    const float* state = &states_[(first_row + row) * width];
    const float scale = 1 / std::sqrt(dot(state, state, width) / width + config_.norm_epsilon);
    for (size_t index = 0; index < width; ++index) {
      factor_[row * width + index] = state[index] * scale * gains[index];
    }
  }
}

void Decoder::add_product(WeightMatrix& matrix) {
  matrix.multiply(factor_, product_);
  add_scaled(product_.data(), 1, states_.size(), states_.data());
}

}  // namespace example
