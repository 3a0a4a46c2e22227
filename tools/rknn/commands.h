// The subcommands, one file each.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/status.h"
#include "rknn/picture.h"

namespace outcrop::tool {

struct InfoOptions {
  std::string model;
  bool lists_layers = false;
  bool prints_json = false;
};

Status info(const InfoOptions& options);

struct RunOptions {
  std::string model;
  std::vector<std::string> inputs;
  std::string output_folder;
  std::string labels;
  PictureOptions pictures;
  std::vector<std::string> plugins;
  std::optional<int> shape_set;
  bool prints_json = false;
};

Status run(const RunOptions& options);

struct CompareOptions {
  std::string model;
  std::vector<std::string> inputs;
  // One of these two.
  std::string source;
  std::string backend;
  std::optional<double> max_error;
  PictureOptions pictures;
  bool prints_json = false;
};

Status compare(const CompareOptions& options);

struct DevicesOptions {
  bool prints_json = false;
};

Status devices(const DevicesOptions& options);

struct SelftestOptions {
  std::string model;
  std::vector<std::string> inputs;
  bool prints_json = false;
};

Status selftest(const SelftestOptions& options);

struct BenchOptions {
  static constexpr int kDefaultRuns = 100;

  std::string model;
  std::vector<std::string> inputs;
  int runs = kDefaultRuns;
  int threads = 0;  // 0 leaves the choice to the runtime.
  std::vector<std::string> plugins;
  std::optional<int> shape_set;
  bool prints_json = false;
};

Status bench(const BenchOptions& options);

struct ConvertOptions {
  std::string model;
  std::string result;
  bool prints_json = false;
};

Status convert(const ConvertOptions& options);

// The numbers are those of rknn_text_generation_options, where 0 is the default.
struct ChatOptions {
  std::string model;
  std::optional<std::string> prompt;
  std::string system;
  std::string chat_format;
  bool is_plain = false;
  int max_tokens = 0;
  float temperature = 0;
  int top_k = 0;
  float top_p = 0;
  float repeat_penalty = 0;
  uint64_t seed = 0;
  std::vector<std::string> stops;
  bool prints_json = false;
};

Status chat(const ChatOptions& options);

}  // namespace outcrop::tool
