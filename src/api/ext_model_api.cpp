// The functions of rknn_ext.h that open and describe models.
#include <dlfcn.h>

#include <utility>

#include "api/ext_objects.h"
#include "api/ext_structs.h"
#include "base/text.h"
#include "extension/callback_processor.h"

namespace outcrop {
namespace {

using SharedModel = std::shared_ptr<const OpenedModel>;

// From beside this library, or else from where the system looks. It is never closed.
void* open_text_library() {
  constexpr const char* kName = "librknn_text.so";
  Dl_info self{};
  ::dladdr(reinterpret_cast<void*>(&open_text_library), &self);
  const std::string own = text_or_empty(self.dli_fname);
  void* beside = ::dlopen((own.substr(0, own.rfind('/') + 1) + kName).c_str(), RTLD_NOW);
  return beside != nullptr ? beside : ::dlopen(kName, RTLD_NOW);
}

bool is_gguf_path(const rknn_ext_bytes& source) {
  constexpr std::string_view kMagic = "GGUF";
  if (number_in(source.kind) != RKNN_EXT_BYTES_PATH || source.data == nullptr ||
      source.offset != 0) {
    return false;
  }
  const Result<AlignedBuffer> start =
      read_file(static_cast<const char*>(source.data), {0, kMagic.size()});
  return start.is_ok() && start.value().bytes().text() == kMagic;
}

// Only the text library knows such files. It gives a processor for their decoder.
Result<SharedModel> open_language_model(const char* path) {
  void* library = open_text_library();
  const auto open = reinterpret_cast<int (*)(const char*, rknn_ext_model*)>(
      library == nullptr ? nullptr : ::dlsym(library, "rknn_text_open_stage"));
  if (open == nullptr) {
    return Status::unsupported("a GGUF file needs librknn_text.so; install it beside this library");
  }
  rknn_ext_model handle = nullptr;
  if (const int code = open(path, &handle); code != RKNN_SUCC) {
    // That library has logged the cause.
    const auto cause =
        reinterpret_cast<const char* (*)()>(::dlsym(library, "rknn_text_last_error"));
    return Status::error(code, "{}", cause == nullptr ? "" : cause()).as_warning();
  }
  ASSIGN_OR_RETURN(SharedModel model, find_object(handle));
  RETURN_IF_ERROR(remove_object(handle));
  return model;
}

ExternalData::Reader reader_of(const rknn_ext_open_options& options) {
  return [options](const std::string& location, FileRange range) -> Result<SharedBytes> {
    AlignedBuffer piece(range.size);
    if (const int code = options.read_weights(options.user, location.c_str(), range.offset,
                                              range.size, piece.data())) {
      return Status::invalid_model("read_weights returned {} for {} bytes of '{}'", code,
                                   range.size, location);
    }
    return SharedBytes(std::move(piece));
  };
}

Result<SharedModel> open_model(const rknn_ext_bytes& source, const rknn_ext_open_options& options) {
  if (is_gguf_path(source)) {
    return open_language_model(static_cast<const char*>(source.data));
  }
  ASSIGN_OR_RETURN(const SharedBytes bytes, read_bytes(source, Reading::kCopy));
  FileBytes contents(bytes.bytes(), bytes.owner());
  if (source.kind == RKNN_EXT_BYTES_PATH) {
    contents.path = static_cast<const char*>(source.data);
  }
  const std::shared_ptr<ExternalData> supplied =
      options.read_weights == nullptr ? nullptr
                                      : std::make_shared<ExternalData>(reader_of(options));
  contents.external = supplied;
  ASSIGN_OR_RETURN(ModelFile file, read_model_file(std::move(contents)));
  if (supplied) {
    supplied->stop_reading();
  }
  return SharedModel(std::make_shared<OpenedModel>(OpenedModel{std::move(file)}));
}

Result<SharedModel> open_processor(const rknn_ext_processor& processor) {
  ModelInfo info = describe_foreign_model(ModelFormat::kProcessor);
  ASSIGN_OR_RETURN(info.declared.inputs, read_declarations(processor.inputs, processor.n_inputs));
  ASSIGN_OR_RETURN(info.declared.outputs,
                   read_declarations(processor.outputs, processor.n_outputs));
  if (processor.run == nullptr || processor.n_outputs == 0) {
    return Status::invalid_argument("a processor needs a `run` callback, and an output");
  }
  RETURN_IF_ERROR(info.declared.check_output_symbols());
  ASSIGN_OR_RETURN(Graph graph, info.declared.as_graph({}));
  const auto model =
      std::make_shared<OpenedModel>(OpenedModel{{{}, {}, std::move(info), std::move(graph)}});
  model->make_processor = extension::make_processor_factory(processor);
  return SharedModel(model);
}

// An axis is free if the file says so, or if it differs between the file's sets of shapes.
void mark_free_axes(const ModelInfo& model, bool is_input, uint32_t index,
                    rknn_ext_value_info& info) {
  const std::vector<DeclaredPort>& ports =
      is_input ? model.declared.inputs : model.declared.outputs;
  const bool is_declared = index < ports.size() && ports[index].dimensions.size() == info.n_dims;
  for (uint32_t axis = 0; axis < info.n_dims; ++axis) {
    const auto differs = [&](const InputShapes& set) {
      return set[index].size() != info.n_dims || set[index][axis] != info.dims[axis];
    };
    const bool is_free = is_declared ? ports[index].dimensions[axis].size < 0
                                     : !is_input || std::any_of(model.shape_sets.begin(),
                                                                model.shape_sets.end(), differs);
    if (is_free) {
      info.dims[axis] = RKNN_EXT_FREE;
      info.symbols[axis] = is_declared ? ports[index].dimensions[axis].symbol.c_str() : "";
      info.size = 0;
    }
  }
}

}  // namespace

RKNN_EXPORT int rknn_ext_model_open(const rknn_ext_bytes* source,
                                    const rknn_ext_open_options* options, rknn_ext_model* model) {
  return create_object(__func__, model, [&]() -> Result<SharedModel> {
    ASSIGN_OR_RETURN(const rknn_ext_bytes bytes, read_struct(source, "source"));
    ASSIGN_OR_RETURN(const rknn_ext_open_options chosen, read_options(options));
    return open_model(bytes, chosen);
  });
}

RKNN_EXPORT int rknn_ext_model_from_processor(const rknn_ext_processor* processor,
                                              rknn_ext_model* model) {
  return create_object(__func__, model, [&]() -> Result<SharedModel> {
    ASSIGN_OR_RETURN(const rknn_ext_processor callbacks, read_struct(processor, "processor"));
    return open_processor(callbacks);
  });
}

RKNN_EXPORT int rknn_ext_model_describe(rknn_ext_model model, rknn_ext_model_info* info) {
  constexpr const char* kFormatNames[] = {"rknn", "onnx", "processor"};
  return with_object(__func__, model, [&](const OpenedModel& opened) -> Status {
    const ModelFile& file = opened.file;
    ASSIGN_OR_RETURN(const SocInfo* soc, find_target_soc(file.info.soc, file.info.npu_design));
    return write_struct({0, kFormatNames[static_cast<size_t>(file.info.format)], soc->name.data(),
                         static_cast<uint32_t>(file.graph.inputs.size()),
                         static_cast<uint32_t>(file.graph.outputs.size())},
                        info, "info");
  });
}

RKNN_EXPORT int rknn_ext_model_port(rknn_ext_model model, rknn_ext_direction direction,
                                    uint32_t index, rknn_ext_value_info* info) {
  return with_object(__func__, model, [&](const OpenedModel& opened) -> Status {
    ASSIGN_OR_RETURN(const auto side, read_enum(direction, RKNN_EXT_OUTPUT, "direction"));
    const ModelFile& file = opened.file;
    const std::vector<Port>& ports =
        side == RKNN_EXT_INPUT ? file.graph.inputs : file.graph.outputs;
    if (index >= ports.size()) {
      return end_of_list();
    }
    const Tensor& tensor = file.graph.tensors[ports[index].tensor];
    rknn_ext_value_info answer =
        describe_value(tensor, with_batch(tensor.shape, file.info.batch_size));
    if (file.info.takes_other_shapes()) {
      mark_free_axes(file.info, side == RKNN_EXT_INPUT, index, answer);
    }
    return write_struct(answer, info, "info");
  });
}

}  // namespace outcrop
