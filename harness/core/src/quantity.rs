//! Durations, CPU, bytes and counts as people write them.
//!
//! Every parse error reads "cause; remedy". What could mean two things is refused.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// A length of time: `500us`, `10 s`, `1m30s`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span(pub Duration);

/// CPU in Kubernetes' notation: `250m`, `2`.
#[derive(Debug, Clone, Copy, Default, PartialEq, PartialOrd)]
pub struct Cpu {
    pub millicores: f64,
}

/// A size in Kubernetes' notation: `512`, `1Ki`, `32Mi`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Bytes(pub u64);

/// A whole number above zero: `1000`, `"1000"`, `1_000`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Count(pub u64);

/// A number of events a second, above zero.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub struct Rate(pub f64);

/// Bits a second, above zero: `200Mbit/s`, or `200M` as for iperf3.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub struct Bitrate(pub f64);

/// From `0%` to `100%`.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub struct Percent(pub f64);

pub const MIB: f64 = 1_048_576.0;

impl Span {
    pub const fn from_millis(millis: u64) -> Self {
        Self(Duration::from_millis(millis))
    }
}

/// Splits `1.5 ms` into its number and the rest.
fn leading_number(text: &str) -> Option<(f64, &str)> {
    let end = text.find(|c: char| !matches!(c, '0'..='9' | '.' | '_')).unwrap_or(text.len());
    let number = text[..end].replace('_', "").parse().ok()?;
    Some((number, text[end..].trim_start()))
}

#[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "the range is checked")]
fn whole(number: f64) -> Option<u64> {
    (0.0..9e15).contains(&number).then(|| number.round() as u64)
}

impl FromStr for Span {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let unreadable =
            || format!("`{text}` is not a duration; write it like 500us, 20ms, 10s, 2m or 1m30s");
        let mut rest = text.trim();
        if rest == "0" {
            return Ok(Self::default());
        }
        let mut nanos = 0.0;
        loop {
            let (number, after) = leading_number(rest).ok_or_else(unreadable)?;
            let end = after.find(|c: char| !c.is_alphabetic()).unwrap_or(after.len());
            nanos += number
                * match &after[..end] {
                    "" if after.is_empty() => {
                        return Err(format!(
                            "the duration `{text}` lacks a unit; add us, ms, s, m or h"
                        ));
                    }
                    "M" => {
                        return Err(format!(
                            "`{text}` could be minutes or months; write {number}m for minutes"
                        ));
                    }
                    "ns" => 1.0,
                    "us" | "µs" | "μs" => 1e3,
                    "ms" => 1e6,
                    "s" | "sec" | "secs" | "second" | "seconds" => 1e9,
                    "m" | "min" | "mins" | "minute" | "minutes" => 60e9,
                    "h" | "hour" | "hours" => 3600e9,
                    _ => return Err(unreadable()),
                };
            rest = after[end..].trim_start();
            if rest.is_empty() {
                return whole(nanos).map(|n| Self(Duration::from_nanos(n))).ok_or_else(unreadable);
            }
        }
    }
}

/// Writes `amount` in the largest unit that divides it.
fn in_largest_unit(
    f: &mut fmt::Formatter<'_>,
    amount: u128,
    units: &[(u128, &str)],
) -> fmt::Result {
    let fits = |(size, _): &&(u128, &str)| amount > 0 && amount.is_multiple_of(*size);
    match units.iter().find(fits) {
        Some((size, unit)) => write!(f, "{}{unit}", amount / size),
        None => f.write_str("0"),
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let units = [
            (60_000_000_000, "m"),
            (1_000_000_000, "s"),
            (1_000_000, "ms"),
            (1_000, "us"),
            (1, "ns"),
        ];
        in_largest_unit(f, self.0.as_nanos(), &units)
    }
}

impl FromStr for Cpu {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let millicores = match leading_number(text.trim()) {
            Some((number, "n")) => number / 1e6,
            Some((number, "u")) => number / 1e3,
            Some((number, "m" | "mCPU")) => number,
            Some((number, "")) => number * 1e3,
            _ => return Err(format!("`{text}` is not an amount of CPU; write it like 250m or 2")),
        };
        Ok(Self { millicores })
    }
}

impl fmt::Display for Cpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}m", self.millicores)
    }
}

impl FromStr for Bytes {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let unreadable = || format!("`{text}` is not a size; write it like 512, 1Ki or 32Mi");
        let (number, unit) = leading_number(text.trim()).ok_or_else(unreadable)?;
        let size = match unit {
            "" | "B" if number.fract() == 0.0 => 1.0,
            "Ki" | "KiB" => 1024.0,
            "Mi" | "MiB" => MIB,
            "Gi" | "GiB" => MIB * 1024.0,
            "Ti" | "TiB" => MIB * MIB,
            "k" | "kB" => 1e3,
            "M" | "MB" => 1e6,
            "G" | "GB" => 1e9,
            "T" | "TB" => 1e12,
            _ => return Err(unreadable()),
        };
        whole(number * size).map(Self).ok_or_else(unreadable)
    }
}

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let units = [(1 << 30, "Gi"), (1 << 20, "Mi"), (1 << 10, "Ki"), (1, "")];
        in_largest_unit(f, self.0.into(), &units)
    }
}

