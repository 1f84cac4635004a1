//! A CSV table as a tool wrote it, or as a spreadsheet saved it again: with another separator, a
//! title above it, or numbers in local spelling. A number that could mean two things is refused.

use super::repeat::{Fault, UNEDITED};
use super::text::number;
use crate::report::number::counted;

/// The header is looked for this far down.
const MOST_TITLE_LINES: usize = 20;
const NO_FIGURE: [&str; 6] = ["", "n/a", "#n/a", "na", "null", "-"];

pub(super) struct Sheet {
    /// In lower case, with single spaces.
    header: Line,
    /// Below the header, without the empty ones.
    lines: Vec<Line>,
    /// None if nothing in the file tells.
    decimal_mark: Option<char>,
}

pub(super) struct Line {
    pub number: u64,
    cells: Vec<String>,
}

impl Line {
    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", String::as_str)
    }
}

impl Sheet {
    /// Finds the table under the first line that `is_header` accepts, with any usual separator.
    pub fn find(text: &str, is_header: fn(&[String]) -> bool) -> Option<Self> {
        let with_separator = |separator: u8| {
            let mut lines = lines(text, separator);
            let as_header = |Line { number, cells }| {
                let tidy = |cell: &String| cell.split_whitespace().collect::<Vec<_>>().join(" ");
                Line { number, cells: cells.iter().map(|cell| tidy(cell).to_lowercase()).collect() }
            };
            let mut top = lines.by_ref().take(MOST_TITLE_LINES).map(as_header);
            let header = top.find(|line| is_header(&line.cells))?;
            let mut sheet = Self { header, lines: lines.collect(), decimal_mark: None };
            sheet.decimal_mark = sheet.find_decimal_mark(separator);
            Some(sheet)
        };
        // The right separator gives the most columns. In a tie the last, the comma, wins.
        let sheets = [b'|', b'\t', b';', b','].into_iter().filter_map(with_separator);
        sheets.max_by_key(|sheet| sheet.names().len())
    }

    /// The one mark that can be read in every cell. If both can, a comma-separated file has points.
    fn find_decimal_mark(&self, separator: u8) -> Option<char> {
        let labels = ["name", "note", "repeat"].map(|name| self.column(&[name]));
        let cells = self.lines.iter().flat_map(|line| line.cells.iter().enumerate());
        let figures = cells.filter(|(column, _)| !labels.contains(&Some(*column)));
        let (mut points, mut commas) = (false, false);
        for (_, cell) in figures {
            let digits = cell.trim_end_matches(|c: char| !c.is_ascii_digit());
            let (point, comma) = (spelt_with('.', digits), spelt_with(',', digits));
            points |= point.is_some() && comma.is_none();
            commas |= comma.is_some() && point.is_none();
        }
        let mut cells = self.lines.iter().flat_map(|line| &line.cells);
        match (points, commas) {
            (true, false) => Some('.'),
            (false, true) => Some(','),
            (false, false) if separator == b',' && !cells.any(|c| c.contains(',')) => Some('.'),
            _ => None,
        }
    }

    pub fn names(&self) -> &[String] {
        &self.header.cells
    }

    pub fn header_line(&self) -> u64 {
        self.header.number
    }

    pub fn lines(&self) -> &[Line] {
        &self.lines
    }

    pub fn column(&self, names: &[&str]) -> Option<usize> {
        self.names().iter().position(|name| names.contains(&name.as_str()))
    }

