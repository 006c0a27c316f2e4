// Zoom and search for the SVG. All that it needs is read from the picture itself.
"use strict";
const CHARACTER_WIDTH = 7.25, TEXT_INSET = 4, SLACK = 0.02;
const statusLine = document.getElementById("status"), legend = statusLine.textContent;
const searchButton = document.getElementById("search");
const boxes = [...document.getElementById("frames").children].map(group => {
  const [title, rect, text] = group.children, description = title.textContent;
  const [x, y, width] = ["x", "y", "width"].map(name => Number(rect.getAttribute(name)));
  const name = description.slice(0, description.lastIndexOf(" ("));
  return { group, rect, text, description, name, x, y, width };
});
const whole = boxes[0];

function place(box, x, width) {
  const room = Math.floor((width - 2 * TEXT_INSET) / CHARACTER_WIDTH), letters = [...box.name];
  box.rect.setAttribute("x", x);
  box.rect.setAttribute("width", width);
  box.text.setAttribute("x", x + TEXT_INSET);
  box.text.textContent =
    room < 3 ? "" : letters.length <= room ? box.name : letters.slice(0, room - 2).join("") + "..";
}

function contains(outer, inner) {
  return inner.y <= outer.y && inner.x >= outer.x - SLACK &&
    inner.x + inner.width <= outer.x + outer.width + SLACK;
}

function zoom(target) {
  const scale = whole.width / target.width;
  for (const box of boxes) {
    const isInside = contains(target, box), isAbove = !isInside && contains(box, target);
    box.group.classList.toggle("hidden", !isInside && !isAbove);
    box.group.classList.toggle("above", isAbove);
    if (isInside) place(box, whole.x + (box.x - target.x) * scale, box.width * scale);
    else if (isAbove) place(box, whole.x, whole.width);
  }
}

function search(wanted) {
  let covered = 0, end = 0;
  // A parent comes before its children, so a match inside a match is not counted again.
  for (const box of boxes.slice(1)) {
    const isMatch = wanted !== "" && box.name.toLowerCase().includes(wanted.toLowerCase());
    box.group.classList.toggle("match", isMatch);
    if (isMatch && box.x >= end - SLACK) {
      covered += box.width;
      end = box.x + box.width;
    }
  }
  searchButton.textContent =
    wanted ? `${wanted}: ${(100 * covered / whole.width).toFixed(1)}%` : "Search";
}

for (const box of boxes) {
  box.group.onclick = () => zoom(box);
  box.group.onmouseenter = () => statusLine.textContent = box.description;
  box.group.onmouseleave = () => statusLine.textContent = legend;
}
searchButton.onclick = () => search(prompt("Find functions whose name holds:") ?? "");
addEventListener("keydown", event => {
  if (event.key === "Escape") {
    zoom(whole);
    search("");
  }
});
search("");
whole.rect.scrollIntoView({ block: "nearest" }); // a tall graph opens at its roots, not its tips
