//! Durations in microseconds, kept to three significant digits in an HDR histogram.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hdrhistogram::serialization::{Deserializer, Serializer, V2Serializer};
use serde::{Deserialize, Serialize};

/// A percentile needs this many samples beyond it.
const SAMPLES_BEYOND: f64 = 10.0;

#[derive(Debug, Clone, PartialEq)]
pub struct Histogram(hdrhistogram::Histogram<u64>);

/// A histogram at rest, in HdrHistogram's V2 encoding; base64 in JSON. It is known to decode.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Packed(Vec<u8>);

impl Default for Histogram {
    fn default() -> Self {
        Self(hdrhistogram::Histogram::new(3).expect("three digits is a valid precision"))
    }
}

impl Histogram {
    pub fn record(&mut self, duration: Duration) {
        let micros = u32::try_from((duration.as_nanos() + 500) / 1000).unwrap_or(u32::MAX);
        self.0.record(micros.into()).expect("the histogram grows as needed");
    }

    pub fn merged<'a>(parts: impl IntoIterator<Item = &'a Packed>) -> Self {
        let mut sum = Self::default();
        for part in parts.into_iter().filter(|part| !part.0.is_empty()) {
            let part = decode(&part.0).expect("packed histograms are checked when read");
            sum.0.add(part).expect("the histogram grows as needed");
        }
        sum
    }

    pub fn samples(&self) -> u64 {
        self.0.len()
    }

    /// The quantile in milliseconds, however few samples it rests on.
    pub fn rough_quantile_ms(&self, quantile: f64) -> Option<f64> {
        let highest = self.0.value_at_quantile(quantile);
        // The middle of the bucket; its top would add up to 0.1% to every figure.
        let middle = f64::midpoint(self.0.lowest_equivalent(highest) as f64, highest as f64);
        (self.samples() > 0).then_some(middle / 1000.0)
    }

    /// The quantile in milliseconds, if at least ten samples lie beyond it.
    pub fn quantile_ms(&self, quantile: f64) -> Option<f64> {
        let beyond = self.samples() as f64 * (1.0 - quantile);
        self.rough_quantile_ms(quantile).filter(|_| beyond > SAMPLES_BEYOND - 1e-6)
    }

    /// Packs the samples and starts afresh.
    pub fn take(&mut self) -> Packed {
        let mut bytes = Vec::new();
        if self.samples() > 0 {
            V2Serializer::new().serialize(&self.0, &mut bytes).expect("writing to memory works");
            self.0.reset();
        }
        Packed(bytes)
    }
}

fn decode(mut bytes: &[u8]) -> Result<hdrhistogram::Histogram<u64>, String> {
    Deserializer::new().deserialize(&mut bytes).map_err(|error| format!("bad histogram: {error}"))
}

impl TryFrom<String> for Packed {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let bytes = STANDARD.decode(text).map_err(|error| format!("bad histogram: {error}"))?;
        if !bytes.is_empty() {
            decode(&bytes)?;
        }
        Ok(Self(bytes))
    }
}

impl From<Packed> for String {
    fn from(packed: Packed) -> Self {
        STANDARD.encode(packed.0)
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::*;

    #[test]
    fn merged_slices_give_the_quantiles_of_the_pooled_samples() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(2);
        let (mut pooled, mut parts, mut slice) = (Vec::new(), Vec::new(), Histogram::default());
        for _ in 0..20 {
            for _ in 0..500 {
                let micros = random.random_range(50..5000_u64) << random.random_range(0..10);
                pooled.push(micros);
                slice.record(Duration::from_micros(micros));
            }
            parts.push(Packed::try_from(String::from(slice.take())).unwrap());
        }
        pooled.sort_unstable();
        let merged = Histogram::merged(&parts);
        for (quantile, rank) in [(0.5, 5000), (0.9, 9000), (0.99, 9900)] {
            let exact = pooled[rank - 1] as f64 / 1000.0;
            assert!((merged.quantile_ms(quantile).unwrap() / exact - 1.0).abs() < 0.001);
        }
    }

    #[test]
    fn a_percentile_needs_ten_samples_beyond_it() {
        let mut histogram = Histogram::default();
        (0..999).for_each(|_| histogram.record(Duration::from_millis(1)));
        assert_eq!(histogram.quantile_ms(0.99), None);
        histogram.record(Duration::from_millis(1));
        assert_eq!(histogram.quantile_ms(0.99), Some(1.0));
    }
}
