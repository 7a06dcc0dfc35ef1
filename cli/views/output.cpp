#include "cli/views/output.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>

#include "cli/options.hpp"
#include "engine/base/names.hpp"
#include "engine/base/text.hpp"

namespace rackform::cli {
namespace {

int outputProblem = 0;

bool writeAll(std::FILE* stream, std::string_view text) {
  return std::fwrite(text.data(), 1, text.size(), stream) == text.size() &&
         std::fflush(stream) == 0;
}

json::value versioned(json::object body) {
  json::object document;
  document["formatVersion"] = kJsonFormat;
  for (auto& member : body) document[member.key()] = std::move(member.value());
  return document;
}

}  // namespace

void printResult(std::string_view text) {
  if (!writeAll(stdout, text) && errno != EPIPE) outputProblem = errno;
}

void printProgress(std::string_view text) {
  writeAll(stderr, text);
}

void printError(std::string_view message) {
  printProgress("rackform: error: " + printable(message, 10'000) + "\n");
}

void printDiagnostics(const std::vector<Diagnostic>& diagnostics, std::string_view severity) {
  for (const auto& [position, message] : diagnostics) {
    printProgress(printable(fmt::format("{}: {}: {}", position.text(), severity, message)) + "\n");
  }
}

void printJson(json::object document) {
  printResult(prettyJson(versioned(std::move(document))));
}

void printJsonLine(json::object event) {
  printResult(json::serialize(versioned(std::move(event))) + "\n");
}

int finishOutput(int exitCode) {
  if (outputProblem == 0) return exitCode;
  errno = outputProblem;
  printError(systemError("cannot write the output").what());
  return kExitError;
}

json::value textOrNull(std::string_view text) {
  return text.empty() ? json::value(nullptr) : json::value(text);
}

std::string folded(std::vector<std::string> names) {
  return joined(foldNames(std::move(names)), ",");
}

std::string table(const std::vector<std::vector<std::string>>& rows, std::string_view indent) {
  constexpr std::size_t kWidestColumn = 48;
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t at = 0; at < row.size(); ++at) {
      if (row[at].size() <= kWidestColumn) widths[at] = std::max(widths[at], row[at].size());
    }
  }
  std::string text;
  for (const auto& row : rows) {
    std::string line(indent);
    for (std::size_t at = 0; at < row.size(); ++at) {
      line += fmt::format("{:<{}}  ", printable(row[at], 100'000), widths[at]);
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

}  // namespace rackform::cli
