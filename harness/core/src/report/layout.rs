//! Plain text that fits a terminal: wrapped paragraphs and aligned columns.

use textwrap::core::display_width;

use super::document::Table;

const WIDTH: usize = 100;

#[derive(Default)]
pub struct Page(String);

/// Users' text must not be able to move the cursor or set colours.
pub fn printable(text: &str) -> String {
    // XML forbids the last two.
    text.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), " ")
}

/// Cuts `text` to `width` columns.
pub fn clipped(text: &str, width: usize) -> String {
    let mut text = printable(text);
    if display_width(&text) > width {
        while display_width(&text) >= width {
            text.pop();
        }
        text.push('…');
    }
    text
}

/// Text that XML allows, within `columns`. The middle gives way, since names that begin alike
/// tend to differ at the end.
pub fn shortened(text: &str, columns: usize) -> String {
    let text = printable(text);
    if display_width(&text) <= columns {
        return text;
    }
    let cuts = || text.char_indices().map(|(index, _)| index);
    let fits = |part: &str| display_width(part) <= (columns - 1) / 2;
    let head = cuts().take_while(|cut| fits(&text[..*cut])).last().unwrap_or(0);
    let tail = cuts().rev().take_while(|cut| fits(&text[*cut..])).last().unwrap_or(text.len());
    format!("{}…{}", &text[..head], &text[tail..])
}

impl Page {
    pub fn gap(&mut self) {
        if !self.0.is_empty() && !self.0.ends_with("\n\n") {
            self.0.push('\n');
        }
    }

    pub fn paragraph(&mut self, text: &str) {
        self.item("", text);
    }

    /// A paragraph that hangs from `lead`.
    pub fn item(&mut self, lead: &str, text: &str) {
        let hang = " ".repeat(display_width(lead));
        let options = textwrap::Options::new(WIDTH)
            .initial_indent(lead)
            .subsequent_indent(&hang)
            .word_splitter(textwrap::WordSplitter::NoHyphenation);
        self.0 += &textwrap::fill(&printable(text), options);
        self.0.push('\n');
    }

    /// Aligns the first `left` columns to the left and the others to the right. If the whole is
    /// too wide, the first column gives way.
    pub fn grid(&mut self, left: usize, rows: &[Vec<String>]) {
        let width_of =
            |column: usize| rows.iter().map(|row| display_width(&printable(&row[column]))).max();
        let columns = rows.first().map_or(0, Vec::len);
        let mut widths: Vec<usize> = (0..columns).filter_map(width_of).collect();
        let others: usize = widths.iter().skip(1).map(|width| width + 2).sum();
        if let Some(first) = widths.first_mut() {
            *first = (*first).min(WIDTH.saturating_sub(others + 2).max(4));
        }
        for row in rows {
            let mut line = String::new();
            for (column, (cell, width)) in row.iter().zip(&widths).enumerate() {
                let cell = clipped(cell, *width);
                let padding = " ".repeat(width - display_width(&cell));
                let parts = if column < left { [cell, padding] } else { [padding, cell] };
                line = line + "  " + &parts.concat();
            }
            self.0 += line.trim_end();
            self.0.push('\n');
        }
    }

    pub fn table(&mut self, Table { caption, left, head, rows }: &Table) {
        self.gap();
        self.paragraph(caption);
        self.grid(*left, &[std::slice::from_ref(head), rows].concat());
    }

    pub fn finish(self) -> String {
        self.0
    }
}
