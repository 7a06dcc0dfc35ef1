// The verdict, the map of the racks, and the list of their trays.

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "cli/views/report_page.hpp"
#include "engine/base/text.hpp"

namespace rackform::cli::report {
namespace {

/// With more, the map drops its labels and the lists start folded.
constexpr std::size_t kMostRoomyRacks = 10;

struct StandingLook {
  const char* sign;
  const char* words;
  const char* tone;
};

StandingLook lookOf(Standing standing) {
  constexpr std::array<StandingLook, 5> kLooks{{{"✓", "Accepted", "good"},
                                                {"✕", "Quarantined", "bad"},
                                                {"!", "Not accepted", "warn"},
                                                {"?", "Untested", "soft name"},
                                                {"–", "Planned or in repair", "soft name"}}};
  return kLooks.at(static_cast<std::size_t>(standing));
}

Html badgeOf(Standing standing) {
  const auto look = lookOf(standing);
  return html("<span class=\"{}\">{} {}</span>", look.tone, look.sign, look.words);
}

Standing standingOf(const RackAcceptance& rack) {
  if (isAway(rack)) return Standing::Away;
  return isAccepted(rack) ? Standing::Accepted : Standing::NotAccepted;
}

std::string titleOf(const RackAcceptance& rack) {
  return rack.name.empty() ? "This machine" : rack.name;
}

bool hasRacks(const Summary& summary) {
  return std::ranges::any_of(summary.acceptance->racks,
                             [](const RackAcceptance& rack) { return !rack.name.empty(); });
}

/// Racks with the same count and minimum share a sentence.
Html racksAgainstMinimum(const Summary& summary) {
  std::map<std::pair<int, int>, std::vector<std::string>> wanting;
  std::map<int, std::vector<std::string>> enough;
  for (const auto& rack : summary.acceptance->racks) {
    if (isAway(rack)) continue;
    (isAccepted(rack) ? enough[rack.minimum] : wanting[{rack.good, rack.minimum}])
        .push_back(rack.name);
  }
  Html text;
  for (const auto& [minimum, names] : enough) {
    text += html("<p>{} {} the minimum of {}.</p>", namesOf(names),
                 names.size() == 1 ? "meets" : "each meet",
                 many(static_cast<std::size_t>(minimum), "good tray"));
  }
  for (const auto& [counts, names] : wanting) {
    text += html("<p><b>{}</b> {} {}, under the minimum of {}.</p>", namesOf(names),
                 names.size() == 1 ? "has" : "each have",
                 many(static_cast<std::size_t>(counts.first), "good tray"), counts.second);
  }
  return text;
}

Html explanationOf(const Summary& summary) {
  if (summary.trays.empty()) return html("<p>There is no compute tray to test.</p>");
  if (!hasRacks(summary)) {
    const auto& tray = *summary.trays.front();
    return html("<p>{}: {}</p>", tray.device->name, printable(tray.reason, 400));
  }
  if (summary.acceptance->trials.empty() && summary.count(Standing::Accepted) == 0) {
    return html("<p>There is no current evidence of any test, so nothing is accepted.</p>");
  }
  auto text = racksAgainstMinimum(summary);
  std::vector<std::string> quarantined;
  for (const auto* tray : summary.trays) {
    if (tray->standing == Standing::Quarantined) quarantined.push_back(tray->device->name);
  }
  if (!quarantined.empty()) {
    text += html("<p><a href=\"#quarantines\">Quarantined</a>: {}.</p>", namesOf(quarantined));
  }
  return text;
}

class RackDrawing {
 public:
  explicit RackDrawing(bool dense) : dense_(dense) {}

  /// `first` is the position of its first tray among all that the report lists.
  Html of(const RackAcceptance& rack, std::size_t first) const {
    std::vector<const TrayAcceptance*> trays;
    trays.reserve(rack.trays.size());
    for (const auto& tray : rack.trays) trays.push_back(&tray);
    std::ranges::stable_sort(trays, std::greater{}, [](const TrayAcceptance* tray) {
      return std::pair(tray->device->slot, tray->device->number);
    });
    Html slots;
    double y = margin();
    int above = 0;
    for (const auto* tray : trays) {
      const int slot = tray->device->slot;
      if (slot > 0 && above > slot + 1) slots += gap(slot + 1, above - 1, y);
      slots += trayAt(*tray, first + static_cast<std::size_t>(tray - rack.trays.data()), y);
      y += pitch();
      above = slot;
    }
    const double height = y + margin() - (dense_ ? 1 : 2);
    return html(R"(<svg viewBox="0 0 {} {}" role="img" aria-label="The trays of {}">)"
                R"(<rect class="frame{}" x="1" y="1" width="{}" height="{}" rx="3"/>{}</svg>)",
                width(), height, titleOf(rack),
                standingOf(rack) == Standing::NotAccepted ? " short" : "", width() - 2, height - 2,
                slots);
  }

