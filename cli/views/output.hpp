#pragma once

// Results go to standard output; progress, warnings and errors go to standard error.

#include <string>
#include <string_view>
#include <vector>

#include "engine/base/error.hpp"
#include "engine/base/json.hpp"

namespace rackform::cli {

/// Keys are only ever added to a JSON document while this stays the same.
inline constexpr int kJsonFormat = 1;

void printResult(std::string_view text);
void printProgress(std::string_view text);
void printError(std::string_view message);
void printDiagnostics(const std::vector<Diagnostic>& diagnostics, std::string_view severity);

/// Both put `formatVersion` first.
void printJson(json::object document);
void printJsonLine(json::object event);

/// Turns a success into an error if a result could not be written, as on a full disk.
int finishOutput(int exitCode);

/// Null for empty text.
json::value textOrNull(std::string_view text);

/// "r[001-002]-c[01-18],cp01"
std::string folded(std::vector<std::string> names);

/// Columns two spaces apart. Cells are made printable.
std::string table(const std::vector<std::vector<std::string>>& rows, std::string_view indent = {});

}  // namespace rackform::cli
