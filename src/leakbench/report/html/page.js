"use strict";
// The page is whole without this script, which only hides and opens cases.
const filters = document.getElementById("filters");
if (filters) {
  const search = filters.querySelector("input");
  const selects = [...filters.querySelectorAll("select")];
  const toggle = filters.querySelector("button");
  const status = filters.querySelector("[role=status]");
  const fold = (text) =>
    text.normalize("NFKD").replace(/\p{M}/gu, "").replace(/\s+/g, " ").toLowerCase();
  const cases = [...document.querySelectorAll(".cases > details")].map((element) => ({
    element,
    tags: new Set(element.dataset.tags.split(" ")),
  }));
  // Headings are left out, since every case has the same ones.
  const textOf = (each) =>
    (each.text ??= [...each.element.querySelectorAll("summary, .text, td")]
      .map((part) => fold(part.textContent))
      .join("\n"));

  // A short list at first, so that the sections below it stay within reach.
  let most = 25;
  const more = document.getElementById("more");

  const apply = () => {
    const query = fold(search.value).trim();
    const tags = selects.map((select) => select.value).filter(Boolean);
    let shown = 0;
    for (const each of cases) {
      const matches =
        tags.every((tag) => each.tags.has(tag)) && (!query || textOf(each).includes(query));
      shown += matches;
      each.element.hidden = !matches || shown > most;
    }
    more.hidden = shown <= most;
    more.textContent = `Show the other ${shown - most}`;
    status.textContent =
      query || tags.length ? `Matching: ${shown} of the ${cases.length} on this page.` : "";
  };

  toggle.addEventListener("click", () => {
    const open = toggle.textContent === "Open all";
    for (const { element } of cases) element.open = open && !element.hidden;
    toggle.textContent = open ? "Close all" : "Open all";
  });
  more.addEventListener("click", () => {
    most = Infinity;
    apply();
  });
  filters.addEventListener("input", apply);
  apply();
  filters.hidden = false;
}

// A table that scrolls sideways must be reachable by keyboard.
const sizes = new ResizeObserver((changed) => {
  for (const { target } of changed) {
    if (target.scrollWidth > target.clientWidth) target.tabIndex = 0;
    else target.removeAttribute("tabindex");
  }
});
for (const each of document.querySelectorAll("section > .block > .scroll")) sizes.observe(each);
