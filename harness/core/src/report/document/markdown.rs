//! GitHub's and GitLab's Markdown, for a pull-request comment or a job summary.

use super::{Document, Part, Table};
use crate::report::layout::printable;

/// Invisible. It breaks mentions, references and mail links, which are found after unescaping.
const WORD_JOINER: &str = "&#8288;";

fn inline(text: &str) -> String {
    let chars: Vec<char> = printable(text).trim().chars().collect();
    let mut escaped = String::new();
    for (index, &c) in chars.iter().enumerate() {
        let (before, next) = (&chars[..index], chars.get(index + 1).copied().unwrap_or(' '));
        let special = match c {
            '\\' | '`' | '*' | '[' | ']' | '<' | '>' | '|' | '~' | '&' | '$' | '#' | '{' => true,
            '_' => !(next.is_alphanumeric() && before.last().is_some_and(|c| c.is_alphanumeric())),
            ':' => next != ' ',
            '.' => before.ends_with(&['w'; 3]),
            _ => false,
        };
        if special {
            escaped.push('\\');
        }
        escaped.push(c);
        if matches!(c, '@' | '#' | '!') && next.is_alphanumeric() {
            escaped += WORD_JOINER;
        }
    }
    escaped
}

/// At the start of a line, text could also open a list, or be one of GitLab's quick actions.
fn block(text: &str) -> String {
    let mut text = inline(text);
    let digits = text.chars().take_while(char::is_ascii_digit).count();
    if digits == 0 && text.starts_with(['-', '+', '=', '/'])
        || digits > 0 && [". ", ") "].iter().any(|marker| text[digits..].starts_with(marker))
    {
        text.insert(digits, '\\');
    }
    text
}

fn table(table: &Table) -> String {
    let line = |cells: Vec<String>| format!("| {} |", cells.join(" | "));
    let escaped = |cells: &Vec<String>| line(cells.iter().map(|cell| inline(cell)).collect());
    let rule = (0..table.head.len()).map(|column| if column < table.left { ":--" } else { "--:" });
    let mut lines = vec![escaped(&table.head), line(rule.map(String::from).collect())];
    lines.extend(table.rows.iter().map(escaped));
    format!("### {}\n\n{}", inline(&table.caption), lines.join("\n"))
}

impl Document {
    pub fn markdown(&self) -> String {
        let mut blocks = vec![format!("## {}", inline(&self.title))];
        blocks.extend(self.parts.iter().map(|part| match part {
            Part::Paragraph(text) => block(text),
            Part::Strong(text) => format!("**{}**", inline(text)),
            Part::List { heading, items } => {
                let items: Vec<_> = items.iter().map(|item| format!("- {}", block(item))).collect();
                format!("### {}\n\n{}", inline(heading), items.join("\n"))
            }
            Part::Table(content) => table(content),
        }));
        blocks.join("\n\n") + "\n"
    }
}
