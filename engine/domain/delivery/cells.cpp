#include "engine/domain/delivery/cells.hpp"

#include <algorithm>
#include <regex>

#include "engine/base/text.hpp"
#include "engine/domain/addressing.hpp"
#include "engine/domain/delivery/csv.hpp"
#include "engine/domain/delivery/vocabulary.hpp"

namespace rackform::delivery {
namespace {

constexpr std::string_view kDecimalDigits = "0123456789";
constexpr const char* kKeepAsText =
    "; format the column as text, and fill it again from the builder's original file";

bool consistsOf(std::string_view text, std::string_view characters) {
  return text.find_first_not_of(characters) == std::string_view::npos;
}

bool fits(const std::string& cell, const std::regex& pattern) {
  constexpr std::size_t kLongestMatch = 100;  // std::regex recurses once for each character.
  return cell.size() <= kLongestMatch && std::regex_match(cell, pattern);
}

void refuseSpreadsheetDamage(const std::string& cell) {
  static const std::regex rounded(R"(-?\d([.,]\d+)?[Ee][+-]\d+)");
  static const std::regex failed(R"(#(NAME\?|VALUE!|REF!|NUM!|NULL!|DIV/0!|ERROR!|##+)|Err:5\d\d)");
  if (cell.find_first_of("+-") != std::string::npos && fits(cell, rounded)) {
    throw Error(std::string("has become a rounded number, like 1.23E+11, and has lost digits") +
                kKeepAsText);
  }
  if ((cell.starts_with('#') || cell.starts_with("Err:")) && fits(cell, failed)) {
    throw Error(std::string("holds a spreadsheet's error in place of its value") + kKeepAsText);
  }
}

/// An apostrophe before digits is how people keep them text.
std::string identifierIn(const std::string& cell) {
  static const std::regex formatted(R"(\d+[.,]0+|\d{1,3}([,. ]\d{3}){2,}([.,]0+)?)");
  refuseSpreadsheetDamage(cell);
  if (consistsOf(cell, "0123456789,. ") && fits(cell, formatted)) {
    throw Error(std::string("has been formatted as a number, which drops leading zeros") +
                kKeepAsText);
  }
  return cell.starts_with('\'') ? cell.substr(1) : cell;
}

}  // namespace

std::string plainCell(std::string_view cell) {
  cell = withoutPadding(cell);
  if (cell.size() >= 3 && cell.starts_with("=\"") && cell.ends_with('"')) {
    cell = cell.substr(2, cell.size() - 3);
  }
  const auto lower = lowercase(cell);
  for (const auto* nothing :
       {"-", "--", "\u2013", "\u2014", "n/a", "#n/a", "na", "n.a.", "tbd", "null", "nan"}) {
    if (lower == nothing) return "";
  }
  return std::string(cell);
}

std::string rackNameIn(const std::string& cell) {
  static const std::regex number(R"((?:rack[ #]+)?(\d{1,9})(?:[.,]0+)?)");
  constexpr std::size_t kLongestRackName = 55;  // With "-c01-bmc", a label in DNS.
  std::string name = lowercase(cell.starts_with('\'') ? cell.substr(1) : cell);
  if (name.size() > kLongestRackName) throw Error("is too long for a rack's name");
  if (std::smatch match; std::regex_match(name, match, number)) return match[1];
  std::ranges::replace(name, ' ', '-');
  if (!consistsOf(name, "abcdefghijklmnopqrstuvwxyz0123456789-_.") || name.starts_with('-') ||
      name.starts_with('.')) {
    throw Error("is not a rack's name: use letters, digits and '-'");
  }
  return name;
}

std::string serialIn(const std::string& cell) {
  std::string serial(withoutPadding(identifierIn(cell)));
  if (serial.size() > 64 ||
      std::ranges::any_of(serial, [](char c) { return c < ' ' || c > '~'; })) {
    throw Error("is not a serial number: up to 64 printable ASCII characters");
  }
  return serial;
}

std::string macIn(const std::string& cell) {
  const auto typed = identifierIn(cell);
  if (typed.empty()) return "";
  const auto mac = normalMac(typed);
  if (!mac && typed.size() < 12 && consistsOf(typed, kDecimalDigits)) {
    throw Error(std::string("has fewer than 12 digits, as if it had lost its leading zeros") +
                kKeepAsText);
  }
  if (!mac) throw Error("is not one MAC address: 12 hex digits, such as e0:9d:73:ad:2d:43");
  if (!isPortMac(*mac)) throw Error("is a group or zero address, which no port has");
  return *mac;
}

std::string usernameIn(const std::string& cell) {
  static const std::regex name("([A-Za-z0-9_][A-Za-z0-9_.@-]{0,63})?");
  if (!fits(cell, name)) throw Error("is not a user name");
  return cell;
}

std::string passwordIn(const std::string& cell) {
  refuseSpreadsheetDamage(cell);
  if (cell.size() > 256) throw Error("is too long for a password");
  if (printable(cell) != cell) {
    throw Error("holds a control character, or is not UTF-8; save the sheet as 'CSV UTF-8'");
  }
  return cell;
}

std::optional<Position> positionIn(const std::string& cell) {
  static const std::regex shape(R"((?:.*-([cspd])|([a-z][a-z _-]*)?[#']?)(\d{1,4})(?:[.,]0+)?)");
  const auto lower = lowercase(cell);
  std::smatch match;
  if (lower.size() > 70 || !std::regex_match(lower, match, shape)) return std::nullopt;
  Position position{std::stoi(match[3])};
  const auto word = squashed(match[1].str() + match[2].str());
  if (word.empty() || word == "slot") return position;
  position.group = deviceTypeOf(word).value_or(DeviceType{}).role;
  return position.group ? std::optional(position) : std::nullopt;
}

}  // namespace rackform::delivery
