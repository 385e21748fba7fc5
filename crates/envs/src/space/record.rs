//! An owned observation made of fields, for an environment to write.

use super::{
    columns::{Columns, Storage},
    field::{Field, label},
    row::Row,
    value::Value,
};

/// One observation made of fields. An [`Env`](crate::Env) keeps one, and writes its state there.
///
/// ```
/// use bellows_envs::{Field, Record, Space};
///
/// let fields = vec![Field::floats("position", &[2]).within(-1.0, 1.0), Field::category("door", 3)];
/// let mut seen = Record::new(&fields);
/// seen.floats_mut("position").copy_from_slice(&[0.5, -0.5]);
/// seen.integers_mut("door")[0] = 2;
/// assert!(Space::Fields(fields).fits(seen.value()));
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Record(Columns);

impl Record {
    /// With every element zero.
    pub fn new(fields: &[Field]) -> Self {
        Self(Columns::zeros(fields, 1))
    }

    /// What [`Env::observation`](crate::Env::observation) returns.
    pub fn value(&self) -> Value<'_> {
        Value::Fields(self.row())
    }

    /// Its fields, for reading.
    pub fn row(&self) -> Row<'_> {
        Row { columns: &self.0, index: 0 }
    }

    /// The elements of a field of bytes.
    ///
    /// # Panics
    /// If there is no such field.
    #[track_caller]
    pub fn bytes_mut(&mut self, name: &str) -> &mut [u8] {
        let Some(Storage::Bytes(bytes)) = self.storage(name) else { lacks(name, "bytes") };
        bytes
    }

    /// The elements of a field of integers or of categories.
    ///
    /// # Panics
    /// If there is no such field.
    #[track_caller]
    pub fn integers_mut(&mut self, name: &str) -> &mut [i64] {
        let Some(Storage::Integers(integers)) = self.storage(name) else { lacks(name, "integers") };
        integers
    }

    /// The elements of a field of floats.
    ///
    /// # Panics
    /// If there is no such field.
    #[track_caller]
    pub fn floats_mut(&mut self, name: &str) -> &mut [f32] {
        let Some(Storage::Floats(floats)) = self.storage(name) else { lacks(name, "floats") };
        floats
    }

    fn storage(&mut self, name: &str) -> Option<&mut Storage> {
        self.0.0.iter_mut().find(|column| column.name == name).map(|column| &mut column.storage)
    }
}

#[track_caller]
fn lacks(name: &str, elements: &str) -> ! {
    panic!("the observation has no {} of {elements}", label(name))
}

impl From<Row<'_>> for Record {
    fn from(row: Row<'_>) -> Self {
        Self(row.columns.select(row.index))
    }
}
