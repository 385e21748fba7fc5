//! Backward induction, which stops once a score is good to ten digits.

/// The most table entries that one answer may read: enough for any policy on a 500x500 lake.
const WORK_LIMIT: u64 = 8_000_000_000;
const RELATIVE_ERROR: f64 = 1e-10;
/// Values below this count as 0, since subnormal arithmetic is slow.
pub(crate) const NEGLIGIBLE: f64 = 1e-300;

/// The mean value of `starts` after `steps` sweeps, each of which looks one step further ahead.
///
/// `sweep` reads the values so far and writes the next; `work` is the entries that it reads.
pub(crate) fn induct(
    mut values: Vec<f64>,
    starts: &[usize],
    steps: u64,
    work: usize,
    sweep: impl Fn(&[f64], &mut [f64]),
) -> Option<f64> {
    const SWEEPS_PER_CHECK: u64 = 32;
    let score = |values: &[f64]| {
        starts.iter().map(|&start| values[start]).sum::<f64>() / starts.len() as f64
    };
    let mut earlier = values.clone();
    for done in 1..=steps {
        std::mem::swap(&mut values, &mut earlier);
        sweep(&earlier, &mut values);
        if done.is_multiple_of(SWEEPS_PER_CHECK) {
            // No later sweep can change a value by more than this one did.
            let changes = values.iter().zip(&earlier).map(|(new, old)| (new - old).abs());
            let still_to_come = changes.fold(0.0, f64::max) * (steps - done) as f64;
            if still_to_come <= RELATIVE_ERROR * score(&values).abs() {
                break;
            }
            if done * work as u64 > WORK_LIMIT {
                return None;
            }
        }
    }
    Some(score(&values))
}
