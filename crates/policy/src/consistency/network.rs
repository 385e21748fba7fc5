//! Whether each stage of a network reads what the one before it gives.

use std::collections::HashSet;

use super::{Problem, require};
use crate::{Block, Gru, Layer, Module, NamedTensor, PictureEncoder, Trunk};

/// Of a picture or of a convolution's outputs. Few weights could otherwise ask for any memory.
const MAX_PICTURE_SIZE: usize = 1 << 27;

/// `width` is that of the encoding.
pub fn check(
    width: usize,
    module: Option<&Module>,
    trunk: &Trunk,
    layers: &[Layer],
) -> Result<(), Problem> {
    require(!layers.is_empty(), "it has no layer")?;
    module.map_or(Ok(()), |module| check_module(module, width))?;
    // Only running a module would tell how many numbers it gives.
    let mut width = check_pictures(&trunk.pictures, module.is_none().then_some(width))?;
    for block in &trunk.dense {
        width = Some(check_block(block, width)?);
    }
    if let Some(Gru { input, recurrent }) = &trunk.memory {
        let gates = [check_layer(input, width)?, check_layer(recurrent, None)?];
        require(gates == [3 * recurrent.inputs; 2], "its memory does not have three gates")?;
        width = Some(recurrent.inputs);
    }
    for layer in layers {
        width = Some(check_layer(layer, width)?);
    }
    Ok(())
}

/// Gives the width once the pictures are replaced.
fn check_pictures(
    pictures: &[PictureEncoder],
    width: Option<usize>,
) -> Result<Option<usize>, Problem> {
    let (mut read, mut given) = (0_usize, 0_usize);
    for picture in pictures {
        let passed = picture.start.checked_sub(read).ok_or("its pictures overlap")?;
        given = given.saturating_add(passed).saturating_add(check_picture(picture)?);
        read = picture.start.saturating_add(picture.shape.size());
    }
    let rest = |width: usize| width.checked_sub(read).ok_or("a picture lies beyond its inputs");
    Ok(width.map(rest).transpose()?.map(|rest| given.saturating_add(rest)))
}

/// Gives the number of its outputs.
fn check_picture(picture: &PictureEncoder) -> Result<usize, Problem> {
    require(!picture.convolutions.is_empty(), "a picture has no convolution")?;
    let check_size = |shape: bellows_envs::PictureShape| {
        let lengths = [shape.planes, shape.height, shape.width, shape.depth];
        let size = lengths.into_iter().fold(1, usize::saturating_mul);
        require((1..=MAX_PICTURE_SIZE).contains(&size), "a picture is empty or too large")
    };
    let mut shape = picture.shape;
    check_size(shape)?;
    for convolution in &picture.convolutions {
        let (kernel, stride) = (convolution.kernel, convolution.stride);
        let fits = (1..=shape.height.min(shape.width)).contains(&kernel)
            && (1..=MAX_PICTURE_SIZE).contains(&stride);
        require(fits, "a convolution does not fit its picture")?;
        check_block(&convolution.block, Some(shape.planes * kernel * kernel * shape.depth))?;
        shape = convolution.output(shape);
        check_size(shape)?;
    }
    Ok(shape.size())
}

fn check_block(Block { layer, norm }: &Block, width: Option<usize>) -> Result<usize, Problem> {
    let outputs = check_layer(layer, width)?;
    let sizes = norm.iter().flat_map(|norm| [norm.gains.len(), norm.offsets.len()]);
    require(sizes.into_iter().all(|size| size == outputs), "a norm's size is wrong")?;
    Ok(outputs)
}

/// Gives the number of its outputs.
fn check_layer(layer: &Layer, width: Option<usize>) -> Result<usize, Problem> {
    require(layer.inputs > 0 && layer.outputs > 0, "a layer has no inputs or no outputs")?;
    let width = width.unwrap_or(layer.inputs);
    let sizes = [layer.inputs, layer.weights.len(), layer.biases.len()];
    let expected = [width, width.saturating_mul(layer.outputs), layer.outputs];
    require(sizes == expected, "a layer's size is wrong")?;
    Ok(layer.outputs)
}

fn check_module(module: &Module, width: usize) -> Result<(), Problem> {
    require(module.inputs == width, "its module is not as wide as its encoding")?;
    let mut names = HashSet::new();
    for NamedTensor { name, shape, values } in &module.tensors {
        require(names.insert(name), "two of its module's tensors have one name")?;
        let size = shape.iter().fold(1, |size, length| length.saturating_mul(size));
        require(values.len() == size, "a tensor of its module does not fill its shape")?;
    }
    Ok(())
}
