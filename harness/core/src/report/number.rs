//! Numbers and lists for people to read.

/// `value` with a fixed number of decimals and separated thousands.
pub fn fixed(value: f64, decimals: usize) -> String {
    let digits = format!("{:.decimals$}", value.abs());
    let (whole, fraction) = digits.split_at(digits.find('.').unwrap_or(digits.len()));
    let mut text = String::new();
    if value < 0.0 && digits.contains(|digit| ('1'..='9').contains(&digit)) {
        text.push('-');
    }
    for (index, digit) in whole.chars().enumerate() {
        if index > 0 && (whole.len() - index).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text + fraction
}

/// As [`fixed`], always with a sign.
pub fn signed(value: f64, decimals: usize) -> String {
    format!("{}{}", if value < 0.0 { '-' } else { '+' }, fixed(value.abs(), decimals))
}

/// The decimals that give `value` three significant digits, but no more than three.
pub fn decimals(value: f64) -> usize {
    match value.abs() {
        0.0 | 99.95.. => 0,
        9.995.. => 1,
        0.9995.. => 2,
        _ => 3,
    }
}

/// A measured value, to three significant digits.
pub fn rounded(value: f64) -> String {
    fixed(value, decimals(value))
}

/// A value that was set and not measured, with no added zeros: `1,000`, `2.5`.
pub fn plain(value: f64) -> String {
    fixed(value, 3).trim_end_matches('0').trim_end_matches('.').to_owned()
}

/// `1 round`, `6 rounds`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", plain(count as f64), if count == 1 { "" } else { "s" })
}

/// `a, b and c`.
pub fn list(items: &[impl AsRef<str>]) -> String {
    let items: Vec<&str> = items.iter().map(AsRef::as_ref).collect();
    match items.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        _ => items.concat(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounds_to_three_digits_and_separates_thousands() {
        let shown = [0.0, 0.12345, 9.996, 99.96, 1_234_567.8, -1234.0, -0.0001].map(rounded);
        assert_eq!(shown, ["0", "0.123", "10.0", "100", "1,234,568", "-1,234", "0.000"]);
        assert_eq!([1000.0, 2.5, 0.0].map(plain), ["1,000", "2.5", "0"]);
    }
}
