//! The Rust that looks an observation up in a table.

use super::{
    file::File,
    syntax::{SYNTAX, float},
};
use crate::{
    Axis, Cells, Table,
    export::precompute::{Decisions, Packed},
};

const ROW: &str = "\
fn row(inputs: &[f32]) -> usize {
    inputs.iter().zip(&AXES).fold(0, |row, (value, &(low, width, bins))| {
        // The cast saturates, and takes a NaN to 0.
        let bin = ((value - low) / width) as usize;
        row * bins + bin.min(bins - 1)
    })
}";

impl File<'_> {
    pub(super) fn table(&mut self, Table { cells, actions, values }: &Table) {
        let find = match cells {
            Cells::Index(_) => "let row = observation;".into(),
            Cells::Grid(axes) | Cells::Fields { axes, .. } => {
                self.grid(axes);
                match self.export.flattens() {
                    true => format!("{}\n    let row = row(&units);", self.flatten()),
                    false => "let row = row(observation);".into(),
                }
            }
        };
        match self.export.decisions(values) {
            None => {
                self.head();
                self.scores(vec![find], "VALUES[row]");
                self.matrix("The value of each action in each row.", "VALUES", values, *actions);
            }
            Some(Decisions::Indices(indices)) => {
                let Packed { bits, per_word, mask, words } = Packed::new(&indices, *actions);
                self.decide(&format!(
                    "let (bits, per_word) = ({bits}, {per_word});
    {find}
    ((BEST[row / per_word] >> (row % per_word * bits)) & {mask}) as usize"
                ));
                let about = "The best action of each row, packed from the lowest bits up.";
                self.store(about, "BEST", &format!("[u32; {}]", words.len()), SYNTAX.words(&words));
            }
            Some(Decisions::Vectors(best)) => {
                self.decide(&format!("{find}\n    BEST[row]"));
                self.matrix("The action of each row.", "BEST", &best, self.export.action_size());
            }
        }
    }

    fn grid(&mut self, axes: &[Axis]) {
        self.need(ROW);
        let spell =
            |axis: &Axis| format!("({}, {}, {})", float(axis.low), float(axis.width), axis.bins);
        self.store(
            "Where each component's first bin starts, the width of a bin, and the number of bins.",
            "AXES",
            &format!("[(f32, f32, usize); {}]", axes.len()),
            SYNTAX.list(axes.iter().map(spell)),
        );
    }
}
