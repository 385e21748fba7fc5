//! The best chance of crossing a lake, found many times sooner than from a table of its moves.

use super::map::LakeMap;
use crate::model::induction::{NEGLIGIBLE, induct};

/// The highest chance of reaching a goal within `steps` on ice that does not slip.
pub(crate) fn best_on_firm_ice(map: &LakeMap, steps: u64) -> f64 {
    let in_time = map.paths().iter().filter(|&&path| path <= steps).count();
    in_time as f64 / map.paths().len() as f64
}

/// The highest chance of reaching a goal within `steps` on slippery ice.
pub(crate) fn best_on_slippery_ice(map: &LakeMap, steps: u64) -> Option<f64> {
    let (letters, width) = (map.letters(), map.width());
    let is_ice = |cell: usize| matches!(letters[cell], b'S' | b'F');
    let cells = || 0..letters.len();
    let shares: Vec<f64> = cells().map(|cell| f64::from(is_ice(cell)) / 3.0).collect();
    let goals: Vec<usize> = cells().filter(|&cell| letters[cell] == b'G').collect();
    let shore: Vec<usize> =
        cells().filter(|&cell| is_ice(cell) && map.neighbours(cell).contains(&cell)).collect();

    let inner = letters.len().saturating_sub(2 * width);
    let at_goal = cells().map(|cell| f64::from(letters[cell] == b'G')).collect();
    induct(at_goal, map.starts(), steps, inner + 5 * shore.len() + goals.len(), |values, next| {
        // Whole slices at once, so that this loop is vectorised. It gets the shore wrong.
        if inner > 0 {
            let [left, down, right, up] =
                [width - 1, 2 * width, width + 1, 0].map(|first| &values[first..][..inner]);
            let (next, shares) = (&mut next[width..][..inner], &shares[width..][..inner]);
            for i in 0..inner {
                next[i] = best_action(shares[i], [left[i], down[i], right[i], up[i]]);
            }
        }
        for &cell in &shore {
            next[cell] = best_action(shares[cell], map.neighbours(cell).map(|to| values[to]));
        }
        for &goal in &goals {
            next[goal] = 1.0;
        }
    })
}

/// An action rules out one neighbour, and gives each of the other three the chance `share`.
#[inline]
fn best_action(share: f64, [left, down, right, up]: [f64; 4]) -> f64 {
    // `f64::max` would spend time on NaN, which cannot occur.
    let larger = |a: f64, b: f64| if a > b { a } else { b };
    let value = share * larger(left + right + larger(up, down), up + down + larger(left, right));
    if value < NEGLIGIBLE { 0.0 } else { value }
}
