#include "text/tokenizer/chat_format.h"

#include <algorithm>

#include "text/base/error.h"
#include "text/base/utf8.h"

namespace outcrop::text {
namespace {

// clang-format off
constexpr ChatFormat kChatFormats[] = {
    {"chatml", "<|im_start|>", "<|im_end|>", "<|im_sep|>",
     {"<|im_start|>system\n", "<|im_end|>\n"},
     {"<|im_start|>user\n", "<|im_end|>\n"},
     {"<|im_start|>assistant\n", "<|im_end|>\n"},
     "<|im_start|>assistant\n", false, false},
    {"llama3", "<|start_header_id|>", "<|eot_id|>", "",
     {"<|start_header_id|>system<|end_header_id|>\n\n", "<|eot_id|>"},
     {"<|start_header_id|>user<|end_header_id|>\n\n", "<|eot_id|>"},
     {"<|start_header_id|>assistant<|end_header_id|>\n\n", "<|eot_id|>"},
     "<|start_header_id|>assistant<|end_header_id|>\n\n", true, false},
    {"llama2", "[INST]", "<<SYS>>", "",
     {"[INST] <<SYS>>\n", "\n<</SYS>>\n\n"},
     {"[INST] ", " [/INST]"},
     {" ", " </s><s>"},
     "", true, true},
    {"mistral", "[INST]", "[AVAILABLE_TOOLS]", "[SYSTEM_PROMPT]",
     {"[INST] ", "\n\n"},
     {"[INST] ", "[/INST]"},
     {" ", "</s>"},
     "", true, true},
    {"zephyr", "<|user|>", "eos_token", "<|end|>",
     {"<|system|>\n", "</s>\n"},
     {"<|user|>\n", "</s>\n"},
     {"<|assistant|>\n", "</s>\n"},
     "<|assistant|>\n", false, false},
    {"deepseek", "<｜User｜>", "<｜Assistant｜>", "",
     {"", ""},
     {"<｜User｜>", ""},
     {"<｜Assistant｜>", "<｜end▁of▁sentence｜>"},
     "<｜Assistant｜>", false, false},
};
// clang-format on

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kSpaces = " \t\n\v\f\r";
  text.remove_prefix(std::min(text.find_first_not_of(kSpaces), text.size()));
  return text.substr(0, text.find_last_not_of(kSpaces) + 1);
}

const ChatFormat::Frame& frame_of(const ChatFormat& format, std::string_view role) {
  if (role == "system") {
    return format.system;
  }
  if (role == "user") {
    return format.user;
  }
  if (role == "assistant") {
    return format.assistant;
  }
  refuse_argument("a message has the role ", quoted_name(role),
                  "; pass 'system', 'user' or 'assistant'");
}

}  // namespace

const ChatFormat* recognise_chat_template(std::string_view chat_template) {
  const auto has = [&](std::string_view mark) {
    return !mark.empty() && chat_template.find(mark) != std::string_view::npos;
  };
  for (const ChatFormat& format : kChatFormats) {
    // Some files have a format's name in place of a template.
    if (chat_template == format.name ||
        (has(format.mark) && has(format.second_mark) && !has(format.foreign_mark))) {
      return &format;
    }
  }
  return nullptr;
}

const ChatFormat& chat_format_named(std::string_view name) {
  for (const ChatFormat& format : kChatFormats) {
    if (name == format.name) {
      return format;
    }
  }
  refuse_argument("there is no chat format ", quoted_name(name),
                  "; name one of these: ", chat_format_names());
}

std::string chat_format_names() { return names_in(kChatFormats); }

MarkedText write_chat(const ChatFormat& format, const std::vector<Message>& messages,
                      const Vocabulary& vocabulary) {
  if (messages.empty()) {
    refuse_argument("there are no messages; pass at least one");
  }
  const std::optional<Token> end = vocabulary.end();
  const std::string_view end_piece = end ? vocabulary.piece(*end) : "</s>";
  MarkedText text;
  const auto append_frame = [&](std::string_view frame) {
    text.append(replace_all(frame, "</s>", end_piece), MarkedText::Control::kRead);
  };
  bool is_user_turn_open = false;
  for (const auto& [role, content] : messages) {
    const ChatFormat::Frame& frame = frame_of(format, role);
    if (is_user_turn_open && role != "user") {
      break;
    }
    append_frame(is_user_turn_open ? "" : frame.before);
    text.append(format.trims_content ? trimmed(content) : content, MarkedText::Control::kLiteral);
    append_frame(frame.after);
    is_user_turn_open = format.has_system_in_user_turn && role == "system";
  }
  if (is_user_turn_open) {
    refuse_argument("in the chat format ", format.name, ", a user's message follows the system's");
  }
  append_frame(format.reply_opening);
  return text;
}

}  // namespace outcrop::text
