// One library's way to compute a product. Its weights are prepared beforehand, in its best form.
#pragma once

#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

namespace outcrop::bench {

enum class Type { kFloat16, kInt8, kInt4 };

struct Problem {
  Type type = Type::kFloat16;
  int m = 0;
  int k = 0;
  int n = 0;
  int threads = 1;
};

struct Contestant {
  std::string name;
  std::function<void()> run;
  std::function<void()> rest = [] {};  // Stops threads that would go on spinning.
};

// Through the matmul API, with a native B. Each run takes the next of `copies` of B.
Contestant with_outcrop(const Problem& problem, int copies = 1);

// For float16 these two multiply float32, and oneDNN takes int4 as int8.
Contestant with_onednn(const Problem& problem);
Contestant with_openblas(const Problem& problem);

// F16, Q8_0 or Q4_0, with the best build for this CPU.
Contestant with_ggml(const Problem& problem);

inline void require(bool holds, const std::string& what) {
  if (!holds) {
    throw std::runtime_error(what + " failed");
  }
}

}  // namespace outcrop::bench
