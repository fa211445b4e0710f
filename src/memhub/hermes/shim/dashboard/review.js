// What was learned or captured, proposals and open questions, with the choices that their plugins offer.
import { Inactive } from "./health.js";
import { useAction, useRead } from "./requests.js";
import { Action, Ask, Dim, Failure, Line, Panel, Quote, React, Result, Row, Tag, date, h } from "./ui.js";

const WEEK_MS = 7 * 24 * 3600 * 1000;
// These choices need more than a press of a button.
const WITH_A_FORM = ["answer", "edit", "follow-up"];

const isNewlyLearned = (entry) => entry.quotation && Date.now() - new Date(`${entry.day}T23:59`) < WEEK_MS;

export function Review() {
  const review = useRead("review");
  const { reload } = review;
  const list = (title, entries, forAll, whenEmpty) => h(List, { title, entries, forAll, whenEmpty, reload });
  const show = ({ entries, decided, problems }) =>
    h(
      React.Fragment,
      null,
      problems.map((error) => h(Failure, { key: error, error })),
      list("Learned this week", entries.filter(isNewlyLearned), ["keep", "discard"], "Nothing that was learned from your chats this week needs a decision."),
      list("Waiting for you", entries.filter((each) => !isNewlyLearned(each)), ["keep", "discard"], "Nothing else to review. What you ask your agent to remember will wait here."),
      decided.length > 0 && list("Decided lately", decided, ["undo"]),
    );
  return h(React.Fragment, null, h(Inactive), h(Result, { of: review }, show));
}

// `forAll` are the choices that can be made for all the entries at once.
function List({ title, entries, forAll, whenEmpty, reload }) {
  const deciding = useAction("decide_all");
  function button(choice) {
    const shown = entries.filter((each) => each.choices.includes(choice)).map(({ plugin, id, digest }) => ({ plugin, id, digest }));
    const onClick = () => deciding.run({ choice, shown }).then(reload);
    return shown.length > 1 && h(Action, { key: choice, onClick, disabled: deciding.busy }, `${choice} all ${shown.length}`);
  }
  const changed = () => (deciding.clear(), reload());
  return h(
    Panel,
    { title, actions: forAll.map(button) },
    h(Failure, { error: deciding.error ?? deciding.data?.problems.join(" ") }),
    entries.map((entry) => h(Entry, { key: `${entry.plugin}/${entry.id}`, entry, reload: changed })),
    !entries.length && h(Dim, null, whenEmpty),
  );
}

function Entry({ entry, reload }) {
  const deciding = useAction("decide");
  const [isEditing, setIsEditing] = React.useState(false);
  const [busy, setBusy] = React.useState(false);
  const { plugin, id, digest, choices } = entry;
  async function decide(choice, answer) {
    setBusy(true);
    if (await deciding.run({ plugin, id, digest, choice, answer })) setIsEditing(false);
    // After a refusal too, so that an entry that has changed is shown as it is now.
    await reload();
    setBusy(false);
  }
  const button = (choice, label = choice) => h(Action, { key: choice, disabled: busy, onClick: () => decide(choice) }, label);
  const actions = [
    ...choices.filter((choice) => !WITH_A_FORM.includes(choice)).map((choice) => button(choice)),
    choices.includes("edit") && h(Action, { key: "edit", onClick: () => setIsEditing(!isEditing) }, isEditing ? "cancel" : "edit"),
  ];
  const origin = [entry.day && date(entry.day), entry.chat && `chat ${entry.chat}`, entry.text && entry.title];
  return h(
    Row,
    { actions },
    h(Line, null, h(Tag, { word: entry.decision || entry.kind }), !entry.text && h("span", null, entry.title)),
    entry.text && h(Quote, null, entry.text),
    entry.quotation && h("p", null, "You said ", h("q", null, entry.quotation)),
    h(Dim, null, origin.filter(Boolean).join(" · ")),
    isEditing && h(Editor, { text: entry.text, busy, onSave: (text) => decide("edit", text) }),
    choices.includes("answer") && h(Ask, { label: "Your answer", button: "Answer", busy, onSubmit: (text) => decide("answer", text) }),
    choices.includes("follow-up") && h(Line, null, h("p", null, entry.follow_up), button("follow-up", "yes")),
    h(Failure, deciding),
  );
}

function Editor({ text, busy, onSave }) {
  const [edited, setEdited] = React.useState(text);
  return h(
    React.Fragment,
    null,
    h("textarea", { "aria-label": "The new text", autoFocus: true, rows: 4, value: edited, onChange: (event) => setEdited(event.target.value) }),
    h(Line, null, h(Action, { disabled: busy || !edited.trim(), onClick: () => onSave(edited) }, "Save")),
  );
}
