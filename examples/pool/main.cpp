// Classifies pictures on all cores at once, and prints the results in their order.
#include <algorithm>
#include <cstdio>

#include "common/labels.h"
#include "common/model.h"
#include "common/program.h"
#include "rknn.hpp"

namespace example {
namespace {

void classify_in_pool(const Arguments& arguments) {
  const Context context(arguments[0]);
  const Labels labels(arguments[1]);
  const Arguments paths(arguments.begin() + 2, arguments.end());
  const uint32_t classes = context.attr(RKNN_QUERY_OUTPUT_ATTR, 0).n_elems;
  // Declared before the pool, which writes to them for as long as it lives.
  std::vector<std::vector<float>> scores(paths.size(), std::vector<float>(classes));
  const rknn::Pool pool(context.handle());

  const auto print_oldest = [&] {
    const size_t frame = pool.receive() - 1;
    const std::vector<float>& own = scores[frame];
    const size_t best = std::max_element(own.begin(), own.end()) - own.begin();
    std::printf("%s: %s\n", paths[frame].c_str(), labels.name(best).c_str());
  };
  size_t printed = 0;
  for (size_t frame = 0; frame < paths.size(); ++frame) {
    Picture picture = load_picture_for(context.attr(RKNN_QUERY_INPUT_ATTR, 0), paths[frame]);
    const rknn_output output = {1, 1, 0, scores[frame].data(),
                                static_cast<uint32_t>(classes * sizeof(float))};
    pool.submit({input_for(picture)}, {output});
    // One frame for each core stays under way.
    for (; printed + pool.size() <= frame; ++printed) {
      print_oldest();
    }
  }
  for (; printed < paths.size(); ++printed) {
    print_oldest();
  }
}

}  // namespace
}  // namespace example

int main(int argc, char** argv) {
  return example::run_program(argc, argv, 3, "MODEL LABELS PICTURE...", example::classify_in_pool);
}
