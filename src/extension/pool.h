#pragma once

#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "core/context.h"

namespace outcrop::extension {

// Contexts of one model, which take frames as they become free. Any thread may call it.
class Pool {
 public:
  // The caller has the turn of `original`. A size of 0 means one context for each core.
  static Result<std::shared_ptr<Pool>> create(const Context& original, uint32_t size);

  Pool() = default;
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool();

  size_t size() const { return contexts_.size(); }

  // The result is the frame's number.
  Result<uint64_t> submit(const rknn_input* inputs, uint32_t input_count,
                          std::vector<rknn_output> outputs);
  // A `frame` of 0 becomes the oldest one that nobody is waiting for.
  Status receive(uint64_t& frame, const Deadline& deadline);

 private:
  Context& take_free_context();
  void give_back(Context& context);

  std::vector<std::shared_ptr<Context>> contexts_;
  std::mutex mutex_;
  std::condition_variable freed_;
  std::vector<Context*> free_;
  uint64_t frame_count_ = 0;
  std::map<uint64_t, std::shared_ptr<Event>> frames_;  // Until they are received.
};

}  // namespace outcrop::extension
