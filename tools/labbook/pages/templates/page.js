// Comforts for tables and figures. Without them, a page still has all of its content.
const LONG = 12; // rows
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

// Whatever overflows says so, and can be scrolled with the keyboard.
const overflows = new ResizeObserver((entries) => {
  for (const { target: box } of entries) {
    const isCut = box.scrollWidth > box.clientWidth + 1;
    box.previousElementSibling.hidden = !isCut;
    isCut ? (box.tabIndex = 0) : box.removeAttribute("tabindex");
  }
});

function scrollBox(content) {
  if (!content.parentElement.matches(".scroll")) {
    content.before(make("div", { className: "scroll" }));
    content.previousSibling.append(content);
  }
  const box = content.parentElement;
  box.before(make("p", { className: "hint", textContent: "Scroll sideways for more ↔", hidden: true }));
  overflows.observe(box);
  return box;
}

// The verdict, and the speedup left of it, stay at the right edge while the rest scrolls.
function pinAnswer(table) {
  const titles = [...(table.tHead?.rows[0]?.cells ?? [])].map((cell) => cell.textContent).reverse();
  for (const name of ["speedup", "verdict"].filter((name) => titles.includes(name))) {
    for (const row of table.rows) row.cells[row.cells.length - 1 - titles.indexOf(name)]?.classList.add(`pin-${name}`);
  }
}

function sortAndFilter(table, box) {
  const body = table.tBodies[0], rows = [...body.rows], titles = [...table.tHead.rows[0].cells];
  const words = rows.map((row) => [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase());
  const field = make("input", { type: "search", placeholder: "Filter rows", ariaLabel: "Filter rows" });
  const count = make("output", { value: `${rows.length} rows` });
  field.oninput = () => {
    const wanted = field.value.toLowerCase().split(/\s+/);
    rows.forEach((row, n) => (row.hidden = !wanted.every((word) => words[n].includes(word))));
    count.value = `${rows.filter((row) => !row.hidden).length} of ${rows.length} rows`;
  };
  const tools = make("p", { className: "filter" });
  tools.append(field, count);
  box.previousElementSibling.before(tools);

  const natural = new Intl.Collator("en", { numeric: true }).compare;
  titles.forEach((title, column) => {
    if (!title.textContent) return;
    title.replaceChildren(make("button", { textContent: title.textContent }));
    title.onclick = () => {
      const sign = title.ariaSort === "ascending" ? -1 : 1;
      for (const other of titles) other.ariaSort = null;
      title.ariaSort = sign > 0 ? "ascending" : "descending";
      const keyed = rows.map((row) => [row.cells[column].textContent, row]);
      keyed.sort(([a], [b]) => sign * (parseFloat(a) - parseFloat(b) || natural(a, b)));
      body.replaceChildren(...keyed.map(([, row]) => row));
    };
  });
}

for (const table of document.querySelectorAll("main table")) {
  const box = scrollBox(table);
  // pandas leaves the corner of a table empty, and an empty cell is no header.
  for (const corner of table.querySelectorAll("th:empty")) corner.replaceWith(make("td", { colSpan: corner.colSpan }));
  pinAnswer(table);
  if (table.tHead && table.tBodies[0]?.rows.length > LONG && !table.querySelector("[rowspan]")) sortAndFilter(table, box);
  // Its least width in em, from which the print style takes a font size that fits the paper.
  table.style.width = "0";
  table.style.setProperty("--ems", table.offsetWidth / parseFloat(getComputedStyle(table).fontSize));
  table.style.width = "";
}

for (const image of document.querySelectorAll("figure img")) {
  const box = scrollBox(image), button = make("button", { className: "enlarge", textContent: "Enlarge" });
  button.onclick = image.onclick = () => {
    button.textContent = box.classList.toggle("enlarged") ? "Shrink" : "Enlarge";
  };
  box.after(button);
}
