// Sorting and filtering. Everything else on the page works without a script.
"use strict";

function sortKey(cell, numeric) {
  const text = cell.dataset.sort ?? cell.textContent.trim();
  return numeric ? Number(text.replace("inf", "Infinity").replaceAll(",", "")) || 0 : text;
}

function sortBy(heading) {
  const table = heading.closest("table");
  const numeric = heading.classList.contains("number");
  const before = heading.getAttribute("aria-sort");
  const falling = before ? before === "ascending" : numeric;
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", falling ? "descending" : "ascending");

  const key = (row) => sortKey(row.cells[heading.cellIndex], numeric);
  const rising = (a, b) => numeric ? key(a) - key(b) : key(a).localeCompare(key(b), "en", { numeric: true });
  const rows = [...table.tBodies[0].rows];
  table.tBodies[0].append(...rows.sort(falling ? (a, b) => rising(b, a) : rising));
}

// The chart's dates, in the order of the bits in each row's data-nights.
const nights = [...document.querySelectorAll(".nights time")].map((time) => time.dateTime);

// A date, or the start of one, means the nights on which the row's bug was seen. Other text on the
// page has dates too, such as the morning after, so those must not match.
function matcher(word) {
  if (!nights.length || !/^(19|20)\d\d-[\d-]*$/.test(word)) return (row, text) => text.includes(word);
  const wanted = [...nights.keys()].filter((n) => nights[n].startsWith(word));
  return (row) => wanted.some((n) => (parseInt(row.dataset.nights[n >> 2], 16) >> n % 4) & 1);
}

// A row stays if each word is in it or in the card that it links to. The card goes with it.
function filterBy(input) {
  const matchers = input.value.toLowerCase().split(/\s+/).map(matcher);
  const rows = [...input.closest("section").querySelector("table").tBodies[0].rows];
  for (const row of rows) {
    const card = document.getElementById(row.querySelector("a")?.hash.slice(1));
    const text = [row.textContent, row.dataset.words, card?.textContent].join(" ").toLowerCase();
    row.hidden = !matchers.every((matches) => matches(row, text));
    if (card) card.hidden = row.hidden;
  }
  const shown = rows.filter((row) => !row.hidden).length;
  input.nextElementSibling.value = input.value ? `${shown} of ${rows.length}` : "";
}

// Each step of the browser's history keeps its filters, so that Back and Reload bring them back.
const filters = [...document.querySelectorAll(".filter input")];

function saveFilters() {
  history.replaceState(filters.map((input) => input.value), "");
}

// A step without filters is new: a link has led here, and its target must not stay hidden.
function restoreFilters() {
  filters.forEach((input, n) => {
    input.value = history.state?.[n] ?? input.value;
    filterBy(input);
  });
  if (!history.state) reveal(location.hash);
}

function reveal(hash) {
  const target = document.getElementById(hash.slice(1));
  const input = target?.closest("[hidden]")?.closest("section").querySelector(".filter input");
  if (input) {
    input.value = "";
    filterBy(input);
    target.scrollIntoView();
  }
  saveFilters();
}

for (const heading of document.querySelectorAll("table.sortable th")) {
  const button = document.createElement("button");
  button.append(...heading.childNodes);
  button.addEventListener("click", () => sortBy(heading));
  heading.append(button);
}

for (const input of filters) {
  input.parentElement.hidden = false;
  input.addEventListener("input", () => {
    filterBy(input);
    saveFilters();
  });
}

addEventListener("pageshow", restoreFilters);
addEventListener("popstate", restoreFilters);
