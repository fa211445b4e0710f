// The tab's frame: the screens, and the profile that they act on.
import { Cost } from "./cost.js";
import { Forget } from "./forget.js";
import { Health } from "./health.js";
import { withMutes } from "./mutes.js";
import { Profile } from "./requests.js";
import { Review } from "./review.js";
import { Try, Turns } from "./turns.js";
import { React, TabsList, TabsTrigger, h } from "./ui.js";

const SCREENS = {
  Health,
  Turns: withMutes(Turns),
  Try: withMutes(Try),
  Cost: withMutes(Cost),
  Review,
  Forget: withMutes(Forget),
};

// Hermes gives plugins its profile switcher's choice only through the address, which it updates
// after rendering and without an event.
function useProfile() {
  const [profile, setProfile] = React.useState(null);
  React.useEffect(() => {
    const read = () => setProfile(new URLSearchParams(location.search).get("profile") ?? "");
    const timer = setInterval(read, 100);
    return () => clearInterval(timer);
  }, []);
  return profile;
}

export default function Page() {
  const profile = useProfile();
  const [screen, setScreen] = React.useState("Health");
  const tab = (name) => {
    const active = name === screen;
    const onClick = () => setScreen(name);
    return h(TabsTrigger, { key: name, role: "tab", "aria-selected": active, active, onClick }, name);
  };
  return h(
    "div",
    { className: "memhub" },
    h(TabsList, { role: "tablist", className: "memhub-tabs" }, Object.keys(SCREENS).map(tab)),
    profile !== null && h(Profile.Provider, { value: profile, key: profile }, h(SCREENS[screen])),
  );
}
