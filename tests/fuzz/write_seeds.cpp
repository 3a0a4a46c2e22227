// Writes the seeds of the .rknn, ONNX and compiled fuzzers into the folder that its argument names.
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "fuzz/seeds.h"
#include "rknn_ext.h"

namespace outcrop::fuzz {
namespace {

namespace fs = std::filesystem;

void write_all(const fs::path& folder, const Seeds& seeds) {
  for (const auto& [name, bytes] : seeds) {
    std::ofstream(folder / name, std::ios::binary)
        .write(reinterpret_cast<const char*>(bytes.data()),
               static_cast<std::streamsize>(bytes.size()));
  }
}

// `cache` may be null.
bool save_compiled(const fs::path& source, const fs::path& target, const char* cache) {
  const rknn_ext_bytes bytes = {sizeof(bytes), RKNN_EXT_BYTES_PATH, source.c_str(), 0, 0, 0};
  rknn_ext_compile_options options{};
  options.struct_size = sizeof(options);
  options.cache_folder = cache;
  options.cache_token = kCacheToken;
  rknn_ext_model model = nullptr;
  rknn_ext_compilation compilation = nullptr;
  const bool is_saved = rknn_ext_model_open(&bytes, nullptr, &model) == RKNN_SUCC &&
                        rknn_ext_compile(model, &options, &compilation) == RKNN_SUCC &&
                        rknn_ext_compilation_save(compilation, target.c_str()) == RKNN_SUCC;
  rknn_ext_release(compilation);
  rknn_ext_release(model);
  return is_saved;
}

bool write_seeds(const fs::path& root) {
  const Seeds onnx_files = onnx_seeds();
  write_all(root / "onnx", onnx_files);
  write_all(root / "rknn", graph_seeds(onnx_files));
  write_all(root / "rknn", npu_seeds());
  const fs::path compiled = root / "compiled";
  bool are_saved = save_compiled(root / kCachedModel, compiled / "layers", compiled.c_str());
  for (const char* name : {"ConvLeakyReluAdd_int8", "ConvTranspose_float16", "depthwise_int8"}) {
    are_saved = are_saved && save_compiled(root / "rknn" / name, compiled / name, nullptr);
  }
  return are_saved;
}

}  // namespace
}  // namespace outcrop::fuzz

int main(int argc, char** argv) try {
  setenv("RKNN_BACKEND", "emulator", 1);
  return argc == 2 && outcrop::fuzz::write_seeds(argv[1]) ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return EXIT_FAILURE;
}
