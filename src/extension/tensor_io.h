// Filling a tensor, whatever its type and layout.
#pragma once

#include "core/shared_tensor.h"
#include "rknn_ext.h"

namespace outcrop::extension {

// The real values of the samples from `first_sample` on. `image` is their shape, as as_image()
// gives it.
Status write_values(SharedTensor& target, const Shape& image, int64_t first_sample,
                    const DataFormat& format, const void* values);

Status copy_tensor(SharedTensor& target, SharedTensor& source);

Result<rknn_ext_rectangle> write_image(SharedTensor& target, const rknn_ext_image& image);

Status write_audio(SharedTensor& target, const rknn_ext_audio& audio);

}  // namespace outcrop::extension
