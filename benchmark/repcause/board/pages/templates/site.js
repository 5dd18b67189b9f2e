// The address holds the whole view, as in ?filter=janus&sort-0=Method&order-0=ascending.
// Every control only changes the address, and `show` then makes the page agree with it.
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const search = document.querySelector("search input");
const tables = all(".sortable table");
const rowsAtFirst = tables.map((table) => [...table.tBodies[0].rows]);
const titleOf = (header) => header.querySelector("button").textContent;

function go(changes, state = null, replace = false) {
  const address = new URL(location);
  for (const [key, value] of Object.entries(changes)) {
    if (value) address.searchParams.set(key, value);
    else address.searchParams.delete(key);
  }
  history[replace ? "replaceState" : "pushState"](state, "", address);
  show();
}

// Blanks go last in either order.
function sort(table, rows, title, order) {
  const header = all("thead th", table).find((each) => titleOf(each) === title);
  for (const each of all("thead th", table)) each.ariaSort = each === header ? order : null;
  if (header) {
    const isNumbers = "numbers" in header.dataset;
    const key = (cell) => (isNumbers ? cell.dataset.value : cell.textContent.replace(/^–$/, ""));
    const sign = order === "ascending" ? 1 : -1;
    rows.sort((...pair) => {
      const [a, b] = pair.map((row) => key(row.cells[header.cellIndex]));
      if (!a || !b) return !a - !b;
      return sign * (isNumbers ? a - b : a.localeCompare(b, "en", { numeric: true }));
    });
  }
  table.tBodies[0].append(...rows);
}

// A method's whole name means that method alone. Any other word is a part of a name, or a division.
function filter(text) {
  const names = all("datalist option").map((option) => option.value.toLowerCase());
  const words = names.includes(text) ? [text] : text.split(/[\s,]+/).filter(Boolean);
  for (const each of all("[data-method]")) {
    const name = each.dataset.method.toLowerCase();
    const fits = (word) => (names.includes(word) ? name === word : name.includes(word) || each.classList[0] === word);
    each.toggleAttribute("hidden", words.length > 0 && !words.some(fits));
  }
  document.body.classList.toggle("filtered", words.length > 0);
  const isEmpty = words.length && !all("[data-method]:not([hidden])").length;
  document.querySelector("[role=status]").textContent = isEmpty ? "No method here matches the filter." : "";
}

function show() {
  const options = new URLSearchParams(location.search);
  tables.forEach((table, n) => sort(table, [...rowsAtFirst[n]], options.get(`sort-${n}`), options.get(`order-${n}`)));
  if (!search) return;
  search.parentElement.hidden = false;
  const text = options.get("filter") ?? "";
  if (search.value !== text) search.value = text;
  filter(text.trim().toLowerCase());
}

tables.forEach((table, n) => {
  table.tHead.addEventListener("click", (event) => {
    const header = event.target.closest("button")?.parentElement;
    if (!header) return;
    const turned = { ascending: "descending", descending: "ascending" }[header.ariaSort];
    go({ [`sort-${n}`]: titleOf(header), [`order-${n}`]: turned ?? header.dataset.best });
    if (table.getBoundingClientRect().top < 0) table.scrollIntoView({ block: "start", inline: "nearest" });
  });
});
// One step of Back undoes a run of typing or of deleting, and not each of its letters.
search?.addEventListener("input", () => {
  const before = new URLSearchParams(location.search).get("filter") ?? "";
  const edit = before.startsWith(search.value) ? "deleting" : "typing";
  const continues = history.state === edit && (edit === "deleting" || search.value.startsWith(before));
  go({ filter: search.value }, edit, continues);
});
addEventListener("popstate", show);
show();
