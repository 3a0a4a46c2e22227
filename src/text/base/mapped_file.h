#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace outcrop::text {

// A read-only mapping of a whole file.
class MappedFile {
 public:
  explicit MappedFile(const std::string& path);

  std::string_view bytes() const {
    return {static_cast<const char*>(region_.get()), region_.get_deleter().size};
  }

  // Takes part of some MappedFile's bytes out of the process's memory. They stay readable.
  static void release_pages(std::string_view part);

 private:
  struct Unmap {
    size_t size;
    void operator()(void* address) const;
  };
  std::unique_ptr<void, Unmap> region_{nullptr, Unmap{0}};
};

}  // namespace outcrop::text
