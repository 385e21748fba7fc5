//! The C for convolutions, norms and a memory.

use bellows_envs::PictureShape;

use super::{functions::SQRT, header::Header, network::Steps, syntax::float};
use crate::{
    Activation, Block, Convolution, Gru, NORM_EPSILON, PictureEncoder, Trunk,
    export::{
        pictures::{Piece, pieces},
        text::offset,
    },
};

const NORMALIZE: &str = "\
/* The layer norm of each run of `count` units. */
static inline void $_normalize(float *units, size_t runs, size_t count, const float *gains,
                               const float *offsets) {
    for (size_t run = 0; run < runs; run++, units += count) {
        float sum = 0.0f, squares = 0.0f;
        for (size_t j = 0; j < count; j++) sum += units[j];
        const float mean = sum / (float)count;
        for (size_t j = 0; j < count; j++) squares += (units[j] - mean) * (units[j] - mean);
        const float factor = 1.0f / $_sqrt(squares / (float)count + $_norm_epsilon);
        for (size_t j = 0; j < count; j++)
            units[j] = (units[j] - mean) * factor * gains[j] + offsets[j];
    }
}";

const REMEMBER: &str = "\
/* One step of a gated recurrent unit, from the sums of its features and those of its memory. */
static inline void $_remember(const float *fresh, const float *old, float *memory, size_t size) {
    for (size_t j = 0; j < size; j++) {
        const float reset = 0.5f + 0.5f * $_tanh(0.5f * (fresh[j] + old[j]));
        const float update = 0.5f + 0.5f * $_tanh(0.5f * (fresh[size + j] + old[size + j]));
        const float candidate = $_tanh(fresh[2 * size + j] + reset * old[2 * size + j]);
        memory[j] = candidate + update * (memory[j] - candidate);
    }
}";

impl Header<'_> {
    pub(super) fn trunk(&mut self, Trunk { pictures, dense, memory }: &Trunk, steps: &mut Steps) {
        if !pictures.is_empty() {
            self.pictures(pictures, steps);
        }
        for (number, block) in (1..).zip(dense) {
            let name = format!("dense_{number}");
            let units = self.layer(&name, &block.layer, steps);
            steps.text += &self.finish(&name, block, &units, 1);
        }
        if let Some(Gru { input, recurrent }) = memory {
            let (fresh, memory) = (self.layer("memory_new", input, steps), self.export.memory());
            steps.text +=
                &format!("    float *const memory = {};\n", offset("state", memory.start));
            steps.units = Some("memory".into());
            let old = self.layer("memory_old", recurrent, steps);
            self.tanh();
            self.need(REMEMBER);
            steps.text += &format!("    $_remember({fresh}, {old}, memory, {});\n", memory.len());
            steps.units = Some("memory".into());
        }
    }

    fn pictures(&mut self, pictures: &[PictureEncoder], steps: &mut Steps) {
        let pieces = pieces(pictures, self.export.width());
        let width = pieces.last().map_or(0, |piece| piece.features.end);
        steps.text += &format!("\n    float features[{width}];\n");
        for (number, Piece { inputs, features, convolutions }) in (1..).zip(pieces) {
            if convolutions.is_empty() {
                let [to, from] = [features.start, inputs.start].map(|start| offset("i", start));
                let each = format!("for (size_t i = 0; i < {}; i++)", inputs.len());
                steps.text += &format!("    {each} features[{to}] = inputs[{from}];\n");
            }
            let mut read = offset("inputs", inputs.start);
            for (stage, &(convolution, shape)) in (1..).zip(&convolutions) {
                let (name, output) =
                    (format!("picture_{number}_{stage}"), convolution.output(shape));
                steps.text += &match stage < convolutions.len() {
                    true => format!("    float {name}[{}];\n", output.size()),
                    false => {
                        format!(
                            "    float *const {name} = {};\n",
                            offset("features", features.start)
                        )
                    }
                };
                self.convolution(&name, convolution, shape);
                steps.text += &format!("    $_convolve_{name}({read}, {name});\n");
                let pixels = output.height * output.width;
                steps.text += &self.finish(&name, &convolution.block, &name, pixels);
                read = name;
            }
        }
        steps.units = Some("features".into());
    }

    /// Each has a function of its own, so that its bounds are constants.
    fn convolution(&mut self, name: &str, convolution: &Convolution, shape: PictureShape) {
        let (Convolution { kernel, stride, block }, output) =
            (convolution, convolution.output(shape));
        let PictureShape { planes, height, width, depth } = shape;
        let (pixels, columns) = (output.height * output.width, output.width);
        let (lines, length, channels) = (planes * kernel, kernel * depth, output.depth);
        let each_channel = format!("for (size_t j = 0; j < {channels}; j++)");
        self.weights(name, &block.layer);
        self.code.push(format!(
            "/* From [{planes}, {height}, {width}, {depth}] to {channels} channels for each patch. */
static inline void $_convolve_{name}(const float *picture, float *outputs) {{
    for (size_t pixel = 0; pixel < {pixels}; pixel++) {{
        const size_t corner = (pixel / {columns} * {width} + pixel % {columns}) * {stride};
        float sums[{channels}];
        {each_channel} sums[j] = $_biases_{name}[j];
        for (size_t line = 0; line < {lines}; line++) {{
            const size_t start = corner + (line / {kernel} * {height} + line % {kernel}) * {width};
            for (size_t i = 0; i < {length}; i++)
                {each_channel}
                    sums[j] += picture[start * {depth} + i] * $_weights_{name}[line * {length} + i][j];
        }}
        {each_channel} outputs[pixel * {channels} + j] = sums[j];
    }}
}}"
        ));
    }

    /// The norm and the ReLU of a block, whose sums for so many `pixels` are in `units`.
    fn finish(&mut self, name: &str, block: &Block, units: &str, pixels: usize) -> String {
        let (mut steps, count) = (String::new(), block.layer.outputs);
        if let Some(norm) = &block.norm {
            self.need(SQRT);
            if self.need(NORMALIZE) {
                self.store("Added to a variance.", "float $_norm_epsilon", float(NORM_EPSILON));
            }
            self.vector("One for each output.", &format!("gains_{name}"), &norm.gains);
            self.vector("One for each output.", &format!("offsets_{name}"), &norm.offsets);
            steps = format!(
                "    $_normalize({units}, {pixels}, {count}, $_gains_{name}, $_offsets_{name});\n"
            );
        }
        steps + &self.activate(Activation::Relu, units, pixels * count)
    }
}
