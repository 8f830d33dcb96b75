const order = new Intl.Collator("en", { numeric: true });

for (const heading of document.querySelectorAll(".sortable th")) {
  heading.addEventListener("click", () => {
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    const body = heading.closest("table").tBodies[0];
    const text = (row) => row.cells[heading.cellIndex].textContent.trim();
    body.append(...[...body.rows].sort((a, b) => sign * order.compare(text(a), text(b))));
    for (const other of heading.parentNode.cells) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
  });
}

// A long trace opens at its end, where the difference is.
function showDifferences(within) {
  for (const waves of within.querySelectorAll(".waves")) waves.scrollLeft = waves.scrollWidth;
}
addEventListener("hashchange", () => showDifferences(document));
addEventListener("toggle", (event) => showDifferences(event.target), true);
showDifferences(document);
