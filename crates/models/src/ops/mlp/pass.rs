//! A pass through a network's trunk, if it has one, and then its layers.

use super::kernel as layers;
use crate::{MlpConfig, Rows, Sequences, ops::trunk::kernel as trunk, simd::scratch::Scratch};

/// What the backward pass needs of a forward pass.
#[derive(Clone, Debug)]
pub struct Tape {
    trunk: Option<Box<trunk::Tape>>,
    layers: layers::Tape,
}

/// Fills `output`, by rows, and returns what the trunk gave.
#[inline]
pub fn infer(
    parameters: &[f32],
    input: Rows<'_>,
    sequences: Option<Sequences<'_>>,
    config: &MlpConfig,
    output: &mut [f32],
) -> Option<Box<trunk::Tape>> {
    let trunk = config.trunk().filter(|_| !output.is_empty());
    let trunk = trunk.map(|own| Box::new(trunk::forward(own, parameters, input, sequences, false)));
    let features = trunk.as_ref().map_or(input, |trunk| Rows::Dense(trunk.features()));
    layers::infer(parameters, features, config, output);
    trunk
}

/// [`infer`], with a record for the backward pass.
pub fn forward(
    parameters: &[f32],
    input: Rows<'_>,
    sequences: Option<Sequences<'_>>,
    config: &MlpConfig,
    output: &mut [f32],
) -> Tape {
    let trunk = config.trunk().filter(|_| !output.is_empty());
    let trunk = trunk.map(|own| Box::new(trunk::forward(own, parameters, input, sequences, true)));
    let features = trunk.as_ref().map_or(input, |trunk| Rows::Dense(trunk.features()));
    Tape { layers: layers::forward(parameters, features, config, output), trunk }
}

impl Tape {
    pub fn input_shape(&self) -> [usize; 2] {
        [self.layers.batch, self.layers.config.inputs()]
    }

    /// Fills whichever gradients are asked for, given the one of the output.
    pub fn backward(
        &self,
        parameters: &[f32],
        of_output: &[f32],
        mut gradient: Option<&mut [f32]>,
        of_input: Option<&mut [f32]>,
    ) {
        let Some((tape, trunk)) = self.trunk.as_ref().zip(self.layers.config.trunk()) else {
            return self.layers.backward(parameters, of_output, gradient, of_input);
        };
        let mut of_features = Scratch::new(tape.features().len());
        self.layers.backward(
            parameters,
            of_output,
            gradient.as_deref_mut(),
            Some(&mut of_features),
        );
        let mut unwanted = None;
        let gradient = match gradient {
            Some(gradient) => gradient,
            None => unwanted.insert(Scratch::new(trunk.parameter_count())),
        };
        tape.backward(trunk, parameters, of_features, gradient, of_input);
    }
}
