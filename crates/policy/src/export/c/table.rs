//! The C that looks an observation up in a table.

use super::{
    header::Header,
    syntax::{SYNTAX, float},
};
use crate::{
    Axis, Cells, Table,
    export::precompute::{Decisions, Packed},
};

const ROW: &str = "\
static inline uint32_t $_row(const float *inputs) {
    uint32_t row = 0;
    for (size_t i = 0; i < sizeof $_axes / sizeof *$_axes; i++) {
        const float offset = inputs[i] - $_axes[i].low;
        const float position = offset / $_axes[i].width;
        const uint32_t last = $_axes[i].bins - 1;
        /* Compare first: casting a NaN or a huge float is undefined. */
        const uint32_t bin = position >= (float)last ? last : position > 0.0f ? (uint32_t)position : 0;
        row = row * $_axes[i].bins + bin;
    }
    return row;
}";

impl Header<'_> {
    pub(super) fn table(&mut self, Table { cells, actions, values }: &Table) {
        let (start, row) = match cells {
            Cells::Index(_) => (String::new(), "(uint32_t)observation"),
            Cells::Grid(axes) | Cells::Fields { axes, .. } => {
                self.grid(axes);
                match self.export.flattens() {
                    true => (self.flatten(), "$_row(inputs)"),
                    false => (String::new(), "$_row(observation)"),
                }
            }
        };
        let find = format!("{start}    const uint32_t row = {row};\n");
        let look_up = match self.export.decisions(values) {
            None => {
                self.matrix("The value of each action in each row.", "values", values, *actions);
                self.scores(&find, "$_values[row]");
                return self.head();
            }
            Some(Decisions::Indices(indices)) => {
                let Packed { bits, per_word, mask, words } = Packed::new(&indices, *actions);
                let about = "The best action of each row, packed from the lowest bits up.";
                self.store(
                    about,
                    &format!("uint32_t $_best[{}]", words.len()),
                    SYNTAX.words(&words),
                );
                format!(
                    "return (int)(($_best[row / {per_word}] >> (row % {per_word} * {bits})) & {mask}u);"
                )
            }
            Some(Decisions::Vectors(best)) => {
                self.matrix("The action of each row.", "best", &best, self.export.action_size());
                "for (size_t j = 0; j < @_ACTION_SIZE; j++) action[j] = $_best[row][j];\n    return 0;".into()
            }
        };
        self.act(&format!("{find}    {look_up}\n"));
    }

    fn grid(&mut self, axes: &[Axis]) {
        self.code.push(ROW.into());
        self.data.push("struct $_axis { float low, width; uint32_t bins; };".into());
        let spell =
            |axis: &Axis| format!("{{{}, {}, {}}}", float(axis.low), float(axis.width), axis.bins);
        self.store(
            "How each component is binned.",
            &format!("struct $_axis $_axes[{}]", axes.len()),
            SYNTAX.list(axes.iter().map(spell)),
        );
    }
}
