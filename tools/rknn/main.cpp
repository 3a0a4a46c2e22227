// The rknn command: its arguments, its help and its exit codes.
#include <CLI/CLI.hpp>

#include <cerrno>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <limits>

#include "base/file.h"
#include "base/version.h"
#include "rknn/commands.h"
#include "rknn/report.h"

namespace outcrop::tool {
namespace {

constexpr int kUsageError = 2;
constexpr const char* kModelHelp = "The .rknn or .onnx file";
constexpr const char* kOneSampleHelp = "A JPEG, PNG or .npy file for each input";
constexpr const char* kNoiseHelp = "A JPEG, PNG or .npy file for each input. Default: noise";

constexpr const char* kFooter = R"(Examples:
  rknn info model.rknn
  rknn run model.rknn dog.jpg --labels labels.txt
  rknn run --help

Exit status: 0, 1 after an error, 2 for wrong arguments.
RKNN_BACKEND=npu, emulator, simulator or opencl chooses what runs a model.)";

// A subcommand, with the options that its parser fills.
template <typename Options>
struct Subcommand {
  CLI::App& parser;
  Options& options;
};

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", std::string(kVersionText));
    app_.require_subcommand(0, 1);
    app_.footer(kFooter);
  }

  template <typename Options>
  Subcommand<Options> add(const char* name, const char* summary, Status (*command)(const Options&),
                          std::initializer_list<const char*> examples) {
    CLI::App* parser = app_.add_subcommand(name, summary);
    const auto options = std::make_shared<Options>();
    parser->add_flag("--json", options->prints_json, "Print JSON");
    parser->callback([this, command, options] { status_ = command(*options); });
    std::string footer = "Examples:";
    for (const char* example : examples) {
      footer += fmt::format("\n  rknn {} {}", name, example);
    }
    parser->footer(footer);
    return {*parser, *options};
  }

  int execute(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? EXIT_SUCCESS : kUsageError;
    }
    if (app_.get_subcommands().empty()) {
      std::fputs(app_.help().c_str(), stderr);
      return kUsageError;
    }
    if (std::fflush(stdout) != 0) {
      status_ = Status::error(RKNN_ERR_FAIL, "cannot write the result: {}", errno_text(errno));
    } else if (std::ferror(stdout) != 0) {  // A command has flushed it before, and errno is gone.
      status_ = Status::error(RKNN_ERR_FAIL, "cannot write the result");
    }
    // An error without words is the runtime's, which has logged it.
    if (!status_.message().empty()) {
      print_problem(status_.message());
    }
    return status_.is_ok() ? EXIT_SUCCESS : EXIT_FAILURE;
  }

 private:
  CLI::App app_{"Describe, run and time .rknn models, and talk to language models", "rknn"};
  Status status_ = Status::ok();
};

CLI::Range at_least(int least) {
  return {least, std::numeric_limits<int>::max(), fmt::format("{} or more", least)};
}

// "nan" passes every check of a range.
std::string refuse_nan(const std::string& text) {
  return std::isnan(std::strtod(text.c_str(), nullptr)) ? text + " is not a number" : "";
}

void add_picture_options(CLI::App& parser, PictureOptions& options) {
  parser.add_flag("--bgr", options.is_bgr, "Pass pictures as BGR, not RGB");
  parser.add_flag("--on-white", options.has_white_background,
                  "Put transparent pictures on white, not black");
}

template <typename Options>
void add_session_options(CLI::App& parser, Options& options) {
  parser
      .add_option("--plugin", options.plugins, "A custom operator's library, or a folder of them")
      ->type_name("LIB")
      ->allow_extra_args(false);
  parser
      .add_option("--shape-set", options.shape_set,
                  "A dynamic model's set, as info numbers them. Default: by the inputs")
      ->check(at_least(0));
}

void add_info(CommandLine& line) {
  auto [parser, options] =
      line.add("info", "Describe a model", info, {"model.rknn", "model.rknn --layers --json"});
  parser.add_option("MODEL", options.model, kModelHelp)->required();
  parser.add_flag("--layers", options.lists_layers, "List every layer");
}

void add_run(CommandLine& line) {
  auto [parser, options] =
      line.add("run", "Run a model, and show the top 5 values", run,
               {"model.rknn dog.jpg --labels labels.txt", "model.rknn pictures/ --json",
                "model.rknn image.npy mask.npy --output-dir results"});
  parser.add_option("MODEL", options.model, kModelHelp)->required();
  parser.add_option("INPUT", options.inputs,
                    "For each input a JPEG, PNG or .npy file, or a folder of them");
  parser.add_option("--output-dir", options.output_folder, "Write float32 output_N.npy here");
  parser.add_option("--labels", options.labels, "A text file with one class on each line");
  add_picture_options(parser, options.pictures);
  add_session_options(parser, options);
}