impl FromStr for Rate {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match leading_number(text.trim()) {
            Some((number, "")) if number > 0.0 && number.is_finite() => Ok(Self(number)),
            _ => Err(format!("`{text}` is not a number above zero; write it like 1000 or 1_000")),
        }
    }
}

impl FromStr for Count {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let Rate(number) = text.parse()?;
        whole(number)
            .filter(|_| number.fract() == 0.0)
            .map(Self)
            .ok_or_else(|| format!("`{text}` is not a whole number; write it like 1000 or 1_000"))
    }
}

impl FromStr for Bitrate {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let unreadable = || format!("`{text}` is not a bit rate; write it like 200Mbit/s or 20G");
        let (number, unit) = leading_number(text.trim()).ok_or_else(unreadable)?;
        let endings = ["bits/s", "bit/s", "bits/sec", "bps", "b/s", "bit"];
        let size = match endings.iter().find_map(|end| unit.strip_suffix(end)).unwrap_or(unit) {
            "" if !unit.is_empty() => 1.0,
            "k" | "K" => 1e3,
            "m" | "M" => 1e6,
            "g" | "G" => 1e9,
            _ => return Err(unreadable()),
        };
        Some(Self(number * size))
            .filter(|rate| (1.0..=1e13).contains(&rate.0))
            .ok_or_else(unreadable)
    }
}

impl fmt::Display for Bitrate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let units = [(1e9, "G"), (1e6, "M"), (1e3, "k")];
        let (size, prefix) =
            units.into_iter().find(|(size, _)| self.0 >= *size).unwrap_or((1.0, ""));
        write!(f, "{} {prefix}bit/s", self.0 / size)
    }
}

impl FromStr for Percent {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match leading_number(text.trim()) {
            Some((number @ ..=100.0, "%") | (number @ 0.0, "")) => Ok(Self(number)),
            _ => Err(format!("`{text}` is not a percentage; write it like 1% or 0.5%")),
        }
    }
}

/// Reads a value through `FromStr`, whether or not it was quoted.
pub(crate) fn from_scalar<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: FromStr<Err = String>,
{
    String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
}

macro_rules! read_as_text {
    ($($kind:ty),*) => {$(
        impl<'de> Deserialize<'de> for $kind {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                from_scalar(deserializer)
            }
        }
    )*};
}
read_as_text!(Span, Cpu, Bytes, Count, Rate, Bitrate, Percent);

macro_rules! write_as_text {
    ($($kind:ty),*) => {$(
        impl Serialize for $kind {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }
    )*};
}
write_as_text!(Span, Cpu, Bytes);

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::*;

    #[test]
    fn reads_durations_as_people_write_them() {
        for text in ["90s", "90 s", "1m30s", "1m 30s", "1.5min", "90_000ms", " 90 seconds "] {
            assert_eq!(text.parse(), Ok(Span::from_millis(90_000)), "{text}");
        }
    }

    #[test]
    fn refuses_what_could_mean_two_things() {
        assert!("10".parse::<Span>().unwrap_err().contains("lacks a unit"));
        assert!("1m30".parse::<Span>().unwrap_err().contains("lacks a unit"));
        assert!("2M".parse::<Span>().unwrap_err().contains("minutes or months"));
        assert!("1,5s".parse::<Span>().is_err());
        assert!("1,000".parse::<Rate>().is_err());
        assert!("32m".parse::<Bytes>().is_err());
        assert!("1K".parse::<Bytes>().is_err());
        for text in ["0", "-1", "2.5", ""] {
            assert!(text.parse::<Count>().is_err(), "{text}");
        }
    }

    #[test]
    fn reads_bit_rates_and_never_takes_bytes_for_bits() {
        for text in ["200M", "200m", "200Mbit/s", "200 Mbps", "0.2G", "200_000kbit"] {
            assert_eq!(text.parse(), Ok(Bitrate(2e8)), "{text}");
        }
        for text in ["200", "200MB/s", "200MBps", "200Mi", "0M", "1,5G"] {
            assert!(text.parse::<Bitrate>().is_err(), "{text}");
        }
    }

    #[test]
    fn reads_kubernetes_quantities() {
        assert_eq!("2".parse(), Ok(Cpu { millicores: 2000.0 }));
        assert_eq!("1500000n".parse(), Ok(Cpu { millicores: 1.5 }));
        assert_eq!("1.5Ki".parse(), Ok(Bytes(1536)));
        assert_eq!("2M".parse(), Ok(Bytes(2_000_000)));
    }

    #[test]
    fn what_is_written_reads_back() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        for _ in 0..1000 {
            let amount = random.random_range(0..5000) * 10_u64.pow(random.random_range(0..10));
            let span = Span(Duration::from_nanos(amount));
            assert_eq!(span.to_string().parse(), Ok(span));
            assert_eq!(Bytes(amount).to_string().parse(), Ok(Bytes(amount)));
        }
    }
}
