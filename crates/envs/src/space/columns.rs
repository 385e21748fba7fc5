//! The storage of fields: one column for each, in the field's own type.

use serde::{Deserialize, Serialize};

use super::field::{Field, FieldKind};

/// The elements of one field of one observation, in row-major order.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Elements<'a> {
    /// Of [`FieldKind::Bytes`] or [`FieldKind::Mask`].
    Bytes(&'a [u8]),
    /// Of [`FieldKind::Integers`] or [`FieldKind::Categories`].
    Integers(&'a [i64]),
    /// Of [`FieldKind::Floats`].
    Floats(&'a [f32]),
}

/// Observations made of fields, with a column for each field.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Columns(pub(super) Vec<Column>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Column {
    pub name: String,
    /// The number of elements in a row.
    pub size: usize,
    pub storage: Storage,
}

/// One row after another.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Storage {
    Bytes(#[serde(with = "serde_bytes")] Vec<u8>),
    Integers(Vec<i64>),
    Floats(Vec<f32>),
}

// What a `Batch` calls stays out of line, so that its code for indices and vectors stays small.
impl Columns {
    pub(super) fn zeros(fields: &[Field], rows: usize) -> Self {
        let column = |field: &Field| {
            let size = field.size();
            let storage = match field.kind {
                FieldKind::Bytes | FieldKind::Mask => Storage::Bytes(vec![0; rows * size]),
                FieldKind::Floats => Storage::Floats(vec![0.0; rows * size]),
                FieldKind::Integers | FieldKind::Categories(_) => {
                    Storage::Integers(vec![0; rows * size])
                }
            };
            Column { name: field.name.clone(), size, storage }
        };
        Self(fields.iter().map(column).collect())
    }

    /// A copy of one row.
    pub(super) fn select(&self, row: usize) -> Self {
        let select = |column: &Column| {
            let storage = match column.get(row) {
                Elements::Bytes(bytes) => Storage::Bytes(bytes.into()),
                Elements::Integers(integers) => Storage::Integers(integers.into()),
                Elements::Floats(floats) => Storage::Floats(floats.into()),
            };
            Column { name: column.name.clone(), size: column.size, storage }
        };
        Self(self.0.iter().map(select).collect())
    }

    #[cold]
    #[inline(never)]
    pub(super) fn len(&self) -> usize {
        let rows = |column: &Column| match &column.storage {
            Storage::Bytes(bytes) => bytes.len().checked_div(column.size),
            Storage::Integers(integers) => integers.len().checked_div(column.size),
            Storage::Floats(floats) => floats.len().checked_div(column.size),
        };
        self.0.iter().find_map(rows).unwrap_or(0)
    }

    #[cold]
    #[inline(never)]
    pub(super) fn clear(&mut self) {
        for column in &mut self.0 {
            match &mut column.storage {
                Storage::Bytes(bytes) => bytes.clear(),
                Storage::Integers(integers) => integers.clear(),
                Storage::Floats(floats) => floats.clear(),
            }
        }
    }

    /// Copies a row of `source` over `row`, or appends it when `row` is the length.
    #[cold]
    #[inline(never)]
    pub(super) fn put(&mut self, row: usize, source: &Self, source_row: usize) {
        const FOREIGN: &str = "the value is not of this batch's space";
        assert!(self.0.len() == source.0.len(), "{FOREIGN}");
        for (column, source) in self.0.iter_mut().zip(&source.0) {
            assert!(column.name == source.name && column.size == source.size, "{FOREIGN}");
            match (&mut column.storage, source.get(source_row)) {
                (Storage::Bytes(all), Elements::Bytes(new)) => put(all, row, new),
                (Storage::Integers(all), Elements::Integers(new)) => put(all, row, new),
                (Storage::Floats(all), Elements::Floats(new)) => put(all, row, new),
                _ => panic!("{FOREIGN}"),
            }
        }
    }

    /// Overwrites `row` with little-endian elements, one field after another.
    pub(crate) fn read_le_bytes(&mut self, row: usize, mut bytes: &[u8]) {
        for Column { size, storage, .. } in &mut self.0 {
            let range = row * *size..(row + 1) * *size;
            bytes = match storage {
                Storage::Bytes(all) => read(&mut all[range], bytes, u8::from_le_bytes),
                Storage::Integers(all) => read(&mut all[range], bytes, i64::from_le_bytes),
                Storage::Floats(all) => read(&mut all[range], bytes, f32::from_le_bytes),
            };
        }
    }
}

impl Column {
    pub fn get(&self, row: usize) -> Elements<'_> {
        let range = row * self.size..(row + 1) * self.size;
        match &self.storage {
            Storage::Bytes(bytes) => Elements::Bytes(&bytes[range]),
            Storage::Integers(integers) => Elements::Integers(&integers[range]),
            Storage::Floats(floats) => Elements::Floats(&floats[range]),
        }
    }
}

fn put<T: Copy>(all: &mut Vec<T>, row: usize, new: &[T]) {
    match row * new.len() {
        start if start == all.len() => all.extend_from_slice(new),
        start => all[start..][..new.len()].copy_from_slice(new),
    }
}

/// Fills `elements` from the start of `bytes`, and returns the rest.
fn read<'a, T, const BYTES: usize>(
    elements: &mut [T],
    bytes: &'a [u8],
    convert: impl Fn([u8; BYTES]) -> T,
) -> &'a [u8] {
    let (own, rest) = bytes.split_at(elements.len() * BYTES);
    for (element, bytes) in elements.iter_mut().zip(own.as_chunks().0) {
        *element = convert(*bytes);
    }
    rest
}
