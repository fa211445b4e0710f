// What is muted, and the button that changes it.
import { useAction, useRead } from "./requests.js";
import { Action, Dim, Failure, Panel, React, Result, Row, h } from "./ui.js";

const Mutes = React.createContext(null);

export const withMutes = (Screen) => () => h(Mutes.Provider, { value: useRead("muted") }, h(Screen));

const plain = (name) => name.normalize().toLowerCase().replace(/\/$/, "");

export function MuteButton({ plugin, source }) {
  const mutes = React.useContext(Mutes);
  const own = (mutes.data?.muted ?? []).filter((each) => each.plugin === plugin).map((each) => plain(each.source));
  const verb = own.includes(plain(source)) ? "Unmute" : "Mute";
  const action = useAction(verb.toLowerCase());
  if (verb === "Mute" && own.some((entry) => plain(source).startsWith(`${entry}/`))) {
    return h(Dim, null, "Its folder is muted");
  }
  const onClick = () => action.run({ plugin, source }).then(mutes.reload);
  const disabled = action.busy || mutes.busy;
  return h(
    React.Fragment,
    null,
    h(Failure, action),
    h(Action, { onClick, disabled, "aria-label": `${verb} ${source}` }, verb),
  );
}

export function MutedList() {
  const row = (each) =>
    h(Row, { key: `${each.plugin}/${each.source}`, actions: h(MuteButton, each) }, each.source, h(Dim, null, each.plugin));
  const none = h(Dim, null, "Nothing is muted. Mute a note from a turn to stop it being injected. Tools will still find it.");
  const list = ({ muted }) => (muted.length ? muted.map(row) : none);
  return h(Panel, { title: "Muted" }, h(Result, { of: React.useContext(Mutes) }, list));
}
