//! The sets that observations and actions come from, and values of them.

mod batch;
mod columns;
mod field;
mod frames;
mod limits;
pub(crate) mod mask;
mod picture;
mod record;
mod row;
mod set;
mod value;

pub use batch::Batch;
pub use columns::{Columns, Elements};
pub use field::{Field, FieldKind};
pub use frames::FrameStack;
pub use picture::PictureShape;
pub use record::Record;
pub use row::Row;
pub use set::Space;
pub use value::Value;
