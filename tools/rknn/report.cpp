#include "rknn/report.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <vector>

#include "base/text.h"

namespace outcrop::tool {
namespace {

using Lines = std::vector<std::vector<std::string>>;

std::string scalar_text(const Json& value) {
  if (value.is_string()) {
    return printable(value.get<std::string>());
  }
  return value.is_number_float() ? fmt::format("{:.6g}", value.get<double>()) : value.dump();
}

std::string text_of(const Json& value) {
  if (!value.is_array()) {
    return scalar_text(value);
  }
  std::string text;
  for (const Json& item : value) {
    text += (text.empty() ? "" : ", ") + scalar_text(item);
  }
  return '[' + text + ']';
}

std::string heading(std::string key) {
  std::replace(key.begin(), key.end(), '_', ' ');
  return key;
}

void print_columns(const Lines& lines) {
  std::vector<size_t> widths;
  for (const std::vector<std::string>& line : lines) {
    widths.resize(std::max(widths.size(), line.size()));
    for (size_t column = 0; column < line.size(); ++column) {
      widths[column] = std::max(widths[column], line[column].size());
    }
  }
  for (const std::vector<std::string>& line : lines) {
    std::string text;
    for (size_t column = 0; column < line.size(); ++column) {
      text += fmt::format("  {:<{}}", line[column], widths[column]);
    }
    fmt::print("{}\n", text.substr(0, text.find_last_not_of(' ') + 1));
  }
}

// ASCII only, so that a name from a model cannot steer the terminal that shows this.
std::string json_text(const Json& document, int indent) {
  return document.dump(indent, ' ', true, Json::error_handler_t::replace);
}

bool is_table(const Json& value) {
  return value.is_array() && (value.empty() || value.front().is_object());
}

// An object's members as lines of "key  value", and each list of objects as a table below them.
void print_document(const Json& document) {
  Lines lines;
  for (const auto& member : document.items()) {
    if (!is_table(member.value()) && !text_of(member.value()).empty()) {
      lines.push_back({heading(member.key()), text_of(member.value())});
    }
  }
  print_columns(lines);
  for (const auto& member : document.items()) {
    if (is_table(member.value()) && !member.value().empty()) {
      fmt::print("\n{}\n", heading(member.key()));
      print_table(member.value());
    }
  }
}

}  // namespace

void print_problem(const std::string& message) {
  fmt::print(stderr, "rknn: {}\n", printable(message));
}

void print_json(const Json& document) { fmt::print("{}\n", json_text(document, 2)); }

void print_json_line(const Json& document) {
  fmt::print("{}\n", json_text(document, -1));
  std::fflush(stdout);
}

void print_table(const Json& rows) {
  if (rows.empty()) {
    return;
  }
  Lines lines(1);
  for (const auto& member : rows.front().items()) {
    lines.front().push_back(heading(member.key()));
  }
  for (const Json& row : rows) {
    lines.emplace_back();
    for (const Json& value : row) {
      lines.back().push_back(text_of(value));
    }
  }
  print_columns(lines);
}

void print_report(const Json& document, bool as_json) {
  as_json ? print_json(document) : print_document(document);
}

}  // namespace outcrop::tool
