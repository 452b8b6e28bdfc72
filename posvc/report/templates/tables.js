// Sorting a table by a column, and taking it away.

function makeSortable(sortable) {
  const headings = all("thead th", sortable);
  for (const [column, heading] of headings.entries()) {
    const text = (row) => row.cells[column].textContent.trim();
    const number = (row) => parseFloat(row.cells[column].dataset.value ?? text(row));
    const onclick = () => {
      const numeric = column > 0 && !heading.matches(".text") && all("tbody tr", sortable).some((row) => row.cells[column] && !isNaN(number(row)));
      const down = heading.ariaSort ? heading.ariaSort === "ascending" : numeric;
      for (const other of headings) other.ariaSort = null;
      heading.ariaSort = down ? "descending" : "ascending";
      const sign = down ? 1 : -1;
      for (const body of sortable.tBodies) {
        const rows = [...body.rows].filter((row) => row.cells.length > 1);
        const valueOf = (row) => (isNaN(number(row)) ? null : sign * number(row));
        body.append(...(numeric ? falling(rows, valueOf) : rows.sort((x, y) => sign * byName(text(y), text(x)))));
      }
    };
    heading.append(element("button", { type: "button", onclick }, ...heading.childNodes));
  }
}

let toastTimer;
function toast(text) {
  one("#toast").textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => one("#toast").replaceChildren(), 2500);
}

/** The button copies what the link beside it saves. */
async function copyTable(button) {
  const file = button.nextElementSibling;
  try {
    await navigator.clipboard.writeText(new TextDecoder().decode(bytesOf(file.href.split(",")[1])));
    toast(`Copied as ${button.textContent}`);
  } catch {
    toast("This browser does not allow copying, so the table is saved as a file");
    file.click();
  }
}
