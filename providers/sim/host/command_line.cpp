#include "providers/sim/host/command_line.hpp"

#include <utility>

namespace rackform::sim {

std::optional<std::vector<std::string>> splitCommandLine(std::string_view line) {
  constexpr std::string_view kSpecial = "|&;<>()$`*?[\n";
  std::vector<std::string> words;
  bool inWord = false;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const char c = line[at];
    if (c == ' ' || c == '\t') {
      inWord = false;
      continue;
    }
    if (kSpecial.find(c) != std::string_view::npos) return std::nullopt;
    if (!std::exchange(inWord, true)) {
      if (c == '#' || c == '~') return std::nullopt;
      words.emplace_back();
    }
    if (c == '\'' || c == '"') {
      const auto close = line.find(c, at + 1);
      if (close == std::string_view::npos) return std::nullopt;
      const std::string_view quoted = line.substr(at + 1, close - at - 1);
      if (c == '"' && quoted.find_first_of("$`\\") != std::string_view::npos) return std::nullopt;
      words.back() += quoted;
      at = close;
    } else if (c != '\\') {
      words.back() += c;
    } else if (++at < line.size()) {
      words.back() += line[at];
    }
  }
  return words;
}

}  // namespace rackform::sim
