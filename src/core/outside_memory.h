#pragma once

#include <cstdint>

#include "base/checker.h"
#include "mem/buffer.h"
#include "model/model_file.h"

namespace outcrop {

// The weight and internal memory that a caller supplies, or has promised with a flag of rknn_init.
// The sizes are the NPU's, so that a program that passes here passes on the board.
class OutsideMemory {
 public:
  OutsideMemory(const ModelInfo& model, uint32_t flags);

  Status set_weights(const mem::Region& region);
  Status set_internal(const mem::Region& region);

  // The bytes that the context would allocate on the NPU itself.
  int64_t inside_size() const;

  // Empty unless it has been set.
  const mem::Region& weights() const { return weights_; }

  // Calls run(internal memory, which may be empty), unless promised memory is missing.
  template <typename Run>
  Status lend_to(Checker& checker, Run run) {
    RETURN_IF_ERROR(check_promises());
    if (!internal_) {
      return run(mem::Region{});
    }
    const Use use(*internal_.buffer);
    if (!use.is_alone) {
      RETURN_IF_ERROR(checker.found(Fault::kInternalMemoryInUse,
                                    "two contexts that share internal memory run at the same "
                                    "time; run them in turn, or give each its own"));
      return run(mem::Region{});
    }
    return run(internal_);
  }

 private:
  struct Use {
    explicit Use(mem::Buffer& used) : buffer(used), is_alone(used.running_users()++ == 0) {}
    Use(const Use&) = delete;
    Use& operator=(const Use&) = delete;
    ~Use() { --buffer.running_users(); }

    mem::Buffer& buffer;
    bool is_alone;
  };

  Status check_promises() const;

  int64_t weight_size_;
  int64_t internal_size_;
  bool may_set_weights_;
  bool owes_internal_;
  bool shares_weights_;
  mem::Region weights_;
  mem::Region internal_;
};

}  // namespace outcrop
