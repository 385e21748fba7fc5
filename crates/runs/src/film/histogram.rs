//! Counting a picture's colours, fast enough for every frame of a video.

use std::mem;

use bellows_envs::Colour;

/// A photograph has far more colours. They are merged, which bounds the work of choosing a palette.
const MOST_BINS: usize = 8192;

/// The hash table has `2^SLOT_BITS` slots, so that three in four are free.
const SLOT_BITS: u32 = 15;
const FREE: u16 = u16::MAX;

/// Pixels that count as one colour.
#[derive(Clone, Copy, Default)]
pub(super) struct Bin {
    key: u32,
    pub count: u64,
    sums: [u64; 3],
}

impl Bin {
    pub(super) fn mean(&self) -> Colour {
        self.sums.map(|sum| ((sum + self.count / 2) / self.count.max(1)) as u8)
    }

    pub(super) fn absorb(&mut self, other: &Self) {
        self.count += other.count;
        self.sums[0] += other.sums[0];
        self.sums[1] += other.sums[1];
        self.sums[2] += other.sums[2];
    }
}

/// Has a bin for each colour while they are few, and then ignores more and more low bits.
pub(super) struct Histogram {
    bins: Vec<Bin>,
    /// Indices of bins, by open addressing. `HashMap` would take most of a video's time.
    slots: Vec<u16>,
    /// The bits of a colour that tell bins apart.
    mask: u32,
}

impl Histogram {
    pub(super) fn new() -> Self {
        Self { bins: Vec::new(), slots: vec![FREE; 1 << SLOT_BITS], mask: 0xff_ff_ff }
    }

    pub(super) fn bins(&self) -> &[Bin] {
        &self.bins
    }

    /// Counts so many pixels of one colour.
    pub(super) fn add(&mut self, colour: Colour, count: usize) {
        let ([red, green, blue], count) = (colour, count as u64);
        let sums = [u64::from(red) * count, u64::from(green) * count, u64::from(blue) * count];
        self.merge(&Bin { key: packed(colour), count, sums });
        while self.bins.len() > MOST_BINS {
            self.mask &= self.mask << 1 & 0xfe_fe_fe;
            self.slots.fill(FREE);
            mem::take(&mut self.bins).iter().for_each(|bin| self.merge(bin));
        }
    }

    /// The index of the bin of a colour that has been added.
    pub(super) fn index(&self, colour: Colour) -> usize {
        self.slots[self.slot(packed(colour) & self.mask)].into()
    }

    fn merge(&mut self, bin: &Bin) {
        let key = bin.key & self.mask;
        let slot = self.slot(key);
        match self.slots[slot] {
            FREE => {
                self.slots[slot] = self.bins.len() as u16;
                self.bins.push(Bin { key, ..*bin });
            }
            index => self.bins[usize::from(index)].absorb(bin),
        }
    }

    /// Where `key` is, or else belongs.
    fn slot(&self, key: u32) -> usize {
        let mut slot = (key.wrapping_mul(0x9e37_79b1) >> (u32::BITS - SLOT_BITS)) as usize;
        while self.slots[slot] != FREE && self.bins[usize::from(self.slots[slot])].key != key {
            slot = (slot + 1) % (1 << SLOT_BITS);
        }
        slot
    }
}

/// A colour as one number, which is quicker to compare than an array.
pub(super) fn packed([red, green, blue]: Colour) -> u32 {
    u32::from_le_bytes([red, green, blue, 0])
}
