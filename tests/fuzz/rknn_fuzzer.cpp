// .rknn files, on the emulator and on the simulator.
#include "fuzz/exercise.h"
#include "fuzz/harness.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  for (const char* backend : {"emulator", "simulator"}) {
    outcrop::fuzz::exercise_model(data, size, backend, outcrop::fuzz::variant_of(data, size));
  }
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t room, unsigned seed) {
  return outcrop::fuzz::mutate_in_place(data, size, room, seed);
}
