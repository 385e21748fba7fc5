//! The result of a small kernel, with the derivatives that its backward pass needs.

/// The derivative of a loss by one element of an input.
#[derive(Clone, Copy, Debug)]
pub struct Partial {
    input: u32,
    value: f32,
}

impl Partial {
    #[inline]
    pub fn new(input: usize, value: f32) -> Self {
        Self { input: input as u32, value }
    }
}

/// What a kernel of `N` inputs gives: a loss, or a vector of constants.
pub struct Evaluation<const N: usize> {
    pub values: Vec<f32>,
    /// For each input, the derivatives that are not zero.
    pub partials: [Vec<Partial>; N],
}

impl<const N: usize> Evaluation<N> {
    /// A vector through which no gradient flows.
    pub fn constant(values: Vec<f32>) -> Self {
        Self { values, partials: [const { Vec::new() }; N] }
    }
}

/// The chain rule: the gradient of an input of `len` elements, from that of the loss.
pub fn pull_back(partials: &[Partial], upstream: f32, len: usize) -> Vec<f32> {
    let mut gradient = vec![0.0; len];
    for derivative in partials {
        gradient[derivative.input as usize] += derivative.value * upstream;
    }
    gradient
}
