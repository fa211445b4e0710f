// The tab's frame: the screens, and the profile that they act on.
import { Cost } from "./cost.js";
import { Forget } from "./forget.js";
import { Health } from "./health.js";
import { withMutes } from "./mutes.js";
import { Pins } from "./pins.js";
import { Profile, shownProfile } from "./requests.js";
import { Review } from "./review.js";
import { Try, Turns } from "./turns.js";
import { Dim, Failure, Line, React, TabsList, TabsTrigger, h, useView } from "./ui.js";

const SCREENS = {
  Health,
  Turns: withMutes(Turns),
  Try: withMutes(Try),
  Cost: withMutes(Cost),
  Pins,
  Review,
  Forget: withMutes(Forget),
};

export default function Page() {
  // Hermes mounts the page afresh whenever another profile is chosen.
  const [{ profile, error }, setProfile] = React.useState({});
  React.useEffect(() => void shownProfile().then(setProfile), []);
  const [[wanted], go] = useView();
  const screen = Object.keys(SCREENS).find((name) => name.toLowerCase() === wanted) ?? "Health";
  const tab = (name) => {
    const active = name === screen;
    return h(TabsTrigger, { key: name, role: "tab", "aria-selected": active, active, onClick: () => go(name.toLowerCase()) }, name);
  };
  const tabs = h(TabsList, { role: "tablist", className: "memhub-tabs" }, Object.keys(SCREENS).map(tab));
  return h(
    "div",
    { className: "memhub" },
    h(Line, null, tabs, profile && h("div", { className: "memhub-actions" }, h(Dim, null, "Profile: ", h("strong", null, profile)))),
    h(Failure, { error }),
    profile && h(Profile.Provider, { value: profile }, h(SCREENS[screen])),
  );
}