 private:
  double width() const { return dense_ ? 56 : 184; }
  double margin() const { return dense_ ? 4 : 7; }
  double pitch() const { return dense_ ? 6 : 17; }

  /// Slots that hold no tray of this report, such as the switches'. Moves `y` past them.
  Html gap(int from, int to, double& y) const {
    const double height = std::min(to - from + 1, 2) * pitch();
    y += height;
    if (dense_) return {};
    return html(R"(<text class="slot mid" x="{}" y="{}">{}</text>)", width() / 2 + 8,
                y - height / 2 + 2,
                from == to ? fmt::format("slot {}", from) : fmt::format("slots {}–{}", from, to));
  }

  Html trayAt(const TrayAcceptance& tray, std::size_t position, double y) const {
    const auto& device = *tray.device;
    const auto look = lookOf(tray.standing);
    const double left = dense_ || device.slot == 0 ? margin() : 22;
    Html labels;
    Html slot;
    if (!dense_) {
      labels = html(R"(<text x="{}" y="{}">{}</text><text class="end" x="{}" y="{}">{}</text>)",
                    left + 6, y + 11, printable(device.name, 18), width() - 12, y + 11, look.sign);
      if (device.slot > 0) {
        slot = html(R"(<text class="slot end" x="18" y="{}">{}</text>)", y + 10.5, device.slot);
      }
    }
    return html(R"({}<a href="#tray-{}"><title>{}{}: {}</title>)"
                R"(<rect class="{}" x="{}" y="{}" width="{}" height="{}" rx="1.5"/>{}</a>)",
                slot, position, device.name,
                device.slot > 0 ? fmt::format(", slot {}", device.slot) : "", look.words,
                nameOf(tray.standing), left, y, width() - margin() - left,
                pitch() - (dense_ ? 1 : 2), labels);
  }

