// What the commands print: JSON for programs, or the same facts as tables for people.
#pragma once

#include <nlohmann/json.hpp>

#include <string>

namespace outcrop::tool {

using Json = nlohmann::ordered_json;

// One line on standard error.
void print_problem(const std::string& message);

void print_json(const Json& document);
// For a stream of documents.
void print_json_line(const Json& document);

// A list of objects as aligned columns, under the keys of the first.
void print_table(const Json& rows);

// A command's result, in the form that --json chooses.
void print_report(const Json& document, bool as_json);

}  // namespace outcrop::tool
