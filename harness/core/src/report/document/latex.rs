//! A LaTeX fragment to `\input`. It needs `booktabs` and nothing else.

use super::{Document, Part, Table};
use crate::report::layout::printable;

/// A float cannot break across pages.
const MOST_ROWS: usize = 40;

fn ascii(c: char) -> String {
    match c {
        '#' | '$' | '%' | '&' | '_' | '{' | '}' => format!("\\{c}"),
        // After `\\` or `\item` the first three would be arguments; the others form ligatures.
        '[' | ']' | '*' | '-' | '!' | '?' => format!("{{{c}}}{{}}"),
        '\\' => r"\textbackslash{}".into(),
        '~' => r"$\sim$".into(),
        '^' => r"\^{}".into(),
        '<' | '>' | '|' => format!("${c}$"),
        '"' => "''".into(),
        _ => c.into(),
    }
}

/// pdfLaTeX's default fonts have only Latin letters, so other scripts are transliterated.
fn escaped(text: &str) -> String {
    let one = |c: char| match c {
        '±' => r"$\pm$".into(),
        '→' => r"$\rightarrow$".into(),
        // The shades of a heat map, as bars.
        '░' => r"\rule{.4em}{.4ex}".into(),
        '▒' => r"\rule{.4em}{.9ex}".into(),
        '█' => r"\rule{.4em}{1.5ex}".into(),
        'À'..='ÿ' if !"ÐðÞþ×÷".contains(c) => c.into(),
        _ if c.is_ascii() => ascii(c),
        _ => printable(deunicode::deunicode_char(c).unwrap_or("?")).chars().map(ascii).collect(),
    };
    printable(text).chars().map(one).collect()
}

fn table(table: &Table) -> String {
    let line = |cells: Vec<String>| cells.join(" & ") + r" \\";
    let cell = |(column, text): (usize, &String)| {
        if column < table.left { escaped(text) } else { escaped(text).replace("{-}{}", "$-$") }
    };
    let float = |rows: &[Vec<String>]| {
        let columns = "l".repeat(table.left) + &"r".repeat(table.head.len() - table.left);
        let mut lines = vec![
            r"\begin{table}[!htbp]".to_owned(),
            r"\centering\footnotesize\setlength{\tabcolsep}{4pt}".into(),
            format!(r"\caption{{{}}}", escaped(&table.caption)),
            // A table wider than the text then spills evenly into both margins.
            format!(r"\medskip\makebox[\linewidth]{{\begin{{tabular}}{{@{{}}{columns}@{{}}}}"),
            r"\toprule".into(),
            line(table.head.iter().map(|text| escaped(text)).collect()),
            r"\midrule".into(),
        ];
        lines.extend(rows.iter().map(|row| line(row.iter().enumerate().map(cell).collect())));
        lines.extend([r"\bottomrule", r"\end{tabular}}", r"\end{table}"].map(String::from));
        lines.join("\n")
    };
    table.rows.chunks(MOST_ROWS).map(float).collect::<Vec<_>>().join("\n\n")
}

impl Document {
    pub fn latex(&self) -> String {
        let bold = |text: &str| format!(r"\medskip\noindent\textbf{{{}}}", escaped(text));
        let mut blocks = vec![r"% Needs \usepackage{booktabs}.".to_owned(), bold(&self.title)];
        blocks.extend(self.parts.iter().map(|part| match part {
            Part::Paragraph(text) => format!(r"\smallskip\noindent {}", escaped(text)),
            Part::Strong(text) => bold(text),
            Part::List { heading, items } => {
                let items: Vec<_> =
                    items.iter().map(|i| format!(r"\item {}", escaped(i))).collect();
                let items = items.join("\n");
                format!("{}\n\\begin{{itemize}}\n{items}\n\\end{{itemize}}", bold(heading))
            }
            Part::Table(content) => table(content),
        }));
        blocks.join("\n\n") + "\n"
    }
}
