// The calls of llama.cpp that take structs by value, in a form that Python's ctypes can make.
#include <llama.h>

#include <algorithm>

extern "C" llama_model* peer_load(const char* path, bool is_vocabulary_only) {
  llama_log_set([](ggml_log_level /*level*/, const char* /*text*/, void* /*data*/) {}, nullptr);
  llama_backend_init();
  llama_model_params options = llama_model_default_params();
  ggml_backend_dev_t no_devices[] = {nullptr};
  options.devices = no_devices;
  options.vocab_only = is_vocabulary_only;
  return llama_model_load_from_file(path, options);
}

// A row of logits for each token.
extern "C" bool peer_logits(llama_model* model, const llama_token* tokens, int count,
                            float* logits) {
  llama_context_params options = llama_context_default_params();
  options.n_ctx = count;
  options.n_threads = options.n_threads_batch = 1;
  options.flash_attn_type = LLAMA_FLASH_ATTN_TYPE_DISABLED;
  llama_context* context = llama_init_from_model(model, options);
  if (context == nullptr) {
    return false;
  }
  llama_batch batch = llama_batch_init(count, 0, 1);
  for (batch.n_tokens = 0; batch.n_tokens < count; ++batch.n_tokens) {
    const int index = batch.n_tokens;
    batch.token[index] = tokens[index];
    batch.pos[index] = index;
    batch.n_seq_id[index] = 1;
    batch.seq_id[index][0] = 0;
    batch.logits[index] = 1;
  }
  const bool is_done = llama_decode(context, batch) == 0;
  if (is_done) {
    const int vocabulary = llama_vocab_n_tokens(llama_model_get_vocab(model));
    std::copy_n(llama_get_logits(context), count * vocabulary, logits);
  }
  llama_batch_free(batch);
  llama_free(context);
  return is_done;
}
