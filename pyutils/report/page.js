"use strict";

const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

// Two buttons that put some text on the clipboard, or in a file.
function takeAway(text, file) {
  const copy = element("button", { textContent: "Copy" });
  copy.addEventListener("click", async () => {
    copy.textContent = await navigator.clipboard.writeText(text()).then(() => "Copied", () => "Not allowed to copy");
    setTimeout(() => { copy.textContent = "Copy"; }, 2000);
  });
  const download = element("button", { textContent: "Download" });
  download.addEventListener("click", () => {
    element("a", { href: URL.createObjectURL(new Blob([text()])), download: file }).click();
  });
  const both = element("span", { className: "take" });
  both.append(copy, download);
  return both;
}

const methods = document.getElementById("methods-text");
methods.before(takeAway(() => [...methods.children].map((part) => part.textContent).join("\n\n") + "\n", "methods.txt"));
for (const caption of document.querySelectorAll("figcaption.file")) {
  const download = caption.textContent.match(/figures\/(.*\.svg)/)[1];
  caption.after(element("a", { className: "take", href: caption.parentElement.querySelector("img").src, download, textContent: "Download" }));
}

// A click or Enter enlarges a picture. A click, Escape or Back closes it.
const enlarged = document.getElementById("enlarged");
function enlarge({ src, alt, dataset }) {
  // The page holds a small picture of a slide. The large one is a file, which may not have been copied with it.
  const picture = element("img", { src: dataset.slide ? `slides/overlays/${dataset.slide}.jpg` : src, alt });
  picture.addEventListener("error", () => { picture.src = src; }, { once: true });
  enlarged.replaceChildren(picture, element("p", { className: "soft", textContent: `${alt}. Click or press Escape to close.` }));
  enlarged.showModal();
  history.pushState({ ...history.state, enlarged: true }, "");
}
addEventListener("popstate", () => history.state?.enlarged || enlarged.close());
enlarged.addEventListener("close", () => !enlarged.open && history.state?.enlarged && history.back());
for (const picture of document.images) {
  Object.assign(picture, { tabIndex: 0, role: "button" });
  picture.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    enlarge(picture);
  });
}
document.addEventListener("click", ({ target }) => {
  if (enlarged.contains(target)) enlarged.close();
  else if (target.matches("img")) enlarge(target);
  else if (target.matches("a[href^='#']")) unfold(target.hash);
});

function unfold(hash) {
  const part = document.getElementById(hash.slice(1));
  if (part?.matches("details")) part.open = true;
}
unfold(location.hash);

// Each group of buttons, or menu, shows one of the panes that follow it.
document.querySelectorAll(".tabs").forEach((tabs, group) => {
  const buttons = [...tabs.querySelectorAll("button")];
  const panes = [...tabs.nextElementSibling.children];
  const show = (chosen) => panes.forEach((pane, at) => {
    buttons[at]?.setAttribute("aria-pressed", at === chosen);
    pane.hidden = at !== chosen;
  });
  // The choice is kept with the page's entry in the history, for Back and for a reload.
  const menu = tabs.querySelector("select"), key = `tabs ${group}`;
  const choose = (at) => {
    history.replaceState({ ...history.state, [key]: at }, "");
    show(at);
  };
  menu?.setAttribute("autocomplete", "off");
  menu?.addEventListener("change", () => choose(menu.selectedIndex));
  buttons.forEach((button, at) => button.addEventListener("click", () => choose(at)));
  const chosen = history.state?.[key] ?? 0;
  if (menu) menu.selectedIndex = chosen;
  show(chosen);
});

// A box that hides some of its content says so.
for (const box of document.querySelectorAll(".scroll, .pan, ul.notice")) {
  const beside = box.matches(".pan") ? "the rest of the figure" : "more columns";
  const hint = element("div", { className: "soft sideways", textContent: `Scroll sideways for ${beside} →`, hidden: true });
  const rest = element("button", { className: "below", textContent: `More ${box.matches(".notice") ? "warnings" : "rows"} below ↓`, hidden: true });
  rest.addEventListener("click", () => box.classList.add("unfolded"));
  box.after(hint, rest);
  const watcher = new ResizeObserver(() => requestAnimationFrame(() => {
    hint.hidden = box.scrollWidth <= box.clientWidth + 1;
    rest.hidden = box.scrollHeight <= box.clientHeight + 1;
  }));
  [box, ...box.querySelectorAll(":scope > :is(table, img)")].forEach((part) => watcher.observe(part));
}

// A line must not break after the hyphen of 5.4e-05. It may between the parts of a long name, or inside a long part.
const LONG = 22, MARKED = new RegExp(String.raw`(\d(?:\.\d+)?e-\d+\b)|[^\s\d]\S{${LONG - 1},}`, "g");
function marked([textContent, isNumber]) {
  if (isNumber) return [element("span", { className: "whole", textContent })];
  return textContent.split(/(?<=[_+@:/])/).flatMap((part) => [
    part.length < LONG ? part : element("span", { className: "breakable", textContent: part }),
    element("wbr"),
  ]).slice(0, -1);
}
function markBreaks() {
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), texts = [];
  while (walker.nextNode()) texts.push(walker.currentNode);
  for (const text of texts.filter(({ parentElement }) => !parentElement.closest("script, option, .whole, .breakable, details:not([open])"))) {
    for (const match of [...text.data.matchAll(MARKED)].reverse()) {
      const word = text.splitText(match.index);
      word.splitText(match[0].length);
      word.replaceWith(...marked(match));
    }
  }
}

// Paper cannot be clicked, so what is folded away is printed too, but for long parts that the reader has not opened.
// Nor can it be scrolled, so a table whose words do not fit across it is made smaller.
const PAPER_PX = 680;
const folded = [];
addEventListener("beforeprint", () => {
  folded.push(...document.querySelectorAll("details:not([open], .long)"));
  folded.forEach((part) => { part.open = true; });
  markBreaks();
  document.body.classList.add("paper", "narrowest");
  const tables = [...document.querySelectorAll("table")], widths = tables.map((table) => table.offsetWidth);
  tables.forEach((table, at) => table.style.setProperty("--fit", Math.min(1, PAPER_PX / widths[at])));
  document.body.classList.remove("narrowest");
});
addEventListener("afterprint", () => {
  folded.splice(0).forEach((part) => { part.open = false; });
  document.body.classList.remove("paper");
});
