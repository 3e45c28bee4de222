// Every table can be sorted, searched, copied and downloaded.
const SHOWN = 200, SEARCHED_FROM = 9, LONGEST_CELL = 32000;
const alphabet = new Intl.Collator("en", { numeric: true });
const leadingNumber = (text) => parseFloat(text.replace("−", "-").replace(/[≤,\s]/g, ""));
const searchable = (text) => text.toLowerCase().replaceAll("−", "-");
const withOverlay = new Set(JSON.parse(document.getElementById("overlays")?.textContent ?? "[]"));

// A spreadsheet would run some texts as formulas.
function tsvCell(text) {
  const plain = text.replace(/\s+/g, " ").replaceAll("−", "-");
  return /^[=+\-@"]/.test(plain) && !/^-[\d.,[\] -]+$/.test(plain) ? `'${plain}` : plain;
}

// Excel takes 32,767 characters in a cell, so a longer list goes on in the rows below.
function tsvLines(texts) {
  const parts = texts.map((text) => text.length <= LONGEST_CELL ? [text] : text.match(new RegExp(`[^]{1,${LONGEST_CELL}}(?: |$)|[^]{1,${LONGEST_CELL}}`, "g")));
  const rows = Array.from({ length: Math.max(...parts.map((part) => part.length)) }, (_, at) => parts.map((part) => part[at] ?? ""));
  return rows.map((row) => row.map(tsvCell).join("\t") + "\n").join("");
}

// A download is named after the heading above its table, and no two alike.
const titles = [...document.querySelectorAll("h2, h3, h4, details:not(.rest) > summary")], downloads = new Map();
function fileName(box) {
  const above = titles.findLast((title) => title.compareDocumentPosition(box) & Node.DOCUMENT_POSITION_FOLLOWING && (!title.matches("summary") || title.parentElement.contains(box)));
  const name = (box.dataset.name ?? above.firstChild.textContent).toLowerCase().match(/[\p{L}\p{N}]+/gu)?.slice(0, 6).join("-") ?? "table";
  downloads.set(name, (downloads.get(name) ?? 0) + 1);
  return downloads.get(name) > 1 ? `${name}-${downloads.get(name)}.tsv` : `${name}.tsv`;
}

// A heading that is there more than once, such as q, is named after the last one before it that is not.
function columnNames(headings) {
  const texts = headings.map((heading) => heading.textContent);
  const isAlone = (text) => texts.indexOf(text) === texts.lastIndexOf(text);
  return texts.map((text, at) => isAlone(text) ? text : `${text} (${texts.slice(0, at).findLast(isAlone) ?? at + 1})`);
}

// A folded list counts in full.
function textOf(cell) {
  const summary = cell.querySelector("summary")?.textContent;
  return (summary ? cell.textContent.replace(` ${summary}`, ", ") : cell.textContent).trim();
}

// The slide's name leads to its picture: the one in the page if it has one, and else the file.
function linkPicture(row) {
  const slide = row.cells[0].textContent;
  if (!withOverlay.has(slide)) return;
  const link = element("a", { href: `slides/overlays/${slide}.jpg`, textContent: slide });
  link.addEventListener("click", (event) => {
    const picture = document.querySelector(`img[data-slide="${slide}"]`);
    if (!picture) return;
    event.preventDefault();
    enlarge(picture);
  });
  row.cells[0].replaceChildren(link);
}

// Long tables are data in the page, and only the rows in view are made. A cell is a text, or a text and its exact value.
function recordsOf(table, headings) {
  const data = table.parentElement.querySelector("script");
  if (data) {
    return JSON.parse(data.textContent).map((cells) => ({
      texts: cells.map((cell) => Array.isArray(cell) ? cell[0] : cell),
      values: cells.map((cell) => Array.isArray(cell) ? cell[1] : undefined),
      get row() {
        const row = element("tr");
        this.texts.forEach((textContent, at) => row.append(element("td", { textContent, className: headings[at].className })));
        return row;
      },
    }));
  }
  return [...table.tBodies[0]?.rows ?? []].map((row) => ({
    row,
    texts: [...row.cells].flatMap((cell) => [textOf(cell), ...Array(cell.colSpan - 1).fill("")]),
    values: [...row.cells].flatMap((cell) => [cell.querySelector("data")?.value, ...Array(cell.colSpan - 1)]),
  }));
}

// A heading sorts by its column, with blanks last. Words in the search must all be there; commas give alternatives.
// Until a column is sorted, a row whose name is what was typed comes first, and then those whose name starts with it.
const redraws = [...document.querySelectorAll(".scroll > table:has(thead)")].map((table) => {
  const headings = [...table.tHead.rows[0].cells];
  const records = recordsOf(table, headings);
  const body = table.tBodies[0] ?? table.createTBody();
  const search = element("input", { type: "search", placeholder: "Search", ariaLabel: "Search this table" });
  const count = element("output", { className: "soft" });
  const all = element("button", { textContent: "Show all", hidden: true });
  let limit = SHOWN, matches = records;
  const draw = () => {
    const wanted = searchable(search.value).split(",").map((part) => part.split(/\s+/).filter(Boolean)).filter((words) => words.length);
    const closeness = ({ texts }) => Math.max(...wanted.map((words) => {
      const [name, typed] = [searchable(texts[0]), words.join(" ")];
      return (name === typed) + name.startsWith(typed);
    }));
    matches = !wanted.length ? records : records.filter(({ texts }) => {
      const text = searchable(texts.join(" "));
      return wanted.some((words) => words.every((word) => text.includes(word)));
    });
    if (wanted.length && !table.querySelector("[aria-sort]")) matches.sort((first, second) => closeness(second) - closeness(first));
    const rows = document.createDocumentFragment();
    matches.slice(0, limit).forEach((record) => rows.append(record.row));
    body.replaceChildren(rows);
    for (const list of body.querySelectorAll("details")) list.open = wanted.flat().some((word) => searchable(list.textContent).includes(word));
    for (const row of table.parentElement.id === "ranking" ? body.rows : []) [...row.cells].forEach((cell, at) => { cell.dataset.heading = headings[at].textContent; });
    if (table.parentElement.matches(".pictured")) [...body.rows].forEach(linkPicture);
    const [matching, total] = [matches, records].map((list) => list.length.toLocaleString("en"));
    all.hidden = matches.length <= limit;
    count.textContent = (wanted.length ? `${matching} of ${total} rows` : `${total} rows`) + (all.hidden ? "" : `; the first ${limit} are shown`);
    if (!matches.length && table.parentElement.dataset.none) count.textContent += `. ${table.parentElement.dataset.none}`;
  };
  all.addEventListener("click", () => {
    limit = Infinity;
    draw();
  });
  headings.forEach((heading, at) => {
    if (records.length < 2 || !heading.textContent) return;
    const button = element("button", { textContent: heading.textContent, title: "Sort" });
    heading.dataset.heading = heading.textContent;
    heading.replaceChildren(button);
    button.addEventListener("click", () => {
      const sign = heading.ariaSort === "ascending" ? -1 : 1;
      headings.forEach((other) => other.removeAttribute("aria-sort"));
      heading.ariaSort = sign > 0 ? "ascending" : "descending";
      const numeric = heading.classList.contains("number");
      const key = ({ texts, values }) => numeric ? Number(values[at] ?? leadingNumber(texts[at] ?? "")) : texts[at] || NaN;
      records.sort((first, second) => {
        const [a, b] = [key(first), key(second)];
        if (Number.isNaN(a) || Number.isNaN(b)) return Number.isNaN(a) - Number.isNaN(b);
        return sign * (numeric ? a - b : alphabet.compare(a, b));
      });
      draw();
      table.parentElement.scrollTop = 0;
    });
  });
  const bar = element("p", { className: "search" });
  if (records.length >= SEARCHED_FROM || table.querySelector("details")) bar.append(search, " ", count, " ", all);
  search.addEventListener("input", draw);
  const lines = () => [columnNames(headings), ...matches.map(({ texts }) => texts)];
  bar.append(takeAway(() => lines().map(tsvLines).join(""), fileName(table.parentElement)));
  table.parentElement.before(bar);
  return draw;
});
redraws.forEach((draw) => draw());
