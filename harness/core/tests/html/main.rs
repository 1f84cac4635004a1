//! The HTML report, as text and in a browser.

mod browser;
mod cases;
mod content;
mod figures;
#[path = "../decide/runs.rs"]
mod runs;
