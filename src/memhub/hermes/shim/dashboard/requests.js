// Calling memhub's routes, through the dashboard's own signed-in fetch.
import { React, SDK } from "./ui.js";

export const Profile = React.createContext("");

// Resolves to {profile}, the name of the profile that Hermes is showing, or to {error}.
// The address cannot tell, because Hermes's own links drop `?profile=`. The path of the config
// file that Hermes would edit always follows its profile switcher.
export const shownProfile = () =>
  SDK.api.getConfigRaw().then(
    ({ path }) => ({ profile: path.match(/[\\/]profiles[\\/]([^\\/]+)[\\/][^\\/]+$/)?.[1] ?? "default" }),
    () => ({ error: "Hermes did not say which profile it is showing. Reload the page." }),
  );

async function request(profile, name, query, body) {
  const url = `/api/plugins/memhub/${name}?${new URLSearchParams({ ...query, profile })}`;
  const post = { method: "POST", headers: { "Content-Type": "application/json" } };
  try {
    return await SDK.fetchJSON(url, body && { ...post, body: JSON.stringify(body) });
  } catch (error) {
    throw new Error(explain(error.message));
  }
}

// fetchJSON throws "STATUS: BODY", or the browser's own words if there was no answer.
function explain(message) {
  const [, status, body] = message.match(/^(\d{3}): (.*)$/s) ?? [];
  if (body?.startsWith('{"error"')) return JSON.parse(body).error;
  if (!status) return "The dashboard does not answer. Check that `hermes dashboard` is running.";
  if (status === "401") return "You are not signed in. Reload the page.";
  if (status === "404" || status === "405") {
    return "The dashboard has not loaded memhub. Run `memhub install`, then restart `hermes dashboard`.";
  }
  return `The request failed with status ${status}. Run \`memhub --verbose status\` to see why.`;
}

// Returns a request's {data, error, busy}, and `send`, which resolves to the data or to undefined.
function useRequest(name) {
  const profile = React.useContext(Profile);
  const [state, setState] = React.useState({});
  const latest = React.useRef(0);
  async function send(query, body) {
    const number = ++latest.current;
    // What was read stays on screen while it is read again. The result of an action does not.
    setState(({ data }) => ({ data: body ? undefined : data, busy: true }));
    const next = await request(profile, name, query, body).then(
      (data) => ({ data }),
      (error) => ({ error: error.message }),
    );
    if (number === latest.current) setState(next);
    return next.data;
  }
  function clear() {
    latest.current++;
    setState({});
  }
  return { ...state, send, clear };
}

export function useRead(name, query = {}) {
  const { send, ...state } = useRequest(name);
  const reload = () => send(query);
  React.useEffect(() => void reload(), [JSON.stringify(query)]);
  return { ...state, reload };
}

export function useAction(name) {
  const { send, ...state } = useRequest(name);
  return { ...state, run: (body) => send({}, body) };
}
