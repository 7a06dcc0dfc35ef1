#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/error.hpp"

namespace rackform::config {

/// Ends the reading of one document. The line counts from 0 within it, as does the column.
class SyntaxError : public Error {
 public:
  SyntaxError(int atLine, int atColumn, const std::string& message)
      : Error(message), line(atLine), column(atColumn) {}

  int line;
  int column;
};

struct DocumentText {
  int firstLine = 1;
  std::string text;  // Whole lines, with `---` and directives blanked.
};

/// Cuts decoded text at `---` and `...`, so that a mistake in one document hides none in the next.
/// Documents with nothing but comments are left out.
std::vector<DocumentText> splitDocuments(std::string_view text);

/// Throws SyntaxError for what yaml-cpp would accept, misplace or be slow to refuse: open quotes
/// and brackets, tabs, control characters and deep nesting. Turns harmless tabs into spaces.
void scanDocument(std::string& text);

std::string tooDeepMessage();
std::string tooLargeMessage();

}  // namespace rackform::config
