#include "cli/views/report_page.hpp"

namespace rackform::cli::report {

Html styleSheet() {
  return html(R"css(
:root { --ink: #18212b; --soft: #566270; --line: #d9dee4; --wash: #f4f6f8; --blue: #1d5a96;
  --good: #17653d; --good-wash: #dff1e6; --bad: #a3201b; --bad-wash: #fbe9e7;
  --warn: #7d5200; --warn-wash: #fdf3d7; color-scheme: light; }
* { box-sizing: border-box; print-color-adjust: exact; -webkit-print-color-adjust: exact; }
html { scroll-padding-top: 72px; }
body { margin: 0; color: var(--ink); background: #fff; overflow-wrap: break-word;
  font: 14px/1.5 system-ui, "Segoe UI", Roboto, Helvetica, Arial, sans-serif; }
main { max-width: 1080px; margin: 0 auto; padding: 40px 32px; }
a { color: var(--blue); text-decoration: none; }
a:hover { text-decoration: underline; }
h1 { margin: 0; font-size: 34px; line-height: 1.15; letter-spacing: -.02em; overflow-wrap: anywhere; }
h2 { margin: 52px 0 10px; padding-bottom: 6px; font-size: 20px; border-bottom: 2px solid var(--ink); }
h3 { margin: 0 0 6px; font-size: 15px; }
h3 small { margin-left: 8px; font-size: 13px; font-weight: 400; color: var(--soft); }
p { margin: 6px 0; }
ul { margin: 6px 0; padding-left: 20px; }
code, pre { font: 12px/1.45 ui-monospace, Menlo, Consolas, "DejaVu Sans Mono", monospace; }
code { overflow-wrap: anywhere; }
pre { margin: 4px 0 0; padding: 10px 12px; background: var(--wash); border-radius: 4px; font-size: 11px;
  white-space: pre-wrap; word-break: break-all; }
.soft, .lead, .note, footer { color: var(--soft); }
.lead { margin-bottom: 14px; }
.note { font-size: 12px; }
.eyebrow, dt, th { font-size: 11px; font-weight: 600; letter-spacing: .04em; color: var(--soft); }
.eyebrow, dt { margin: 0; text-transform: uppercase; }
header { display: flex; flex-wrap: wrap; gap: 16px 40px; align-items: end; justify-content: space-between; }
header dl { display: flex; flex-wrap: wrap; gap: 8px 24px; margin: 0; font-size: 12px; }
dd { margin: 0; }
nav { display: flex; flex-wrap: wrap; gap: 2px 18px; font-size: 13px; }
footer { margin-top: 48px; padding-top: 12px; border-top: 1px solid var(--line); font-size: 12px; }

#simulated { position: sticky; top: 0; z-index: 1; padding: 7px;
  background: repeating-linear-gradient(135deg, #ffd43b 0 14px, #18212b 14px 28px); }
#simulated p { margin: 0; padding: 5px 12px; background: #ffd43b; text-align: center; }
#simulated b { margin-right: 10px; font-size: 16px; letter-spacing: .12em; }

#verdict { margin: 24px 0 16px; border: 2px solid var(--tone); border-radius: 8px; overflow: hidden; }
#verdict.accepted { --tone: var(--good); --tint: var(--good-wash); }
#verdict.partly-accepted { --tone: var(--warn); --tint: var(--warn-wash); }
#verdict.not-accepted { --tone: var(--bad); --tint: var(--bad-wash); }
.ruling { display: flex; gap: 18px; align-items: center; padding: 20px 24px; background: var(--tint); }
.ruling > div { min-width: 0; }
.ruling svg { flex: none; }
.ruling circle { fill: var(--tone); }
.ruling path { fill: none; stroke: #fff; stroke-width: 5; stroke-linecap: round; stroke-linejoin: round; }
.ruling strong { font-size: 26px; line-height: 1.2; color: var(--tone); }
.ruling p { margin: 2px 0 0; }
.totals { display: flex; flex-wrap: wrap; margin: 0; }
.totals > div { flex: 1 1 auto; padding: 14px 12px 14px 22px; border-left: 1px solid var(--line); }
.totals > div:first-child { border: 0; }
.totals dd { font-size: 26px; font-weight: 700; line-height: 1.25; white-space: nowrap; }
.totals small { font-size: 14px; font-weight: 400; color: var(--soft); }

.wide { overflow-x: auto; }
table { width: 100%; border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums; }
th, td { padding: 6px 14px 6px 0; text-align: left; vertical-align: baseline; border-bottom: 1px solid var(--line); }
th { vertical-align: bottom; border-color: var(--soft); }
th:last-child, td:last-child { padding-right: 0; }
td small { display: block; font-size: 11px; font-weight: 400; color: var(--soft); }
.n { text-align: right; }
.n + td:not(.n), .n + th:not(.n) { padding-left: 12px; }
.tally span { margin-right: 10px; }
sup { line-height: 0; }
td.n, .name { white-space: nowrap; }
.why { overflow-wrap: anywhere; min-width: 180px; }
.who { min-width: 150px; }
.aside { max-width: 240px; overflow-wrap: anywhere; }
tr.odd { background: var(--warn-wash); }
tr:target { outline: 2px solid var(--blue); }
.good, .bad, .warn { font-weight: 600; white-space: nowrap; }
.good { color: var(--good); }
.bad { color: var(--bad); }
.warn { color: var(--warn); }
article { margin: 16px 0; padding: 16px 18px; border: 1px solid var(--line); border-radius: 8px; }
article .wide + .wide, article p + .wide, .plots + .wide, figure + .wide { margin-top: 12px; }
article .wide + .note { margin-top: 10px; }
article.quarantine { border-left: 6px solid var(--bad); }
article dl { display: grid; grid-template-columns: 76px 1fr; gap: 3px 12px; align-items: baseline; margin: 8px 0 12px; }
article dd { overflow-wrap: anywhere; }
details { border-bottom: 1px solid var(--line); }
details table { margin-bottom: 14px; font-size: 12px; }
details td { padding-top: 3px; padding-bottom: 3px; }
summary { padding: 7px 0; cursor: pointer; }

.racks { display: flex; flex-wrap: wrap; gap: 22px 20px; margin-top: 14px; }
.rack { width: 184px; font-size: 12px; line-height: 1.35; overflow-wrap: anywhere; break-inside: avoid; }
.rack b { font-size: 15px; }
.rack svg { display: block; width: 100%; margin-top: 6px; }
.dense { gap: 14px 8px; }
.dense .rack { width: 56px; font-size: 10px; }
.dense .rack b { font-size: 11px; }
.dense .rack svg { margin-top: 2px; }
.frame { fill: var(--wash); stroke: #98a3af; }
.frame.short { stroke: var(--bad); stroke-width: 2.5; }
.rack text { font-size: 10px; fill: var(--ink); }
.rack text.slot { font-size: 8.5px; fill: var(--soft); }
rect.accepted { fill: #cbe8d6; stroke: #7fb896; stroke-width: .6; }
rect.quarantined { fill: var(--bad); }
rect.not-accepted { fill: url(#hatch); stroke: var(--warn); }
rect.untested { fill: #fff; stroke: var(--soft); stroke-dasharray: 3 2; stroke-width: .8; }
rect.away { fill: url(#stipple); }
.rack .quarantined ~ text { fill: #fff; font-weight: 700; }
.rack .not-accepted ~ text, .rack .away ~ text { stroke: #fff; stroke-width: 3; paint-order: stroke; font-weight: 700; }

.fabric { display: block; width: 100%; }
.fabric text { font-size: 10px; fill: var(--ink); }
.fabric .sound { fill: none; stroke: #8fa9c4; stroke-width: .6; opacity: .6; }
.fabric .faulty { fill: none; stroke: var(--bad); stroke-width: 2.5; stroke-dasharray: 7 3; }
.fabric circle, .fabric .absent { fill: var(--bad); }
.fabric .number, .fabric .absent ~ text { fill: #fff; font-weight: 700; }
.fabric .node { fill: var(--wash); stroke: var(--soft); stroke-width: .6; }
.fabric .concerned { fill: var(--bad-wash); stroke: var(--bad); stroke-width: 1.6; }

.plots { display: grid; grid-template-columns: 1fr 1fr; gap: 12px 28px; }
figure { margin: 14px 0 0; min-width: 0; break-inside: avoid; }
figcaption { font-size: 12px; font-weight: 600; }
.plot { display: block; width: 100%; }
.plot text { font-size: 10.5px; fill: var(--soft); }
.plot .watermark { font-size: 40px; font-weight: 700; letter-spacing: .12em; fill: #eceff2; text-anchor: middle; }
.mid { text-anchor: middle; }
.end { text-anchor: end; }
.grid { stroke: #e6eaee; }
.axis { stroke: var(--soft); }
.typical, .slowest, .failed, .cross { fill: none; stroke-linejoin: round; }
.typical { stroke: var(--blue); stroke-width: 2; }
.slowest { stroke: #8fa9c4; stroke-width: 1; }
.failed { stroke: var(--bad); stroke-width: 1.8; stroke-dasharray: 9 2 2 2; }
.cross { stroke: var(--bad); stroke-width: 2; }
.dot { fill: var(--blue); }
.limit { stroke: var(--ink); stroke-width: 1.2; stroke-dasharray: 6 4; }
.published { stroke: var(--good); stroke-width: 1.8; stroke-dasharray: .1 4; stroke-linecap: round; }
.legend { display: flex; flex-wrap: wrap; gap: 2px 14px; margin-top: 6px; font-size: 11px; color: var(--soft); }
.legend svg { margin-right: 5px; vertical-align: -2px; }

@media screen and (max-width: 720px) {
  main { padding: 20px 16px; }
  .plots { grid-template-columns: 1fr; }
  .racks:not(.dense) .rack { width: 160px; }
}
@page { margin: 14mm 12mm; }
@page rehearsal { @top-center { content: "SIMULATED: this accepts no real hardware"; font: bold 10pt sans-serif; } }
@media print {
  body { zoom: .72; }
  .rehearsal { page: rehearsal; }
  main { max-width: none; padding: 24px 0 0; }
  #simulated { position: static; }
  nav { display: none; }
  h2, h3, summary, .lead { break-after: avoid; }
  tr, article, #verdict, .racks:not(.dense) { break-inside: avoid; }
  .wide { overflow: visible; }
  details::details-content { content-visibility: visible; }
}
)css");
}

}  // namespace rackform::cli::report
