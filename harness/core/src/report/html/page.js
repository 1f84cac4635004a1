// @ts-check
// The page is complete without this script. It only adds a link that saves each figure.
"use strict";

/**
 * @param {Element} picture the element that holds one figure's SVG
 * @returns {HTMLAnchorElement}
 */
function saveLink(picture) {
  const name = picture.getAttribute("aria-label") ?? "figure";
  const words = name.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
  const link = document.createElement("a");
  link.className = "save";
  link.textContent = "Save SVG";
  link.href = "#";
  link.download = `${["meshcost", ...words].join("-")}.svg`;
  link.setAttribute("aria-label", `Save as SVG: ${name}`);
  const fill = () => {
    const svg = new XMLSerializer().serializeToString(picture.children[0]);
    link.href = `data:image/svg+xml;charset=utf-8,${encodeURIComponent(svg)}`;
  };
  link.addEventListener("click", fill);
  link.addEventListener("contextmenu", fill);
  return link;
}

for (const picture of document.querySelectorAll("figure > [role=img]")) {
  picture.after(saveLink(picture));
}
