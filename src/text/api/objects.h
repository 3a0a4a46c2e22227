// What several files of entry points share.
#pragma once

#include "rknn_text.h"
#include "text/api/handles.h"
#include "text/base/exclusive.h"
#include "text/model/decoder.h"

namespace outcrop::text {

// No table is ever destroyed: programs destroy handles from their own static destructors.
Handles<const Model>& models();
Handles<Exclusive<Decoder>>& decoders();

std::vector<Message> read_messages(const rknn_text_message* messages, size_t count);

}  // namespace outcrop::text
