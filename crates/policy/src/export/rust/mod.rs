//! Writes a policy as one Rust source file.

mod fields;
mod file;
mod functions;
mod head;
mod network;
mod self_test;
mod syntax;
mod table;
mod trunk;

use self::file::File;
use super::{Export, shape::Space, text::banner};
use crate::Body;

const PREAMBLE: &str = "\
//! A trained policy. It needs no other crate, no standard library and no allocator.

// `no_std` counts where this file is a whole crate, and is an unused attribute in a module.
#![allow(unused_attributes)]
#![no_std]
// A program need not use every item, and a weight may happen to resemble a famous constant.
#![allow(dead_code, clippy::approx_constant, clippy::excessive_precision)]";

impl Export<'_> {
    /// One source file with `act` and `self_test`, to be a module or a whole `no_std` crate.
    pub fn rust(&self) -> String {
        let mut file = File { export: self, code: Vec::new(), data: Vec::new() };
        file.code.push(banner(&self.title).map(|line| format!("// {line}")).join("\n"));
        file.code.push(PREAMBLE.into());
        file.interface();
        file.self_test();
        match &self.policy.body {
            Body::Table(table) => file.table(table),
            Body::Network { encoding, trunk, layers, activation, .. } => {
                file.network(encoding, trunk, layers, *activation)
            }
        }
        file.code.append(&mut file.data);
        file.code.join("\n\n") + "\n"
    }
}

impl File<'_> {
    fn interface(&mut self) {
        self.code.push(declaration("observation", self.export.observations()));
        self.code.push(declaration("action", self.export.actions()));
        self.code.extend(self.export.state_size().map(|size| {
            format!("/// The state has this many numbers.\npub const STATE_SIZE: usize = {size};")
        }));
        let ([_, action], parameters, arguments) =
            (self.types(), self.parameters(), self.arguments());
        let notes: String = self.export.notes().map(|note| format!("\n/// {note}")).collect();
        self.code.push(match self.export.observations() {
            Space::Discrete(_) => format!(
                "/// The action for an observation, or `None` unless it is below [`OBSERVATIONS`].{notes}
pub fn act({parameters}) -> Option<{action}> {{
    (observation < OBSERVATIONS).then(|| decide({arguments}))
}}"
            ),
            space if space.has_categories() => format!(
                "/// The action for an observation, or `None` if a category is out of range.{notes}
pub fn act({parameters}) -> Option<{action}> {{
    is_in_range(observation).then(|| decide({arguments}))
}}"
            ),
            Space::Vector(_) | Space::Fields(_) => format!(
                "/// The action for an observation, raw as the environment gives it.{notes}
pub fn act({parameters}) -> {action} {{
    decide({arguments})
}}"
            ),
        });
    }
}

fn declaration(noun: &str, space: Space) -> String {
    let name = noun.to_uppercase();
    match space {
        Space::Discrete(count) => {
            format!("/// An {noun} is an index below this.\npub const {name}S: usize = {count};")
        }
        Space::Vector(size) => {
            format!("/// An {noun} has this many numbers.\npub const {name}_SIZE: usize = {size};")
        }
        Space::Fields(fields) => fields::declaration(fields),
    }
}
