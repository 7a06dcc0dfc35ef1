#include "cli/views/report_view.hpp"

#include <fstream>

#include "cli/views/output.hpp"
#include "cli/views/report_page.hpp"
#include "engine/base/files.hpp"
#include "engine/base/text.hpp"

namespace rackform::cli {

void checkReportFile(const std::filesystem::path& file) {
  std::error_code ignored;
  if (file.has_parent_path() && !std::filesystem::is_directory(file.parent_path(), ignored)) {
    throw Error("cannot write " + file.string() + ": its folder is not there");
  }
  if (!std::filesystem::exists(file, ignored)) return;
  if (std::filesystem::is_regular_file(file, ignored)) {
    if (std::filesystem::is_empty(file, ignored)) return;
    std::string head(128, '\0');
    std::ifstream(file, std::ios::binary).read(head.data(), std::ssize(head));
    if (head.find('"' + std::string(report::kKind) + '"') != std::string::npos) return;
  }
  throw Error(file.string() + " is already there and is not a report, so --out leaves it alone");
}

void writeReport(const std::filesystem::path& file, const burn_in::Acceptance& acceptance,
                 Time now) {
  checkReportFile(file);
  if (lowercase(file.extension().string()) != ".json") {
    return replaceFile(file, report::page(report::summarize(acceptance), now).text());
  }
  json::object document{{"formatVersion", kJsonFormat}};
  for (auto& member : reportJson(acceptance, now))
    document[member.key()] = std::move(member.value());
  replaceFile(file, prettyJson(std::move(document)));
}

}  // namespace rackform::cli
