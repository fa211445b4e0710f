// What the screens share. All text reaches the page as React children, so it is never markup.
export const SDK = window.__HERMES_PLUGIN_SDK__;
const { Button, Card, CardContent, CardHeader, CardTitle, Input } = SDK.components;

export const { React } = SDK;
export const { TabsList, TabsTrigger } = SDK.components;
export const h = React.createElement;

const TONES = {
  success: ["on", "ok", "quoted", "injected", "indexed", "erased", "kept"],
  warning: ["late", "skipped", "unavailable", "warning", "found", "retracted", "trial"],
  failure: ["broken", "failed", "error"],
};

export const number = (value) => value.toLocaleString();
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const date = (day) => new Date(`${day}T12:00`).toLocaleDateString([], { month: "short", day: "numeric" });
export const clock = (seconds) =>
  new Date(seconds * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

function watchAddress(changed) {
  addEventListener("hashchange", changed);
  return () => removeEventListener("hashchange", changed);
}

// Returns the view in the address, such as ["cost", "7"] for #cost/7, and a function that changes it.
export function useView() {
  const hash = React.useSyncExternalStore(watchAddress, () => location.hash);
  return [hash.slice(1).split("/"), (...parts) => (location.hash = parts.join("/"))];
}

export function Tag({ word, children = word }) {
  const tone = Object.keys(TONES).find((key) => TONES[key].includes(word));
  return h("span", { className: "memhub-tag", "data-tone": tone }, children);
}

export const Action = (props) => h(Button, { size: "sm", outlined: true, type: "button", ...props });
export const Dim = ({ children }) => h("p", { className: "memhub-dim" }, children);
export const Line = ({ children }) => h("div", { className: "memhub-line" }, children);
export const Quote = ({ children }) => h("pre", { className: "memhub-quote" }, children);

// Shows one of memhub's messages, in which backticks mark a command or a setting.
export function Words({ children, ...props }) {
  const parts = children.split(/`([^`]+)`/);
  return h("p", props, ...parts.map((part, index) => (index % 2 ? h("code", null, part) : part)));
}

export function Panel({ title, actions, children }) {
  const heading = h(Line, null, h(CardTitle, null, title), h("div", { className: "memhub-actions" }, actions));
  return h(
    Card,
    { role: "region", "aria-label": title },
    h(CardHeader, null, heading),
    h(CardContent, { className: "memhub-stack" }, children),
  );
}

// Shows one entry of a list, with its buttons at the side.
export function Row({ actions, children }) {
  return h(
    "div",
    { className: "memhub-row" },
    h("div", { className: "memhub-body" }, children),
    actions && h("div", { className: "memhub-actions" }, actions),
  );
}

export const Failure = ({ error }) =>
  error ? h(Words, { role: "alert", className: "memhub-failure" }, error) : null;

// Shows a request's failure, or that it is running, or else `children(data)`.
export function Result({ of, waiting = "Loading…", children }) {
  if (of.error) {
    const again = of.reload && h(Action, { onClick: of.reload }, "Try again");
    return h(Row, { actions: again }, h(Failure, of));
  }
  if (of.data) return children(of.data);
  return of.busy ? h("p", { role: "status", className: "memhub-dim" }, waiting) : null;
}

export function Ask({ label, button, busy, onSubmit, onEdit }) {
  const [text, setText] = React.useState("");
  function submit(event) {
    event.preventDefault();
    onSubmit(text);
  }
  function edit(event) {
    setText(event.target.value);
    onEdit?.();
  }
  return h(
    "form",
    { className: "memhub-ask", onSubmit: submit },
    h(Input, { value: text, onChange: edit, placeholder: label, "aria-label": label, readOnly: busy }),
    h(Action, { type: "submit", disabled: busy || !text.trim() }, button),
  );
}
