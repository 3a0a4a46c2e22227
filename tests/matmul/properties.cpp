// matmul_properties ROUNDS SOC...: seeded products of every type and layout, beside a plain
// reference. It uses only the API, and the layouts as the API's manual gives them. The environment
// picks the backend. It has no test framework, so that cross builds can afford it.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <random>
#include <stdexcept>
#include <string>
#include <tuple>
#include <vector>

#include "base/half.h"
#include "rknn_matmul_api.h"

namespace {

using Numbers = std::vector<double>;

struct Soc {
  std::vector<int> types;
  std::vector<int> npu_types;
  int segment;  // Or the largest K.
  std::vector<int> masks;
};

const std::vector<int> kMixedTypes = {1, 2, 4, 5, 6, 7, 8, 11, 12, 15};
const std::map<std::string, Soc> kSocs = {
    {"rk3562", {{1, 2}, {1, 2}, 10240, {}}},
    {"rk3566", {{1, 2}, {1, 2}, 10240, {}}},
    {"rk3576", {kMixedTypes, {1, 2, 4}, 4096, {0, 1, 2, 3}}},
    {"rk3588", {{1, 2, 3, 4, 9, 10}, {1, 2, 3, 4, 9, 10}, 8192, {0, 1, 2, 4, 3, 7}}},
    {"rv1126b", {kMixedTypes, {}, 4096, {}}},
};

std::mt19937 generator(6);
int pick(int low, int high) { return low + static_cast<int>(generator() % (high - low + 1)); }

void require(bool holds, const std::string& claim) {
  if (!holds) {
    throw std::runtime_error(claim);
  }
}

// ---- Elements

Numbers random_elements(rknn_tensor_type type, size_t count) {
  Numbers numbers(count);
  const bool is_extreme = pick(0, 7) == 0;  // Only these could saturate an instruction.
  const int most = type == RKNN_TENSOR_INT4 ? 7 : 127;
  for (double& number : numbers) {
    number = is_extreme ? (pick(0, 9) == 0 ? most : -most - 1) : pick(-most - 1, most);
    number /= type == RKNN_TENSOR_FLOAT16 ? 256 : 1;
  }
  return numbers;
}

void store(rknn_tensor_type type, uint8_t* array, size_t index, double number) {
  if (type == RKNN_TENSOR_FLOAT16) {
    const outcrop::Half half = outcrop::to_half(static_cast<float>(number));
    std::memcpy(array + 2 * index, &half, 2);
  } else if (type == RKNN_TENSOR_INT8) {
    array[index] = static_cast<uint8_t>(static_cast<int>(number));
  } else {
    const int shift = index % 2 == 0 ? 0 : 4;
    array[index / 2] = (array[index / 2] & ~(15 << shift)) | (static_cast<int>(number) & 15)
                                                                 << shift;
  }
}

template <typename T>
T element(const uint8_t* array, size_t index) {
  T value;
  std::memcpy(&value, array + index * sizeof(T), sizeof(T));
  return value;
}

double load(rknn_tensor_type type, const uint8_t* array, size_t index) {
  switch (type) {
    case RKNN_TENSOR_FLOAT32: return element<float>(array, index);
    case RKNN_TENSOR_FLOAT16: return to_float(element<outcrop::Half>(array, index));
    case RKNN_TENSOR_INT32: return element<int32_t>(array, index);
    case RKNN_TENSOR_INT16: return element<int16_t>(array, index);
    case RKNN_TENSOR_INT8: return element<int8_t>(array, index);
    default:
      const uint32_t bits = uint32_t{element<uint16_t>(array, index)} << 16;
      return element<float>(reinterpret_cast<const uint8_t*>(&bits), 0);
  }
}

size_t index_in(const rknn_matmul_tensor_attr& attr, size_t row, size_t column) {
  if (attr.n_dims == 2) {
    return row * attr.dims[1] + column;
  }
  return (column / attr.dims[2] * attr.dims[1] + row) * attr.dims[2] + column % attr.dims[2];
}

// ---- One product

struct Parameters {
  std::vector<float> scales = {1};
  std::vector<int32_t> zero_points = {0};
};

class Case {
 public:
  Case(const Soc& soc, const rknn_matmul_info& info) : soc_(soc), info_(info) {
    require(rknn_matmul_create(&context_, &info_, &attrs_) == 0, "it is created");
    a_ = random_elements(attrs_.A.type, size_t{1} * info.M * info.K);
    b_ = random_elements(attrs_.B.type, size_t{1} * info.K * info.N);
  }
  Case(const Case&) = delete;
  Case& operator=(const Case&) = delete;
  ~Case() {
    for (rknn_tensor_mem* memory : memories_) {
      rknn_destroy_mem(context_, memory);
    }
    rknn_matmul_destroy(context_);
  }

  void set_parameters() {
    const int kind = info_.B_quant_type / 2;
    groups_ = kind == 2 ? info_.K / info_.group_size : 1;
    a_parameters_ = send("A", 1, info_.AC_quant_type % 2 == 1, 1.0F / 64);
    b_parameters_ =
        send("B", kind == 0 ? 1 : info_.N * groups_, info_.B_quant_type % 2 == 1, 1.0F / 64);
    c_parameters_ =
        send("C", 1, info_.AC_quant_type % 2 == 1, std::sqrt(static_cast<float>(info_.K)) / 16);
  }

