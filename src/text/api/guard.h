// What each C entry point does around its work: errors as codes, and checks of its arguments.
#pragma once

#include <cstdint>

#include "text/base/error.h"

#define RKNN_TEXT_EXPORT extern "C" __attribute__((visibility("default")))

namespace outcrop::text {

// In a catch block: logs the exception, keeps its message for this thread, and gives its code.
int report_exception(const char* function) noexcept;

const char* last_error();

template <typename Body>
int guarded(const char* function, const Body& body) noexcept {
  try {
    body();
    return RKNN_SUCC;
  } catch (...) {
    return report_exception(function);
  }
}

void check_pointer(const void* pointer, const char* name);
// An empty array may be NULL.
void check_array(const void* pointer, size_t count, const char* name);
void check_flags(uint32_t flags, uint32_t known);

// `known_size` is that of the struct in this version.
void check_struct_size(uint32_t struct_size, size_t known_size, const char* name);
void check_no_newer_options(const void* options, uint32_t struct_size, size_t known_size);

// NULL gives the defaults.
template <typename Options>
Options read_options(const Options* options) {
  if (options == nullptr) {
    return {};
  }
  check_struct_size(options->struct_size, sizeof(Options), "options");
  check_no_newer_options(options, options->struct_size, sizeof(Options));
  return *options;
}

// A struct that the call is about to fill.
template <typename Struct>
Struct& output_struct(Struct* output, const char* name) {
  check_pointer(output, name);
  check_struct_size(output->struct_size, sizeof(Struct), name);
  return *output;
}

// Where a new handle goes. It stays 0 if the call fails.
template <typename Handle>
Handle& output_handle(Handle* handle, const char* name) {
  check_pointer(handle, name);
  *handle = {};
  return *handle;
}

}  // namespace outcrop::text
