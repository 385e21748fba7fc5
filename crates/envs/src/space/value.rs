//! A borrowed observation or action.

use super::{columns::Elements, field::Field, row::Row};

/// One observation or one action.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    /// A member of a [`Space::Discrete`](crate::Space::Discrete).
    Index(usize),
    /// A member of a [`Space::Box`](crate::Space::Box) or a [`Space::Mixed`](crate::Space::Mixed).
    Vector(&'a [f32]),
    /// A member of a [`Space::Fields`](crate::Space::Fields).
    Fields(Row<'a>),
}

impl<'a> Value<'a> {
    /// The components of a value from a box.
    ///
    /// # Panics
    /// If the value is of another kind.
    #[inline]
    pub fn vector(self) -> &'a [f32] {
        match self {
            Self::Vector(vector) => vector,
            Self::Index(_) => panic!("expected a vector, found an index"),
            Self::Fields(_) => panic!("expected a vector, found fields"),
        }
    }

    /// The index of a discrete value.
    ///
    /// # Panics
    /// If the value is of another kind.
    #[inline]
    pub fn index(self) -> usize {
        match self {
            Self::Index(index) => index,
            Self::Vector(_) => panic!("expected an index, found a vector"),
            Self::Fields(_) => panic!("expected an index, found fields"),
        }
    }

    /// For each action, whether it is allowed (not 0), if the observation has a [mask](Field::mask).
    #[inline(always)]
    pub fn mask(self) -> Option<&'a [u8]> {
        let Self::Fields(row) = self else { return None };
        let Elements::Bytes(mask) = row.get(Field::MASK)? else { return None };
        Some(mask)
    }

    /// Whether it holds no NaN and no infinity.
    #[inline(always)]
    pub fn is_finite(self) -> bool {
        match self {
            Self::Index(_) => true,
            Self::Vector(vector) => vector.iter().all(|value| value.is_finite()),
            Self::Fields(row) => row.is_finite(),
        }
    }
}
