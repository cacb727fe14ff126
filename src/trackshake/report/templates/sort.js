// A heading of a table.sortable sorts each body: down, then up, then back to the page's own order.
// A cell counts as its data-sort if it has one, else as its text. Blank cells stay last.
for (const table of document.querySelectorAll("table.sortable")) {
  const heads = [...table.tHead.rows[table.tHead.rows.length - 1].cells];
  const bodies = [...table.tBodies].map((body) => [body, [...body.rows]]);
  const alphabet = new Intl.Collator("en", { numeric: true });

  heads.forEach((head, column) => {
    const key = (row) => (row.cells[column]?.dataset.sort ?? row.cells[column]?.textContent ?? "").trim();
    const button = document.createElement("button");
    button.append(...head.childNodes);
    head.append(button);
    button.onclick = () => {
      const isNumeric = bodies.every(([, rows]) => rows.every((row) => !key(row) || !isNaN(parseFloat(key(row)))));
      const compare = isNumeric ? (a, b) => parseFloat(a) - parseFloat(b) : alphabet.compare;
      const turns = isNumeric ? ["descending", "ascending"] : ["ascending", "descending"];
      const order = turns[turns.indexOf(head.getAttribute("aria-sort")) + 1];
      for (const other of heads) other.removeAttribute("aria-sort");
      if (order) head.setAttribute("aria-sort", order);
      const sign = order === "ascending" ? 1 : -1;
      const rank = (a, b) => !key(a) - !key(b) || sign * compare(key(a), key(b)) || 0;
      for (const [body, rows] of bodies) body.append(...(order ? [...rows].sort(rank) : rows));
    };
  });
}
