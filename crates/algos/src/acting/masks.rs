//! The masks of a batch of observations, for a loss or a target.

use bellows_envs::Value;
use bellows_models::HostVec;
use bellows_policy::apply_mask;
use burn::tensor::Tensor;

/// For each row, 0 for an action that is allowed and [`MASKED`](crate::MASKED) for any other.
#[derive(Clone, Debug, Default)]
pub struct Masks(Option<(HostVec, usize)>);

impl Masks {
    /// Those that the `observations` have, if any.
    #[inline]
    pub fn of<'a>(observations: impl Iterator<Item = Value<'a>>) -> Self {
        let (mut offsets, mut width) = (Vec::new(), 0);
        for mask in observations.map_while(Value::mask) {
            let start = offsets.len();
            width = mask.len();
            offsets.resize(start + width, 0.0);
            apply_mask(&mut offsets[start..], mask);
        }
        Self((width > 0).then(|| (offsets.into(), width)))
    }

    /// `outputs`, whose first columns are logits or action values, with those masked.
    #[inline]
    pub fn apply(&self, outputs: Tensor<2>) -> Tensor<2> {
        let Some((offsets, width)) = &self.0 else { return outputs };
        let (device, [rows, columns]) = (outputs.device().without_autodiff(), outputs.dims());
        let offsets = offsets.matrix(*width, &device);
        outputs
            + match columns - width {
                0 => offsets,
                others => Tensor::cat(vec![offsets, Tensor::zeros([rows, others], &device)], 1),
            }
    }
}
