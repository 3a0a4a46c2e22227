// JPEG and PNG files, as a viewer shows them.
#pragma once

#include <cstdint>

#include "base/bytes.h"
#include "base/status.h"
#include "common/orientation.h"

namespace outcrop::tool {

struct PictureOptions {
  bool is_bgr = false;
  // What shows through where a picture is transparent, unless the model takes alpha itself.
  bool has_white_background = false;
};

using example::PictureSize;

// Upright. The error says what kind of file it is instead.
Result<PictureSize> picture_size(Bytes file);

// Writes the upright picture, stretched to `size`, as grey (1 channel), colour (3), or colour with
// alpha (4).
Status decode_picture(Bytes file, PictureSize size, int channels, PictureOptions options,
                      uint8_t* pixels);

}  // namespace outcrop::tool
