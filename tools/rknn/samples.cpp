#include "rknn/samples.h"

#include <algorithm>
#include <filesystem>

#include "base/text.h"

namespace outcrop::tool {
namespace {

// With the formats that we cannot read, so that they get an error and are not passed over.
constexpr std::string_view kInputEndings[] = {".jpg",  ".jpeg", ".jfif", ".png",  ".npy",
                                              ".avif", ".bmp",  ".gif",  ".heic", ".heif",
                                              ".npz",  ".tif",  ".tiff", ".webp"};

bool is_folder(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::is_directory(path, ignored);
}

// macOS leaves a hidden "._" file beside each picture.
bool is_input_file(const std::filesystem::path& path) {
  const std::string ending = path.extension();
  const auto matches = [&](std::string_view known) { return equals_ignoring_case(ending, known); };
  return !starts_with(path.filename().native(), ".") && !is_folder(path) &&
         std::any_of(std::begin(kInputEndings), std::end(kInputEndings), matches);
}

Result<std::vector<std::string>> files_for(const std::string& argument) {
  if (!is_folder(argument)) {
    return std::vector{argument};
  }
  std::error_code error;
  std::vector<std::string> files;
  for (const auto& entry : std::filesystem::directory_iterator(argument, error)) {
    if (is_input_file(entry.path())) {
      files.push_back(entry.path());
    }
  }
  if (error) {
    return Status::invalid_argument("cannot list '{}': {}", argument, error.message());
  }
  if (files.empty()) {
    return Status::invalid_argument("the folder '{}' holds no JPEG, PNG or .npy file", argument);
  }
  std::sort(files.begin(), files.end());
  return files;
}

Sample sample_named_after(const std::string& file) {
  return {{}, std::filesystem::path(file).filename()};
}

Result<std::vector<Sample>> list_for_one_input(const std::vector<std::string>& arguments) {
  std::vector<Sample> samples;
  for (const std::string& argument : arguments) {
    ASSIGN_OR_RETURN(const std::vector<std::string> files, files_for(argument));
    for (const std::string& file : files) {
      samples.push_back(sample_named_after(file));
      samples.back().paths = {file};
    }
  }
  return samples;
}

}  // namespace

Result<std::vector<Sample>> list_samples(const std::vector<std::string>& arguments,
                                         size_t input_count) {
  if (input_count == 1 && arguments.size() > 1) {
    return list_for_one_input(arguments);
  }
  const auto first_folder = std::find_if(arguments.begin(), arguments.end(), is_folder);
  if (first_folder == arguments.end()) {
    return std::vector{Sample{arguments, ""}};
  }
  ASSIGN_OR_RETURN(const std::vector<std::string> leading, files_for(*first_folder));
  std::vector<Sample> samples(leading.size());
  std::transform(leading.begin(), leading.end(), samples.begin(), sample_named_after);
  for (const std::string& argument : arguments) {
    ASSIGN_OR_RETURN(const std::vector<std::string> files, files_for(argument));
    if (is_folder(argument) && files.size() != leading.size()) {
      return Status::invalid_argument("'{}' holds {} inputs, but '{}' holds {}", *first_folder,
                                      leading.size(), argument, files.size());
    }
    for (size_t number = 0; number < samples.size(); ++number) {
      samples[number].paths.push_back(files[number % files.size()]);
    }
  }
  return samples;
}

}  // namespace outcrop::tool
