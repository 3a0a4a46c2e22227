/* application DEMO_MODEL: succeeds if the model knows a pair of trousers. */
#include <rknn_api.h>
#include <stdio.h>
#include <stdlib.h>

#include "trousers.h"

int main(int argc, char** argv) {
  uint8_t pixels[SIDE * SIDE];
  draw_trousers(pixels);
  float scores[CLASSES];
  rknn_input input = {
      .buf = pixels, .size = sizeof pixels, .type = RKNN_TENSOR_UINT8, .fmt = RKNN_TENSOR_NHWC};
  rknn_output output = {.want_float = 1, .is_prealloc = 1, .buf = scores, .size = sizeof scores};

  rknn_context context = 0;
  if (argc != 2 || rknn_init(&context, argv[1], 0, 0, NULL) != RKNN_SUCC ||
      rknn_inputs_set(context, 1, &input) != RKNN_SUCC || rknn_run(context, NULL) != RKNN_SUCC ||
      rknn_outputs_get(context, 1, &output, NULL) != RKNN_SUCC) {
    return EXIT_FAILURE;
  }
  rknn_destroy(context);
  printf("trousers %.3f\n", scores[TROUSERS]);
  return scores[TROUSERS] > 0.5F ? EXIT_SUCCESS : EXIT_FAILURE;
}
