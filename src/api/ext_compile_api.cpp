// The functions of rknn_ext.h that check and compile a model.
#include <utility>

#include "api/backends.h"
#include "api/ext_objects.h"
#include "api/ext_settings.h"
#include "api/ext_structs.h"
#include "base/log.h"
#include "base/trace.h"
#include "extension/cache.h"

namespace outcrop {
namespace {

using SharedCompilation = std::shared_ptr<const Compilation>;

// Returns whether each node has a device. `visit` may be null.
bool visit_nodes(const Model& model, rknn_ext_node_visitor visit, void* user) {
  bool are_all_placed = true;
  for (size_t number = 0; number < model.graph().nodes.size(); ++number) {
    const Node& node = model.graph().nodes[number];
    const auto& [device, refusals] = model.place_of(number);
    const rknn_ext_node_info info = {sizeof(info), node.name.c_str(), node.source_op.c_str(),
                                     device.empty() ? nullptr : device.c_str(), refusals.c_str()};
    if (visit != nullptr) {
      visit(user, &info);
    }
    are_all_placed = are_all_placed && !device.empty();
  }
  return are_all_placed;
}

Result<ModelFile> file_for_shapes(const ModelFile& file, const rknn_ext_compile_options& options) {
  ASSIGN_OR_RETURN(const std::vector<DeclaredPort> ports,
                   read_declarations(options.input_shapes, options.n_input_shapes));
  InputShapes shapes;
  for (const DeclaredPort& port : ports) {
    ASSIGN_OR_RETURN(shapes.emplace_back(), fixed_shape_of(port));
  }
  if (!shapes.empty() && !file.info.takes_other_shapes()) {
    return Status::invalid_argument("the model has static shapes; leave input_shapes out");
  }
  return shapes.empty() ? file : read_for_shapes(file, shapes);
}

void log_fallback(const Model& model) {
  size_t count = 0;
  for (size_t number = 0; number < model.graph().nodes.size(); ++number) {
    const auto& [device, refusals] = model.place_of(number);
    count += device == name_of(BackendKind::kEmulator) && !refusals.empty() ? 1 : 0;
  }
  if (count > 0) {
    log(LogLevel::kWarning,
        "{} nodes fall back to the CPU; rknn_ext_compilation_placement names them", count);
  }
}

Result<SharedCompilation> compile(const OpenedModel& opened,
                                  const rknn_ext_compile_options& options) {
  const TracedScope traced(Phase::kCompile, "runtime", "compile");
  Interruption interruption;
  interruption.deadline = deadline_of_option(options.timeout_ms);
  ASSIGN_OR_RETURN(ModelFile file, file_for_shapes(opened.file, options));
  ASSIGN_OR_RETURN(Settings settings, settings_for(file.info, options));
  const std::string target = DeviceRecipe::target_of(settings.cpu);

  const StoredLayers* stored = opened.file.stored.get();
  std::optional<extension::CacheEntry> cache;
  std::optional<StoredLayers> cached;
  if (!text_or_empty(options.cache_folder).empty() && !opened.make_processor) {
    cache.emplace(options.cache_folder, text_or_empty(options.cache_token), file, target);
    cached = cache->load();
    stored = cached ? &*cached : stored;
  }
  const auto recipe = std::make_shared<DeviceRecipe>(std::move(settings), stored);
  ASSIGN_OR_RETURN(std::shared_ptr<const Model> first,
                   recipe->plan(std::move(file), {}, interruption));
  RETURN_IF_ERROR(interruption.check());
  if (cache && !recipe->is_all_stored()) {
    cache->store(recipe->layers());
  }
  log_versions(*first);
  log_fallback(*first);
  return SharedCompilation(
      std::make_shared<Compilation>(std::move(first), recipe, opened.make_processor));
}

}  // namespace

RKNN_EXPORT int rknn_ext_model_check(rknn_ext_model model, const char* device,
                                     rknn_ext_node_visitor visit, void* user, int* is_supported) {
  return with_object(__func__, model, [&](const OpenedModel& opened) -> Status {
    RETURN_IF_ERROR(check_given(device, "device"));
    RETURN_IF_ERROR(check_given(is_supported, "is_supported"));
    *is_supported = 0;
    if (opened.file.info.awaits_shapes) {
      return Status::unsupported("the model has free axes; compile it with input_shapes to know");
    }
    rknn_ext_compile_options options{};
    options.devices = device;
    ASSIGN_OR_RETURN(Settings settings, settings_for(opened.file.info, options));
    settings.plan.only_places = true;
    ASSIGN_OR_RETURN(const std::shared_ptr<const Model> placed,
                     DeviceRecipe(std::move(settings), nullptr).plan(opened.file, {}, {}));
    *is_supported = visit_nodes(*placed, visit, user) ? 1 : 0;
    return Status::ok();
  });
}

RKNN_EXPORT int rknn_ext_compile(rknn_ext_model model, const rknn_ext_compile_options* options,
                                 rknn_ext_compilation* compilation) {
  return create_object(__func__, compilation, [&]() -> Result<SharedCompilation> {
    ASSIGN_OR_RETURN(const auto opened, find_object(model));
    ASSIGN_OR_RETURN(const rknn_ext_compile_options chosen, read_options(options));
    return compile(*opened, chosen);
  });
}

RKNN_EXPORT int rknn_ext_compilation_describe(rknn_ext_compilation compilation,
                                              rknn_ext_compilation_info* info) {
  return with_object(__func__, compilation, [&](const Compilation& compiled) {
    const Model& model = *compiled.first();
    const DeviceRecipe& recipe = DeviceRecipe::of(compiled);
    return write_struct({0, recipe.device_names().c_str(), model.soc().name.data(),
                         static_cast<uint32_t>(model.inputs().size()),
                         static_cast<uint32_t>(model.outputs().size()),
                         static_cast<uint32_t>(model.cpu().threads->thread_count()),
                         recipe.is_all_stored() ? 1U : 0U},
                        info, "info");
  });
}

RKNN_EXPORT int rknn_ext_compilation_placement(rknn_ext_compilation compilation,
                                               rknn_ext_node_visitor visit, void* user) {
  return with_object(__func__, compilation, [&](const Compilation& compiled) {
    RETURN_IF_ERROR(check_given(reinterpret_cast<void*>(visit), "visit"));
    visit_nodes(*compiled.first(), visit, user);
    return Status::ok();
  });
}

RKNN_EXPORT int rknn_ext_compilation_save(rknn_ext_compilation compilation, const char* path) {
  return with_object(__func__, compilation, [&](const Compilation& compiled) {
    RETURN_IF_ERROR(check_given(path, "path"));
    return extension::save_compiled(path, compiled.first()->file(),
                                    DeviceRecipe::of(compiled).layers());
  });
}

RKNN_EXPORT int rknn_ext_instance_create(rknn_ext_compilation compilation, rknn_context* instance) {
  return guarded(__func__, [&]() -> Status {
    RETURN_IF_ERROR(check_given(instance, "instance"));
    *instance = 0;
    ASSIGN_OR_RETURN(const SharedCompilation compiled, find_object(compilation));
    const Settings& settings = DeviceRecipe::of(*compiled).settings();
    ASSIGN_OR_RETURN(std::shared_ptr<Context> context,
                     Context::create(compiled, settings.instance_flags));
    RETURN_IF_ERROR(context->set_core_mask(settings.core_mask));
    *instance = contexts().add(std::move(context));
    return Status::ok();
  });
}

RKNN_EXPORT int rknn_ext_instance_compilation(rknn_context instance,
                                              rknn_ext_compilation* compilation) {
  return create_object(__func__, compilation, [&]() -> Result<SharedCompilation> {
    ASSIGN_OR_RETURN(const std::shared_ptr<Context> context, contexts().find(instance));
    ASSIGN_OR_RETURN(const SharedCompilation compiled, context->compilation());
    // One that only tells its sizes has been compiled for nothing.
    RETURN_IF_ERROR(compiled->recipe() ? Status::ok() : compiled->first()->runnable());
    return compiled;
  });
}

}  // namespace outcrop
