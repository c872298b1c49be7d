// Comforts for tables and figures. Without them, a page still has all of its content.
const LONG = 12; // rows
const MAX_PINNED = 0.6; // of a table's visible width
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
const headersOf = (table) => [...(table.tHead?.rows[0]?.cells ?? [])];
const cellsUnder = (table, header) => [...table.rows].flatMap((row) => row.cells[header.cellIndex] ?? []);

function scrollBox(table) {
  if (!table.parentElement.matches(".scroll")) {
    table.before(make("div", { className: "scroll" }));
    table.previousSibling.append(table);
  }
  return table.parentElement;
}

// Note the table's least width in em, from which the styles take a font size that fits a phone or paper.
function measure(table) {
  table.style.cssText = "width: 0; min-width: 0";
  table.style.cssText = `--ems: ${table.offsetWidth / parseFloat(getComputedStyle(table).fontSize)}`;
}

// The speedup and all columns after it stay at the right edge while the rest scrolls, if they leave it room.
function pinAnswer(table, box, overflows) {
  const headers = headersOf(table);
  const start = headers.findIndex((header) => header.textContent === "speedup");
  if (start < 1) return;
  const answer = headers.slice(start);
  const widths = answer.map((header) => header.getBoundingClientRect().width);
  let right = widths.reduce((sum, width) => sum + width);
  const isPinned = overflows && right < MAX_PINNED * box.clientWidth;
  answer.forEach((header, n) => {
    right -= widths[n];
    for (const cell of cellsUnder(table, header)) {
      cell.classList.toggle("pinned", isPinned);
      cell.style.right = isPinned ? `${right}px` : "";
    }
  });
}

// Part of a number would read as another number, so a column of them is blurred until it is wholly in view.
function blurCutNumbers(table, box) {
  const view = box.getBoundingClientRect();
  const end = table.querySelector(".pinned")?.getBoundingClientRect().left ?? view.right;
  for (const header of headersOf(table)) {
    const { left, right, width } = header.getBoundingClientRect();
    const isNumeric = header.style.textAlign !== "left" && width < end - view.left;
    const isCut = isNumeric && !header.matches(".pinned") && (left < view.left - 2 || right > end + 2);
    if (isCut === header.matches(".cut")) continue;
    for (const cell of cellsUnder(table, header)) cell.classList.toggle("cut", isCut);
  }
}

// A table that overflows says so, and can be scrolled with the keyboard.
function watchOverflow(table, box) {
  const hint = make("p", { className: "hint", textContent: "Scroll sideways for more ↔", hidden: true });
  box.before(hint);
  box.onscroll = () => blurCutNumbers(table, box);
  const observer = new ResizeObserver(() => {
    const overflows = box.scrollWidth > box.clientWidth + 1;
    hint.hidden = !overflows;
    if (overflows) box.tabIndex = 0;
    else box.removeAttribute("tabindex");
    pinAnswer(table, box, overflows);
    blurCutNumbers(table, box);
  });
  observer.observe(box);
  observer.observe(table);
}

function addFilter(table, box) {
  const rows = [...table.tBodies[0].rows];
  const columns = columnsOf(rows, headersOf(table));
  const input = make("input", { type: "search", placeholder: "Filter rows, as in fa=1", ariaLabel: "Filter rows" });
  const count = make("output", { value: `${rows.length} rows` });
  input.oninput = () => (count.value = filterRows(rows, columns, input.value));
  const tools = make("p", { className: "filter" });
  tools.append(input, count);
  box.before(tools);
}

const compareText = new Intl.Collator("en", { numeric: true }).compare;

function compareCells(a, b) {
  const amountOf = (text) => quantityOf(text)?.amount ?? parseFloat(text);
  const difference = amountOf(a) - amountOf(b);
  const differAsNumbers = difference !== 0 && !Number.isNaN(difference);
  return differAsNumbers ? difference : compareText(a, b);
}

function addSorting(table) {
  const body = table.tBodies[0];
  const headers = headersOf(table);
  for (const header of headers.filter((header) => header.textContent)) {
    // The name stays outside the button, so that it can be selected and copied as text.
    header.append(make("button", { ariaLabel: `Sort by ${header.textContent}` }));
    header.onclick = (event) => {
      if (event.target === header && !getSelection().isCollapsed) return;
      table.closest(".table")?.querySelector(".order")?.remove();
      const sign = header.ariaSort === "ascending" ? -1 : 1;
      for (const other of headers) other.ariaSort = null;
      header.ariaSort = sign > 0 ? "ascending" : "descending";
      const textOf = (row) => row.cells[header.cellIndex].textContent;
      body.append(...[...body.rows].sort((a, b) => sign * compareCells(textOf(a), textOf(b))));
    };
  }
}

// A dialog closes on Escape by itself, and gives the focus back.
function enlarge(image) {
  const dialog = make("dialog", { ariaLabel: "The figure, enlarged" });
  dialog.style.setProperty("--shape", image.width / image.height);
  dialog.append(make("button", { textContent: "Close" }), image.cloneNode());
  dialog.onclick = () => dialog.close();
  dialog.onclose = () => dialog.remove();
  document.body.append(dialog);
  dialog.showModal();
  dialog.scrollLeft = (dialog.scrollWidth - dialog.clientWidth) / 2;
}

for (const table of document.querySelectorAll("main table")) {
  const box = scrollBox(table);
  const isFlat = table.tHead?.rows.length === 1 && !table.querySelector("[rowspan]");
  if (isFlat && table.tBodies[0]?.rows.length > LONG) {
    box.classList.add("long");
    addFilter(table, box);
    addSorting(table);
  }
  measure(table);
  watchOverflow(table, box);
}

for (const image of document.querySelectorAll("figure img")) {
  const button = make("button", { className: "enlarge", textContent: "Enlarge" });
  button.onclick = image.onclick = () => enlarge(image);
  image.after(button);
}
