#include "engine/base/error.hpp"

#include <cerrno>
#include <system_error>

namespace rackform {
namespace {

std::string listDiagnostics(const std::vector<Diagnostic>& diagnostics) {
  std::string text;
  for (const auto& diagnostic : diagnostics) {
    if (!text.empty()) text += '\n';
    text += diagnostic.position.text() + ": " + diagnostic.message;
  }
  return text;
}

}  // namespace

std::string SourcePosition::text() const {
  if (line == 0) return file;
  return file + ":" + std::to_string(line) + ":" + std::to_string(column);
}

InvalidInput::InvalidInput(std::vector<Diagnostic> diagnostics)
    : Error(listDiagnostics(diagnostics)), diagnostics_(std::move(diagnostics)) {}

Error systemError(const std::string& what) {
  return Error{what + ": " + std::generic_category().message(errno)};
}

}  // namespace rackform