  bool dense_;
};

Html trayRow(const TrayAcceptance& tray, std::size_t position, const Summary& summary) {
  const auto& name = tray.device->name;
  const auto peaks = summary.peaks.contains(name) ? summary.peaks.at(name) : TrayPeaks();
  const auto peakOf = [](const Peak& peak) {
    return peak.trial == nullptr ? amount(std::nullopt) : fmt::format("{:.0f}", peak.value);
  };
  const auto serial = basisOf(tray, "serial");
  const auto stagesPassed = std::ranges::count(tray.stages, Grade::Pass, &StageResult::grade);
  return html(
      "<tr id=tray-{}><td class=name>{}<td class=n>{}<td>{}{}<td class=name><code>{}</code>{}"
      "<td><code>{}</code><td class=n>{}<td class=n>{}<td class=n>{}</tr>\n",
      position, name, tray.device->slot > 0 ? Html(tray.device->slot) : Html("–"),
      badgeOf(tray.standing),
      tray.standing == Standing::Accepted || tray.quarantine
          ? Html()
          : html("<small class=aside>{}</small>", printable(tray.reason, 200)),
      serial.empty() ? "–" : printable(serial, 80),
      summary.sharedSerials.contains(serial) ? html(" <span class=warn>! shared</span>") : Html(),
      printable(basisOf(tray, "gpus"), 400), stagesPassed, peakOf(peaks.celsius),
      peakOf(peaks.watts));
}

}  // namespace

Html verdictPart(const Summary& summary) {
  const auto verdict = summary.verdict();
  const bool all = verdict == "accepted";
  const bool none = verdict == "not-accepted";
  const auto present = summary.trays.size() - summary.count(Standing::Away);
  const auto accepted = summary.count(Standing::Accepted);

  Html totals;
  const auto total = [&](const char* what, std::size_t count, std::size_t of = 0) {
    const auto text = [](std::size_t number) { return amount(static_cast<double>(number)); };
    totals += html("<div><dt>{}</dt><dd>{}{}</dd></div>", what, text(count),
                   of > 0 ? html(" <small>of {}</small>", text(of)) : Html());
  };
  if (hasRacks(summary)) total("Racks accepted", summary.racksAccepted, summary.racks);
  total("Trays accepted", accepted, present);
  if (summary.gpus > 0) total("GPUs accepted", summary.gpusAccepted, summary.gpus);
  total("Quarantined", summary.count(Standing::Quarantined));
  for (const auto standing : {Standing::NotAccepted, Standing::Untested}) {
    if (summary.count(standing) > 0) total(lookOf(standing).words, summary.count(standing));
  }

  std::string words = all ? "Accepted" : none ? "Not accepted" : "Partly accepted";
  if (all && accepted < present) words += ", less " + many(present - accepted, "tray");
  if (summary.acceptance->simulated) words += " (simulated)";
  const char* sign = all    ? "M15 27l8 8 15-17"
                     : none ? "M17 17l18 18m0-18l-18 18"
                            : "M26 14v15m0 9v.1";
  return html(R"(<section id="verdict" class="{}"><div class="ruling"><svg width="52" height="52" )"
              R"(aria-hidden="true"><circle cx="26" cy="26" r="26"/><path d="{}"/></svg>)"
              R"(<div><strong>{}</strong>{}</div></div><dl class="totals">{}</dl></section>)",
              verdict, sign, words, explanationOf(summary), totals);
}

Html rackMapPart(const Summary& summary) {
  if (!hasRacks(summary)) return {};
  const bool dense = summary.acceptance->racks.size() > kMostRoomyRacks;
  Html racks;
  std::size_t first = 0;
  for (const auto& rack : summary.acceptance->racks) {
    const auto look = lookOf(standingOf(rack));
    const auto caption = dense ? html("<span class=\"{}\">{}</span> {}{}{}", look.tone, look.sign,
                                      rack.good, rack.accepted() ? "≥" : "<", rack.minimum)
                               : html("{}<br><span class=soft>{} good, {} needed</span>",
                                      badgeOf(standingOf(rack)), rack.good, rack.minimum);
    racks += html("<div class=rack><b>{}</b> <span class=soft>{}</span><br>{}{}</div>\n", rack.name,
                  dense ? "" : rack.model, caption, RackDrawing(dense).of(rack, first));
    first += rack.trays.size();
  }
  Html legend;
  for (const auto& [standing, count] : summary.standings) {
    legend += html(R"(<span><svg width="26" height="12" aria-hidden="true"><rect class="{}" x="1" )"
                   R"(y="1" width="24" height="10"/></svg>{} {} ({})</span>)",
                   nameOf(standing), lookOf(standing).sign, lookOf(standing).words,
                   amount(static_cast<double>(count)));
  }
  const auto patterns = html(
      R"(<svg width="0" height="0" style="position:absolute" aria-hidden="true"><defs>)"
      R"svg(<pattern id="hatch" width="4" height="4" patternUnits="userSpaceOnUse" patternTransform="rotate(45)">)svg"
      R"(<rect width="4" height="4" fill="#fdf3d7"/><rect width="1.3" height="4" fill="#c9962b"/></pattern>)"
      R"(<pattern id="stipple" width="3" height="3" patternUnits="userSpaceOnUse">)"
      R"(<circle cx="1.5" cy="1.5" r=".6" fill="#98a3af"/></pattern></defs></svg>)");
  return html(
      "<p class=lead>Compute trays by physical slot, the highest on top.{}</p>{}"
      "<div class=legend>{}</div><div class=\"racks{}\">\n{}</div>",
      dense ? " Under each rack's name: its good trays against its minimum." : "", patterns, legend,
      dense ? " dense" : "", racks);
}

Html traysPart(const Summary& summary) {
  const auto& racks = summary.acceptance->racks;
  Html lists;
  std::size_t position = 0;
  for (const auto& rack : racks) {
    Html rows;
    for (const auto& tray : rack.trays) rows += trayRow(tray, position++, summary);
    lists += html(
        "<details{}><summary><b>{}</b> {} <span class=soft>{} good, {} needed</span>"
        "</summary>{}</details>\n",
        racks.size() > kMostRoomyRacks ? "" : " open", titleOf(rack), badgeOf(standingOf(rack)),
        rack.good, rack.minimum,
        tableOf({"Tray", ">Slot", "Standing", "Serial number", "GPUs", ">Stages passed", ">Peak °C",
                 ">Peak W"},
                rows));
  }
  return lists;
}

}  // namespace rackform::cli::report
