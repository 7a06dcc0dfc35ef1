#include "cli/views/report_page.hpp"

#include <algorithm>

#include "engine/base/text.hpp"

namespace rackform::cli::report {
namespace {

Html notTestedPart(const Summary& summary) {
  constexpr std::size_t kMostSentences = 300;
  const auto& sentences = summary.acceptance->notTested;
  Html items;
  for (std::size_t at = 0; at < std::min(sentences.size(), kMostSentences); ++at) {
    items += html("<li>{}</li>\n", printable(sentences[at], 1000));
  }
  if (sentences.size() > kMostSentences) {
    items += html("<li>And {} more, which the JSON report holds.</li>",
                  sentences.size() - kMostSentences);
  }
  return html(
      "<p class=lead>This report vouches only for the stages that it lists{}</p><ul>{}</ul>",
      sentences.empty() ? "." : ". These were not tested:", items);
}

Html particulars(const Summary& summary, Time now) {
  const auto& trials = summary.acceptance->trials;
  Html facts = html("<div><dt>Suite</dt><dd>{}</dd></div>", summary.acceptance->suite);
  if (!trials.empty()) {
    facts +=
        html("<div><dt>First test</dt><dd>{}</dd></div><div><dt>Last test</dt><dd>{}</dd></div>",
             moment(std::ranges::min_element(trials, {}, &Trial::startedAt)->startedAt),
             moment(std::ranges::max_element(trials, {}, &Trial::endedAt)->endedAt));
  }
  return html("<dl>{}<div><dt>Written</dt><dd>{}</dd></div></dl>", facts, moment(now));
}

}  // namespace

Html page(const Summary& summary, Time now) {
  const auto& acceptance = *summary.acceptance;
  Html contents;
  Html sections;
  const auto section = [&](const char* id, const char* title, Html (*part)(const Summary&)) {
    const auto body = part(summary);
    if (body.empty()) return;
    contents += html("<a href=\"#{}\">{}</a> ", id, title);
    sections += html("<section id=\"{}\"><h2>{}</h2>\n{}</section>\n", id, title, body);
  };
  section("racks", "Racks", rackMapPart);
  section("fabric", "Fabric", fabricsPart);
  section("stages", "Stages", stagesPart);
  section("training", "Training figures", trainingPart);
  section("quarantines", "Quarantined", quarantinesPart);
  section("withheld", "Not accepted", withheldPart);
  section("measurements", "Measurements", measurementsPart);
  section("outliers", "Outliers", outliersPart);
  section("not-reproduced", "Failures not reproduced", notReproducedPart);
  section("peaks", "Temperature and power", peaksPart);
  section("settings", "Firmware and software", settingsPart);
  section("not-tested", "Not tested", notTestedPart);
  section("trays", "Trays and serial numbers", traysPart);

  const auto warning = html(
      "<div id=simulated><p><b>SIMULATED</b> This is a rehearsal. Its evidence is simulated, "
      "and it accepts no real hardware.</p></div>");
  return html(R"(<!DOCTYPE html>
<html lang="en" data-kind="{}">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{}Acceptance report: {}</title>
<style>{}</style>
</head>
<body{}>
{}
<main>
<header><div><p class=eyebrow>Acceptance report</p><h1>{}</h1></div>{}</header>
{}
<nav>{}</nav>
{}
<footer>Written by rackform from the evidence that it had stored. Evidence holds for the serial
numbers, firmware and software above, and expires when one of them changes.</footer>
</main>
</body>
</html>
)",
              kKind, acceptance.simulated ? "SIMULATED: " : "", acceptance.site, styleSheet(),
              acceptance.simulated ? " class=rehearsal" : "",
              acceptance.simulated ? warning : Html(), acceptance.site, particulars(summary, now),
              verdictPart(summary), contents, sections);
}

}  // namespace rackform::cli::report
