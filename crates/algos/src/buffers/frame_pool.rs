//! The frames of a replay's pictures, each stored once however many observations show it.

use std::collections::BTreeMap;

use bellows_envs::{Elements, Field, FieldKind, PictureShape, Record, Space, Value};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

/// Swaps each plane of each picture of bytes for a number, and back. Frames are found by their
/// contents, so it does not matter who stacked them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FramePool {
    /// Of an observation, and of what stands for it.
    fields: [Vec<Field>; 2],
    /// Each with the number of its uses. One with none is empty, and is in `free`.
    frames: Vec<(ByteBuf, usize)>,
    free: Vec<usize>,
    by_checksum: BTreeMap<u32, usize>,
    bytes: usize,
}

fn pooled(field: &Field) -> Option<PictureShape> {
    field.picture().filter(|_| field.kind == FieldKind::Bytes)
}

impl FramePool {
    /// None unless `space` has a picture of bytes.
    pub fn new(space: &Space) -> Option<Self> {
        let whole = Vec::from_iter(space.fields().iter().map(Field::without_bounds));
        let packed = Vec::from_iter(whole.iter().map(|field| {
            pooled(field)
                .map_or(field.clone(), |shape| Field::integers(&field.name, &[shape.planes]))
        }));
        (whole != packed).then(|| Self {
            fields: [whole, packed],
            frames: Vec::new(),
            free: Vec::new(),
            by_checksum: BTreeMap::new(),
            bytes: 0,
        })
    }

    /// Of what [`pack`](Self::pack) gives.
    pub fn packed_space(&self) -> Space {
        Space::Fields(self.fields[1].clone())
    }

    /// The memory that its frames take.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// The memory that one new frame of each picture takes.
    pub fn bytes_of_frames(&self) -> usize {
        self.fields[0].iter().filter_map(pooled).map(PictureShape::plane_size).sum()
    }

    /// Keeps the frames of `observation` until it is [released](Self::release).
    pub fn pack(&mut self, observation: Value<'_>) -> Record {
        let mut packed = Record::new(&self.fields[1]);
        for (index, (name, elements)) in parts(observation).enumerate() {
            match (pooled(&self.fields[0][index]), elements) {
                (Some(shape), Elements::Bytes(bytes)) => {
                    let frames = bytes.chunks_exact(shape.plane_size());
                    for (number, frame) in packed.integers_mut(name).iter_mut().zip(frames) {
                        *number = self.keep(frame) as i64;
                    }
                }
                _ => copy(elements, name, &mut packed),
            }
        }
        packed
    }

    fn keep(&mut self, frame: &[u8]) -> usize {
        let checksum = crc32c::crc32c(frame);
        let known = self.by_checksum.get(&checksum).filter(|&&at| self.frames[at].0 == frame);
        if let Some(&at) = known {
            self.frames[at].1 += 1;
            return at;
        }
        let at = self.free.pop().unwrap_or(self.frames.len());
        *super::slot(&mut self.frames, at, Default::default) = (frame.to_vec().into(), 1);
        self.by_checksum.insert(checksum, at);
        self.bytes += frame.len();
        at
    }

    /// The observation that was packed.
    pub fn unpack(&self, packed: Value<'_>) -> Record {
        let mut whole = Record::new(&self.fields[0]);
        for (field, (name, elements)) in self.fields[0].iter().zip(parts(packed)) {
            match (pooled(field), elements) {
                (Some(shape), Elements::Integers(numbers)) => {
                    let frames = whole.bytes_mut(name).chunks_exact_mut(shape.plane_size());
                    for (frame, &number) in frames.zip(numbers) {
                        frame.copy_from_slice(&self.frames[number as usize].0);
                    }
                }
                _ => copy(elements, name, &mut whole),
            }
        }
        whole
    }

    /// Drops the frames that only `packed` still used.
    pub fn release(&mut self, packed: Value<'_>) {
        for (field, (_, elements)) in self.fields[0].iter().zip(parts(packed)) {
            let (Some(_), Elements::Integers(numbers)) = (pooled(field), elements) else {
                continue;
            };
            for at in numbers.iter().map(|&number| number as usize) {
                self.frames[at].1 -= 1;
                if self.frames[at].1 == 0 {
                    let frame = std::mem::take(&mut self.frames[at].0);
                    self.by_checksum.remove(&crc32c::crc32c(&frame));
                    self.bytes -= frame.len();
                    self.free.push(at);
                }
            }
        }
    }
}

fn parts(observation: Value<'_>) -> impl Iterator<Item = (&str, Elements<'_>)> {
    let Value::Fields(row) = observation else { panic!("pictures are fields") };
    row.iter()
}

fn copy(elements: Elements<'_>, name: &str, to: &mut Record) {
    match elements {
        Elements::Bytes(bytes) => to.bytes_mut(name).copy_from_slice(bytes),
        Elements::Integers(integers) => to.integers_mut(name).copy_from_slice(integers),
        Elements::Floats(floats) => to.floats_mut(name).copy_from_slice(floats),
    }
}
