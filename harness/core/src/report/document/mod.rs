//! A report's content, apart from its markup. Text goes in as it is; each writer escapes it.

mod html;
mod latex;
mod markdown;

use super::layout::Page;

#[derive(Default)]
pub struct Document {
    title: String,
    parts: Vec<Part>,
}

enum Part {
    Paragraph(String),
    /// The one sentence to read if no other is.
    Strong(String),
    List {
        heading: String,
        items: Vec<String>,
    },
    Table(Table),
}

pub struct Table {
    pub caption: String,
    /// So many columns hold words, and the others numbers.
    pub left: usize,
    pub head: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

impl Table {
    pub fn new(caption: impl Into<String>, left: usize, head: &[&str]) -> Self {
        let head = head.iter().map(ToString::to_string).collect();
        Self { caption: caption.into(), left, head, rows: Vec::new() }
    }
}

impl Document {
    pub fn new(title: String) -> Self {
        Self { title, parts: Vec::new() }
    }

    pub fn paragraph(&mut self, text: impl Into<String>) {
        self.parts.push(Part::Paragraph(text.into()));
    }

    pub fn strong(&mut self, text: String) {
        self.parts.push(Part::Strong(text));
    }

    /// An empty list is left out.
    pub fn list(&mut self, heading: &str, items: impl IntoIterator<Item = String>) {
        let items: Vec<String> = items.into_iter().collect();
        if !items.is_empty() {
            self.parts.push(Part::List { heading: heading.into(), items });
        }
    }

    /// An empty table is left out.
    pub fn table(&mut self, table: Table) {
        if !table.rows.is_empty() {
            self.parts.push(Part::Table(table));
        }
    }

    pub fn tables(&mut self, tables: Vec<Table>) {
        for table in tables {
            self.table(table);
        }
    }

    /// For a terminal.
    pub fn text(&self) -> String {
        let mut page = Page::default();
        if !self.title.is_empty() {
            page.paragraph(&self.title);
        }
        for part in &self.parts {
            page.gap();
            match part {
                Part::Paragraph(text) | Part::Strong(text) => page.paragraph(text),
                Part::List { heading, items } => {
                    page.paragraph(heading);
                    for item in items {
                        page.item("  - ", item);
                    }
                }
                Part::Table(table) => page.table(table),
            }
        }
        page.finish()
    }
}
