#include "custom_op/definition.h"

#include <dlfcn.h>

#include <cstring>
#include <utility>

#include "base/file.h"
#include "base/text.h"

namespace outcrop::custom_op {
namespace {

Result<std::string> read_kernel_source(const rknn_custom_op& op) {
  if (op.cl_kernel_source == nullptr) {
    return Status::invalid_argument("cl_kernel_source is NULL; pass the kernel's text, or a path");
  }
  if (op.cl_source_size > 0) {
    const std::string_view text(op.cl_kernel_source, op.cl_source_size);
    return std::string(text.substr(0, text.find('\0')));  // Programs count the end too.
  }
  const Result<AlignedBuffer> file = read_file(op.cl_kernel_source);
  if (!file.is_ok()) {
    return Status::invalid_argument("cl_source_size is 0, so cl_kernel_source is a path: {}",
                                    file.status().message());
  }
  return std::string(file.value().bytes().text());
}

Status build_program(Definition& definition) {
  const rknn_custom_op& op = definition.op;
  ASSIGN_OR_RETURN(const std::string source, read_kernel_source(op));
  ASSIGN_OR_RETURN(definition.device, opencl::Device::open_default());
  ASSIGN_OR_RETURN(definition.program,
                   definition.device->build(source, std::string(text_in(op.cl_build_options))));
  const std::string name(text_in(op.cl_kernel_name));
  return opencl::create_kernel(definition.program, name.c_str()).status();
}

}  // namespace

Result<std::shared_ptr<const Definition>> Definition::create(const rknn_custom_op& op,
                                                             std::shared_ptr<void> library) {
  const auto definition = std::make_shared<Definition>();
  definition->library = std::move(library);
  definition->type = text_in(op.op_type);
  std::memcpy(&definition->op, &op, sizeof(op));
  const int target = number_in(op.target);
  if (definition->type.empty() || op.compute == nullptr ||
      (target != RKNN_TARGET_TYPE_CPU && target != RKNN_TARGET_TYPE_GPU)) {
    return Status::invalid_argument(
        "the operator '{}' needs an op_type, a `compute` callback, and the CPU or GPU as `target`",
        definition->type);
  }
  if (target == RKNN_TARGET_TYPE_GPU) {
    RETURN_IF_ERROR(build_program(*definition).within(fmt::format("'{}'", definition->type)));
  }
  return std::shared_ptr<const Definition>(definition);
}

Result<std::shared_ptr<const Definition>> Definition::load(const std::string& path) {
  // Without a slash, dlopen would search the system's folders.
  const std::string exact = path.find('/') == std::string::npos ? "./" + path : path;
  void* handle = ::dlopen(exact.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) {
    return Status::invalid_argument("cannot load the plug-in: {}", ::dlerror());
  }
  std::shared_ptr<void> library(handle, ::dlclose);
  const auto get = reinterpret_cast<get_custom_op_func>(::dlsym(handle, "get_rknn_custom_op"));
  const rknn_custom_op* op = get == nullptr ? nullptr : get();
  if (op == nullptr) {
    return Status::invalid_argument(
        "'{}' gives no operator; export get_rknn_custom_op with RKNN_CUSTOM_OP_EXPORT, as C", path);
  }
  return create(*op, std::move(library));
}

bool Definition::names(const Node& node) const {
  return node.source_op == type || ends_with(node.source_op, "." + type);
}

}  // namespace outcrop::custom_op
