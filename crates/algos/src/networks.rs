//! Where an algorithm gets its networks, so that it need not know what reads the observations.

use bellows_envs::{PictureShape, Purpose, Space, Stream};
use bellows_models::{Blueprint, Device, MlpConfig, Model, PictureConfig, TrunkConfig};

use crate::{SettingError, Setup, limits};

/// The filters of Mnih et al. (2015), which need a side of 36.
const LARGE_PICTURE: &[[usize; 3]] = &[[32, 8, 4], [64, 4, 2], [64, 3, 1]];
const MIDDLE_PICTURE: &[[usize; 3]] = &[[16, 4, 2], [32, 3, 1]];
const SMALL_PICTURE: &[[usize; 3]] = &[[16, 3, 1]];

/// How any algorithm's networks read an observation.
#[derive(Clone, Copy, Debug)]
pub struct Architecture<'a> {
    /// A user's module. It reads pictures itself.
    pub module: Option<&'a Blueprint>,
    /// For pictures, each `[channels, kernel, stride]`. None has them chosen by the size.
    pub conv: Option<&'a [[usize; 3]]>,
    /// The observations that are stacked.
    pub frames: usize,
}

impl Default for Architecture<'_> {
    fn default() -> Self {
        Self { module: None, conv: None, frames: 1 }
    }
}

/// Makes the networks of one agent, with first weights that follow from its seed.
pub struct Networks<'a> {
    weights: Stream,
    device: &'a Device,
    module: Option<&'a Blueprint>,
    pictures: Vec<PictureConfig>,
}

impl<'a> Networks<'a> {
    pub(crate) fn new(
        setup: &Setup<'a>,
        architecture: Architecture<'a>,
    ) -> Result<Self, SettingError> {
        let Architecture { module, conv, .. } = architecture;
        let mut pictures = pictures(&setup.spec.observations, conv)?;
        pictures.retain(|_| module.is_none());
        let problem = "is for pictures that the built-in layers read, and this run has none";
        SettingError::unless(
            conv.is_none_or(<[_]>::is_empty) || !pictures.is_empty(),
            "conv",
            problem,
        )?;
        Ok(Self {
            weights: setup.seed.stream(Purpose::Weights),
            device: setup.device,
            module,
            pictures,
        })
    }

    /// An untrained network that learns from batches of up to `rows`. Its inputs start with an
    /// observation, whose pictures get convolutions. A user's module stands in front of these
    /// `layers`, or in their place.
    pub fn build(&mut self, layers: MlpConfig, rows: u64) -> Result<Model, SettingError> {
        self.build_behind(TrunkConfig::default(), layers, rows)
    }

    /// [`build`](Self::build) with the dense layers, the norm and the memory of `trunk`.
    pub fn build_behind(
        &mut self,
        trunk: TrunkConfig,
        layers: MlpConfig,
        rows: u64,
    ) -> Result<Model, SettingError> {
        SettingError::unless_in("memory", trunk.memory, 0..=2048)?;
        limits::widths(&trunk.dense)?;
        let (inputs, pictures) = (layers.inputs(), self.pictures.clone());
        let layers = layers.with_trunk(TrunkConfig { inputs, pictures, ..trunk });
        limits::layers(&layers, rows)?;
        Model::new(layers, self.module, &mut self.weights, self.device)
            .map_err(|problem| SettingError::new("network", problem))
    }
}

fn pictures(
    space: &Space,
    conv: Option<&[[usize; 3]]>,
) -> Result<Vec<PictureConfig>, SettingError> {
    let (mut pictures, mut start) = (Vec::new(), 0);
    for field in space.fields() {
        if let Some(PictureShape { planes, height, width, depth }) = field.picture() {
            let convolutions = conv.unwrap_or(match height.min(width) {
                ..16 => SMALL_PICTURE,
                16..36 => MIDDLE_PICTURE,
                _ => LARGE_PICTURE,
            });
            check(convolutions, height.min(width))?;
            let (shape, convolutions) = ([planes, height, width, depth], convolutions.into());
            pictures.push(PictureConfig { start, shape, convolutions });
        }
        start += field.width();
    }
    pictures.retain(|picture| !picture.convolutions.is_empty());
    Ok(pictures)
}

fn check(convolutions: &[[usize; 3]], mut side: usize) -> Result<(), SettingError> {
    SettingError::unless(convolutions.len() <= 8, "conv", "may have at most 8 layers")?;
    for layer @ &[channels, kernel, stride] in convolutions {
        let problem = format_args!(
            "has {layer:?}, where a layer is [channels, kernel, stride] with 1 to 1024 channels, and \
             a kernel and a stride from 1 to the picture's side, which is {side} there"
        );
        let fits = [kernel, stride].iter().all(|size| (1..=side).contains(size));
        SettingError::unless(fits && (1..=1024).contains(&channels), "conv", problem)?;
        side = (side - kernel) / stride + 1;
    }
    Ok(())
}
