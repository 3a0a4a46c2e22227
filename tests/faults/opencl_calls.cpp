// OpenCL's functions. Asked for the loader, dlopen gives this program, which exports them all.
#include <dlfcn.h>

#include <string_view>
#include <tuple>

#include "faults/machine.h"
#include "opencl/api.h"

namespace outcrop::test {
namespace {

constexpr const char* kLoader = "libOpenCL.so.1";

void* open_library(const char* name, int flags) {
  const Watching unwatched(false);
  static const auto real = reinterpret_cast<decltype(&::dlopen)>(::dlsym(RTLD_NEXT, "dlopen"));
  return real(name, flags);
}

void* loader() {
  static void* const library = open_library(kLoader, RTLD_NOW);
  return library;
}

bool has_verb(std::string_view function, std::string_view verb) {
  return function.substr(0, verb.size()) == verb;
}

template <typename Argument>
int events_asked_for(Argument argument) {
  if constexpr (std::is_same_v<Argument, cl_event*>) {
    return argument != nullptr ? 1 : 0;
  }
  return 0;
}

template <typename Result, typename... Args>
Result failure(Args... args) {
  if constexpr (std::is_same_v<Result, cl_int>) {
    return CL_OUT_OF_RESOURCES;
  } else {
    const auto last = std::get<sizeof...(args) - 1>(std::tuple(args...));
    if constexpr (std::is_same_v<decltype(last), cl_int* const>) {
      *last = CL_OUT_OF_HOST_MEMORY;
    }
    return nullptr;
  }
}

template <const char* kName, typename Function>
struct Interposed;

template <const char* kName, typename Result, typename... Args>
struct Interposed<kName, Result(Args...)> {
  static Result call(Args... args) {
    const bool is_watched = Watching::is_on();
    const bool releases = has_verb(kName, "clRelease");
    const bool fails = !releases && must_fail(Request::kCall);
    const Watching unwatched(false);
    static const auto real = reinterpret_cast<Result (*)(Args...)>(::dlsym(loader(), kName));
    // A clFinish that fails has still waited.
    if (fails && !has_verb(kName, "clFinish")) {
      return failure<Result>(args...);
    }
    const bool takes = has_verb(kName, "clCreate") || has_verb(kName, "clRetain");
    const int change = ((takes ? 1 : releases ? -1 : 0) + ... + events_asked_for(args));
    holdings().opencl_objects += is_watched ? change : 0;
    const Result result = real(args...);
    return fails ? failure<Result>(args...) : result;
  }
};

}  // namespace
}  // namespace outcrop::test

// An indirect function needs no list of its parameters.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define INTERPOSE(name)                                            \
  extern "C" decltype(&name) resolve_##name() {                    \
    static constexpr char kName[] = #name;                         \
    return outcrop::test::Interposed<kName, decltype(name)>::call; \
  }                                                                \
  extern "C" decltype(name) name __attribute__((ifunc("resolve_" #name)));
// NOLINTEND(bugprone-macro-parentheses)

OUTCROP_OPENCL_FUNCTIONS(INTERPOSE)

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" void* dlopen(const char* name, int flags) noexcept {
  namespace test = outcrop::test;
  const bool is_loader = name != nullptr && std::string_view(name) == test::kLoader;
  return test::open_library(is_loader && test::loader() != nullptr ? nullptr : name, flags);
}
