#pragma once

#include <memory>
#include <vector>

#include "core/context.h"

namespace outcrop::extension {

// Contexts that run one after another, and share a tensor at each link. Any thread may call it.
class Pipeline {
 public:
  struct Link {
    size_t from_stage;
    uint32_t output;
    size_t to_stage;
    uint32_t input;
  };

  // The links' numbers are in range.
  static Result<std::shared_ptr<Pipeline>> create(std::vector<std::shared_ptr<Context>> stages,
                                                  const std::vector<Link>& links);

  Pipeline();

  Status run(const RunOptions& options);
  std::shared_ptr<Event> queue_run(RunOptions options);
  Status reset();

 private:
  class Stages;

  std::shared_ptr<Stages> stages_;
  RunQueue queue_;
};

}  // namespace outcrop::extension
