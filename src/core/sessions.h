// A context's memory and bindings, for each set of shapes that it has used lately.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "core/compilation.h"
#include "core/executor.h"
#include "core/zero_copy_flow.h"

namespace outcrop {

// For one set of shapes.
struct Session {
  Session(std::shared_ptr<const Model> planned, Executor memory, Checker& checker, uint32_t flags)
      : model(std::move(planned)),
        executor(std::move(memory)),
        bindings(*model, executor, checker, flags) {}
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() = default;

  const std::shared_ptr<const Model> model;
  Executor executor;
  ZeroCopyFlow bindings;
  NodeTimes node_times;  // Empty unless its last run was timed.
};

// Only has_selected() and the functions that give shared pointers may be called while another
// thread works.
class Sessions {
 public:
  // Borrows `checker`. `flags` are those of rknn_init.
  Sessions(Checker& checker, uint32_t flags) : checker_(checker), flags_(flags) {}

  Status open(std::shared_ptr<const Compilation> compilation, std::shared_ptr<const Model> model);
  void close();

  Session& current() const { return *current_; }
  // Both are null after close().
  std::shared_ptr<Session> shared_current() const;
  std::shared_ptr<const Compilation> compilation() const;

  bool has_selected() const { return has_selected_; }
  void take_selection_of(const Sessions& other) { has_selected_ = other.has_selected(); }
  // Grows whenever current() becomes another one.
  uint64_t change_count() const { return change_count_; }

  // These two change nothing if they fail.
  Status select(const InputShapes& shapes);
  // The inputs and bindings stay as they are.
  Status add_backend(std::shared_ptr<const Backend> backend);

 private:
  Result<std::shared_ptr<Session>> create(std::shared_ptr<const Model> model) const;
  void publish(std::shared_ptr<const Compilation> compilation, std::shared_ptr<Session> session);

  Checker& checker_;
  uint32_t flags_;
  std::atomic<bool> has_selected_{false};
  uint64_t change_count_ = 0;
  mutable std::mutex mutex_;
  std::shared_ptr<const Compilation> compilation_;
  std::shared_ptr<Session> current_;
  std::vector<std::shared_ptr<Session>> recent_;  // The oldest comes first.
};

}  // namespace outcrop
