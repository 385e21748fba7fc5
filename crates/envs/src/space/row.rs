//! A borrowed observation made of fields, and whether it keeps to their space.

use std::fmt;

use super::{
    columns::{Columns, Elements, Storage},
    field::{Field, FieldKind, label},
};

/// One observation made of fields, borrowed from a [`Batch`](crate::Batch) or a
/// [`Record`](crate::Record).
#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub(super) columns: &'a Columns,
    pub(super) index: usize,
}

impl<'a> Row<'a> {
    /// The name and the elements of each field, in the order of the space.
    pub fn iter(self) -> impl ExactSizeIterator<Item = (&'a str, Elements<'a>)> {
        self.columns.0.iter().map(move |column| (&*column.name, column.get(self.index)))
    }

    /// The elements of the field called `name`, if there is one.
    pub fn get(self, name: &str) -> Option<Elements<'a>> {
        self.iter().find_map(|(own, elements)| (own == name).then_some(elements))
    }

    /// Whether it has the names, types and sizes of `fields`, with every category in range. Bounds
    /// are not checked.
    #[cold]
    #[inline(never)]
    pub fn fits(self, fields: &[Field]) -> bool {
        self.check_fit(fields).is_ok()
    }

    #[cold]
    #[inline(never)]
    pub(super) fn is_finite(self) -> bool {
        self.check_finite().is_ok()
    }

    /// Names the first field that keeps it from [fitting](Self::fits).
    pub(crate) fn check_fit(self, fields: &[Field]) -> Result<(), String> {
        let mut columns = self.columns.0.iter();
        for field in fields {
            let fault = |problem: &str| Err(format!("the {} {problem}", label(&field.name)));
            let Some(column) = columns.next().filter(|column| column.name == field.name) else {
                let is_elsewhere = self.get(&field.name).is_some();
                return fault(if is_elsewhere { "is out of order" } else { "is missing" });
            };
            let found = match column.storage {
                Storage::Bytes(_) => "bytes",
                Storage::Integers(_) => "integers",
                Storage::Floats(_) => "floats",
            };
            let expected = match field.kind {
                FieldKind::Bytes | FieldKind::Mask => "bytes",
                FieldKind::Integers | FieldKind::Categories(_) => "integers",
                FieldKind::Floats => "floats",
            };
            if (column.size, found) != (field.size(), expected) {
                let (size, stated) = (column.size, field.size());
                return fault(&format!(
                    "has {size} {found}, but its space has {stated} {expected}"
                ));
            }
            if let (FieldKind::Categories(counts), Elements::Integers(categories)) =
                (&field.kind, column.get(self.index))
            {
                for (index, (&category, &count)) in categories.iter().zip(counts).enumerate() {
                    if !usize::try_from(category).is_ok_and(|category| category < count) {
                        return fault(&format!(
                            "has {category} at index {index}, which is not one of its {count} \
                             categories"
                        ));
                    }
                }
            }
        }
        match columns.next() {
            Some(extra) => Err(format!("the {} is not in the space", label(&extra.name))),
            None => Ok(()),
        }
    }

    /// Names the first field that holds a NaN or an infinity.
    pub(crate) fn check_finite(self) -> Result<(), String> {
        for (name, elements) in self.iter() {
            if let Elements::Floats(floats) = elements
                && let Some(index) = floats.iter().position(|value| !value.is_finite())
            {
                return Err(format!("the {} has {} at index {index}", label(name), floats[index]));
            }
        }
        Ok(())
    }

    /// Names the first of `fields`, which it fits, that has an element outside its bounds.
    pub(crate) fn check_bounds(self, fields: &[Field]) -> Result<(), String> {
        for (field, (_, elements)) in fields.iter().zip(self.iter()) {
            let Some([low, high]) = &field.bounds else { continue };
            for (index, (&low, &high)) in low.iter().zip(high).enumerate() {
                let value = match elements {
                    Elements::Bytes(bytes) => f32::from(bytes[index]),
                    Elements::Integers(integers) => integers[index] as f32,
                    Elements::Floats(floats) => floats[index],
                };
                if !(low..=high).contains(&value) {
                    return Err(format!(
                        "component {index} of the observation's {} is {value}, outside its bounds \
                         {low} to {high}",
                        label(&field.name)
                    ));
                }
            }
        }
        Ok(())
    }
}

impl PartialEq for Row<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl fmt::Debug for Row<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}
