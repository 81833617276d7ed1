//! Statistics of durations, in bounded memory.

use serde::Serialize;

/// The histogram splits each power of two into `2^this` buckets, so a bucket's middle is within 3.2% of its values.
const PRECISION: u32 = 4;

/// How long some calls took, in nanoseconds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Times {
    /// How many there were.
    pub calls: u64,
    /// The sum.
    pub total_ns: u64,
    /// The mean.
    pub mean_ns: f64,
    /// The shortest.
    pub min_ns: u64,
    /// The longest.
    pub max_ns: u64,
    /// The standard deviation of the population.
    pub deviation_ns: f64,
    /// Present at [`Level::Launches`](super::Level::Launches).
    #[serde(flatten)]
    pub percentiles: Option<Percentiles>,
}

/// Durations that a share of the calls did not exceed, to within 3.2%.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Percentiles {
    /// The median.
    pub p50_ns: u64,
    /// Nine in ten.
    pub p90_ns: u64,
    /// All but one in a hundred.
    pub p99_ns: u64,
}

#[derive(Default)]
pub(super) struct Tally {
    calls: u64,
    total: u64,
    squares: u128,
    min: u64,
    max: u64,
    histogram: Vec<u64>,
}

impl Tally {
    pub(super) fn add(&mut self, nanos: u64, with_percentiles: bool) {
        self.min = if self.calls == 0 { nanos } else { self.min.min(nanos) };
        self.max = self.max.max(nanos);
        self.calls += 1;
        self.total += nanos;
        self.squares += u128::from(nanos).pow(2);
        if with_percentiles {
            let bucket = bucket_of(nanos);
            self.histogram.resize(self.histogram.len().max(bucket + 1), 0);
            self.histogram[bucket] += 1;
        }
    }

    pub(super) fn times(&self) -> Times {
        // Squares about the truncated mean are exact in integers; in floats the difference would cancel.
        let (whole, rest) = (self.total / self.calls, self.total % self.calls);
        let squares = self.squares - u128::from(whole) * u128::from(self.total + rest);
        let calls = self.calls as f64;
        let percentiles = (!self.histogram.is_empty()).then(|| {
            let [p50_ns, p90_ns, p99_ns] = [50, 90, 99].map(|percent| self.percentile(percent));
            Percentiles { p50_ns, p90_ns, p99_ns }
        });
        Times {
            calls: self.calls,
            total_ns: self.total,
            mean_ns: self.total as f64 / calls,
            min_ns: self.min,
            max_ns: self.max,
            deviation_ns: (squares as f64 / calls - (rest as f64 / calls).powi(2)).max(0.0).sqrt(),
            percentiles,
        }
    }

    fn percentile(&self, percent: u64) -> u64 {
        let rank = (self.histogram.iter().sum::<u64>() * percent).div_ceil(100);
        let mut seen = 0;
        let below = self.histogram.iter().take_while(|&count| {
            seen += count;
            seen < rank
        });
        middle_of(below.count()).clamp(self.min, self.max)
    }
}

fn bucket_of(nanos: u64) -> usize {
    let shift = (nanos | 1).ilog2().saturating_sub(PRECISION);
    ((u64::from(shift) << PRECISION) + (nanos >> shift)) as usize
}

fn middle_of(bucket: usize) -> u64 {
    let shift = (bucket >> PRECISION).saturating_sub(1);
    ((bucket - (shift << PRECISION)) << shift) as u64 + (1 << shift >> 1)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), ..Config::default() })]

        #[test]
        fn statistics_match_the_samples(raw in prop::collection::vec((0..1u64 << 36, 0..36u32), 1..200)) {
            let mut samples: Vec<u64> = raw.iter().map(|(value, shift)| value >> shift).collect();
            let mut tally = Tally::default();
            samples.iter().for_each(|&nanos| tally.add(nanos, true));
            samples.sort_unstable();

            let (times, count) = (tally.times(), samples.len());
            let variance = samples.iter().map(|&x| (x as f64 - times.mean_ns).powi(2)).sum::<f64>() / count as f64;
            prop_assert_eq!((times.min_ns, times.max_ns), (samples[0], samples[count - 1]));
            prop_assert!((times.deviation_ns - variance.sqrt()).abs() <= 1e-9 * variance.sqrt());
            let Percentiles { p50_ns, p90_ns, p99_ns } = times.percentiles.unwrap();
            for (percent, estimate) in [(50, p50_ns), (90, p90_ns), (99, p99_ns)] {
                let exact = samples[(count * percent).div_ceil(100) - 1];
                prop_assert!(estimate.abs_diff(exact) <= exact / 32, "{estimate} for {exact}");
            }
        }
    }
}
