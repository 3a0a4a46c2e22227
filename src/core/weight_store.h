#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/shared_bytes.h"

namespace outcrop {

// The packed weights of one model. Its plans for different shapes share them, and a compiled file
// keeps them. Any thread may call it.
class WeightStore {
 public:
  // What a backend needs to make one layer again without its source weights.
  using Entry = std::vector<SharedBytes>;
  using Entries = std::map<std::string, Entry>;

  explicit WeightStore(Entries entries = {});

  // Equal bytes that are in use already, or else these.
  SharedBytes share(const SharedBytes& bytes);

  std::optional<Entry> find(const std::string& key) const;
  void add(const std::string& key, Entry entry);
  Entries entries() const;
  size_t size() const;

 private:
  struct Known {
    Bytes bytes;
    std::weak_ptr<const void> owner;
  };

  void forget_unused();

  mutable std::mutex mutex_;
  std::multimap<size_t, Known> known_;  // By a hash.
  size_t size_to_clean_at_ = 0;
  Entries entries_;
};

}  // namespace outcrop
