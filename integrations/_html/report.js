const filters = [...document.querySelectorAll(".filter")];
const search = document.getElementById("search");
const pressed = (button) => button.getAttribute("aria-pressed") === "true";

function applyFilters() {
  const verdicts = filters.filter(pressed).map((button) => button.dataset.verdict);
  const query = search.value.trim().toLowerCase();
  const mentions = (element) => !query || element.textContent.toLowerCase().includes(query);
  for (const section of document.querySelectorAll("section")) {
    const named = mentions(section.querySelector("h2"));
    for (const turn of section.querySelectorAll("article")) {
      const wanted = !verdicts.length || verdicts.some((verdict) => turn.dataset.verdicts.includes(verdict));
      turn.hidden = !(wanted && (named || mentions(turn)));
    }
    section.hidden = !section.querySelector("article:not([hidden])");
  }
  document.getElementById("nothing").hidden = Boolean(document.querySelector("section:not([hidden])"));
}

for (const button of filters) {
  button.addEventListener("click", () => {
    button.setAttribute("aria-pressed", String(!pressed(button)));
    applyFilters();
  });
}
search.addEventListener("input", applyFilters);

document.getElementById("theme").addEventListener("click", () => {
  const root = document.documentElement;
  const current = root.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  root.dataset.theme = current === "dark" ? "light" : "dark";
});

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (link) document.getElementById(link.hash.slice(1)).open = true;
});
