// The rknn command.
#include <CLI/CLI.hpp>

#include <cstdio>
#include <cstdlib>
#include <limits>

#include "base/text.h"
#include "base/version.h"
#include "rknn/commands.h"

namespace outcrop::tool {
namespace {

constexpr int kUsageError = 2;
constexpr const char* kModelHelp = "The .rknn or .onnx file";
constexpr const char* kJsonHelp = "Print JSON";

void add_info(CLI::App& app, InfoOptions& options, Status& status) {
  CLI::App* command = app.add_subcommand("info", "Describe a model");
  command->add_option("MODEL", options.model, kModelHelp)->required();
  command->add_flag("--layers", options.lists_layers, "List every layer");
  command->add_flag("--json", options.prints_json, kJsonHelp);
  command->callback([&] { status = info(options); });
}

void add_run(CLI::App& app, RunOptions& options, Status& status) {
  CLI::App* command = app.add_subcommand("run", "Run a model once, and show the top 5 values");
  command->add_option("MODEL", options.model, kModelHelp)->required();
  command->add_option("INPUT", options.inputs, "A JPEG, PNG or .npy file for each input");
  command->add_option("--output-dir", options.output_folder, "Write float32 output_N.npy here");
  command->add_option("--labels", options.labels, "A text file with one class on each line");
  command->add_flag("--bgr", options.is_bgr, "Pass pictures as BGR, not RGB");
  command->callback([&] { status = run(options); });
}

void add_compare(CLI::App& app, CompareOptions& options, Status& status) {
  CLI::App* command = app.add_subcommand("compare", "Show the error of each output and each layer");
  command->add_option("MODEL", options.model, kModelHelp)->required();
  command->add_option("INPUT", options.inputs, "As for run");
  CLI::App* against = command->add_option_group("Against");
  against->add_option("--source", options.source, "The .onnx file that it was converted from");
  against->add_option("--backend", options.backend, "Where to run the file's register commands")
      ->check(CLI::IsMember({"simulator", "npu"}));
  against->require_option(1);
  command->add_option("--max-error", options.max_error, "Fail if an output's error is larger")
      ->check(CLI::NonNegativeNumber);
  command->add_flag("--bgr", options.is_bgr, "Pass pictures as BGR, not RGB");
  command->add_flag("--json", options.prints_json, kJsonHelp);
  command->callback([&] { status = compare(options); });
}

void add_devices(CLI::App& app, DevicesOptions& options, Status& status) {
  CLI::App* command =
      app.add_subcommand("devices", "Show the NPU and the heaps, and what is wrong");
  command->add_flag("--json", options.prints_json, kJsonHelp);
  command->callback([&] { status = devices(options); });
}

void add_selftest(CLI::App& app, SelftestOptions& options, Status& status) {
  CLI::App* command = app.add_subcommand("selftest", "Check the NPU against the simulator");
  command->add_option("MODEL", options.model, kModelHelp)->required();
  command->add_option("INPUT", options.inputs, "As for run. Without any, the inputs are noise");
  command->add_flag("--json", options.prints_json, kJsonHelp);
  command->callback([&] { status = selftest(options); });
}

void add_bench(CLI::App& app, BenchOptions& options, Status& status) {
  const CLI::Range positive(1, std::numeric_limits<int>::max(), "1 or more");
  CLI::App* command = app.add_subcommand("bench", "Time whole inferences, and each layer");
  command->add_option("MODEL", options.model, kModelHelp)->required();
  command->add_option("INPUT", options.inputs, "As for run. Without any, the inputs are noise");
  command->add_option("--runs", options.runs, "How many inferences to time")
      ->check(positive)
      ->capture_default_str();
  command->add_option("--threads", options.threads, "Overrides RKNN_THREADS")->check(positive);
  command->add_flag("--json", options.prints_json, kJsonHelp);
  command->callback([&] { status = bench(options); });
}

void add_convert(CLI::App& app, ConvertOptions& options, Status& status) {
  CLI::App* command = app.add_subcommand("convert", "Write a .rknn file's network as ONNX");
  command->add_option("MODEL", options.model, "The .rknn file")->required();
  command->add_option("RESULT", options.result, "The .onnx file to write")->required();
  command->callback([&] { status = convert(options); });
}

int run_command(int argc, char** argv) {
  CLI::App app("Describe, run and time .rknn models", "rknn");
  app.set_version_flag("--version", std::string(kVersionText));
  app.require_subcommand(1);
  Status status = Status::ok();
  InfoOptions info_options;
  RunOptions run_options;
  CompareOptions compare_options;
  DevicesOptions devices_options;
  SelftestOptions selftest_options;
  BenchOptions bench_options;
  add_info(app, info_options, status);
  add_run(app, run_options, status);
  add_compare(app, compare_options, status);
  add_devices(app, devices_options, status);
  add_selftest(app, selftest_options, status);
  add_bench(app, bench_options, status);
  ConvertOptions convert_options;
  add_convert(app, convert_options, status);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? EXIT_SUCCESS : kUsageError;
  }
  // An error without words is the runtime's, which has logged it.
  if (!status.message().empty()) {
    fmt::print(stderr, "rknn: {}\n", printable(status.message()));
  }
  return status.is_ok() && std::fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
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
