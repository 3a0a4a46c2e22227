#pragma once

#include <csignal>

namespace example {

inline volatile std::sig_atomic_t is_interrupted = 0;

// From now on Ctrl-C only sets is_interrupted, so that a loop can end and print its summary. A
// second one kills.
inline void catch_first_interrupt() {
  std::signal(SIGINT, [](int signal) {
    is_interrupted = 1;
    std::signal(signal, SIG_DFL);
  });
}

}  // namespace example
