#include "rknn/plugin.h"

#include <dlfcn.h>

#include <filesystem>

namespace outcrop::tool {

Result<rknn_custom_op*> load_plugin(const std::string& path) {
  // The loader would look for a bare name in the system's folders, and not in this one.
  void* library = ::dlopen((std::filesystem::path(".") / path).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    return Status::invalid_argument("cannot load the plug-in {}", ::dlerror());
  }
  const auto get = reinterpret_cast<get_custom_op_func>(::dlsym(library, "get_rknn_custom_op"));
  if (get == nullptr) {
    return Status::invalid_argument(
        "'{}' exports no get_rknn_custom_op; in C++ declare it extern \"C\"", path);
  }
  rknn_custom_op* op = get();
  if (op == nullptr) {
    return Status::invalid_argument("get_rknn_custom_op of '{}' gives NULL", path);
  }
  return op;
}

}  // namespace outcrop::tool
