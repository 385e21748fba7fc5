//! Choosing the few colours that a GIF may use.

use bellows_envs::Colour;

use super::{
    histogram::{Bin, Histogram},
    raster::distance,
};

/// A GIF has 256 indices, and one is needed for pixels that do not change.
pub(super) const MOST_COLOURS: usize = 255;

/// Colours that stand for those of a histogram.
pub(super) struct Palette {
    pub colours: Vec<Colour>,
    /// For each bin, the index of its colour.
    pub choices: Vec<u8>,
}

impl Palette {
    /// At most `most` colours, found by splitting the group with the greatest squared error again
    /// and again. If there are no more bins than that, each keeps its own colour.
    pub(super) fn choose(histogram: &Histogram, most: usize) -> Self {
        let bins = histogram.bins();
        let member =
            |(index, bin): (usize, &Bin)| Member { index, colour: bin.mean(), count: bin.count };
        let mut members: Vec<_> = bins.iter().enumerate().map(member).collect();
        let mut groups = vec![Group::new(&mut members)];
        while groups.len() < most {
            let error = |index: &usize| groups[*index].error;
            let worst = (0..groups.len()).max_by_key(error).filter(|index| error(index) > 0);
            let Some(worst) = worst else { break };
            let halves = groups.swap_remove(worst).split();
            groups.extend(halves);
        }
        let mut choices = vec![0; bins.len()];
        for (choice, group) in groups.iter().enumerate() {
            group.members.iter().for_each(|member| choices[member.index] = choice as u8);
        }
        Self { colours: groups.iter().map(|group| group.colour(bins)).collect(), choices }
    }

    /// Gives each bin the nearest of `colours`.
    pub(super) fn nearest(histogram: &Histogram, colours: &[Colour]) -> Self {
        let choice = |bin: &Bin| {
            let mean = bin.mean();
            (0..colours.len()).min_by_key(|&index| distance(colours[index], mean)).unwrap_or(0)
                as u8
        };
        Self { colours: colours.into(), choices: histogram.bins().iter().map(choice).collect() }
    }
}

/// A bin, ready to be sorted into groups.
struct Member {
    index: usize,
    colour: Colour,
    count: u64,
}

/// Bins that share a colour of the palette.
struct Group<'a> {
    members: &'a mut [Member],
    /// The channel in which they differ most.
    channel: usize,
    /// That channel's mean, rounded down.
    middle: u8,
    /// That channel's squared error, which is 0 only if all members have one colour.
    error: u64,
}

impl<'a> Group<'a> {
    fn new(members: &'a mut [Member]) -> Self {
        let spread = |channel: usize| {
            let (mut count, mut sum, mut squares) = (0, 0, 0);
            for member in members.iter() {
                let value = u64::from(member.colour[channel]);
                count += member.count;
                sum += member.count * value;
                squares += member.count * value * value;
            }
            let count = count.max(1);
            let explained = (u128::from(sum).pow(2) / u128::from(count)) as u64;
            (squares - explained, channel, (sum / count) as u8)
        };
        let (error, channel, middle) = spread(0).max(spread(1)).max(spread(2));
        Self { members, channel, middle, error }
    }

    fn split(self) -> [Self; 2] {
        let mut lower = 0;
        for index in 0..self.members.len() {
            if self.members[index].colour[self.channel] <= self.middle {
                self.members.swap(lower, index);
                lower += 1;
            }
        }
        let (below, above) = self.members.split_at_mut(lower);
        [Self::new(below), Self::new(above)]
    }

    /// The mean, unless one colour has a majority. A flat colour that shifted from frame to frame
    /// would show the trails of what moves over it.
    fn colour(&self, bins: &[Bin]) -> Colour {
        let mut all = Bin::default();
        self.members.iter().for_each(|member| all.absorb(&bins[member.index]));
        let majority = self.members.iter().find(|member| 2 * member.count > all.count);
        majority.map_or(all.mean(), |member| member.colour)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_group_takes_its_majority_or_else_its_mean() {
        let mut histogram = Histogram::new();
        for (grey, count) in [(10, 1), (250, 3), (20, 1), (240, 2)] {
            histogram.add([grey; 3], count);
        }
        let Palette { colours, choices } = Palette::choose(&histogram, 2);
        assert_eq!((colours, choices), (vec![[15; 3], [250; 3]], vec![0, 1, 0, 1]));
    }
}
