// Captured notes, proposals and open questions, with the choices that their plugins offer.
import { useAction, useRead } from "./requests.js";
import { Action, Ask, Dim, Failure, Line, Panel, Quote, React, Result, Row, Tag, h } from "./ui.js";

export function Review() {
  const waiting = useRead("review");
  const { reload } = waiting;
  const refresh = h(Action, { onClick: reload, disabled: waiting.busy }, "Refresh");
  const show = ({ entries, problems }) =>
    h(
      React.Fragment,
      null,
      problems.map((error) => h(Failure, { key: error, error })),
      entries.map((entry) => h(Entry, { key: `${entry.plugin}/${entry.id}`, entry, reload })),
      !entries.length && !problems.length && h(Dim, null, "Nothing to review. Ask your agent to remember something, and it will wait here."),
    );
  return h(Panel, { title: "Waiting for you", actions: refresh }, h(Result, { of: waiting }, show));
}

function Entry({ entry, reload }) {
  const deciding = useAction("decide");
  const decide = (choice, answer) =>
    deciding.run({ plugin: entry.plugin, id: entry.id, digest: entry.digest, choice, answer }).then((done) => done && reload());
  const busy = deciding.busy || Boolean(deciding.data);
  const button = (choice) => h(Action, { key: choice, disabled: busy, onClick: () => decide(choice) }, choice);
  return h(
    Row,
    { actions: entry.choices.filter((choice) => choice !== "answer").map(button) },
    h(Line, null, h(Tag, { word: entry.kind }), h("span", { title: entry.plugin }, entry.title)),
    entry.text && h(Quote, null, entry.text),
    entry.choices.includes("answer") && h(Ask, { label: "Your answer", button: "Answer", busy, onSubmit: (text) => decide("answer", text) }),
    h(Failure, deciding),
  );
}
