// Returns whatever in the tab has less contrast than WCAG AA asks for: 4.5 for text, 3 for a chart.
(tab) => {
  const canvas = document.createElement("canvas").getContext("2d", { willReadFrequently: true });
  const ancestors = (element) => (element ? [...ancestors(element.parentElement), element] : []);

  // The canvas blends the layers, in whichever notation their colours come.
  function luminance(layers) {
    for (const [colour, opacity] of layers) {
      Object.assign(canvas, { fillStyle: colour, globalAlpha: opacity }).fillRect(0, 0, 1, 1);
    }
    const linear = (byte) => (byte <= 10 ? byte / 3294.6 : ((byte / 255 + 0.055) / 1.055) ** 2.4);
    const [red, green, blue] = [...canvas.getImageData(0, 0, 1, 1).data].map(linear);
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
  }

  function contrast(colour, element) {
    const styles = ancestors(element).map((each) => getComputedStyle(each));
    const page = styles[0].getPropertyValue("--background-base");
    const behind = [[page, 1], ...styles.map((style) => [style.backgroundColor, 1])];
    const opacity = styles.reduce((product, style) => product * style.opacity, 1);
    const both = [luminance(behind), luminance([...behind, [colour, opacity]])];
    return (Math.max(...both) + 0.05) / (Math.min(...both) + 0.05);
  }

  const hasText = (element) => [...element.childNodes].some((node) => node.nodeType === 3 && node.data.trim());
  const all = (selector) => [...tab.querySelectorAll(selector)].filter((each) => each.checkVisibility() && !each.closest(":disabled"));
  return [
    ...all("*").filter(hasText).map((each) => [each.textContent, contrast(getComputedStyle(each).color, each), 4.5]),
    ...all("[placeholder]").map((each) => [each.placeholder, contrast(getComputedStyle(each, "::placeholder").color, each), 4.5]),
    ...all(".memhub-swatch").map((each) => [each.style.background, contrast(each.style.background, each.parentElement), 3]),
  ].filter(([, ratio, least]) => ratio < least);
}
