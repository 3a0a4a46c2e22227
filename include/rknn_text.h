/*
 * Text generation from GGUF files of the Llama and Qwen families. Link with -lrknn_text. Every
 * product with a weight goes through rknn_matmul_api.h, and so runs on the NPU where there is one.
 *
 *   model        Weights, vocabulary and chat format. It never changes, and threads may share it.
 *   detokenizer  Tokens in, whole UTF-8 characters out.
 *   decoder      Tokens in, logits out. It keeps the keys and values of one text.
 *   generation   One continuation or one reply, which a decoder computes step by step.
 *
 * Errors.    A function returns RKNN_SUCC or a negative RKNN_ERR_ code, and logs one line that
 *            names the cause. Objects stay usable. A handle that is stale, invented or of another
 *            kind gives RKNN_ERR_CTX_INVALID. No handle is 0.
 * Lifetimes. Destroy handles in any order: an object keeps what it was made from. Arguments are
 *            read during the call only.
 * Threads.   Calls on one object take turns, and separate objects work in parallel.
 * Structs.   Zero a struct and set its `struct_size`, so that later versions can add members. An
 *            option of 0 is the default, and NULL options are all defaults.
 */
#ifndef RKNN_TEXT_H
#define RKNN_TEXT_H

#include <stddef.h>
#include <stdint.h>

#include "rknn_api.h"
#include "rknn_ext.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef uint64_t rknn_text_model;
typedef uint64_t rknn_text_detokenizer;
typedef uint64_t rknn_text_decoder;
typedef uint64_t rknn_text_generation;

/* An index into the vocabulary. */
typedef int32_t rknn_text_token;
#define RKNN_TEXT_NO_TOKEN (-1)

/* The message of this thread's last failed call, or "". Valid until its next failure. */
const char* rknn_text_last_error(void);

/* ---- Models ---- */

/* Read the vocabulary and the chat format alone, of any architecture. No decoder can be made. */
#define RKNN_TEXT_MODEL_TOKENIZER_ONLY 0x1
/* Multiply quantised weights in float16, not int8: closer to the file, at twice the memory. */
#define RKNN_TEXT_MODEL_FLOAT16 0x2

typedef struct rknn_text_model_options {
  uint32_t struct_size;
  uint32_t flags; /* RKNN_TEXT_MODEL_ bits. */
  /* In place of the file's: "chatml", "llama3", "llama2", "mistral", "zephyr" or "deepseek". */
  const char* chat_format;
} rknn_text_model_options;

/* The strings are printable ASCII, and last until the model's handle is destroyed. */
typedef struct rknn_text_model_info {
  uint32_t struct_size;
  uint32_t vocabulary_size;
  uint32_t context_length;     /* The most tokens in a text. 0 with TOKENIZER_ONLY. */
  rknn_text_token start_token; /* What RKNN_TEXT_ENCODE_START adds, or RKNN_TEXT_NO_TOKEN. */
  uint64_t weight_bytes;       /* What the products read for each token. */
  const char* architecture;    /* Such as "llama", "qwen2" or "qwen3". */
  /* One of the names above; "" if the file has no chat template; "unknown" if it has another. */
  const char* chat_format;
} rknn_text_model_info;

/* Opens a GGUF file, or the first of its shards, and checks it. This is quick: the weights are
 * converted when the first decoder is made. The files must not change while the model lives. */
int rknn_text_model_load(const char* path, const rknn_text_model_options* options,
                         rknn_text_model* model);
int rknn_text_model_get_info(rknn_text_model model, rknn_text_model_info* info);
int rknn_text_model_destroy(rknn_text_model model);

/* ---- From text to tokens ---- */

/* This is the start of a text: begin with the start token, if the model wants one. */
#define RKNN_TEXT_ENCODE_START 0x1
/* Control tokens may be written out, as "<|im_end|>". Leave it off for text from strangers. */
#define RKNN_TEXT_ENCODE_CONTROL 0x2

/* Encodes `size` bytes. *count gets the number of tokens, also if `capacity` is too small, which
 * is RKNN_ERR_PARAM_INVALID. With NULL `tokens` it only counts. */
int rknn_text_encode(rknn_text_model model, const char* text, size_t size, uint32_t flags,
                     rknn_text_token* tokens, size_t capacity, size_t* count);

