// ONNX's own test cases. ONNX_TEST_DATA names another copy of them.
#pragma once

#include <filesystem>

#include "base/environment.h"
#include "base/file.h"
#include "model/onnx/constants.h"

namespace outcrop::test {

inline std::filesystem::path onnx_case_folder() {
  const std::string_view given = environment_variable("ONNX_TEST_DATA");
  return given.empty() ? "/usr/share/libonnx-testdata/data" : given;
}

// `folder` is that of one set of data, and `stem` is "input" or "output".
inline Tensor read_case_tensor(const std::filesystem::path& folder, std::string_view stem,
                               size_t index) {
  const AlignedBuffer file = read_file(folder / fmt::format("{}_{}.pb", stem, index)).value();
  return onnx::read_constant(onnx::parse_tensor(file.bytes().text()).value()).value();
}

}  // namespace outcrop::test
