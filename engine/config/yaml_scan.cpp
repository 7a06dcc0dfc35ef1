#include "engine/config/yaml_scan.hpp"

#include <algorithm>
#include <cstdint>

#include "engine/base/text.hpp"
#include "engine/config/limits.hpp"

namespace rackform::config {
namespace {

bool isAnyOf(char c, std::string_view set) {
  return set.find(c) != std::string_view::npos;
}

bool startsWithMarker(std::string_view line, std::string_view marker) {
  return line.starts_with(marker) && (line.size() == 3 || isAnyOf(line[3], " \t"));
}

/// Follows just enough of YAML's grammar to know where scalars and brackets begin and end.
class TokenScanner {
 public:
  explicit TokenScanner(std::string& text) : text_(text) {}

  void scan() {
    const auto control = std::ranges::find_if(
        text_, [](unsigned char c) { return c < ' ' && c != '\n' && c != '\t'; });
    if (control != text_.end()) {
      fail(static_cast<std::size_t>(control - text_.begin()),
           "this is not text: a control character or a broken encoding");
    }
    for (; at_ < text_.size(); at_ = text_.find('\n', at_) + 1) {
      if (startLine()) scanLine();
    }
    if (inBrackets()) failOpenBracket();
  }

 private:
  enum class Continues : std::uint8_t { Nothing, PlainScalar, BlockScalar };

  bool inBrackets() const { return !brackets_.empty(); }
  int column() const { return static_cast<int>(at_ - lineStart_); }
  bool blankFollows() const { return isAnyOf(text_[at_ + 1], " \t\n"); }
  int indentAt(std::size_t lineStart) const {
    return static_cast<int>(text_.find_first_not_of(' ', lineStart) - lineStart);
  }

  [[noreturn]] void fail(std::size_t offset, const std::string& message) const {
    const auto before = std::string_view(text_).substr(0, offset);
    throw SyntaxError(static_cast<int>(std::ranges::count(before, '\n')),
                      static_cast<int>(offset - (before.rfind('\n') + 1)), message);
  }

  [[noreturn]] void failOpenBracket() const {
    fail(brackets_.back(), std::string("this ") + text_[brackets_.back()] + " is not closed");
  }

  /// Checks the indentation, and says whether the line has tokens.
  bool startLine() {
    lineStart_ = at_;
    const int indent = indentAt(at_);
    const auto first = text_.find_first_not_of(" \t", at_);
    const bool deeper = indent > parentColumn_;
    if (continues_ == Continues::BlockScalar && deeper) return false;
    const bool empty = isAnyOf(text_[first], "#\n");
    if (empty || inBrackets()) {
      text_.replace(at_, first - at_, first - at_, ' ');
    } else if (first != at_ + static_cast<std::size_t>(indent)) {
      fail(text_.find('\t', at_), "a tab indents this line; YAML needs spaces");
    }
    if (empty || (continues_ == Continues::PlainScalar && deeper)) return false;
    if (inBrackets() && !deeper && !isAnyOf(lastToken_, ",[{") && !isAnyOf(text_[first], ",]}")) {
      failOpenBracket();
    }
    continues_ = Continues::Nothing;
    return true;
  }

  void scanLine() {
    int keyColumn = -1;
    while (true) {
      at_ = text_.find_first_not_of(" \t", at_);
      const char c = text_[at_];
      if (c == '\n' || c == '#') return;
      lastToken_ = c;
      if (!inBrackets() && isAnyOf(c, "-?:") && blankFollows()) {
        parentColumn_ = c == ':' && keyColumn >= 0 ? keyColumn : column();
        keyColumn = -1;
        continues_ = Continues::Nothing;
        ++at_;
      } else if (!inBrackets() && isAnyOf(c, "|>")) {
        continues_ = Continues::BlockScalar;
        return;
      } else {
        if (keyColumn < 0) keyColumn = column();
        scanToken(c);
      }
    }
  }