typedef struct rknn_text_message {
  const char* role;    /* "system", "user" or "assistant". */
  const char* content; /* Never read as control tokens. */
} rknn_text_message;

/* Encodes a whole conversation in the model's chat format, and opens the assistant's next turn.
 * `tokens`, `capacity` and `count` are as above. */
int rknn_text_encode_chat(rknn_text_model model, const rknn_text_message* messages,
                          size_t message_count, rknn_text_token* tokens, size_t capacity,
                          size_t* count);

/* ---- From tokens to text ---- */

/* The tokens continue a text, so a space that the first one begins with belongs to it. */
#define RKNN_TEXT_DETOKENIZE_CONTINUATION 0x1
/* Write control tokens out. Otherwise they have no text. */
#define RKNN_TEXT_DETOKENIZE_CONTROL 0x2

int rknn_text_detokenizer_create(rknn_text_model model, uint32_t flags,
                                 rknn_text_detokenizer* detokenizer);

/* Adds tokens, and gives the characters that they complete. *text is valid UTF-8, in which U+FFFD
 * stands for bytes that are not. It has *size bytes and then a NUL, and lasts until the next call
 * on this detokenizer. `size` may be NULL. */
int rknn_text_detokenizer_push(rknn_text_detokenizer detokenizer, const rknn_text_token* tokens,
                               size_t count, const char** text, size_t* size);

/* Ends the text: gives U+FFFD if a character is unfinished, and is then ready for another text. */
int rknn_text_detokenizer_finish(rknn_text_detokenizer detokenizer, const char** text,
                                 size_t* size);
int rknn_text_detokenizer_destroy(rknn_text_detokenizer detokenizer);

/* ---- Decoders ---- */

typedef struct rknn_text_decoder_options {
  uint32_t struct_size;
  /* The most tokens in its text: by default, and at most, the model's context_length. Memory is
   * taken as the text grows. */
  uint32_t capacity;
} rknn_text_decoder_options;

typedef struct rknn_text_decoder_info {
  uint32_t struct_size;
  uint32_t capacity;
  uint32_t length; /* The tokens in its text. */
} rknn_text_decoder_info;

/* A model's first decoder converts the weights, which takes seconds. Later ones share them. */
int rknn_text_decoder_create(rknn_text_model model, const rknn_text_decoder_options* options,
                             rknn_text_decoder* decoder);
int rknn_text_decoder_get_info(rknn_text_decoder decoder, rknn_text_decoder_info* info);

/* Appends one or more tokens to the text. Unless it is NULL, `logits` gets each token's score for
 * coming next; `logit_count` is its room, at least vocabulary_size. A failure appends nothing. */
int rknn_text_decoder_run(rknn_text_decoder decoder, const rknn_text_token* tokens, size_t count,
                          float* logits, size_t logit_count);

/* Forgets all but the first `length` tokens. */
int rknn_text_decoder_truncate(rknn_text_decoder decoder, uint32_t length);

/* Forgets the whole text, and frees its keys and values. */
int rknn_text_decoder_reset(rknn_text_decoder decoder);
int rknn_text_decoder_destroy(rknn_text_decoder decoder);

/* ---- Decoders as models of rknn_ext.h, for pipelines ----
 *
 * The input "tokens" is int32 [count], and the output "logits" is float32 [1, vocabulary_size].
 * Each instance is a decoder: a run appends to its text, and rknn_ext_reset forgets that. End the
 * handle with rknn_ext_release. */

/* It shares the model's weights. */
int rknn_text_make_stage(rknn_text_model model, const rknn_text_decoder_options* options,
                         rknn_ext_model* stage);

/* The same from a file, with the defaults. This is what rknn_ext_model_open does with one. */
int rknn_text_open_stage(const char* path, rknn_ext_model* stage);

/* ---- Generation ---- */

/* Go on past the tokens that end a text or a turn. */
#define RKNN_TEXT_GENERATE_IGNORE_END 0x1

/* The defaults take the likeliest token until the text ends. Otherwise the steps are, in order:
 * repeat_penalty, top_k, top_p, min_p, temperature. */
