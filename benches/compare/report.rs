//! Samples, and the Markdown tables that they are printed in.

use std::time::{Duration, Instant};

/// Sampling stops after this long, once it has the fewest.
const BUDGET: Duration = Duration::from_millis(1500);
const FEWEST: usize = 5;
const TURNS: usize = 15;
const TURN: Duration = Duration::from_millis(50);

pub fn time(work: impl FnOnce()) -> Duration {
    let start = Instant::now();
    work();
    start.elapsed()
}

/// Up to `most` results of `measure`, in order of size.
pub fn samples(most: usize, mut measure: impl FnMut() -> Duration) -> Vec<Duration> {
    let (start, mut samples) = (Instant::now(), Vec::new());
    while samples.len() < most && (samples.len() < FEWEST || start.elapsed() < BUDGET) {
        samples.push(measure());
    }
    samples.sort();
    samples
}

pub fn percentile(sorted: &[Duration], percent: usize) -> Duration {
    sorted[(sorted.len() - 1) * percent / 100]
}

pub fn median(most: usize, measure: impl FnMut() -> Duration) -> Duration {
    percentile(&samples(most, measure), 50)
}

/// The medians of several measures. They take turns, so that the disk's moods hit all alike, but
/// each runs many times in its turn, so that it does not pay for what another left unwritten.
pub fn in_turn<const N: usize>(measures: [&dyn Fn() -> Duration; N]) -> [Duration; N] {
    let mut samples = [const { Vec::new() }; N];
    for _ in 0..TURNS {
        for (samples, measure) in samples.iter_mut().zip(measures) {
            let start = Instant::now();
            samples.extend((0..).take_while(|run| *run == 0 || start.elapsed() < TURN).map(|_| measure()));
        }
    }
    samples.map(middle)
}

pub fn middle(mut samples: Vec<Duration>) -> Duration {
    samples.sort();
    percentile(&samples, 50)
}

pub fn ms(time: Duration) -> String {
    match time.as_secs_f64() * 1000.0 {
        millis @ ..10.0 => format!("{millis:.2} ms"),
        millis @ ..100.0 => format!("{millis:.1} ms"),
        millis => format!("{millis:.0} ms"),
    }
}

pub fn heading(columns: &[&str]) {
    println!("\n| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
}

pub fn comparisons() {
    heading(&["Work", "clawteam", "Beside", "Ratio"]);
}

pub fn ratio(ours: Duration, theirs: Duration) -> String {
    match theirs.div_duration_f64(ours) {
        faster @ 10.0.. => format!("{faster:.0}× faster"),
        faster @ 1.0.. => format!("{faster:.1}× faster"),
        slower => format!("{:.1}× the time", 1.0 / slower),
    }
}

pub fn compare(work: &str, ours: Duration, peer: &str, theirs: Duration) {
    println!("| {work} | {} | {peer}: {} | {} |", ms(ours), ms(theirs), ratio(ours, theirs));
}

pub fn state(work: &str, figure: impl std::fmt::Display) {
    println!("| {work} | {figure} | | |");
}
