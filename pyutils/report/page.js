"use strict";

// Each group of buttons, or menu, shows one of the panes that follow it.
for (const tabs of document.querySelectorAll(".tabs")) {
  const buttons = [...tabs.querySelectorAll("button")];
  const panes = [...tabs.nextElementSibling.children];
  const show = (chosen) => panes.forEach((pane, at) => {
    buttons[at]?.setAttribute("aria-pressed", at === chosen);
    pane.hidden = at !== chosen;
  });
  tabs.addEventListener("change", (event) => show(event.target.selectedIndex));
  buttons.forEach((button, at) => button.addEventListener("click", () => show(at)));
  show(0);
}

const SHOWN = 200, SEARCHED_FROM = 9;
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
const alphabet = new Intl.Collator("en", { numeric: true });
const leadingNumber = (text) => parseFloat(text.replace("−", "-").replace(/[≤,\s]/g, ""));

// Long tables are data in the page, as lists of texts, and only the rows in view are made.
function recordsOf(table, headings) {
  const data = table.parentElement.querySelector("script");
  if (data) {
    return JSON.parse(data.textContent).map((texts) => ({
      texts,
      get row() {
        const row = element("tr");
        texts.forEach((textContent, at) => row.append(element("td", { textContent, className: headings[at].className })));
        return row;
      },
    }));
  }
  return [...table.tBodies[0]?.rows ?? []].map((row) => ({
    row,
    texts: [...row.cells].flatMap((cell) => [cell.textContent.trim(), ...Array(cell.colSpan - 1).fill("")]),
  }));
}

// A heading sorts by its column, with blanks last. Words in the search must all be there; commas give alternatives.
const redraws = [...document.querySelectorAll(".scroll > table:has(thead)")].map((table) => {
  const headings = [...table.tHead.rows[0].cells];
  const records = recordsOf(table, headings);
  const body = table.tBodies[0] ?? table.createTBody();
  const search = element("input", { type: "search", placeholder: "Search", ariaLabel: "Search this table" });
  const count = element("output", { className: "soft" });
  const draw = () => {
    const wanted = search.value.toLowerCase().split(",").map((part) => part.split(/\s+/).filter(Boolean)).filter((words) => words.length);
    const matches = records.filter(({ texts }) => {
      const text = texts.join(" ").toLowerCase();
      return !wanted.length || wanted.some((words) => words.every((word) => text.includes(word)));
    });
    body.replaceChildren(...matches.slice(0, SHOWN).map((record) => record.row));
    const [found, all] = [matches, records].map((list) => list.length.toLocaleString("en"));
    count.textContent = (wanted.length ? `${found} of ${all} rows` : `${all} rows`) + (matches.length > SHOWN ? `; the first ${SHOWN} are shown` : "");
  };
  headings.forEach((heading, at) => {
    if (records.length < 2 || !heading.textContent) return;
    const button = element("button", { textContent: heading.textContent, title: "Sort" });
    heading.replaceChildren(button);
    button.addEventListener("click", () => {
      const sign = heading.ariaSort === "ascending" ? -1 : 1;
      headings.forEach((other) => other.removeAttribute("aria-sort"));
      heading.ariaSort = sign > 0 ? "ascending" : "descending";
      const numeric = heading.classList.contains("number");
      const key = ({ texts }) => numeric ? leadingNumber(texts[at] ?? "") : texts[at] || NaN;
      records.sort((first, second) => {
        const [a, b] = [key(first), key(second)];
        if (Number.isNaN(a) || Number.isNaN(b)) return Number.isNaN(a) - Number.isNaN(b);
        return sign * (numeric ? a - b : alphabet.compare(a, b));
      });
      draw();
    });
  });
  if (records.length >= SEARCHED_FROM) {
    table.parentElement.before(element("p", { className: "search" }));
    table.parentElement.previousElementSibling.append(search, " ", count);
    search.addEventListener("input", draw);
  }
  return draw;
});
redraws.forEach((draw) => draw());

// Paper cannot be clicked, so what is folded away is printed too, but for the lists of every slide.
let folded = [];
addEventListener("beforeprint", () => {
  folded = [...document.querySelectorAll("details:not([open], .long)")];
  folded.forEach((part) => { part.open = true; });
});
addEventListener("afterprint", () => folded.forEach((part) => { part.open = false; }));
