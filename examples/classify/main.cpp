// Classifies pictures, and prints the three best classes of each.
#include <algorithm>
#include <cstdio>
#include <numeric>

#include "common/labels.h"
#include "common/model.h"
#include "common/program.h"

namespace example {
namespace {

constexpr size_t kShownClasses = 3;

void classify(const Context& context, const Labels& labels, const char* path) {
  Picture input = load_picture_for(context.attr(RKNN_QUERY_INPUT_ATTR, 0), path);
  const std::vector<float> scores = infer(context, input).front().values;

  std::vector<size_t> classes(scores.size());
  std::iota(classes.begin(), classes.end(), 0);
  std::stable_sort(classes.begin(), classes.end(),
                   [&](size_t left, size_t right) { return scores[left] > scores[right]; });
  classes.resize(std::min(kShownClasses, classes.size()));
  std::printf("%s:", path);
  for (const size_t number : classes) {
    std::printf("  %s %.3f", labels.name(number).c_str(), scores[number]);
  }
  std::printf("\n");
}

void classify_all(const Arguments& arguments) {
  const Context context(arguments[0]);
  const Labels labels(arguments[1]);
  for (size_t number = 2; number < arguments.size(); ++number) {
    classify(context, labels, arguments[number].c_str());
  }
}

}  // namespace
}  // namespace example

int main(int argc, char** argv) {
  return example::run_program(argc, argv, 3, "MODEL LABELS PICTURE...", example::classify_all);
}
