// Recent turns and trial messages: what went in, what was left out, and why.
import { Inactive } from "./health.js";
import { MuteButton, MutedList } from "./mutes.js";
import { useAction, useRead } from "./requests.js";
import { Action, Ask, Dim, Line, Panel, Quote, React, Result, Row, Tag, Words, clock, count, h, number } from "./ui.js";

const PAGE = 20;
const LEFT_OUT_SHOWN = 3;
const EXCERPT_CHARS = 80;
const OUTCOMES = { ok: "found something", silent: "found nothing", off: "not allowed here" };
const NAMED = "named, not quoted";

export function Turns() {
  const [last, setLast] = React.useState(PAGE);
  const recent = useRead("turns", { last });
  const refresh = h(Action, { onClick: recent.reload, disabled: recent.busy }, "Refresh");
  const show = ({ turns }) =>
    h(
      React.Fragment,
      null,
      !turns.length && h(Dim, null, "No turn is on record yet. Chat with your agent, or type a message under Try."),
      turns.toReversed().map((turn, index) => h(Turn, { key: turn.time, turn, isNewest: !index })),
      turns.length === last && h(Line, null, h(Action, { onClick: () => setLast(last + PAGE) }, "Older turns")),
    );
  return h(
    React.Fragment,
    null,
    h(Inactive),
    h(WhyNot),
    h(Panel, { title: "Recent turns", actions: refresh }, h(Result, { of: recent }, show)),
    h(MutedList),
  );
}

function Turn({ turn, isNewest }) {
  const [open, setOpen] = React.useState(isNewest);
  const size = turn.chars ? count(turn.chars, "character") : "nothing injected";
  return h(
    "details",
    { className: "memhub-fold memhub-turn", open, onToggle: (event) => setOpen(event.currentTarget.open) },
    h("summary", null, h("strong", null, turn.private ? "(a private chat)" : turn.query || "(no text)"), h(Dim, null, `${clock(turn.time)} · ${turn.who} · ${size}`)),
    open && h(Account, { turn }),
  );
}

export function Try() {
  const trial = useAction("prefetch");
  const show = (turn) =>
    h(
      React.Fragment,
      null,
      turn.text ? h(Quote, null, turn.text) : h("p", null, "Nothing would be injected. Try words that a note holds."),
      h(Account, { turn }),
    );
  return h(
    Panel,
    { title: "Try a message" },
    h(Ask, { label: "A message", button: "Recall", busy: trial.busy, onSubmit: (text) => trial.run({ text }) }),
    h(Dim, null, "This is a trial. It shows what would be added to the first message of a new chat at the terminal."),
    h(Inactive),
    h(Result, { of: trial, waiting: "Asking the plugins. The first time takes longest…" }, show),
  );
}

function Account({ turn }) {
  const outcomes = Object.entries(turn.plugins)
    .sort(([, one], [, other]) => other.chars - one.chars)
    .map(([plugin, outcome]) => h(Outcome, { key: plugin, plugin, outcome }));
  return h("div", { className: "memhub-stack" }, turn.refusal && h(Words, null, turn.refusal), outcomes);
}

function Outcome({ plugin, outcome }) {
  const [showsAll, setShowsAll] = React.useState(false);
  const leftOut = outcome.items.filter((item) => !item.included);
  const shown = [...outcome.items.filter((item) => item.included), ...leftOut.slice(0, showsAll ? undefined : LEFT_OUT_SHOWN)];
  const more = outcome.items.length - shown.length;
  const facts = `${number(outcome.chars)} characters · ${Math.ceil(outcome.ms)} ms`;
  return h(
    "div",
    { className: "memhub-outcome" },
    h(Line, null, h("strong", null, plugin), h(Tag, { word: outcome.status }, OUTCOMES[outcome.status]), h(Dim, null, facts)),
    outcome.detail && h(Words, null, outcome.detail),
    outcome.notes.map((note, key) => h(Dim, { key }, note)),
    shown.map((item, key) => h(Item, { key, plugin, item })),
    more > 0 && h(Line, null, h(Action, { onClick: () => setShowsAll(true) }, `${more} more left out`)),
  );
}

function Item({ plugin, item }) {
  const score = typeof item.score === "number" && `score ${item.score.toFixed(2)}`;
  const reasons = [item.reason !== NAMED && item.reason, score, item.basis].filter(Boolean).join(" · ");
  return h(
    Row,
    { actions: item.source && h(MuteButton, { plugin, source: item.source }) },
    h(Line, null, h(Tag, { word: !item.included ? "left out" : item.reason === NAMED ? "named" : "quoted" }), h("span", null, item.source || item.label || item.section), h(Dim, null, reasons)),
    h(Dim, null, item.excerpt, item.excerpt.length >= EXCERPT_CHARS && "…"),
  );
}

function WhyNot() {
  const asking = useAction("why");
  const verdict = (turn) =>
    h(
      Row,
      { key: turn.time },
      h(Line, null, h(Tag, { word: turn.verdict }), h("span", null, turn.query), turn.trial && h(Tag, { word: "trial" }), h(Dim, null, clock(turn.time))),
      h(Words, { className: "memhub-dim" }, turn.detail),
    );
  const show = (found) =>
    h(
      React.Fragment,
      null,
      h(Line, null, h("strong", null, found.source), h(Tag, { word: found.state })),
      found.detail && h(Words, null, found.detail),
      found.turns.toReversed().map(verdict),
    );
  return h(
    Panel,
    { title: "Why did it not come up?" },
    h(Ask, { label: "A note or a skill", button: "Explain", busy: asking.busy, onSubmit: (what) => asking.run({ what }) }),
    h(Result, { of: asking, waiting: "Looking it up…" }, show),
  );
}
