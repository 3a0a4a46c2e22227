#include "core/weight_store.h"

#include <algorithm>
#include <utility>

namespace outcrop {
namespace {

// Of both ends only: a full comparison follows anyway.
size_t hash_of_ends(std::string_view bytes) {
  constexpr size_t kEnd = 1024;
  const size_t length = std::min(bytes.size(), kEnd);
  const std::hash<std::string_view> hash;
  return bytes.size() + hash(bytes.substr(0, length)) + hash(bytes.substr(bytes.size() - length));
}

}  // namespace

WeightStore::WeightStore(Entries entries) : entries_(std::move(entries)) {
  for (const auto& [key, entry] : entries_) {
    for (const SharedBytes& bytes : entry) {
      known_.emplace(hash_of_ends(bytes.bytes().text()), Known{bytes.bytes(), bytes.owner()});
    }
  }
}

SharedBytes WeightStore::share(const SharedBytes& bytes) {
  const std::string_view text = bytes.bytes().text();
  const size_t hash = hash_of_ends(text);
  const std::lock_guard lock(mutex_);
  for (auto [each, end] = known_.equal_range(hash); each != end; ++each) {
    const auto& [known, weak_owner] = each->second;
    if (const std::shared_ptr<const void> owner = weak_owner.lock();
        owner && known.text() == text) {
      return {known, owner};
    }
  }
  if (known_.size() >= size_to_clean_at_) {
    forget_unused();
  }
  known_.emplace(hash, Known{bytes.bytes(), bytes.owner()});
  return bytes;
}

void WeightStore::forget_unused() {
  for (auto each = known_.begin(); each != known_.end();) {
    each = each->second.owner.expired() ? known_.erase(each) : std::next(each);
  }
  size_to_clean_at_ = 2 * known_.size() + 1;
}

std::optional<WeightStore::Entry> WeightStore::find(const std::string& key) const {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(key);
  return found == entries_.end() ? std::nullopt : std::optional(found->second);
}

void WeightStore::add(const std::string& key, Entry entry) {
  const std::lock_guard lock(mutex_);
  entries_[key] = std::move(entry);
}

WeightStore::Entries WeightStore::entries() const {
  const std::lock_guard lock(mutex_);
  return entries_;
}

size_t WeightStore::size() const {
  const std::lock_guard lock(mutex_);
  return entries_.size();
}

}  // namespace outcrop
