//! Reads counters from a Prometheus text page.
//!
//! Label values may hold `,`, `=` and `}`, which the usual crate for this corrupts in silence.

use crate::profile::Labels;

/// Every series of one metric on the page.
pub fn series(page: &str, metric: &str) -> Result<Vec<(Labels, f64)>, String> {
    page.lines()
        .filter_map(|line| Some((line, line.trim_start().strip_prefix(metric)?)))
        .filter(|(_, rest)| rest.starts_with(['{', ' ', '\t']))
        .map(|(line, rest)| {
            sample(rest.trim_start()).ok_or_else(|| format!("cannot read the line `{line}`"))
        })
        .collect()
}

fn sample(mut rest: &str) -> Option<(Labels, f64)> {
    let mut labels = Labels::new();
    if let Some(inside) = rest.strip_prefix('{') {
        rest = inside;
        loop {
            rest = rest.trim_start_matches([',', ' ']);
            if let Some(after) = rest.strip_prefix('}') {
                rest = after;
                break;
            }
            let (name, after) = rest.split_once('=')?;
            let (value, after) = quoted(after.trim_start())?;
            labels.insert(name.trim().to_owned(), value);
            rest = after;
        }
    }
    Some((labels, rest.split_whitespace().next()?.parse().ok()?))
}

fn quoted(text: &str) -> Option<(String, &str)> {
    let mut characters = text.strip_prefix('"')?.chars();
    let mut value = String::new();
    loop {
        value.push(match characters.next()? {
            '"' => return Some((value, characters.as_str())),
            '\\' => match characters.next()? {
                'n' => '\n',
                escaped => escaped,
            },
            plain => plain,
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_punctuation_inside_label_values() {
        let page = "# TYPE hits counter\nhits{a=\"x,y=}\",b=\"q\\\"\\n\",} 3 1700000\nhits 1e2\nhits_other 9";
        let labels = Labels::from([("a".into(), "x,y=}".into()), ("b".into(), "q\"\n".into())]);
        assert_eq!(series(page, "hits"), Ok(vec![(labels, 3.0), (Labels::new(), 100.0)]));
    }

    #[test]
    fn a_cut_line_is_an_error_and_not_a_zero() {
        assert!(series("hits{a=\"x", "hits").is_err());
    }
}
