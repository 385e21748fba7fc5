//! `policy.safetensors`: everything that acting needs, and nothing that can run.

mod error;
mod metadata;
mod read;
mod stored;
mod write;

pub use error::Error;
pub use read::decode;
pub use stored::Stored;
pub use write::encode;
