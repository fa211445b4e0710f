// What memhub added to requests: by day, by plugin and by source.
import { MuteButton } from "./mutes.js";
import { useRead } from "./requests.js";
import { Action, Dim, Line, Panel, React, Result, Row, count, h, number } from "./ui.js";

const COLOURS = ["#56b4e9", "#e69f00", "#2fbf8f", "#cc79a7", "#f0e442", "#d55e00", "#8f8ff0", "#999999"];
const COLUMNS = { blocks: "Blocks", replay: "Replay", system_prompt: "Prompt", tool_schemas: "Tools", chars: "Characters", tokens: "≈ Tokens" };

const sum = (values) => values.reduce((total, value) => total + value, 0);
const date = (day) => new Date(`${day}T12:00`).toLocaleDateString([], { month: "short", day: "numeric" });

export function Cost() {
  const [days, setDays] = React.useState(30);
  const cost = useRead("cost", { days });
  const period = (each) =>
    h(Action, { key: each, outlined: each !== days, "aria-pressed": each === days, onClick: () => setDays(each) }, `${each} days`);
  const show = (report) => {
    // By name, so that a plugin keeps its colour from one period to the next.
    const names = Object.keys(report.plugins).sort();
    const colour = (name) => COLOURS[names.indexOf(name) % COLOURS.length];
    return h(
      React.Fragment,
      null,
      h("p", null, report.summary),
      report.requests > 0 && h(Chart, { report, colour }),
      report.requests > 0 && h(Plugins, { report, colour }),
    );
  };
  const sources = cost.data?.sources ?? [];
  return h(
    React.Fragment,
    null,
    h(Panel, { title: "Added to requests", actions: [7, 30, 90].map(period) }, h(Result, { of: cost }, show)),
    sources.length > 0 && h(Panel, { title: "What cost most" }, sources.map(source)),
  );
}

function Chart({ report, colour }) {
  const days = Object.entries(report.daily);
  const most = Math.max(1, ...days.map(([, plugins]) => sum(Object.values(plugins))));
  const bar = ([day, plugins]) => {
    const names = Object.keys(report.plugins).filter((name) => plugins[name]);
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
      cell("Spoke", `${plugin.spoke} of ${plugin.turns}`),
      Object.entries(COLUMNS).map(([key, label]) => cell(label, number(plugin[key]))),
    );
  const headings = ["Plugin", "Spoke", ...Object.values(COLUMNS)].map((key) => h("th", { key }, key));
  return h(
    "table",
    { className: "memhub-table" },
    h("thead", null, h("tr", null, headings)),
    h("tbody", null, Object.entries(report.plugins).map(row)),
  );
}

function source(each) {
  const facts = `${each.plugin} · injected ${count(each.times, "time")} · ${number(each.chars)} characters with replay`;
  const isObscure = !each.source.toLowerCase().includes(each.title.toLowerCase());
  return h(
    Row,
    { key: `${each.plugin}/${each.source}`, actions: h(MuteButton, each) },
    h(Line, null, h("span", null, isObscure ? `${each.title} (${each.source})` : each.source), h(Dim, null, facts)),
  );
}
