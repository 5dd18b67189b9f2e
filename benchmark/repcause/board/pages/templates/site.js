// The address holds the whole view, as in #lofo-paper?sort=Method&order=ascending&filter=janus.
// Every control only changes the address, and `show` then makes the page agree with it.
const form = document.querySelector("form");
const { table: choice, filter: search, open, control } = form.elements;
const boxes = [open, control];
const sections = [...document.querySelectorAll("section")];
const rowsAtFirst = new Map([...document.querySelectorAll("tbody")].map((b) => [b, [...b.rows]]));
const titleOf = (header) => header.querySelector("button").textContent;

// A page's name stands for its first section.
function sectionNamed(id) {
  const found = document.getElementById(id);
  return sections.find((section) => found?.contains(section)) ?? sections[0];
}

function view() {
  const [id, query] = location.hash.slice(1).split("?");
  return { section: sectionNamed(id), options: new URLSearchParams(query) };
}

function go(changes, { id = view().section.id, replace = false } = {}) {
  const { options } = view();
  for (const [key, value] of Object.entries(changes)) {
    if (value) options.set(key, value);
    else options.delete(key);
  }
  const address = `#${id}${options.size ? `?${options}` : ""}`;
  history.replaceState({ top: scrollY }, ""); // for Back
  history[replace ? "replaceState" : "pushState"](null, "", address);
  show();
}

// Another table keeps the filter, but has other columns to sort by.
function goTo(id) {
  go({ sort: "", order: "" }, { id: sectionNamed(id).id });
  scrollTo(0, 0);
}

// Blanks go last in either order.
function sortRows(table, title, order) {
  const headers = [...table.tHead.rows[0].cells];
  const header = headers.find((each) => titleOf(each) === title);
  const rows = [...rowsAtFirst.get(table.tBodies[0])];
  for (const each of headers) each.removeAttribute("aria-sort");
  if (header) {
    const isNumbers = "numbers" in header.dataset;
    const key = (row) => {
      const cell = row.cells[header.cellIndex];
      return isNumbers ? cell.dataset.value : cell.textContent.replace(/^–$/, "");
    };
    const sorting = ["ascending", "descending"].includes(order) ? order : header.dataset.best;
    const sign = sorting === "ascending" ? 1 : -1;
    rows.sort((first, second) => {
      const [a, b] = [key(first), key(second)];
      if (!a || !b) return !a - !b;
      return sign * (isNumbers ? a - b : a.localeCompare(b, "en", { numeric: true }));
    });
    header.setAttribute("aria-sort", sorting);
  }
  table.tBodies[0].append(...rows);
}

function filterRows(section, text, hidden) {
  const words = text.toLowerCase().split(/[\s,]+/).filter(Boolean);
  const names = [...section.querySelectorAll("[data-method]")];
  for (const name of names) {
    const { method, division } = name.dataset;
    const matches = !words.length || words.some((word) => method.toLowerCase().includes(word));
    name.parentElement.hidden = !matches || hidden.includes(division);
  }
  const isEmpty = names.length && names.every((name) => name.parentElement.hidden);
  const message = "No method in this table matches the filter.";
  section.querySelector(".no-match").textContent = isEmpty ? message : "";
}

function show() {
  const { section, options } = view();
  const [text, hidden] = [options.get("filter") ?? "", (options.get("hide") ?? "").split(",")];
  const page = section.parentElement;
  for (const each of document.querySelectorAll("article, section")) {
    each.hidden = !each.contains(section);
  }
  for (const link of document.querySelectorAll("#pages a")) {
    link.ariaCurrent = link.hash === `#${page.id}` ? "page" : null;
  }
  document.title = `${section.querySelector("h2").textContent} · repcause leaderboard`;
  choice.value = section.id;
  if (search.value !== text) search.value = text;
  for (const box of boxes) box.checked = !hidden.includes(box.name);
  const table = section.querySelector("table");
  if (table) {
    sortRows(table, options.get("sort"), options.get("order"));
    filterRows(section, text, hidden);
  }
}

document.addEventListener("click", (event) => {
  const link = event.target.closest('a[href^="#"]');
  const header = event.target.closest("thead th");
  if (link) {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return; // for a new tab or window
    event.preventDefault();
    goTo(link.hash.slice(1));
  } else if (header) {
    const turned = { ascending: "descending", descending: "ascending" }[header.ariaSort];
    go({ sort: titleOf(header), order: turned ?? header.dataset.best });
  }
});
choice.addEventListener("change", () => goTo(choice.value));
// One step of Back undoes a filter, and not each of its letters.
search.addEventListener("input", () => {
  go({ filter: search.value }, { replace: view().options.has("filter") });
});
for (const box of boxes) {
  box.addEventListener("change", () => {
    go({ hide: boxes.filter((each) => !each.checked).map((each) => each.name).join(",") });
  });
}
form.addEventListener("submit", (event) => event.preventDefault());
for (const event of ["hashchange", "pageshow"]) addEventListener(event, show);
addEventListener("popstate", (event) => {
  show();
  scrollTo(0, event.state?.top ?? 0);
});
show();
