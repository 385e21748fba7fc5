//! A trained policy as plain numbers.

/// Everything that stands between a raw observation and an action.
#[derive(Clone, Debug)]
pub struct Policy {
    /// Names the policy in the exported file. Any text will do.
    pub title: String,
    /// What turns an observation into scores.
    pub body: Body,
    /// What turns scores into an action.
    pub head: Head,
    /// The hyperbolic tangent that the policy was trained with.
    pub tanh: TanhFit,
    /// A few observations, each with Bellows' own action, for the self test of a source export.
    pub examples: Vec<Example>,
}

/// What Bellows did in one case.
#[derive(Clone, Debug, PartialEq)]
pub struct Example {
    /// What the policy saw.
    pub observation: Value,
    /// The uniform noise that it sampled with. Empty unless the policy samples.
    pub noise: Vec<f32>,
    /// What it did. A sampled index or a rounded number must not be a close call.
    pub action: Value,
}

/// What turns an observation into scores.
#[derive(Clone, Debug)]
pub enum Body {
    /// A row of a table.
    Table {
        /// How an observation finds its row.
        cells: Cells,
        /// The number of columns.
        actions: usize,
        /// One row after another.
        values: Vec<f32>,
    },
    /// The outputs of a network.
    Network {
        /// How the first layer reads an observation.
        input: Input,
        /// At least one.
        layers: Vec<Layer>,
        /// Follows every layer but the last.
        activation: Activation,
    },
}

/// How an observation becomes the number of a row.
#[derive(Clone, Debug)]
pub enum Cells {
    /// It is that number already, below this count.
    Index(usize),
    /// It falls in a cell of a grid, numbered with the last component running fastest.
    Grid(Vec<Axis>),
}

/// One component of a grid. What lies outside it falls in the nearest bin, and a NaN in the first.
#[derive(Clone, Copy, Debug)]
pub struct Axis {
    /// Where the first bin starts.
    pub low: f32,
    /// The width of a bin.
    pub width: f32,
    /// The number of bins.
    pub bins: usize,
}

/// How a network reads an observation.
#[derive(Clone, Debug)]
pub enum Input {
    /// An index, as this many inputs of which one is 1.
    OneHot(usize),
    /// A vector, as `(x - mean) / std`.
    Scaled {
        /// Subtracted from each component.
        mean: Vec<f32>,
        /// Divides each component.
        std: Vec<f32>,
    },
}

/// A fully connected layer.
#[derive(Clone, Debug)]
pub struct Layer {
    /// The number of values that it reads.
    pub inputs: usize,
    /// The number of values that it gives.
    pub outputs: usize,
    /// Row-major `[inputs, outputs]`.
    pub weights: Vec<f32>,
    /// One for each output.
    pub biases: Vec<f32>,
}

/// The function between two layers.
#[derive(Clone, Copy, Debug)]
pub enum Activation {
    /// Negative values become zero.
    Relu,
    /// The hyperbolic tangent.
    Tanh,
}

/// What turns scores into an action.
#[derive(Clone, Debug)]
pub enum Head {
    /// The index of the highest score; of equals, the first.
    Argmax,
    /// An index sampled with one uniform noise `u`: the first whose running sum of
    /// `exp(score - highest)` exceeds `u` times the total. For networks only.
    Softmax,
    /// Each score, placed within its bounds.
    Continuous {
        /// Whether a score passes through the hyperbolic tangent first.
        squash: bool,
        /// One for each score.
        components: Vec<Component>,
        /// If the policy samples, the standard deviation of each score. Before anything else, a
        /// score then moves by that times the normal quantile of its own uniform noise. For
        /// networks only.
        deviations: Option<Vec<f32>>,
        /// Whether the action is rounded at the end, with halves going to the even number.
        integer: bool,
    },
}

/// One number of a continuous action: `centre + reach * x`, clamped to `low..=high`.
#[derive(Clone, Copy, Debug)]
pub struct Component {
    /// The action where `x` is 0.
    pub centre: f32,
    /// How far an `x` of 1 moves the action.
    pub reach: f32,
    /// The lowest action. May be infinite.
    pub low: f32,
    /// The highest action. May be infinite.
    pub high: f32,
}

/// `tanh(x)` as `x * p(x²) / q(x²)`, once `x` is clamped to `±limit`.
#[derive(Clone, Copy, Debug)]
pub struct TanhFit {
    /// Where the input is clamped.
    pub limit: f32,
    /// The coefficients of `p`, from the highest power down.
    pub numerator: [f32; 5],
    /// The coefficients of `q`, likewise.
    pub denominator: [f32; 5],
}

/// An observation or an action.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// One of a discrete set.
    Index(usize),
    /// A point in a continuous space.
    Vector(Vec<f32>),
}