  void run_and_check() {
    uint8_t* a = allocate(attrs_.A);
    for (size_t index = 0; index < a_.size(); ++index) {
      store(attrs_.A.type, a, index_in(attrs_.A, index / info_.K, index % info_.K), a_[index]);
    }
    write_b(allocate(attrs_.B));
    const uint8_t* c = allocate(attrs_.C);
    for (int matrix = 0; matrix < 3; ++matrix) {
      rknn_matmul_tensor_attr* attr = matrix == 0 ? &attrs_.A : matrix == 1 ? &attrs_.B : &attrs_.C;
      require(rknn_matmul_set_io_mem(context_, memories_[matrix], attr) == 0, "it is bound");
    }
    if (!soc_.masks.empty()) {
      const int mask = soc_.masks[pick(0, static_cast<int>(soc_.masks.size()) - 1)];
      require(rknn_matmul_set_core_mask(context_, static_cast<rknn_core_mask>(mask)) == 0,
              "a mask");
    }
    require(rknn_matmul_run(context_) == 0, "it runs");
    for (int row = 0; row < info_.M; ++row) {
      for (int column = 0; column < info_.N; ++column) {
        check(row, column, load(attrs_.C.type, c, index_in(attrs_.C, row, column)));
      }
    }
  }

 private:
  Parameters send(const char* name, int count, bool has_zero_points, float typical) const {
    Parameters parameters = {{}, {}};
    for (int index = 0; index < count; ++index) {
      parameters.scales.push_back(typical * static_cast<float>(pick(50, 150)) / 100);
      parameters.zero_points.push_back(has_zero_points ? pick(-5, 5) : 0);
    }
    rknn_quant_params given = {{name[0]}, parameters.scales.data(), count, nullptr, 0};
    if (has_zero_points) {
      given.zp = parameters.zero_points.data();
      given.zp_len = count;
    }
    require(rknn_matmul_set_quant_params(context_, &given) == 0, "it takes its parameters");
    return parameters;
  }

  uint8_t* allocate(const rknn_matmul_tensor_attr& attr) {
    memories_.push_back(rknn_create_mem(context_, attr.size));
    require(memories_.back() != nullptr, "there is memory");
    return static_cast<uint8_t*>(memories_.back()->virt_addr);
  }

  // `b_` is [N, K].
  void write_b(uint8_t* target) {
    const size_t k_size = info_.K;
    const size_t n_size = info_.N;
    const size_t tn = attrs_.B.dims[2];
    const size_t tk = attrs_.B.dims[3];
    std::vector<uint8_t> normal(attrs_.B.size);
    for (size_t index = 0; index < b_.size(); ++index) {
      const size_t n = index / k_size;
      const size_t k = index % k_size;
      size_t place = info_.B_layout == RKNN_MM_LAYOUT_NORM ? k * n_size + n : index;
      if (info_.B_layout == RKNN_MM_LAYOUT_NATIVE) {
        const size_t first = k / soc_.segment * soc_.segment;
        const size_t depth = std::min<size_t>(soc_.segment, k_size - first);
        place = first * n_size + ((n / tn * (depth / tk) + (k - first) / tk) * tn + n % tn) * tk +
                k % tk;
        store(attrs_.B.type, normal.data(), k * n_size + n, b_[index]);
      }
      store(attrs_.B.type, target, place, b_[index]);
    }
    if (info_.B_layout == RKNN_MM_LAYOUT_NATIVE) {
      std::vector<uint8_t> packed(normal.size());
      rknn_B_normal_layout_to_native_layout(normal.data(), packed.data(), info_.K, info_.N, &info_);
      require(std::equal(packed.begin(), packed.end(), target),
              "the packer gives the native layout");
    }
  }

