// How a model wants a conversation written. A file states that as a Jinja program, which is not
// run: its marks tell which of the common formats it writes.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "text/tokenizer/tokenizer.h"

namespace outcrop::text {

struct Message {
  std::string_view role;
  std::string_view content;
};

struct ChatFormat {
  // Around a message. "</s>" stands for the file's end token.
  struct Frame {
    std::string_view before;
    std::string_view after;
  };

  const char* name;
  // Its template has the first two marks, and lacks the third.
  std::string_view mark;
  std::string_view second_mark;
  std::string_view foreign_mark;
  Frame system;
  Frame user;
  Frame assistant;
  std::string_view reply_opening;
  bool trims_content;
  bool has_system_in_user_turn;  // Its frame opens that turn.
};

// Null if the template is of no known format.
const ChatFormat* recognise_chat_template(std::string_view chat_template);

const ChatFormat& chat_format_named(std::string_view name);
std::string chat_format_names();

// The messages, and the opening of the assistant's next one.
MarkedText write_chat(const ChatFormat& format, const std::vector<Message>& messages,
                      const Vocabulary& vocabulary);

}  // namespace outcrop::text
