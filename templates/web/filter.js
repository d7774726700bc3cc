// An export has no server to search, so its search page lists everything, and this hides what lacks a word.
const typed = new URLSearchParams(location.search).get("q") ?? "";
const words = typed.toLowerCase().replace(/\S*\/([^\s/]+\/[^\s/]+)\/pull\/(\d+)\S*/, "$1#$2").split(/\s+/);
document.querySelector("input").value = typed;
for (const item of document.querySelectorAll("[data-text]")) {
  item.hidden = !words.every(word => item.dataset.text.toLowerCase().includes(word));
}
for (const section of document.querySelectorAll(".found")) {
  section.hidden = !section.querySelector("li:not([hidden])");
}
document.getElementById("nothing").hidden = Boolean(document.querySelector(".found:not([hidden])"));
