// From the command line's files and folders to the runs that they ask for.
#pragma once

#include <string>
#include <vector>

#include "base/status.h"

namespace outcrop::tool {

struct Sample {
  std::vector<std::string> paths;  // One for each input.
  std::string name;                // Of the file that tells it from the others. Empty if alone.
};

// A folder stands for its pictures and arrays, in the order of their names: several folders go in
// step, and a file beside them serves every run. A model with one input takes any number of both.
Result<std::vector<Sample>> list_samples(const std::vector<std::string>& arguments,
                                         size_t input_count);

}  // namespace outcrop::tool