  void check(int row, int column, double result) const {
    const rknn_tensor_type type = attrs_.C.type;
    const bool is_whole = type == RKNN_TENSOR_INT32 || type == RKNN_TENSOR_INT16;
    const std::vector<float>& scales = b_parameters_.scales;
    const double unit = is_whole ? *std::max_element(scales.begin(), scales.end())
                                 : 1 / double{a_parameters_.scales[0]};
    double sum = 0;
    double magnitude = 0;
    for (int group = 0, depth = info_.K / groups_; group < groups_; ++group) {
      const size_t entry = scales.size() == 1 ? 0 : column * groups_ + group;
      double part = 0;
      for (int k = group * depth; k < (group + 1) * depth; ++k) {
        const double term = (a_[row * info_.K + k] - a_parameters_.zero_points[0]) *
                            (b_[column * info_.K + k] - b_parameters_.zero_points[entry]);
        part += term;
        magnitude += std::abs(term) * scales[entry] / unit;
      }
      sum += part * (scales[entry] / unit);
    }
    // A tie may fall either way once scales are in it.
    const double rounding = is_whole && scales.size() == 1 ? 0 : 0.5001;
    double allowed = magnitude * 1e-5;
    if (type == RKNN_TENSOR_INT8) {
      sum = std::clamp(sum / c_parameters_.scales[0] + c_parameters_.zero_points[0], -128.0, 127.0);
    }
    if (is_whole || type == RKNN_TENSOR_INT8) {
      sum = type == RKNN_TENSOR_INT16 ? std::clamp(sum, -32768.0, 32767.0) : sum;
      allowed = rounding;
    } else if (type != RKNN_TENSOR_FLOAT32) {
      allowed += std::abs(sum) / (type == RKNN_TENSOR_FLOAT16 ? 2048 : 256) + 1e-7;
    }
    const bool overflows =
        type == RKNN_TENSOR_FLOAT16 && std::abs(sum) > 65504 && std::isinf(result);
    if (!overflows && !(std::abs(result - sum) <= allowed)) {
      require(false, "C(" + std::to_string(row) + ", " + std::to_string(column) + ") is " +
                         std::to_string(sum) + ", and not " + std::to_string(result));
    }
  }

  const Soc& soc_;
  rknn_matmul_info info_;
  rknn_matmul_ctx context_ = 0;
  rknn_matmul_io_attr attrs_{};
  std::vector<rknn_tensor_mem*> memories_;
  Numbers a_;
  Numbers b_;
  int groups_ = 1;
  Parameters a_parameters_;
  Parameters b_parameters_;
  Parameters c_parameters_;
};

// Each kind of shape crosses another limit of a kernel or of a task.
rknn_matmul_info random_info(const std::string& name, int type, int round, bool is_npu) {
  const Soc& soc = kSocs.at(name);
  const bool has_segments = soc.segment < 10240;
  const bool is_narrow = !has_segments;
  const int n_unit = type == 10 ? 64
                                : (type == 1 || (type >= 4 && type <= 8) || type == 12 ? 16 : 32) /
                                      (is_narrow ? 2 : 1);
  rknn_matmul_info info{};
  info.type = static_cast<rknn_matmul_type>(type);
  info.M = pick(1, round % 2 == 0 ? 7 : 70);
  info.K = name == "rk3566" && type == 1 ? 16 * pick(1, 40) : 32 * pick(1, 40);
  info.N = n_unit * pick(1, 7);
  const auto resize = [&](int m, int k, int n) {
    std::tie(info.M, info.K, info.N) = std::tuple(m, k, n);
  };
  switch (round % 12) {
    case 3:
      resize(pick(9, 40), soc.segment + (has_segments ? 32 * pick(1, 9) : 0), n_unit * pick(1, 2));
      break;
    case 4:
      resize(pick(1, 2), soc.segment + (has_segments ? 32 * pick(1, 9) : 0), n_unit * 3);
      break;
    case 7: resize(pick(2050, 2200), 32, n_unit); break;
    case 10: resize(pick(1, 3), 64, 8192 + n_unit * pick(1, 3)); break;
    default: break;
  }
  info.B_layout = static_cast<int16_t>(pick(0, name == "rk3566" ? 1 : 2));
  info.AC_layout = static_cast<int16_t>(pick(0, 1));
  info.B_quant_type = static_cast<int16_t>(pick(0, is_npu || info.K % 32 != 0 ? 3 : 5));
  info.AC_quant_type = static_cast<int16_t>(pick(0, 1));
  info.group_size = info.K % 64 == 0 ? 64 : 32;
  info.iommu_domain_id = pick(0, 2);
  return info;
}

int check_soc(const std::string& name, int rounds) {
  setenv("RKNN_SOC", name.c_str(), 1);
  const char* backend = std::getenv("RKNN_BACKEND");
  const bool is_npu = backend != nullptr && std::string(backend) != "emulator";
  const Soc& soc = kSocs.at(name);
  int count = 0;
  for (const int type : is_npu ? soc.npu_types : soc.types) {
    for (int round = 0; round < rounds; ++round, ++count) {
      const rknn_matmul_info info = random_info(name, type, round, is_npu);
      try {
        Case product(soc, info);
        if (type == 3 || pick(0, 1) == 1) {
          product.set_parameters();
        }
        product.run_and_check();
      } catch (const std::exception&) {
        std::printf("%s, type %d, %d x %d x %d, layouts %d and %d, quantisation %d and %d\n",
                    name.c_str(), type, info.M, info.K, info.N, info.B_layout, info.AC_layout,
                    info.B_quant_type, info.AC_quant_type);
        throw;
      }
    }
  }
  return count;
}

}  // namespace

int main(int argc, char** argv) try {
  require(argc > 2, "the rounds and a SoC are given");
  for (int index = 2; index < argc; ++index) {
    const int count = check_soc(argv[index], std::atoi(argv[1]));
    require(count > 0, "there are products to check");
    std::printf("%s: %d products are right\n", argv[index], count);
  }
  return EXIT_SUCCESS;
} catch (const std::exception& error) {
  std::printf("This does not hold: %s\n", error.what());
  return EXIT_FAILURE;
}
