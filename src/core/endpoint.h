#pragma once

#include <cstdint>
#include <string>

#include "core/arrangement.h"
#include "model/graph.h"
#include "soc/soc.h"

namespace outcrop {

enum class Direction { kInput, kOutput };

// The shape of one sample, for a whole batch.
Shape with_batch(Shape shape, int64_t batch_size);

// An input or output as the API shows it: for the whole batch, on one SoC.
class Endpoint {
 public:
  // Borrows the graph.
  Endpoint(const Graph& graph, Direction direction, uint32_t index, int64_t batch_size,
           const SocInfo& soc);

  Direction direction() const { return direction_; }
  bool is_input() const { return direction_ == Direction::kInput; }
  uint32_t index() const { return index_; }
  const Port& port() const { return *port_; }
  const Tensor& tensor() const { return *tensor_; }
  const SocInfo& soc() const { return *soc_; }
  int64_t batch_size() const { return batch_size_; }
  const Shape& shape() const { return shape_; }
  int64_t count() const { return element_count(shape_); }

  // The shape itself if it is 4-D. Any other tensor converts as one row for each sample, or, if it
  // has a mean, as one pixel.
  const Shape& image() const { return image_; }

  // Elements of the tensor's type in one block of channels, and in the unit of a padded row.
  int64_t atom() const;

  // Indices, counts or truth values, which no reals can stand in for. An int8 tensor is quantised.
  bool holds_integers() const {
    return is_plain_integer(tensor_->encoding) && tensor_->type() != DataType::kInt8;
  }
  // How the NPU reads or writes it.
  rknn_tensor_format native_format() const;
  Arrangement native_arrangement() const;
  // The channels that each pixel of an NHWC output has room for.
  int64_t nhwc_output_channels() const;

  // Such as "input 0 ('images')", for a message.
  std::string describe() const;

 private:
  bool is_blocked() const;

  Direction direction_;
  uint32_t index_;
  const Port* port_;
  const Tensor* tensor_;
  const SocInfo* soc_;
  int64_t batch_size_;
  Shape shape_;
  Shape image_;
};

}  // namespace outcrop
