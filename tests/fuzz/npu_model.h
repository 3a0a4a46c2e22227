// Writes small .rknn files with whole tasks, which the simulator runs to their end. Their results
// mean nothing, and no real NPU has seen them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/shape.h"
#include "rknn_generated.h"
#include "soc/npu_commands.h"
#include "soc/soc.h"

namespace outcrop::fuzz {

// The tensors of an NpuModel, and the bytes that each has.
enum TensorIndex : int32_t { kNothing, kPicture, kWeights, kBiases, kFeatures, kSums, kPooled };
inline constexpr uint32_t kRoom = 512;

struct NpuModel {
  enum class Container : uint64_t { kLoose = 4, kLinked = 6, kCompact = 0x1004 };

  struct Tensor {
    file::TensorKind kind{};
    file::ElementType type{};
    file::Layout layout{};
    Shape shape = {};
    Shape native_shape = {};
    uint32_t offset = 0;
    uint32_t size = 0;
    std::vector<uint8_t> data = {};
    uint32_t stream_count = 0;  // Of compressed weights. They are equally long.
  };

  struct Relocation {
    uint16_t address;
    int32_t tensor;
    uint32_t offset;
  };

  // It has one task.
  struct Node {
    std::string op;
    std::vector<int32_t> inputs;
    int32_t output;
    uint32_t enable_mask;
    std::vector<Command> words = {};
    std::vector<Relocation> relocations = {};

    void set(RegisterField field, int64_t value);
    void point(RegisterField field, int32_t tensor);
  };

  // A convolution of a picture, an addition and a pooling.
  explicit NpuModel(std::string_view soc_name);

  // For RK3588.
  void compress_weights();

  std::vector<uint8_t> finish() const;

  const SocInfo* soc;
  Container container = Container::kLinked;
  int shape_sets = 1;
  std::vector<Tensor> tensors;
  std::vector<Node> nodes;
};

}  // namespace outcrop::fuzz
