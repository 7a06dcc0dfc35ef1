// What the trays showed under load, and what they were running.

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "cli/views/report_page.hpp"
#include "cli/views/report_plot.hpp"
#include "engine/base/text.hpp"

namespace rackform::cli::report {
namespace {

Html peaksColumn(const Summary& summary, Peak TrayPeaks::* which, const std::string& title,
                 std::string_view unit) {
  std::vector<std::pair<std::string, Peak>> trays;
  for (const auto& [name, peaks] : summary.peaks) {
    if ((peaks.*which).trial != nullptr) trays.emplace_back(name, peaks.*which);
  }
  if (trays.empty()) return html("<p class=soft>{}: not read.</p>", title);
  std::ranges::stable_sort(trays, std::greater{},
                           [](const auto& tray) { return tray.second.value; });

  Plot plot{.title = fmt::format("{}, {}", title, unit),
            .axis = Plot::Axis::Ranks,
            .across = "Trays, the highest first",
            .traces = {{}},
            .simulated = summary.acceptance->simulated};
  double rank = 0;
  for (const auto& tray : trays) plot.traces.front().points.push_back({++rank, tray.second.value});
  Html rows;
  for (const auto& [name, peak] : trays | std::views::take(3)) {
    const auto sensor = which == &TrayPeaks::celsius ? peak.trial->peaks.at(name).hottest : "";
    rows +=
        html("<tr><td class=name>{}<td class=why>{}<small>{}</small><td class=n><b>{}</b></tr>\n",
             name, peak.trial->stage, printable(sensor, 80), amount(peak.value, unit));
  }
  return html("<div>{}{}</div>", trays.size() > 1 ? draw(plot) : Html(),
              tableOf({"Highest", "During", ">Peak"}, rows));
}

constexpr std::string_view kFirmwarePrefix = "firmware.";

std::string labelOf(const std::string& key) {
  static const std::map<std::string, std::string> kLabels{{"bios", "BIOS settings (digest)"},
                                                          {"image", "Image"},
                                                          {"settings", "Node settings"},
                                                          {"cabling", "Cabling"}};
  if (key.starts_with(kFirmwarePrefix)) return key.substr(kFirmwarePrefix.size());
  return kLabels.contains(key) ? kLabels.at(key) : key;
}

Html valueText(const std::string& text) {
  return text.empty() ? html("<i>none</i>") : html("<code>{}</code>", printable(text, 200));
}

/// The commonest value, then those that differ. Where no value is shared, none is odd.
Html differingRows(const Setting& setting) {
  constexpr std::size_t kMostValues = 12;
  const auto& usual = setting.values.front();
  const auto label = labelOf(setting.key);
  if (usual.trays.size() == 1 && setting.values.size() > 2) {
    return html("<tr><td>{}<td class=soft>Each tray has its own<td>{}</tr>\n", label,
                many(setting.values.size(), "tray"));
  }
  auto rows = html("<tr><td><b>{}</b><td class=why>{}<td>{}</tr>\n", label, valueText(usual.text),
                   many(usual.trays.size(), "tray"));
  for (const auto& value : setting.values | std::views::take(kMostValues) | std::views::drop(1)) {
    rows += html(
        "<tr class=odd><td><span class=warn>≠ differs</span><td class=why>{}<td><b>{}</b></tr>\n",
        valueText(value.text), namesOf(value.trays));
  }
  rows += rowsLeftOut(setting.values.size(), kMostValues);
  return rows;
}

Html settingsTable(const Summary& summary, const std::string& model) {
  Html rows;
  Html alike;
  std::map<std::string, std::vector<std::string>> firmwareByVersion;
  std::string all;
  for (const auto& setting : summary.settings) {
    if (setting.model != model) continue;
    if (setting.values.size() > 1) {
      rows += differingRows(setting);
      continue;
    }
    const auto& value = setting.values.front();
    all = (value.trays.size() > 1 ? "All " : "") + many(value.trays.size(), "tray");
    if (setting.key.starts_with(kFirmwarePrefix)) {
      firmwareByVersion[value.text].push_back(labelOf(setting.key));
    } else {
      alike += html("<tr><td>{}<td class=why>{}<td class=name>{}</tr>\n", labelOf(setting.key),
                    valueText(value.text), all);
    }
  }
  rows += alike;
  std::multimap<std::string, std::string> firmware;
  for (const auto& [version, parts] : firmwareByVersion) firmware.emplace(namesOf(parts), version);
  for (const auto& [parts, version] : firmware) {
    rows += html("<tr><td class=why>{}<td class=why>{}<td class=name>{}</tr>\n", parts,
                 valueText(version), all);
  }
  return tableOf({model.empty() ? "Part" : "Part, in " + model + " racks", "Version", "On"}, rows);
}

}  // namespace

Html peaksPart(const Summary& summary) {
  if (summary.acceptance->trials.empty()) return {};
  if (summary.peaks.empty()) return html("<p class=lead>No sensor was read during the tests.</p>");
  return html(
      "<p class=lead>The most that each tray's BMC showed during any test. It is read at "
      "intervals, "
      "so a brief peak may be missed.</p><div class=plots>{}{}</div>",
      peaksColumn(summary, &TrayPeaks::celsius, "Hottest sensor", "°C"),
      peaksColumn(summary, &TrayPeaks::watts, "Power", "W"));
}

Html settingsPart(const Summary& summary) {
  if (summary.settings.empty()) return {};
  auto part = html(
      "<p class=lead>What the trays were running when they were tested. Where trays of one rack "
      "model differ, that comes first.</p>");
  for (const auto& [serial, trays] : summary.sharedSerials | std::views::take(20)) {
    part += html("<p><span class=warn>! Shared serial number</span> {} on {}</p>",
                 valueText(serial), namesOf(trays));
  }
  std::set<std::string> models;
  for (const auto& setting : summary.settings) {
    if (models.insert(setting.model).second) part += settingsTable(summary, setting.model);
  }
  return part;
}

}  // namespace rackform::cli::report
