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

// Thousands of genes are kept as data, and only the first matches become rows.
for (const box of document.querySelectorAll(".genes")) {
  const SHOWN = 100;
  const genes = JSON.parse(box.querySelector("script").textContent);
  const [input, body, count] = ["input", "tbody", "output"].map((tag) => box.querySelector(tag));
  const p = (value) => value === null ? "" : value < 0.001 ? value.toExponential(1) : String(value);
  const signed = (value) => value.toFixed(2).replace("-", "−");
  const search = () => {
    const wanted = input.value.toLowerCase().split(/[\s,]+/).filter(Boolean);
    const matches = genes.filter(([gene]) => !wanted.length || wanted.some((word) => gene.toLowerCase().includes(word)));
    body.replaceChildren();
    for (const [gene, q, qSite, test, contrast, effect, low, high] of matches.slice(0, SHOWN)) {
      const row = body.insertRow();
      const texts = [gene, test === contrast ? test : `${test} ${contrast}`];
      const numbers = [`${signed(effect)} [${signed(low)}, ${signed(high)}]`, p(q), p(qSite)];
      for (const textContent of texts) Object.assign(row.insertCell(), { textContent });
      for (const textContent of numbers) Object.assign(row.insertCell(), { textContent, className: "number" });
    }
    count.textContent = `${Math.min(matches.length, SHOWN)} of ${matches.length.toLocaleString("en")} genes`;
  };
  input.addEventListener("input", search);
  search();
}
