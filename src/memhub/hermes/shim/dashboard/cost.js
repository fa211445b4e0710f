// What memhub added to requests: by day, by plugin and by source.
import { MuteButton } from "./mutes.js";
import { useRead } from "./requests.js";
import { Action, Dim, Line, Panel, React, Result, Row, count, date, h, number, useView } from "./ui.js";

// Each has a contrast of at least 3:1 with both the dark themes and the light one.
const COLOURS = ["#2b7fc4", "#b8720a", "#17916b", "#b85c94", "#7b6fe0", "#cf4f1a", "#85801f", "#7d7d7d"];
const COLUMNS = { blocks: "Recalled", replay: "Sent again", system_prompt: "Prompt", tool_schemas: "Tools", chars: "Total", tokens: "≈ Tokens" };
const PERIODS = [7, 30, 90];

const sum = (values) => values.reduce((total, value) => total + value, 0);

export function Cost() {
  const [[, wanted], go] = useView();
  const days = PERIODS.find((each) => each === Number(wanted)) ?? 30;
  const cost = useRead("cost", { days });
  const period = (each) =>
    h(Action, { key: each, outlined: each !== days, "aria-pressed": each === days, onClick: () => go("cost", each) }, `${each} days`);
  const show = (report) => {
    const colour = (name) => COLOURS[report.order.indexOf(name) % COLOURS.length];
    return h(
      React.Fragment,
      null,
      h("p", null, report.summary),
      report.requests > 0 && h(Chart, { report, colour }),
      report.requests > 0 && h(Plugins, { report, colour }),
    );
  };
  const { sources = [], wasted = [] } = cost.data ?? {};
  return h(
    React.Fragment,
    null,
    h(Panel, { title: "Added to requests", actions: PERIODS.map(period) }, h(Result, { of: cost }, show)),
    wasted.length > 0 && h(Panel, { title: "Recalled often, and rarely useful" }, wasted.map((each) => source(each, h(MuteButton, each)))),
    sources.length > 0 && h(Panel, { title: "What cost most" }, sources.map((each) => source(each))),
  );
}

function Chart({ report, colour }) {
  const days = Object.entries(report.daily);
  const most = Math.max(1, ...days.map(([, plugins]) => sum(Object.values(plugins))));
  const bar = ([day, plugins]) => {
    const names = report.order.filter((name) => plugins[name]);
    const label = [date(day), ...names.map((name) => `${name}: ${number(plugins[name])}`)].join("\n");
    const piece = (name) => h("div", { key: name, style: { height: `${(100 * plugins[name]) / most}%`, background: colour(name) } });
    return h("div", { key: day, className: "memhub-bar", role: "img", title: label }, names.map(piece));
  };
  return h(
    "figure",
    { "aria-label": "Characters a day, by plugin" },
    h(Dim, null, `${number(most)} characters a day`),
    h("div", { className: "memhub-chart" }, days.map(bar)),
    h("div", { className: "memhub-axis memhub-dim" }, h("span", null, date(days[0][0])), h("span", null, date(days.at(-1)[0]))),
  );
}

function Plugins({ report, colour }) {
  const cell = (label, value) => h("td", { key: label, "data-label": label }, value);
  const row = ([name, plugin]) =>
    h(
      "tr",
      { key: name },
      h("th", { scope: "row" }, h("span", { className: "memhub-swatch", style: { background: colour(name) } }), name),
      cell("Turns with recall", `${plugin.spoke} of ${plugin.turns}`),
      Object.entries(COLUMNS).map(([key, label]) => cell(label, number(plugin[key]))),
    );
  const headings = ["Plugin", "Turns with recall", ...Object.values(COLUMNS)].map((key) => h("th", { key }, key));
  return h(
    "table",
    { className: "memhub-table" },
    h("thead", null, h("tr", null, headings)),
    h("tbody", null, Object.entries(report.plugins).map(row)),
  );
}

function source(each, actions) {
  const facts = [
    each.plugin,
    `recalled ${count(each.times, "time")}`,
    `${number(each.chars)} characters in all`,
    each.answers > 0 && `looked useful in ${each.used} of ${count(each.answers, "turn")}`,
    each.muted && "muted",
  ];
  const isObscure = !each.source.toLowerCase().includes(each.title.toLowerCase());
  return h(
    Row,
    { key: `${each.plugin}/${each.source}`, actions },
    h(Line, null, h("span", null, isObscure ? `${each.title} (${each.source})` : each.source), h(Dim, null, facts.filter(Boolean).join(" · "))),
  );
}
