#include "cli/views/report_html.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/base/names.hpp"
#include "engine/base/text.hpp"

namespace rackform::cli::report {
namespace {

/// U+202A to U+202E and U+2066 to U+2069, which would reorder the words around them.
bool startsWithDirectionMark(std::string_view text) {
  const auto mark = text.substr(0, 3);
  return (mark >= "\xE2\x80\xAA" && mark <= "\xE2\x80\xAE") ||
         (mark >= "\xE2\x81\xA6" && mark <= "\xE2\x81\xA9");
}

void appendEscapedLine(std::string& out, std::string line) {
  if (line.ends_with('\r')) line.pop_back();
  std::ranges::replace(line, '\t', ' ');
  const auto valid = printable(line, std::string::npos);
  for (std::size_t at = 0; at < valid.size(); ++at) {
    if (std::string_view("&<>\"'").find(valid[at]) != std::string_view::npos) {
      out += fmt::format("&#{};", static_cast<int>(valid[at]));
    } else if (valid[at] == '\xE2' && startsWithDirectionMark(std::string_view(valid).substr(at))) {
      out += '?';
      at += 2;
    } else {
      out += valid[at];
    }
  }
}

}  // namespace

Html::Html(std::string_view text) {
  for (auto end = text.find('\n'); end != std::string_view::npos; end = text.find('\n')) {
    appendEscapedLine(text_, std::string(text.substr(0, end)));
    text_ += '\n';
    text.remove_prefix(end + 1);
  }
  appendEscapedLine(text_, std::string(text));
}

Html::Html(double position)
    : text_(fmt::format("{:g}", std::isfinite(position) ? std::round(position * 10) / 10 : 0)) {}

Html::Html(Literal pattern, std::initializer_list<Html> parts) {
  auto rest = pattern.text;
  for (const auto& part : parts) {
    const auto at = rest.find("{}");
    text_.append(rest.substr(0, at)).append(part.text_);
    rest = at == std::string_view::npos ? std::string_view() : rest.substr(at + 2);
  }
  text_ += rest;
}

Html tableOf(std::initializer_list<std::string_view> headings, const Html& rows) {
  Html head;
  for (const auto heading : headings) {
    head += heading.starts_with('>') ? html("<th class=n>{}</th>", heading.substr(1))
                                     : html("<th>{}</th>", heading);
  }
  return html(
      "<div class=wide><table><thead><tr>{}</tr></thead><tbody>\n{}</tbody></table></div>\n", head,
      rows);
}

Html rowsLeftOut(std::size_t count, std::size_t shown) {
  if (count <= shown) return {};
  return html("<tr><td colspan=12 class=soft>And {} more, which the JSON report holds.</td></tr>\n",
              count - shown);
}

std::string amount(std::optional<double> value) {
  if (!value) return "–";
  const double size = std::abs(*value);
  if (size >= 1e15 || (size < 1e-3 && size > 0)) return fmt::format("{:.3g}", *value);
  const int decimals =
      size == std::floor(size) ? 0 : 3 - static_cast<int>(std::floor(std::log10(size)));
  auto text = fmt::format("{:.{}f}", size, std::max(decimals, 0));
  for (auto at = std::min(text.find('.'), text.size()); at > 3; at -= 3) text.insert(at - 3, ",");
  return *value < 0 ? "−" + text : text;
}

std::string amount(std::optional<double> value, std::string_view unit) {
  if (!value || unit.empty()) return amount(value);
  if (unit == "%") return fmt::format("{:.1f}%", *value);
  if (unit == "°C") return fmt::format("{:.1f} °C", *value);
  return fmt::format("{} {}", amount(value), unit);
}

std::string many(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", amount(static_cast<double>(count)), noun, count == 1 ? "" : "s");
}

std::string namesOf(std::vector<std::string> names) {
  constexpr std::size_t kMostRanges = 6;
  const auto count = names.size();
  auto ranges = foldNames(std::move(names));
  if (ranges.size() <= kMostRanges) return printable(joined(ranges, ", "), 400);
  ranges.resize(kMostRanges);
  return fmt::format("{} and others, {} in all", printable(joined(ranges, ", "), 400), count);
}

std::string moment(Time time) {
  const auto text = formatTime(time);
  const auto split = text.find('T');
  return fmt::format("{} {} UTC", text.substr(0, split), text.substr(split + 1, 5));
}

}  // namespace rackform::cli::report
