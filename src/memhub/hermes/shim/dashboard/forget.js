// Forgetting a text: first a list of everything that holds it, then erasing what is ticked.
import { MuteButton } from "./mutes.js";
import { useAction } from "./requests.js";
import { Action, Ask, Dim, Line, Panel, Quote, React, Result, Row, Tag, Words, h } from "./ui.js";

const STATES = {
  found: "can be erased",
  retracted: "hidden, and can be erased",
  failed: "not erased",
  erased: "erased",
  waiting: "waiting",
  remains: "stays",
  unchecked: "not checked",
};

export function Forget() {
  const forgetting = useAction("forget");
  const [asked, setAsked] = React.useState({});
  const [toggled, setToggled] = React.useState([]);
  function find(text, search = []) {
    setAsked({ text, search });
    forgetting.run({ text, search });
  }
  const toggle = (id) => setToggled(toggled.includes(id) ? toggled.filter((each) => each !== id) : [...toggled, id]);
  function show({ erased, traces, skipped }) {
    const choices = erased ? [] : traces.filter((each) => each.can_be_chosen);
    // A provider that was not searched starts unticked, because erasing there sends it the text.
    const ids = choices.filter((each) => (each.state === "unchecked") === toggled.includes(each.id)).map((each) => each.id);
    const hasOnlyCopies = !erased && choices.every((each) => each.state === "unchecked") && traces.some((each) => each.state === "found");
    const onClick = () => forgetting.run({ text: asked.text, ids });
    const erase = h(Action, { className: "memhub-danger", disabled: !ids.length && !hasOnlyCopies, onClick }, "Erase for good");
    const row = (trace, key) =>
      h(Trace, {
        key,
        trace,
        tick: choices.includes(trace) && { checked: ids.includes(trace.id), onChange: () => toggle(trace.id) },
        onSearch: choices.includes(trace) && trace.state === "unchecked" && (() => find(asked.text, [...asked.search, trace.plugin])),
      });
    return h(
      React.Fragment,
      null,
      traces.every((each) => each.state === "unchecked") && h("p", null, "The text was not found. Try fewer words."),
      skipped > 0 && h("p", { role: "alert" }, `Skipped, because they changed after they were listed: ${skipped}. Find them again.`),
      Object.keys(STATES).flatMap((state) => traces.filter((each) => each.state === state)).map(row),
      (choices.length > 0 || hasOnlyCopies) && h(Row, { actions: erase }, h("p", null, "Each ticked memory entry or captured note is erased whole. This cannot be undone.")),
    );
  }
  // Editing the text clears the list, so that nothing is erased that was not shown.
  const onEdit = () => (forgetting.clear(), setToggled([]));
  return h(
    Panel,
    { title: "Forget" },
    h(Ask, { label: "The words to forget", button: "Find", busy: forgetting.busy, onSubmit: find, onEdit }),
    h(Dim, null, "You will see everything that holds them, and choose, before anything is erased."),
    h(Result, { of: forgetting, waiting: "Going through every store…" }, show),
  );
}

function Trace({ trace, tick, onSearch }) {
  const { state, place, excerpt, spans, advice, plugin, source } = trace;
  const mute = source && state === "remains" && !trace.can_be_chosen && h(MuteButton, { plugin, source });
  const name = [h(Tag, { word: state }, STATES[state]), h("span", null, place)];
  return h(
    Row,
    { actions: onSearch ? h(Action, { onClick: onSearch }, `Search ${plugin}`) : mute },
    tick ? h("label", { className: "memhub-line" }, h("input", { type: "checkbox", ...tick }), ...name) : h(Line, null, ...name),
    excerpt && h(Quote, null, ...highlighted(excerpt, spans)),
    advice && h(Words, { className: "memhub-dim" }, advice),
  );
}

function highlighted(text, spans) {
  // The spans count code points, as Python does.
  const characters = [...text];
  const edges = [0, ...spans.flat(), characters.length];
  const parts = edges.slice(1).map((end, index) => characters.slice(edges[index], end).join(""));
  return parts.map((part, index) => (index % 2 ? h("mark", null, part) : part));
}
