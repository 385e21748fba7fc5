//! Working memory that each thread reuses. Allocating it anew costs page faults on every update.

use std::{
    cell::RefCell,
    ops::{Deref, DerefMut, Range},
};

/// The floats in one cache line.
pub const LINE: usize = 16;

/// The floats before the first of `values` that starts a cache line.
pub fn to_next_line(values: &[f32]) -> usize {
    values.as_ptr().addr().wrapping_neg() / size_of::<f32>() % LINE
}

/// A thread that drops what others made would otherwise hoard it.
const MOST_SPARE: usize = 16;

thread_local! {
    static SPARE: RefCell<Vec<Vec<f32>>> = const { RefCell::new(Vec::new()) };
}

/// Floats that start on a cache line and hold whatever their last user left.
#[derive(Clone, Debug)]
pub struct Scratch {
    storage: Vec<f32>,
    used: Range<usize>,
}

impl Scratch {
    pub fn new(len: usize) -> Self {
        let mut storage = SPARE.with_borrow_mut(Vec::pop).unwrap_or_default();
        if storage.len() < len + LINE {
            storage = vec![0.0; len + LINE];
        }
        let start = to_next_line(&storage);
        Self { storage, used: start..start + len }
    }
}

impl Deref for Scratch {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        &self.storage[self.used.clone()]
    }
}

impl DerefMut for Scratch {
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut self.storage[self.used.clone()]
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // The pool is already gone if the thread is ending.
        let _ = SPARE.try_with(|spare| {
            let mut spare = spare.borrow_mut();
            if spare.len() < MOST_SPARE {
                spare.push(std::mem::take(&mut self.storage));
            }
        });
    }
}
