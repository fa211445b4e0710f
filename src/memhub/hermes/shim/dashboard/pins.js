// The notes that every conversation is given, and how much room is left for more.
import { useAction, useRead } from "./requests.js";
import { Action, Ask, Dim, Failure, Line, Panel, Quote, React, Result, Row, Tag, count, h, number } from "./ui.js";

export function Pins() {
  const [pins, pinning, unpinning] = [useRead("pinned"), useAction("pin"), useAction("unpin")];
  const change = (action, body) => (pinning.clear(), unpinning.clear(), action.run(body).then(pins.reload));
  function row({ plugin, name, text, chars, problem }) {
    const onClick = () => change(unpinning, { plugin, what: name });
    return h(
      Row,
      { key: `${plugin}/${name}`, actions: h(Action, { onClick, disabled: unpinning.busy, "aria-label": `Unpin ${name}` }, "Unpin") },
      h(Line, null, h("strong", null, name), problem && h(Tag, { word: "warning" }, "left out"), h(Dim, null, problem || count(chars, "character"))),
      text && h(Quote, null, text),
    );
  }
  function show({ pinned, limit }) {
    const used = pinned.reduce((total, each) => total + each.chars, 0);
    return h(React.Fragment, null, h("p", null, `Pins take ${number(used)} of ${number(limit)} characters.`), pinned.map(row));
  }
  return h(
    Panel,
    { title: "Pins" },
    h(Ask, { label: "A note, or Note#Heading", button: "Pin", busy: pinning.busy, onSubmit: (what) => change(pinning, { what }), onEdit: pinning.clear }),
    h(Dim, null, "A pinned note is given once to every conversation that may see it, whatever is said."),
    h(Failure, { error: pinning.error ?? unpinning.error }),
    h(Result, { of: pins }, show),
  );
}
