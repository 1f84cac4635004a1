//! One offline page of text and tables.

use quick_xml::escape::escape;

use super::{Document, Part, Table};
use crate::report::layout::printable;

const HEAD: &str = r#"<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
:root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif }
body { max-width: 60rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word }
h1 { font-size: 1.5rem }
h2 { font-size: 1.1rem; margin-top: 2rem }
table { display: block; overflow-x: auto; border-collapse: collapse }
th, td { padding: .25rem .6rem; border-bottom: 1px solid #8885; text-align: left }
.number { text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums }
</style>"#;

fn element(tag: &str, text: &str) -> String {
    format!("<{tag}>{}</{tag}>", escape(printable(text)))
}

fn table(table: &Table) -> String {
    let row = |tag: &str, cells: &[String]| {
        let cell = |(column, text): (usize, &String)| {
            let class = if column < table.left { "" } else { r#" class="number""# };
            format!("<{tag}{class}>{}</{tag}>", escape(printable(text)))
        };
        format!("<tr>{}</tr>\n", cells.iter().enumerate().map(cell).collect::<String>())
    };
    let body: String = table.rows.iter().map(|cells| row("td", cells)).collect();
    format!("{}\n<table>\n{}{body}</table>", element("h2", &table.caption), row("th", &table.head))
}

impl Document {
    pub fn html(&self) -> String {
        let mut lines =
            vec![HEAD.into(), element("title", &self.title), element("h1", &self.title)];
        lines.extend(self.parts.iter().map(|part| match part {
            Part::Paragraph(text) => element("p", text),
            Part::Strong(text) => format!("<p>{}</p>", element("strong", text)),
            Part::List { heading, items } => {
                let items: String = items.iter().map(|item| element("li", item)).collect();
                format!("{}\n<ul>{items}</ul>", element("h2", heading))
            }
            Part::Table(content) => table(content),
        }));
        lines.join("\n") + "\n</html>\n"
    }
}
