//! What can go wrong with a policy file.

use safetensors::SafeTensorError;

use super::metadata::FORMAT;

/// Why a policy cannot be written or read.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The bytes are not safetensors.
    #[error("the policy file is cut short, damaged or not safetensors ({0})")]
    Container(#[from] SafeTensorError),
    /// The file is safetensors, but another program's.
    #[error("this safetensors file is not a Bellows policy")]
    Foreign,
    /// The file is of a later format.
    #[error(
        "the policy has format {0}, from a newer Bellows; this one reads formats up to {FORMAT}"
    )]
    Newer(u32),
    /// The contents contradict each other or their checksum.
    #[error("the policy file is damaged: {0}")]
    Damaged(&'static str),
    /// The policy holds NaN or infinity.
    #[error("training diverged: a weight is not finite; try a lower `learning_rate`")]
    Diverged,
}
