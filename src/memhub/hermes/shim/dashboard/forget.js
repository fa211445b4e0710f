// Forgetting a text, after seeing everything that holds it.
import { MuteButton } from "./mutes.js";
import { useAction } from "./requests.js";
import { Action, Ask, Dim, Line, Panel, Quote, React, Result, Row, Tag, Words, h } from "./ui.js";

const STATES = {
  found: "will go",
  retracted: "will go",
  failed: "not erased",
  erased: "erased",
  remains: "stays",
  unchecked: "not checked",
};

export function Forget() {
  const forgetting = useAction("forget");
  const [text, setText] = React.useState("");
  function find(typed) {
    setText(typed);
    forgetting.run({ text: typed });
  }
  function show({ erased, traces }) {
    const isFound = traces.some((each) => each.state !== "unchecked");
    const erase = h(Action, { className: "memhub-danger", onClick: () => forgetting.run({ text, erase: true }) }, "Erase for good");
    return h(
      React.Fragment,
      null,
      !isFound && h("p", null, "The text was not found. Try fewer words."),
      Object.keys(STATES).flatMap((state) => traces.filter((each) => each.state === state)).map(trace),
      isFound && !erased && h(Row, { actions: erase }, h("p", null, "Memory entries and captured notes go whole. This cannot be undone.")),
    );
  }
  return h(
    Panel,
    { title: "Forget" },
    // Editing the text clears the list, so that nothing is erased that was not shown.
    h(Ask, { label: "The words to forget", button: "Find", busy: forgetting.busy, onSubmit: find, onEdit: forgetting.clear }),
    h(Dim, null, "You will see everything that holds them before anything is erased."),
    h(Result, { of: forgetting, waiting: "Going through every store…" }, show),
  );
}

function trace({ state, place, excerpt, advice, plugin, source }, key) {
  return h(
    Row,
    { key, actions: source && state === "remains" && h(MuteButton, { plugin, source }) },
    h(Line, null, h(Tag, { word: state }, STATES[state]), h("span", null, place)),
    excerpt && h(Quote, null, excerpt),
    advice && h(Words, { className: "memhub-dim" }, advice),
  );
}
