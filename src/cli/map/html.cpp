#include "cli/map/html.hpp"

#include <fmt/core.h>

namespace slipway::map {
namespace {

// An element takes its cluster's colour from --h, a hue that it or an ancestor sets.
constexpr const char* style_sheet = R"css(
:root { color-scheme: light dark; --page: #f5f6f8; --card: #fff; --ink: #1c2330; --soft: #5d6779;
  --line: #d9dde4; --track: #e9ecf1; --other: #a3abb9; --bad: #c62f2f; --good: #1c8749;
  --fill: 48%; --text: 30% }
@media (prefers-color-scheme: dark) {
  :root { --page: #12151b; --card: #1b2029; --ink: #e4e8ef; --soft: #98a2b3; --line: #323a48;
    --track: #2a313d; --other: #5b6576; --bad: #ff7b72; --good: #56c985; --fill: 60%; --text: 76% }
}
* { box-sizing: border-box; --c: hsl(var(--h, 215) 62% var(--fill));
  --tint: hsl(var(--h, 215) 62% var(--fill) / .15); --deep: hsl(var(--h, 215) 62% var(--text)) }
body { margin: 0 auto; max-width: 1240px; padding: 24px 28px 40px; background: var(--page);
  color: var(--ink); font: 14px/1.45 Inter, system-ui, sans-serif; overflow-wrap: anywhere }
h1 { margin: 0; font-size: 26px; letter-spacing: -.02em }
h2 { margin: 26px 0 10px; font-size: 12px; letter-spacing: .08em; text-transform: uppercase;
  color: var(--soft) }
h3 { margin: 0; font-size: 15px }
.soft { color: var(--soft); font-size: 13px } .bad { color: var(--bad) } .good { color: var(--good) }
.name { color: var(--deep); font-weight: 600 }
.mono { font: 12.5px/1.6 ui-monospace, "DejaVu Sans Mono", monospace }
.row { display: flex; flex-wrap: wrap; gap: 2px 12px; align-items: baseline }
.spread { justify-content: space-between }
.grid { display: grid; gap: 12px; grid-template-columns: repeat(auto-fit, minmax(min(100%, 280px), 1fr)) }
.grid.wide { grid-template-columns: repeat(auto-fit, minmax(min(100%, 370px), 1fr)) }
.card { background: var(--card); border: 1px solid var(--line); border-radius: 10px; padding: 12px 14px }
.card.unplaced { border-style: dashed; background: none; margin-top: 12px }

.forest { display: flex; flex-wrap: wrap; gap: 12px; align-items: flex-start }
.tree { display: flex; align-items: center }
.cluster { border-left: 4px solid var(--c); width: 330px; max-width: 100% }
.spokes { margin-left: 24px; position: relative }
.spokes::before { content: ""; position: absolute; left: -24px; top: 50%; width: 24px;
  border-top: 2px solid var(--other) }
.spokes > .tree { position: relative; padding: 5px 0 5px 24px }
.spokes > .tree::before, .spokes > .tree::after { content: ""; position: absolute; left: 0 }
.spokes > .tree::before { top: 50%; width: 24px; border-top: 2px solid var(--other) }
.spokes > .tree::after { top: 0; bottom: 0; border-left: 2px solid var(--other) }
.spokes > .tree:first-child::after { top: 50% } .spokes > .tree:last-child::after { bottom: 50% }
.spokes.many { flex: 1; display: flex; flex-wrap: wrap; gap: 8px; padding: 10px; border-radius: 14px;
  border: 2px solid var(--other) }
.spokes.many > .tree { padding: 0 } .spokes.many .cluster { width: 262px }
.spokes.many > .tree::before, .spokes.many > .tree::after { content: none }

.bar { position: relative; height: 14px; margin: 8px 0; border-radius: 4px; overflow: hidden;
  background: var(--track) }
.bar > span { position: absolute; top: 0; bottom: 0; min-width: 3px; background: var(--c) }
.bar > .other, .key.other { background: var(--other) }
.bar > .planned, .key.planned { background: var(--tint); box-shadow: inset 0 0 0 1px var(--c) }
.bar > .balancers, .key.balancers { background: repeating-linear-gradient(135deg, var(--c) 0 2px,
  var(--tint) 2px 6px) }
.bar > .point, .key.point { background: var(--ink) }
.key { display: inline-block; width: 10px; height: 10px; margin-right: 7px; border-radius: 2px;
  background: var(--c) }
.legend { display: grid; grid-template-columns: auto auto; justify-content: space-between; gap: 0 12px;
  font-size: 13px; align-items: baseline; max-width: 400px }

.chips { display: flex; flex-wrap: wrap; gap: 5px; margin-top: 8px }
.chip { padding: 2px 8px; border-radius: 6px; font-size: 12.5px; background: var(--tint);
  color: var(--deep); border: 1px solid transparent }
.chip .soft { font-size: 11.5px; margin-left: 6px }
.chip.control { font-weight: 600 }
.chip.planned, .chip.hub { background: none; border: 1px dashed var(--c) }
.chip.stopped { border-color: var(--bad) }
.chip.direct { border-color: var(--c) }
.dots { display: grid; grid-template-columns: 100px 1fr; gap: 8px; font-size: 12.5px; align-items: baseline }
.dot { display: inline-block; width: 9px; height: 9px; margin-right: 3px; border-radius: 2px;
  background: var(--c) }
.dot.control { border-radius: 50% }
.dot.planned { background: none; border: 1px solid var(--c) } .dot.stopped { background: var(--bad) }

.order { display: grid; grid-template-columns: 130px 1fr; gap: 12px; align-items: center; padding: 8px 0 }
.order + .order { border-top: 1px solid var(--line) }
.waves { display: flex; flex-wrap: wrap; gap: 8px 0; align-items: center }
.wave { display: flex; align-items: center } .wave .chips { margin: 0; flex-flow: column }
.wave + .wave::before { content: "\2192"; margin: 0 9px; color: var(--soft) }
.note { margin-top: 8px }
@media (max-width: 760px) {
  body { padding: 14px } .tree { display: block } .order { grid-template-columns: 1fr }
  .spokes::before { content: none } .spokes > .tree:first-child::after { top: 0 }
}
)css";

}  // namespace

Html::Html(const std::string& text) {
  for (const char c : text) {
    const bool is_special = c == '<' || c == '>' || c == '&' || c == '"';
    markup_ += is_special ? fmt::format("&#{};", static_cast<int>(c)) : std::string(1, c);
  }
}

Html Html::element(std::string_view tag, const Attributes& attributes, const Html& content) {
  const auto attribute = [](const char* name, const std::string& value) {
    return value.empty() ? "" : fmt::format(R"( {}="{}")", name, Html(value).markup());
  };
  Html html;
  html.markup_ =
      fmt::format("<{0}{1}{2}{3}>{4}</{0}>{5}", tag, attribute("class", attributes.classes),
                  attribute("style", attributes.style), attribute("title", attributes.title),
                  content.markup(), tag == "span" ? "" : "\n");
  return html;
}

Html& Html::operator+=(const Html& more) {
  markup_ += more.markup_;
  return *this;
}

std::string page(const std::string& title, const Html& body) {
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{}</title>
<style>{}</style>
</head>
<body>
{}</body>
</html>
)",
                     Html(title).markup(), style_sheet, body.markup());
}

}  // namespace slipway::map
