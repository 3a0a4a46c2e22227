// Classifies pictures, and prints the three best classes of each.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <numeric>

#include "common/labels.h"
#include "common/model.h"

namespace example {
namespace {

constexpr size_t kShownClasses = 3;

void classify(const Context& context, const Labels& labels, const char* path) {
  Picture input = picture_for(context.attr(RKNN_QUERY_INPUT_ATTR, 0));
  input.paste(Picture::load(path, input.channels), 0, 0, input.width, input.height);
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

}  // namespace
}  // namespace example

int main(int argc, char** argv) {
  if (argc < 4) {
    std::fprintf(stderr, "usage: %s MODEL LABELS PICTURE...\n", argv[0]);
    return EXIT_FAILURE;
  }
  try {
    const example::Context context(argv[1]);
    const example::Labels labels(argv[2]);
    for (int i = 3; i < argc; ++i) {
      example::classify(context, labels, argv[i]);
    }
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return EXIT_FAILURE;
  }
  return EXIT_SUCCESS;
}
