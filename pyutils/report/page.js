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
  caption.after(element("a", { className: "take", href: caption.previousElementSibling.src, download, textContent: "Download" }));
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

// Paper cannot be clicked, so what is folded away is printed too, but for the lists of every slide.
let folded = [];
addEventListener("beforeprint", () => {
  folded = [...document.querySelectorAll("details:not([open], .long)")];
  folded.forEach((part) => { part.open = true; });
});
addEventListener("afterprint", () => folded.forEach((part) => { part.open = false; }));