  void scanToken(char c) {
    if (isAnyOf(c, "\"'")) {
      scanQuoted(c);
    } else if (isAnyOf(c, "[{")) {
      if (brackets_.size() == kMaxDepth) fail(at_, tooDeepMessage());
      brackets_.push_back(at_++);
    } else if (inBrackets() && isAnyOf(c, "]}")) {
      if ((text_[brackets_.back()] == '[') != (c == ']')) failOpenBracket();
      brackets_.pop_back();
      ++at_;
    } else if (inBrackets() && isAnyOf(c, ",:")) {
      // yaml-cpp holds all the tokens of a bracketed value before it reports the first.
      if (++separators_ > kMaxNodes) fail(brackets_.front(), tooLargeMessage());
      ++at_;
    } else if (isAnyOf(c, "&*!")) {
      at_ = text_.find_first_of(inBrackets() ? " \t\n,[]{}" : " \t\n", at_);
    } else {
      scanPlain();
    }
  }

  void scanQuoted(char quote) {
    const auto start = at_;
    for (++at_; at_ < text_.size(); ++at_) {
      const char c = text_[at_];
      const char next = text_[at_ + 1];
      if (c == '\n') {
        lineStart_ = at_ + 1;
        if (lineStart_ == text_.size()) break;
        const bool blank = text_[text_.find_first_not_of(" \t", lineStart_)] == '\n';
        if (!blank && indentAt(lineStart_) <= parentColumn_) break;
      } else if (quote == '"' ? c == '\\' && next != '\n' : c == quote && next == quote) {
        ++at_;
      } else if (c == quote) {
        // A quote that text follows was meant to open the next string.
        if (!isAnyOf(next, " \t\n,:]}")) break;
        ++at_;
        return;
      }
    }
    fail(start, "this quote is not closed");
  }

  void scanPlain() {
    const auto start = at_;
    for (++at_; text_[at_] != '\n'; ++at_) {
      const char c = text_[at_];
      if (c == ':' && (blankFollows() || (inBrackets() && isAnyOf(text_[at_ + 1], ",]}")))) break;
      if (c == '#' && isAnyOf(text_[at_ - 1], " \t")) break;
      if (inBrackets() && isAnyOf(c, ",]}")) break;
      if (inBrackets() && isAnyOf(c, "[{")) {
        fail(start, "inside [ ] or { }, a value that holds [ or { needs quotes");
      }
    }
    // Text pasted from a web page has these. They look like spaces, and YAML takes them for text.
    const auto noBreak = std::string_view(text_).substr(start, at_ - start).find("\xC2\xA0");
    if (noBreak != std::string_view::npos) {
      fail(start + noBreak, "this is a no-break space; type a plain one, or quote the value");
    }
    if (!inBrackets()) continues_ = Continues::PlainScalar;
  }

  std::string& text_;  // Ends with a newline.
  std::size_t at_ = 0;
  std::size_t lineStart_ = 0;
  int parentColumn_ = -1;  // Of the key or dash whose value is being read.
  Continues continues_ = Continues::Nothing;
  char lastToken_ = 0;
  std::vector<std::size_t> brackets_;
  std::size_t separators_ = 0;
};

}  // namespace

std::vector<DocumentText> splitDocuments(std::string_view text) {
  std::vector<DocumentText> documents;
  bool inDocument = false;
  for (int number = 1; !text.empty(); ++number) {
    std::string line(text.substr(0, text.find('\n')));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    if (startsWithMarker(line, "---") || startsWithMarker(line, "...")) {
      line.replace(0, 3, "   ");
      inDocument = false;
    }
    if (!inDocument) {
      const auto content = trimmed(line);
      if (content.empty() || content.starts_with('#') || line.starts_with('%')) continue;
      documents.push_back({.firstLine = number});
      inDocument = true;
    }
    documents.back().text.append(line) += '\n';
  }
  return documents;
}

void scanDocument(std::string& text) {
  if (!text.ends_with('\n')) text += '\n';
  TokenScanner(text).scan();
}

std::string tooDeepMessage() {
  return "values are nested more than " + std::to_string(kMaxDepth) + " levels deep";
}

std::string tooLargeMessage() {
  return "the site has more than " + std::to_string(kMaxNodes) +
         " nodes once its aliases are expanded";
}

}  // namespace rackform::config
