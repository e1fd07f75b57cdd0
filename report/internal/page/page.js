"use strict";
const filters = document.getElementById("filters");
if (filters) {
  const selects = [...filters.querySelectorAll("select")];
  const apply = () => {
    for (const item of document.querySelectorAll("[data-check]")) {
      item.hidden = selects.some(select => select.value && select.value !== item.dataset[select.name]);
    }
    const count = selector => document.querySelectorAll(selector).length;
    document.getElementById("shown").textContent = `${count("article:not([hidden])")} of ${count("article")} shown`;
  };
  filters.addEventListener("change", apply);
  // Going back in history restores the selects without a change event.
  window.addEventListener("pageshow", apply);
  filters.hidden = false;
}
