// The filter of a long table. It takes words and conditions, and says so if it cannot use one.
const UNITS = {
  kib: ["bytes", 2 ** 10], mib: ["bytes", 2 ** 20], gib: ["bytes", 2 ** 30],
  k: ["count", 1e3], m: ["count", 1e6], b: ["count", 1e9], t: ["count", 1e12],
};
const COMPARISONS = { "<": (a, b) => a < b, "<=": (a, b) => a <= b, ">": (a, b) => a > b, ">=": (a, b) => a >= b };
const NUMBER = String.raw`[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?`;
const END = String.raw`(?=$|[\s,])`; // of a value
const MAX_LISTED = 6; // values in a message

class Refusal extends Error {}

const tidy = (text) => text.toLowerCase().replace(/\s+/g, " ").trim();
const escaped = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
const wildcard = (text) => text.split("*").map(escaped).join(".*");
const anyOf = (texts) => [...texts].sort((a, b) => b.length - a.length).map(escaped).join("|");

// The amount in a text such as `4.5 GiB` or `12.3 ± 0.1`, and what it measures. Null for any other text.
function quantityOf(text) {
  const [, number, unit] = tidy(text).match(`^(${NUMBER}) ?([a-zµ%/]*)(?: ±.*)?$`) ?? [];
  if (!number) return null;
  const [kind, factor] = Object.hasOwn(UNITS, unit) ? UNITS[unit] : [unit, 1];
  return { amount: number * factor, kind };
}

// Each column's texts, row by row. The rows' settings count as columns, also where they are not shown.
function columnsOf(rows, headers) {
  const fields = rows.map((row) => ({
    ...JSON.parse(row.dataset.settings ?? "{}"),
    ...Object.fromEntries([...row.cells].map((cell, n) => [headers[n].textContent, cell.textContent])),
  }));
  const withoutMarks = (text = "") => tidy(text).replace(/\*?( [▲▼])?$/, "");
  const columns = new Map();
  for (const name of Object.keys(fields[0])) {
    const key = columns.has(tidy(name)) ? `${tidy(name)} 2` : tidy(name); // `B` beside `b`
    columns.set(key, fields.map((row) => withoutMarks(row[name])));
  }
  return columns;
}

function rowsEqualTo(name, texts, value) {
  const pattern = new RegExp(`^${wildcard(value)}$`);
  const wanted = quantityOf(value);
  const isSameAmount = (found) => wanted && found?.kind === wanted.kind && found.amount === wanted.amount;
  const fits = texts.map((text) => pattern.test(text) || isSameAmount(quantityOf(text)));
  if (fits.some(Boolean)) return fits;
  const values = [...new Set(texts)].filter(Boolean);
  const listed = values.slice(0, MAX_LISTED).join(", ") + (values.length > MAX_LISTED ? ", …" : "");
  throw new Refusal(`No row has ${name}=${value}. There are: ${listed}. A * stands for any text.`);
}

function rowsCompared(name, texts, operator, values) {
  const limit = values.length === 1 && quantityOf(values[0]);
  if (!limit) throw new Refusal(`${name}${operator} needs one number, not "${values}".`);
  for (const text of texts.filter(Boolean)) {
    if (!quantityOf(text)) throw new Refusal(`${name} holds "${text}", which is no number.`);
    if (quantityOf(text).kind !== limit.kind) throw new Refusal(`Write the limit as ${name} is written: ${text}`);
  }
  return texts.map((text) => text !== "" && COMPARISONS[operator](quantityOf(text).amount, limit.amount));
}

function rowsMeeting(name, texts, operator, values) {
  if (operator in COMPARISONS) return rowsCompared(name, texts, operator, values);
  if (!["=", "==", "!="].includes(operator)) throw new Refusal(`Use =, !=, <, <=, > or >=, not "${operator}".`);
  const fits = values.map((value) => rowsEqualTo(name, texts, value));
  return texts.map((_, row) => fits.some((equal) => equal[row]) !== (operator === "!="));
}

// A word may be any part of a cell. One such as `fa=1` has to stand whole, as it does in a row's name.
function rowsContaining(lines, word) {
  const [, name] = word.match(/^(.*?)[=<>≤≥≠]/) ?? [];
  const fits = lines.map((line) => (name ? line.split(/[\s,]+/).includes(word) : !!line.match(wildcard(word))));
  if (fits.some(Boolean)) return fits;
  throw new Refusal(name ? `This table has no column "${name}".` : `No row has "${word}".`);
}

// For each word and condition of a query, which rows meet it.
function* testsIn(query, columns) {
  let rest = tidy(query);
  const take = (pattern) => {
    const found = rest.match(`^(?:${pattern})`);
    rest = rest.slice(found?.[0].length ?? 0);
    return found;
  };
  const all = [...columns.values()];
  const lines = all[0].map((_, row) => all.map((texts) => texts[row]).join(" "));

  while (take("[ ,:]*") && rest) {
    const [, name, operator] = take(`(${anyOf(columns.keys())}) ?([!=<>~≤≥≠]+) ?`) ?? [];
    if (!name) {
      const word = take("[^ ,:]+(?: ?[=<>]+ ?[^ ,:]*)?")[0];
      if (columns.has(word) && !all.some((texts) => texts.includes(word))) throw new Refusal(`"${word}" is a column. Write ${word}=VALUE.`);
      yield rowsContaining(lines, word.replaceAll(" ", ""));
      continue;
    }
    if (columns.has(`${name} 2`)) throw new Refusal(`Two columns are called "${name}".`);
    // A value can have spaces, and a list can have them after its commas, before what can only be a value.
    const known = `(?:${anyOf(new Set(columns.get(name).filter(Boolean)))})${END}`;
    const amount = `${NUMBER}(?: ?(?:${anyOf(Object.keys(UNITS))}))?${END}`;
    const pattern = `[^ ,=<>]*\\*[^ ,=<>]*${END}`;
    const values = [];
    do {
      const value = take(`${known}|${amount}|[^ ,]+`);
      if (!value) throw new Refusal(`${name}${operator} needs a value.`);
      values.push(value[0]);
    } while (take(` ?, ?(?=${known}|${amount}|${pattern})|,(?=[^ ,=<>]+${END})`));
    yield rowsMeeting(name, columns.get(name), operator, values);
  }
}

// Hide the rows that do not meet the query, and say what came of it. A refused query hides none.
function filterRows(rows, columns, query) {
  try {
    const tests = [...testsIn(query, columns)];
    rows.forEach((row, n) => (row.hidden = !tests.every((fits) => fits[n])));
    return `${rows.filter((row) => !row.hidden).length} of ${rows.length} rows`;
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    for (const row of rows) row.hidden = false;
    return `Not filtered. ${error.message}`;
  }
}
