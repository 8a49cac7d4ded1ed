const table = document.querySelector("#departments table");
const rows = [...table.tBodies[0].rows];
const headings = [...table.tHead.rows[0].cells];

headings.forEach((heading, column) => {
  heading.querySelector("button").addEventListener("click", () => {
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    headings.forEach((other) => other.removeAttribute("aria-sort"));
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    const text = (row) => row.cells[column].textContent.trim();
    const number = (row) => parseFloat(text(row).replaceAll(",", ""));
    // A cell with no figure goes last either way.
    const order = heading.classList.contains("name")
      ? (a, b) => sign * text(a).localeCompare(text(b), document.documentElement.lang)
      : (a, b) => isNaN(number(a)) - isNaN(number(b)) || sign * (number(a) - number(b)) || 0;
    table.tBodies[0].append(...rows.sort(order));
  });
});

document.querySelector("#departments input")?.addEventListener("input", ({ target }) => {
  const wanted = target.value.trim().toLowerCase();
  for (const row of rows) row.hidden = !row.cells[0].textContent.toLowerCase().includes(wanted);
});
