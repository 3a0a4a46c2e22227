/* A picture for the demo's model that needs no decoder. */
#pragma once

#include <stdint.h>

enum { SIDE = 28, CLASSES = 10, TROUSERS = 1 };

static inline void draw_trousers(uint8_t* pixels) {
  for (int y = 0; y < SIDE; ++y) {
    for (int x = 0; x < SIDE; ++x) {
      const int is_between_legs = y > 8 && (x == 13 || x == 14);
      pixels[y * SIDE + x] = x >= 9 && x < 19 && !is_between_legs ? 200 : 0;
    }
  }
}
