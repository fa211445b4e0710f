// Hermes loads this script on every page, so the screens are fetched only when the tab is opened.
(() => {
  const { React } = window.__HERMES_PLUGIN_SDK__;
  const h = React.createElement;
  const url = new URL("page.js", document.currentScript.src);
  const Missing = () => h("p", { role: "alert" }, "The tab did not load. Run memhub install, then reload.");
  const Page = React.lazy(() => import(url).catch(() => ({ default: Missing })));
  window.__HERMES_PLUGINS__.register("memhub", () =>
    h(React.Suspense, { fallback: h("p", null, "Loading…") }, h(Page)),
  );
})();
