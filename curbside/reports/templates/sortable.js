// A heading's button sorts its table: first with the greatest number or the first word on top, and then the other way.
const words = new Intl.Collator(undefined, {numeric: true});

document.addEventListener("click", event => {
  const heading = event.target.closest(".sortable th button")?.closest("th");
  if (!heading) return;
  const table = heading.closest("table"), body = table.tBodies[0], cell = row => row.cells[heading.cellIndex];
  const numeric = "value" in cell(body.rows[0]).dataset;
  const key = row => numeric ? cell(row).dataset.value : cell(row).textContent.trim();
  const descending = heading.hasAttribute("aria-sort") ? heading.getAttribute("aria-sort") === "ascending" : numeric;
  const compare = (a, b) => (numeric ? a - b : words.compare(a, b)) * (descending ? -1 : 1);
  // An empty cell goes last either way, and equal cells stay in the order of their rank.
  const rank = row => row.cells[0].textContent;
  body.append(...[...body.rows].sort((a, b) => !key(a) - !key(b) || compare(key(a), key(b)) || rank(a) - rank(b)));
  for (const other of table.tHead.rows[0].cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
});
