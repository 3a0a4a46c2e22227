// Files from the vendor's toolkit, through the extension API.
#pragma once

#include "support/extension.h"

namespace outcrop::test {

inline ext::Model corpus_model(const std::string& name) {
  return ext::Model((test_data() / "corpus" / name / "model.rknn").string());
}

// The first output for one random picture.
inline Values run_on_noise(const ext::Instance& instance) {
  const ext::Tensor picture = ext::bind_new(instance.input(), RKNN_TENSOR_UINT8);
  picture.write(Random(1).reals(element_count(picture.describe().shape), 0, UINT8_MAX));
  return infer(instance, picture);
}

inline constexpr const char* kWithCpuNodes = "lprnet_rk3588";

}  // namespace outcrop::test
