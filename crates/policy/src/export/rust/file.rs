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

    /// What `act` and `decide` take.
    pub fn parameters(&self) -> String {
        let noise = self.noise().map_or(String::new(), |noise| format!(", noise: {noise}"));
        format!("observation: {}{noise}", self.types()[0])
    }

    /// The names of those parameters.
    pub fn arguments(&self) -> &'static str {
        if self.noise().is_some() { "observation, noise" } else { "observation" }
    }

    pub fn decide(&mut self, body: &str) {
        let ([_, action], parameters) = (self.types(), self.parameters());
        self.code.push(format!("fn decide({parameters}) -> {action} {{\n    {body}\n}}"));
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