typedef struct rknn_text_generation_options {
  uint32_t struct_size;
  uint32_t flags;         /* RKNN_TEXT_GENERATE_ bits. */
  uint32_t max_tokens;    /* The most new tokens. 0: no limit. */
  float temperature;      /* 0: the likeliest token. 1: draw by the model's own probabilities. */
  uint32_t top_k;         /* Keep so many of the likeliest tokens. 0: all. */
  float top_p;            /* Keep the fewest tokens that have this much probability. 0, 1: all. */
  float min_p;            /* Drop tokens with less than this share of the best's probability. */
  float repeat_penalty;   /* Above 1, recent tokens become less likely. 0, 1: no change. */
  uint32_t repeat_window; /* How many tokens count as recent. 0: 64. */
  uint32_t stop_count;
  const char* const* stop; /* The text ends before the first of these strings. */
  uint64_t seed;           /* The same seed draws the same text. 0: a new one each time. */
} rknn_text_generation_options;

typedef enum rknn_text_finish_reason {
  RKNN_TEXT_NOT_FINISHED = 0,
  RKNN_TEXT_FINISH_END = 1, /* The model ended its text or its turn. */
  RKNN_TEXT_FINISH_MAX_TOKENS = 2,
  RKNN_TEXT_FINISH_STOP_STRING = 3,
  RKNN_TEXT_FINISH_CONTEXT_FULL = 4,
  RKNN_TEXT_FINISH_CANCELLED = 5
} rknn_text_finish_reason;

typedef struct rknn_text_update {
  uint32_t struct_size;
  rknn_text_token token; /* The new token, or RKNN_TEXT_NO_TOKEN if this step has none. */
  /* The new text, as a detokenizer gives it, until the next step. It may be empty: what could
   * begin a stop string is held back. It may have control characters: mind a terminal. */
  const char* text;
  size_t text_size;
  int32_t finish_reason; /* An rknn_text_finish_reason. The last update can have text too. */
} rknn_text_update;

typedef struct rknn_text_statistics {
  uint32_t struct_size;
  uint32_t prompt_tokens; /* Those computed so far. */
  uint32_t cached_tokens; /* Those of the prompt that the decoder had already. */
  uint32_t new_tokens;
  uint32_t steps; /* The tokens in step_seconds: the first new one comes with the prompt. */
  double prompt_seconds;
  double prompt_matmul_seconds; /* The part of them in rknn_matmul_run. */
  double step_seconds;
  double step_matmul_seconds;
} rknn_text_statistics;

/* Each of these three checks its arguments and computes nothing yet. The prompt is the whole text:
 * the decoder keeps as much of its own as the prompt begins with, and forgets the rest. So for a
 * chat's next turn pass all messages again; only the new ones cost time. A decoder serves one
 * generation at a time: one whose text it has lost gives RKNN_ERR_PARAM_INVALID. */

/* Continues a text, in which control tokens may be written out. */
int rknn_text_generate(rknn_text_decoder decoder, const char* prompt,
                       const rknn_text_generation_options* options,
                       rknn_text_generation* generation);

/* Continues a list of tokens. */
int rknn_text_generate_from_tokens(rknn_text_decoder decoder, const rknn_text_token* prompt,
                                   size_t count, const rknn_text_generation_options* options,
                                   rknn_text_generation* generation);

/* Writes the assistant's next message. */
int rknn_text_generate_reply(rknn_text_decoder decoder, const rknn_text_message* messages,
                             size_t message_count, const rknn_text_generation_options* options,
                             rknn_text_generation* generation);

/* Takes one step: a batch of the prompt, or one token. Call it until the update has a finish
 * reason; after that it gives the same reason and no text. */
int rknn_text_generation_next(rknn_text_generation generation, rknn_text_update* update);

/* From any thread, and without waiting. The step in progress ends within a layer; that step, or
 * else the next, finishes with RKNN_TEXT_FINISH_CANCELLED. Not for a signal handler. */
int rknn_text_generation_cancel(rknn_text_generation generation);

int rknn_text_generation_get_statistics(rknn_text_generation generation,
                                        rknn_text_statistics* statistics);
int rknn_text_generation_destroy(rknn_text_generation generation);

#ifdef __cplusplus
}
#endif

#endif /* RKNN_TEXT_H */
