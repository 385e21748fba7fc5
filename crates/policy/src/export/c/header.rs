//! A C export as it is being written.

use super::syntax::SYNTAX;
use crate::export::{
    Export,
    shape::{Noise, Space},
};

/// The items of the header, each after those that it uses.
pub struct Header<'a> {
    pub export: &'a Export<'a>,
    pub data: Vec<String>,
    pub code: Vec<String>,
}

impl Header<'_> {
    /// The declaration of a variable that holds an observation.
    pub fn observation(&self) -> &'static str {
        match self.export.observations() {
            Space::Discrete(_) => "long observation",
            Space::Vector(_) => "float observation[@_OBSERVATION_SIZE]",
            Space::Fields(_) => "struct $_observation observation",
        }
    }

    pub fn parameter(&self) -> String {
        match self.export.observations() {
            Space::Discrete(_) => self.observation().into(),
            Space::Vector(_) => format!("const {}", self.observation()),
            Space::Fields(_) => "const struct $_observation *observation".into(),
        }
    }

    /// What the state adds to a list of parameters, and to one of arguments.
    pub fn state(&self) -> [&'static str; 2] {
        self.export.state_size().map_or([""; 2], |_| [", float state[@_STATE_SIZE]", ", state"])
    }

    pub fn signature(&self) -> String {
        let noise = match self.export.noise() {
            None => "",
            Some(Noise::Single) => ", float noise",
            Some(Noise::PerComponent) => ", const float noise[@_ACTION_SIZE]",
        };
        let action = match self.export.actions() {
            Space::Discrete(_) => "",
            _ => ", float action[@_ACTION_SIZE]",
        };
        format!("static inline int $_act({}{noise}{}{action})", self.parameter(), self.state()[0])
    }

    pub fn act(&mut self, body: &str) {
        let check = match self.export.observations() {
            Space::Discrete(_) => {
                "    if (observation < 0 || observation >= @_OBSERVATIONS) return -1;\n"
            }
            space if space.has_categories() => "    if (!$_is_in_range(observation)) return -1;\n",
            Space::Vector(_) | Space::Fields(_) => "",
        };
        self.code.push(format!("{} {{\n{check}{body}}}", self.signature()));
    }

    /// Adds a function unless it is there already, and tells whether it did.
    pub fn need(&mut self, function: &str) -> bool {
        let is_new = self.code.iter().all(|item| item != function);
        self.code.extend(is_new.then(|| function.into()));
        is_new
    }

    pub fn vector(&mut self, about: &str, name: &str, values: &[f32]) {
        self.store(about, &format!("float $_{name}[{}]", values.len()), SYNTAX.floats(values));
    }

    pub fn matrix(&mut self, about: &str, name: &str, values: &[f32], columns: usize) {
        let declaration = format!("float $_{name}[{}][{columns}]", values.len() / columns);
        self.store(about, &declaration, SYNTAX.matrix(values, columns));
    }

    pub fn store(&mut self, about: &str, declaration: &str, value: String) {
        self.data.push(format!("/* {about} */\nstatic const {declaration} = {value};"));
    }
}
