// Each plugin's state and problems, its switch, and its waiting writes.
import { useAction, useRead } from "./requests.js";
import { Action, Dim, Failure, Line, Panel, React, Result, Row, Tag, Words, count, h } from "./ui.js";

export function Health() {
  const status = useRead("status");
  const retrying = useAction("retry");
  // The result of a retry is shown until anything else is done.
  const reload = () => (retrying.clear(), status.reload());
  const retry = (plugin) => retrying.run({ plugin }).then(status.reload);
  const retried = ({ delivered, left }) => h(Words, { role: "status" }, [`Delivered: ${delivered}.`, ...new Set(left)].join(" "));
  const refresh = h(Action, { onClick: reload, disabled: status.busy }, "Refresh");
  const show = (report) =>
    h(
      React.Fragment,
      null,
      report.problems.map(problem),
      report.kept_out && h(KeptOut, report.kept_out),
      h(Result, { of: retrying, waiting: "Sending…" }, retried),
      Object.entries(report.plugins).map(([name, plugin]) => h(Plugin, { key: name, name, plugin, reload, retry, isRetrying: retrying.busy })),
      !Object.keys(report.plugins).length && h(Words, null, "No plugin is running. Fix any problem above, or run `memhub install`."),
      report.could_enable.length > 0 && h(Available, { names: report.could_enable, reload }),
      h(Dim, null, `memhub ${report.version} in ${report.home}. Switching a plugin takes effect in the next chat.`),
    );
  return h(Panel, { title: "Plugins", actions: refresh }, h(Result, { of: status, waiting: "Checking each plugin…" }, show));
}

const problem = ({ level, message, cure }, key) =>
  h("div", { key, className: "memhub-problem" }, h(Tag, { word: level }), h(Words, null, `${message} ${cure}`));

const KeptOut = ({ who, plugins, cure }) =>
  problem({ level: "note", message: `${who} was kept out of ${plugins.join(", ")}.`, cure });

function Plugin({ name, plugin, reload, retry, isRetrying }) {
  const switching = useAction("switch");
  const isOff = plugin.state === "disabled";
  const waiting = plugin.waiting + plugin.set_aside;
  const facts = [
    plugin.private && "owners only",
    plugin.tools > 0 && count(plugin.tools, "tool"),
    plugin.median_ms !== null && `answers in ${Math.ceil(plugin.median_ms)} ms`,
    waiting > 0 && `${count(waiting, "write")} waiting`,
  ];
  const flip = () => switching.run({ plugin: name, enabled: isOff }).then(reload);
  const verb = isOff ? "Switch on" : "Switch off";
  const actions = h(
    React.Fragment,
    null,
    waiting > 0 && h(Action, { onClick: () => retry(name), disabled: isRetrying }, "Retry writes"),
    h(Action, { onClick: flip, disabled: switching.busy, "aria-label": `${verb} ${name}` }, verb),
  );
  return h(
    Row,
    { actions },
    h(Line, null, h("strong", null, name), h(Tag, { word: plugin.state }), h(Dim, null, facts.filter(Boolean).join(" · "))),
    plugin.problems.map(problem),
    h(Failure, switching),
  );
}

// Says which plugins are not running, on the screens whose results that would change.
export function Inactive() {
  const hints = useRead("inactive").data?.inactive ?? [];
  return hints.map(({ hint }, key) => problem({ level: "note", message: hint, cure: "" }, key));
}

function Available({ names, reload }) {
  const switching = useAction("switch");
  const button = (plugin) => {
    const onClick = () => switching.run({ plugin, enabled: true }).then(reload);
    return h(Action, { key: plugin, onClick, disabled: switching.busy, "aria-label": `Switch on ${plugin}` }, plugin);
  };
  const summary = h("summary", null, `${count(names.length, "other provider")} can be switched on`);
  return h("details", { className: "memhub-fold" }, summary, h(Line, null, names.map(button)), h(Failure, switching));
}
