//! The dot plot of arms' test scores, one dot for each seed.

use std::collections::BTreeMap;

use super::{
    Section, Subject,
    axis::Axis,
    chart::{Key, Kind, Pen, Ruler, dot_radius, draw},
    drawable::is_drawable,
    figure::Figure,
    strips::{self, Strip},
    trace::Point,
};
use crate::{
    statistics,
    text::{counted, grouped, rounded},
};

/// The plot, if any of the section's subjects has scores of seeds.
pub(super) fn figure(section: &Section) -> Option<Figure> {
    let subjects = section.subjects.iter().enumerate();
    let arms: Vec<_> = subjects.filter(|(_, subject)| !subject.seed_scores.is_empty()).collect();
    arms.first()?;
    let all = || arms.iter().flat_map(|(_, subject)| scores(subject));
    let height = strips::drawing_height(arms.len());
    let strips: Vec<_> = arms.iter().map(|&(index, arm)| strip(arm, index, height)).collect();
    let [low, high] = [all().fold(f64::MAX, f64::min), all().fold(f64::MIN, f64::max)];
    // Two seeds give a huge interval, which must not squash the dots.
    let slack = (high - low) / 4.0;
    let ends = strips.iter().filter_map(|strip| strip.mean?.interval).flatten();
    let ends = ends.map(|end| end.max(low - slack).min(high + slack));
    let axis = Axis::around(ends.clone().fold(low, f64::min), ends.fold(high, f64::max));
    let keys = [
        Key { kind: Kind::Dot, pen: Pen::NEUTRAL, label: "one seed".into() },
        Key { kind: Kind::Diamond, pen: Pen::INK, label: "mean".into() },
        Key { kind: Kind::Line, pen: Pen::INK, label: "95% interval".into() },
    ];
    let heading = section.plot_heading("Test score of each seed");
    let svg = strips::svg(&heading, (&axis, "Mean test return"), &strips, &keys);
    let mut caption = String::from(
        "Each dot is the mean of one seed's final test; seeds that score alike are piled up. \
        Under them is the mean over seeds, with its 95% t interval as far as the axis goes.",
    );
    if all().count() < arms.iter().map(|(_, arm)| arm.seed_scores.len()).sum() {
        caption += " Failed seeds have no score: they are counted, but are not in that mean.";
    }
    Some(Figure { name: "seeds".into(), svg, caption })
}

fn scores(arm: &Subject) -> impl Iterator<Item = f64> {
    arm.seed_scores.iter().copied().filter(|&score| is_drawable(score))
}

fn strip(arm: &Subject, index: usize, height: f64) -> Strip<'_> {
    let scores: Vec<_> = scores(arm).collect();
    let mean = statistics::mean(&scores);
    let mut summary = counted(arm.seed_scores.len(), "seed");
    if let failed @ 1.. = arm.seed_scores.len() - scores.len() {
        summary += &format!(", {} failed", grouped(failed as u64));
    }
    if let Some(mean) = mean {
        summary += &format!(", mean {}", rounded(mean.value));
        let varies = scores.iter().any(|&score| score != scores[0]);
        if let Some([_, high]) = mean.interval.filter(|_| varies) {
            summary += &format!(" ± {} (95%)", rounded(high - mean.value));
        }
    }
    let drawing = move |ruler: &Ruler, floor: f64| {
        let places = scores.iter().map(|&score| ruler.place(score));
        let dots =
            piled(places, height - 10.0).into_iter().map(|[x, rise]| [x, floor - 4.0 - rise]);
        draw(Kind::Dot, Pen::number(index), &dots.collect::<Vec<_>>())
    };
    Strip { label: &arm.label, summary, mean, drawing: Box::new(drawing) }
}

/// Each place with how far it is raised to clear its neighbours. Piles shrink together to fit
/// `height`, and dots that others would then hide are left out.
fn piled(places: impl ExactSizeIterator<Item = f64>, height: f64) -> Vec<Point> {
    let diameter = 2.0 * dot_radius(places.len());
    let mut piles = BTreeMap::<i64, Vec<f64>>::new();
    places.for_each(|x| piles.entry((x / diameter).round() as i64).or_default().push(x));
    let tallest = piles.values().map(Vec::len).max().unwrap_or(1);
    let spacing = (height / (tallest - 1) as f64).min(diameter);
    let stride = (diameter / 2.0 / spacing).floor().max(1.0) as usize;
    let raised = |pile: Vec<f64>| {
        let dots = pile.into_iter().enumerate().step_by(stride);
        dots.map(move |(level, x)| [x, level as f64 * spacing])
    };
    piles.into_values().flat_map(raised).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn seeds_that_score_alike_pile_up() {
        let dots = piled([70.0, 7.0, 71.0].into_iter(), 50.0);
        assert_eq!(dots, [[7.0, 0.0], [70.0, 0.0], [71.0, 7.0]]);
    }

    #[test]
    fn a_huge_pile_fits_and_hides_no_outlier() {
        let dots = piled([vec![400.0; 100_000], vec![20.0]].concat().into_iter(), 50.0);
        assert!(dots.len() < 60 && dots.contains(&[20.0, 0.0]));
        assert!(dots.iter().all(|&[_, rise]| rise <= 50.0));
    }
}