    /// The line, if its cells stand under the header's. A decimal comma or a cut can shift them.
    pub fn whole<'a>(&self, line: &'a Line) -> Result<&'a Line, Fault> {
        let named = |column| !self.header.cell(column).is_empty();
        let last_name = self.names().iter().rposition(|name| !name.is_empty()).unwrap_or(0);
        let stray = (last_name..line.cells.len()).any(|c| !named(c) && !line.cell(c).is_empty());
        if stray || line.cells.len() <= last_name {
            let cells = counted(line.cells.len(), "cell");
            let cause = format!("this row has {cells}, but the header has {}", last_name + 1);
            let remedy = "give each column one cell, and quote any number that holds a comma";
            return Err(Fault::new(cause, remedy).on_line(line.number));
        }
        Ok(line)
    }

    pub fn number(&self, line: &Line, column: usize) -> Result<Option<f64>, Fault> {
        self.amount(line, column, "")
    }

    /// A number that may be followed by `unit`; none if the cell is empty.
    pub fn amount(&self, line: &Line, column: usize, unit: &str) -> Result<Option<f64>, Fault> {
        let cell = line.cell(column);
        if NO_FIGURE.contains(&cell.to_lowercase().as_str()) {
            return Ok(None);
        }
        let digits = cell.strip_suffix(unit).unwrap_or(cell).trim();
        let marks = self.decimal_mark.map_or(['.', ','], |mark| [mark; 2]);
        let (problem, remedy) = match marks.map(|mark| spelt_with(mark, digits)) {
            [Some(point), Some(comma)] if point.total_cmp(&comma).is_ne() => (
                format!("could be {point} or {comma}"),
                "save it comma-separated, with decimal points and no separator for thousands",
            ),
            [Some(value), _] | [_, Some(value)] => return Ok(Some(value)),
            [None, None] => {
                ("is not a number of zero or more".into(), "write it like 12.5, with no unit")
            }
        };
        let cause = format!("{cell:?} under `{}` {problem}", self.header.cell(column));
        Err(Fault::new(cause, remedy).on_line(line.number))
    }

    pub fn required_column(&self, names: &[&str]) -> Result<usize, Fault> {
        self.column(names).ok_or_else(|| {
            let cause = format!("the column `{}` is missing", names[0]);
            Fault::new(cause, UNEDITED).on_line(self.header.number)
        })
    }

    pub fn required(&self, line: &Line, names: &[&str]) -> Result<f64, Fault> {
        let column = self.required_column(names)?;
        self.number(line, column)?.ok_or_else(|| {
            let cause = format!("`{}` is empty", self.header.cell(column));
            Fault::new(cause, UNEDITED).on_line(line.number)
        })
    }
}

fn lines(text: &str, separator: u8) -> impl Iterator<Item = Line> {
    let mut reader = csv::ReaderBuilder::new();
    reader.delimiter(separator).has_headers(false).flexible(true).trim(csv::Trim::All);
    // Text in memory, with rows of any length, cannot fail to be read.
    let records = reader.from_reader(text.as_bytes()).into_records().map_while(Result::ok);
    let line = move |record: csv::StringRecord| {
        // A record's position can lie before the line ends and empty lines that precede it.
        let (start, line) = record.position().map_or((0, 1), |p| (p.byte(), p.line()));
        let rest = text.bytes().skip(usize::try_from(start).unwrap_or(usize::MAX));
        let skipped = rest.take_while(|b| b"\r\n".contains(b)).filter(|b| *b == b'\n').count();
        Line { number: line + skipped as u64, cells: record.iter().map(String::from).collect() }
    };
    records.map(line).filter(|line| line.cells.iter().any(|cell| !cell.is_empty()))
}

/// The value of `text` if `mark` is its decimal mark, and any other separates whole thousands.
fn spelt_with(mark: char, text: &str) -> Option<f64> {
    let (whole, fraction) = text.split_once(mark).unwrap_or((text, ""));
    let groups: Vec<&str> = whole.split(['.', ',', ' ', '\u{a0}', '\u{202f}', '\'', '’']).collect();
    let (first, others) = groups.split_first()?;
    let leads = (1..=3).contains(&first.len()) && !first.starts_with('0');
    let thousands = |group: &&str| group.len() == 3 && group.bytes().all(|b| b.is_ascii_digit());
    if !(others.is_empty() || leads && others.iter().all(thousands)) {
        return None;
    }
    let point = if fraction.is_empty() { "" } else { "." };
    number(&format!("{}{point}{fraction}", groups.concat()))
}
