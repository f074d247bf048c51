"use strict";
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const [search, unchanged, expand, matches] = ["search", "unchanged", "expand", "matches"].map((id) => document.getElementById(id));
const changes = all(".change");
const texts = new Map([...changes, ...all(".risk")].map((element) => [element, element.textContent.toLowerCase()]));
const targetOf = (link) => document.getElementById(link.hash.slice(1));

function filter() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  for (const [element, text] of texts) {
    const folded = element.classList.contains("unchanged") && !unchanged.checked && words.length === 0;
    element.hidden = folded || !words.every((word) => text.includes(word));
  }
  for (const source of all(".source")) {
    source.hidden = words.length > 0 && all(".change", source).every((change) => change.hidden);
  }
  for (const link of all(".order a")) {
    link.hidden = targetOf(link).hidden;
  }
  matches.textContent = `${changes.filter((change) => !change.hidden).length} of ${changes.length} objects`;
}

search.addEventListener("input", filter);
unchanged.addEventListener("change", filter);
expand.addEventListener("click", () => {
  const open = expand.textContent === "Expand all";
  changes.forEach((change) => (change.open = open));
  expand.textContent = open ? "Collapse all" : "Expand all";
});
document.addEventListener("click", (event) => {
  const target = event.target.hash && targetOf(event.target);
  if (target?.matches(".change")) {
    target.hidden = target.parentElement.hidden = false;
    target.open = true;
  }
});
filter();
