#include "text/network/config.h"

#include "text/base/error.h"

namespace outcrop::text {
namespace {

constexpr Family kFamilies[] = {
    // name   RoPE                    biases head norms
    {"llama", RopePairs::kNeighbours, false, false},
    {"qwen2", RopePairs::kHalves, true, false},
    {"qwen3", RopePairs::kHalves, false, true},
};

const Family& find_family(std::string_view architecture) {
  for (const Family& family : kFamilies) {
    if (architecture == family.name) {
      return family;
    }
  }
  refuse_model("the architecture is ", quoted_name(architecture),
               "; use a model of one of these: ", names_in(kFamilies));
}

double read_rope_stretch(const GgufFile& file, const std::string& rope) {
  const std::string kind_key = rope + "scaling.type";
  const std::string_view kind = file.has(kind_key) ? file.text(kind_key) : "linear";
  if (kind != "none" && kind != "linear") {
    refuse_model(kind_key, " is ", quoted_name(kind), "; use a model with none, or with 'linear'");
  }
  if (file.number(rope + "scaling.attn_factor", 1) != 1) {
    refuse_model("the model sets ", rope, "scaling.attn_factor, which is not supported");
  }
  const double factor = file.number(rope + "scaling.factor", file.number(rope + "scale_linear", 0));
  return kind == "none" || factor == 0 ? 1 : factor;
}

void check_config(const LlamaConfig& config) {
  const auto require = [&](bool holds, const char* fault) {
    if (!holds) {
      refuse_model(config.family.name, ".", fault);
    }
  };
  require(config.heads % config.kv_heads == 0,
          "attention.head_count is not a multiple of head_count_kv");
  require(config.head_size <= INT32_MAX / config.heads, "attention.key_length is too large");
  require(config.rotated % 2 == 0 && config.rotated <= config.head_size,
          "rope.dimension_count is odd, or more than a head has");
  require(config.rope_base > 0, "rope.freq_base is not positive");
  require(config.rope_stretch > 0, "rope.scaling.factor is negative");
  require(config.norm_epsilon >= 0, "attention.layer_norm_rms_epsilon is negative");
}

}  // namespace

LlamaConfig read_config(const GgufFile& file) {
  constexpr double kDefaultRopeBase = 10000;
  LlamaConfig config;
  config.family = find_family(file.text("general.architecture"));
  const std::string prefix = std::string(config.family.name) + ".";
  const auto size_of = [&](const char* key, std::optional<size_t> fallback = {}) {
    const size_t size = file.integer(prefix + key, fallback);
    if (size == 0) {
      refuse_model(prefix, key, " is 0");
    }
    return size;
  };
  config.layers = size_of("block_count");
  config.context = size_of("context_length");
  config.width = size_of("embedding_length");
  config.feed_forward = size_of("feed_forward_length");
  config.heads = size_of("attention.head_count");
  config.kv_heads = size_of("attention.head_count_kv", config.heads);
  config.head_size = size_of("attention.key_length", config.width / config.heads);
  config.rotated = file.integer(prefix + "rope.dimension_count", config.head_size);
  config.rope_base = file.number(prefix + "rope.freq_base", kDefaultRopeBase);
  config.rope_stretch = read_rope_stretch(file, prefix + "rope.");
  config.norm_epsilon =
      static_cast<float>(file.number(prefix + "attention.layer_norm_rms_epsilon"));
  check_config(config);
  return config;
}

}  // namespace outcrop::text