void add_bench(CommandLine& line) {
  auto [parser, options] = line.add("bench", "Time whole inferences, and each layer", bench,
                                    {"model.rknn", "model.rknn dog.jpg --runs 500 --threads 1"});
  parser.add_option("MODEL", options.model, kModelHelp)->required();
  parser.add_option("INPUT", options.inputs, kNoiseHelp);
  parser.add_option("--runs", options.runs, "How many inferences to time")
      ->check(at_least(1))
      ->capture_default_str();
  parser.add_option("--threads", options.threads, "Overrides RKNN_THREADS")->check(at_least(1));
  add_session_options(parser, options);
}

void add_compare(CommandLine& line) {
  auto [parser, options] =
      line.add("compare", "Show the error of each output and each layer", compare,
               {"model.rknn dog.jpg --source model.onnx --max-error 0.1",
                "model.rknn dog.jpg --backend simulator"});
  parser.add_option("MODEL", options.model, kModelHelp)->required();
  parser.add_option("INPUT", options.inputs, kOneSampleHelp);
  CLI::App* against = parser.add_option_group("Against");
  against->footer("");
  against->add_option("--source", options.source, "The .onnx file that it was converted from");
  against->add_option("--backend", options.backend, "Where to run the file's register commands")
      ->check(CLI::IsMember({"simulator", "npu"}));
  against->require_option(1);
  parser.add_option("--max-error", options.max_error, "Fail if an output's error is larger")
      ->check(CLI::NonNegativeNumber)
      ->check(refuse_nan);
  add_picture_options(parser, options.pictures);
}

void add_convert(CommandLine& line) {
  auto [parser, options] = line.add("convert", "Write a .rknn file's network as ONNX", convert,
                                    {"model.rknn model.onnx"});
  parser.add_option("MODEL", options.model, "The .rknn file")->required();
  parser.add_option("RESULT", options.result, "The .onnx file to write")->required();
}

void add_selftest(CommandLine& line) {
  auto [parser, options] = line.add("selftest", "Check the NPU against the simulator", selftest,
                                    {"model.rknn", "model.rknn dog.jpg --json > report.json"});
  parser.add_option("MODEL", options.model, "The .rknn file")->required();
  parser.add_option("INPUT", options.inputs, kNoiseHelp);
}

void add_chat(CommandLine& line) {
  auto [parser, options] =
      line.add("chat", "Talk to a language model, or let it continue a text", chat,
               {"model.gguf --temperature 0.7",
                R"(model.gguf --prompt "Once upon a time" --max-tokens 64)"});
  parser.add_option("MODEL", options.model, "The .gguf file, or its first shard")->required();
  parser.add_option_function<std::string>(
      "--prompt", [&prompt = options.prompt](const std::string& text) { prompt = text; },
      "Answer this and exit. Default: answer each line of standard input");
  parser.add_option("--system", options.system, "The system message");
  CLI::Option* format = parser.add_option("--chat-format", options.chat_format,
                                          "Such as chatml. Default: the file's");
  parser
      .add_flag("--plain", options.is_plain, "Continue the text, although there is a chat format")
      ->excludes(format);
  parser.add_option("--max-tokens", options.max_tokens, "For each reply. Default: no limit")
      ->check(at_least(1));
  parser.add_option("--temperature", options.temperature, "Default: 0, the likeliest token")
      ->check(CLI::NonNegativeNumber)
      ->check(refuse_nan);
  parser.add_option("--top-k", options.top_k, "Draw among so many tokens")->check(at_least(1));
  parser.add_option("--top-p", options.top_p, "Draw among tokens with this much probability")
      ->check(CLI::Range(0.0, 1.0))
      ->check(refuse_nan);
  parser.add_option("--repeat-penalty", options.repeat_penalty, "Above 1, repeat less")
      ->check(CLI::PositiveNumber)
      ->check(refuse_nan);
  parser.add_option("--seed", options.seed, "Draw the same text each time")
      ->check(CLI::PositiveNumber);
  parser.add_option("--stop", options.stops, "End a reply before this text; repeatable")
      ->allow_extra_args(false);
}

int run_command(int argc, char** argv) {
  CommandLine line;
  add_info(line);
  add_run(line);
  add_bench(line);
  add_compare(line);
  add_convert(line);
  line.add("devices", "Show the NPU and the heaps, and what is wrong", devices, {"--json"});
  add_selftest(line);
  add_chat(line);
  return line.execute(argc, argv);
}

}  // namespace
}  // namespace outcrop::tool

int main(int argc, char** argv) {
  try {
    return outcrop::tool::run_command(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "rknn: %s\n", error.what());
    return EXIT_FAILURE;
  }
}
