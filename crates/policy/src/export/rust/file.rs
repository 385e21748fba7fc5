//! A Rust export as it is being written.

use super::syntax::SYNTAX;
use crate::export::{
    Export,
    shape::{Noise, Space},
};

/// The items of the file. The long arrays go last, where they are in no reader's way.
pub struct File<'a> {
    pub export: &'a Export<'a>,
    pub code: Vec<String>,
    pub data: Vec<String>,
}

impl File<'_> {
    /// The types that `decide` takes and gives.
    pub fn types(&self) -> [&'static str; 2] {
        let spell = |space, vector| match space {
            Space::Discrete(_) => "usize",
            Space::Vector(_) => vector,
            Space::Fields(_) => "&Observation",
        };
        [
            spell(self.export.observations(), "&[f32; OBSERVATION_SIZE]"),
            spell(self.export.actions(), "[f32; ACTION_SIZE]"),
        ]
    }

    /// The type of the noise, if the policy samples.
    pub fn noise(&self) -> Option<&'static str> {
        self.export.noise().map(|noise| match noise {
            Noise::Single => "f32",
            Noise::PerComponent => "&[f32; ACTION_SIZE]",
        })
    }

    /// What the state adds to a list of parameters, and to one of arguments.
    pub fn state(&self) -> [&'static str; 2] {
        self.export.state_size().map_or([""; 2], |_| [", state: &mut [f32; STATE_SIZE]", ", state"])
    }

    /// What `act` and `decide` take.
    pub fn parameters(&self) -> String {
        let noise = self.noise().map_or(String::new(), |noise| format!(", noise: {noise}"));
        format!("observation: {}{noise}{}", self.types()[0], self.state()[0])
    }

    /// The names of those parameters.
    pub fn arguments(&self) -> String {
        format!("observation{}{}", self.noise().map_or("", |_| ", noise"), self.state()[1])
    }

    pub fn decide(&mut self, body: &str) {
        let ([_, action], parameters) = (self.types(), self.parameters());
        self.code.push(format!(
            "#[rustfmt::skip]\nfn decide({parameters}) -> {action} {{\n    {body}\n}}"
        ));
    }

    /// Adds a function unless it is there already, and tells whether it did.
    pub fn need(&mut self, function: &str) -> bool {
        let is_new = self.code.iter().all(|item| item != function);
        self.code.extend(is_new.then(|| function.into()));
        is_new
    }

    pub fn vector(&mut self, about: &str, name: &str, values: &[f32]) {
        self.store(about, name, &format!("[f32; {}]", values.len()), SYNTAX.floats(values));
    }

    pub fn matrix(&mut self, about: &str, name: &str, values: &[f32], columns: usize) {
        let kind = format!("[[f32; {columns}]; {}]", values.len() / columns);
        self.store(about, name, &kind, SYNTAX.matrix(values, columns));
    }

    pub fn store(&mut self, about: &str, name: &str, kind: &str, value: String) {
        self.data.push(format!("/// {about}\n#[rustfmt::skip]\nstatic {name}: {kind} = {value};"));
    }
}
