// .npy files, as `rknn run` takes them: for fixed shapes, for a list of shapes and for free axes.
#include "fuzz/harness.h"
#include "rknn/session.h"

namespace outcrop::fuzz {
namespace {

void run_with(tool::Session& session, const std::vector<std::string>& paths) {
  if (session.select_shapes({}, paths).is_ok()) {
    const Result<std::vector<tool::Input>> inputs =
        tool::read_inputs(session.input_attrs(), paths, {});
    if (inputs.is_ok()) {
      static_cast<void>(session.infer(inputs.value()));
    }
  }
}

std::vector<std::unique_ptr<tool::Session>> open_sessions() {
  std::vector<std::unique_ptr<tool::Session>> sessions;
  for (const char* name : {"rknn/npu_rv1106", "rknn/npu_dynamic", "onnx/free_axes"}) {
    Result<std::unique_ptr<tool::Session>> session = tool::Session::open(seed_path(name));
    require(session.is_ok(), "the seeds are valid models");
    sessions.push_back(std::move(session).value());
  }
  return sessions;
}

}  // namespace
}  // namespace outcrop::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  // Any other file is a picture, which stb reads.
  const outcrop::Bytes bytes(data, static_cast<int64_t>(size));
  if (outcrop::tool::is_npy(bytes) && outcrop::tool::parse_npy(bytes).is_ok()) {
    static const auto& sessions = *new auto(outcrop::fuzz::open_sessions());
    const outcrop::fuzz::MemoryFile file(data, size);
    for (const auto& session : sessions) {
      outcrop::fuzz::run_with(*session, {file.path()});
    }
  }
  return 0;
}
