// @ts-check
// Uses each framed report as a reader would, then replaces the page with what it saw, as base64.
"use strict";

/**
 * Clicks a link, and gives the text that the browser would have saved.
 * @param {HTMLAnchorElement} link
 * @returns {string}
 */
function saved(link) {
  link.addEventListener("click", (event) => event.preventDefault());
  link.click();
  return decodeURIComponent(link.href.slice(link.href.indexOf(",") + 1));
}

/**
 * @param {HTMLIFrameElement} frame
 * @returns {object}
 */
function inspect(frame) {
  const view = /** @type {Window & {errors: string[]}} */ (frame.contentWindow);
  const page = view.document;
  page.querySelectorAll("details").forEach((details) => (details.open = true));
  const links = [...page.querySelectorAll("[href], [src], [srcset]")]
    .filter((element) => !element.getAttribute("href")?.startsWith("#"))
    .map((element) => element.outerHTML);
  const styles = page.querySelector("style")?.textContent?.match(/url\(|@import/g) ?? [];
  const boxes = [page.documentElement, ...page.querySelectorAll(".table")];
  return {
    references: [...links, ...styles],
    overflow: Math.max(...boxes.map((box) => box.scrollWidth - box.clientWidth)),
    heading: page.querySelector("h1")?.textContent,
    figures: page.querySelectorAll("figure svg").length,
    saved: [...page.querySelectorAll("a")].filter((link) => link.download).map(saved),
    hacked: "hacked" in view,
    errors: view.errors,
  };
}

addEventListener("load", () => {
  const findings = JSON.stringify([...document.querySelectorAll("iframe")].map(inspect));
  const escape = (/** @type {string} */ unit) =>
    `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  document.body.textContent = btoa(findings.replace(/[^ -~]/g, escape));
});
