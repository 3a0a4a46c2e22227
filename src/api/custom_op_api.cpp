// The functions of rknn_custom_op.h, and those of rknn_ext.h that go with them.
#include <dirent.h>

#include <set>
#include <utility>

#include "api/guard.h"
#include "api/memories.h"
#include "base/text.h"
#include "custom_op/operators.h"
#include "emulator/emulator.h"
#include "rknn_ext.h"

namespace outcrop {
namespace {

std::shared_ptr<rknn_tensor_mem> describe_operand_memory(const mem::Region& region) {
  return {memories().add({region}),
          [](rknn_tensor_mem* memory) { static_cast<void>(memories().remove(memory)); }};
}

Status register_operators(Context& context, custom_op::Definitions definitions) {
  const Model& model = context.model();
  const auto backend = std::make_shared<custom_op::Operators>(
      std::move(definitions), std::make_unique<emulator::Emulator>(model.cpu()), model.cpu(),
      describe_operand_memory);
  RETURN_IF_ERROR(backend->start_calls(model.graph()));
  return context.add_backend(backend);
}

// The path itself, unless it is a folder.
Result<std::set<std::string>> list_plug_ins(const std::string& path) {
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(::opendir(path.c_str()), ::closedir);
  if (!folder) {
    return std::set{path};
  }
  std::set<std::string> paths;
  while (const dirent* entry = ::readdir(folder.get())) {
    if (starts_with(entry->d_name, "librkcst_") && ends_with(entry->d_name, ".so")) {
      paths.insert(path + "/" + entry->d_name);
    }
  }
  if (paths.empty()) {
    return Status::invalid_argument("'{}' holds no librkcst_*.so", path);
  }
  return paths;
}

}  // namespace

RKNN_EXPORT int rknn_register_custom_ops(rknn_context ctx, rknn_custom_op* op,
                                         uint32_t custom_op_num) {
  return with_context(__func__, ctx, [&](Context& context) -> Status {
    if (op == nullptr || custom_op_num == 0) {
      return Status::invalid_argument("the array of operators is NULL or empty");
    }
    custom_op::Definitions definitions;
    for (uint32_t number = 0; number < custom_op_num; ++number) {
      ASSIGN_OR_RETURN(definitions.emplace_back(), custom_op::Definition::create(op[number]));
    }
    return register_operators(context, std::move(definitions));
  });
}

RKNN_EXPORT void rknn_custom_op_get_op_attr(rknn_custom_op_context* op_ctx, const char* attr_name,
                                            rknn_custom_op_attr* op_attr) {
  guarded(__func__, [&]() -> Status {
    RETURN_IF_ERROR(check_given(op_attr, "op_attr"));
    *op_attr = {};
    RETURN_IF_ERROR(check_given(attr_name, "attr_name"));
    ASSIGN_OR_RETURN(custom_op::Call * call, custom_op::Call::find(op_ctx));
    call->describe_attribute(attr_name, *op_attr);
    return Status::ok();
  });
}

RKNN_EXPORT int rknn_ext_load_custom_ops(rknn_context context, const char* path) {
  return with_context(__func__, context, [&](Context& extended) -> Status {
    RETURN_IF_ERROR(check_function(extended.soc(), "rknn_register_custom_ops"));
    RETURN_IF_ERROR(check_given(path, "path"));
    ASSIGN_OR_RETURN(const std::set<std::string> paths, list_plug_ins(path));
    custom_op::Definitions definitions;
    for (const std::string& plug_in : paths) {
      ASSIGN_OR_RETURN(definitions.emplace_back(), custom_op::Definition::load(plug_in));
    }
    return register_operators(extended, std::move(definitions));
  });
}

RKNN_EXPORT int rknn_ext_custom_op_cl_buffer(rknn_custom_op_context* op_ctx,
                                             const rknn_custom_op_tensor* tensor,
                                             void** cl_buffer) {
  return guarded(__func__, [&]() -> Status {
    RETURN_IF_ERROR(check_given(cl_buffer, "cl_buffer"));
    ASSIGN_OR_RETURN(custom_op::Call * call, custom_op::Call::find(op_ctx));
    ASSIGN_OR_RETURN(*cl_buffer, call->buffer_of(tensor));
    return Status::ok();
  });
}

}  // namespace outcrop
