//! Writes a policy as one C99 header.
//!
//! In this module's C, `$` stands for the prefix of the header's names and `@` for its upper case.

mod fields;
mod functions;
mod head;
mod header;
mod network;
mod self_test;
mod syntax;
mod table;
mod trunk;

use self::header::Header;
use super::{Export, names::words, shape::Space, text::banner};
use crate::Body;

impl Export<'_> {
    /// One header with `NAME_act` and `NAME_self_test`, where `NAME` is `name` made into an
    /// identifier: `cart_pole` for `Cart-Pole`.
    pub fn c(&self, name: &str) -> String {
        let mut header = Header { export: self, data: Vec::new(), code: Vec::new() };
        match &self.policy.body {
            Body::Table(table) => header.table(table),
            Body::Network { encoding, trunk, layers, activation, .. } => {
                header.network(encoding, trunk, layers, *activation)
            }
        }
        header.self_test();
        // Freestanding targets lack this header, and a sound policy has no use for its macros.
        let needs_math =
            header.data.iter().any(|item| item.contains("INFINITY") || item.contains("NAN"));
        let math = if needs_math { "#include <math.h>\n" } else { "" };
        let items = [header.interface(), header.data, header.code].concat().join("\n\n");
        // Two policies with one prefix then fail to compile; a plain guard would drop the second.
        let guard = format!("BELLOWS_@_{:08X}_H", fingerprint(&items));
        let text = format!(
            "#ifndef {guard}\n#define {guard}\n\n\
             {math}#include <stddef.h>\n#include <stdint.h>\n\n{items}\n\n#endif\n"
        );
        let prefix = identifier(name);
        let [title, origin] = banner(&self.title);
        let text = text.replace('$', &prefix).replace('@', &prefix.to_uppercase());
        format!("/* {title}\n * {origin}\n */\n\n{text}")
    }
}

impl Header<'_> {
    fn interface(&self) -> Vec<String> {
        let gives = match self.export.actions() {
            Space::Discrete(_) => "Returns the action",
            _ => "Fills `action` and returns 0",
        };
        let reads = match self.export.observations() {
            Space::Discrete(_) => ", or returns -1 if the observation is out of range",
            space if space.has_categories() => ", or returns -1 if a category is out of range",
            Space::Vector(_) | Space::Fields(_) => {
                ". The observation is raw, as the environment gives it"
            }
        };
        let notes: String = self.export.notes().map(|note| format!("\n * {note}")).collect();
        let mut items = vec![
            declaration("observation", self.export.observations()),
            declaration("action", self.export.actions()),
        ];
        items.extend(self.export.state_size().map(|size| {
            format!("/* The state has this many numbers. */\n#define @_STATE_SIZE {size}")
        }));
        items.extend([
            format!("/* {gives}{reads}.{notes} */\n{};", self.signature()),
            "/* Returns 1 if this build gives Bellows' own actions for a few observations, else 0. */
static inline int $_self_test(void);"
                .into(),
        ]);
        items
    }
}

fn declaration(noun: &str, space: Space) -> String {
    let name = noun.to_uppercase();
    match space {
        Space::Discrete(count) => {
            format!("/* An {noun} is an index below this. */\n#define @_{name}S {count}")
        }
        Space::Vector(size) => {
            format!("/* An {noun} has this many numbers. */\n#define @_{name}_SIZE {size}")
        }
        Space::Fields(fields) => fields::declaration(fields),
    }
}

/// Starts with a letter and has no doubled underscore, since C and C++ reserve other names.
fn identifier(name: &str) -> String {
    let mut words = words(name);
    if words.first().is_none_or(|word| word.starts_with(|c: char| c.is_ascii_digit())) {
        words.insert(0, "policy".into());
    }
    words.join("_")
}

/// The 32-bit FNV-1a hash, which unlike the standard library's is the same in every release.
fn fingerprint(text: &str) -> u32 {
    text.bytes().fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_becomes_an_identifier() {
        let names = ["Cart-Pole", "__a  b.", "2nd", "", "*/$@", "é"];
        let expected = ["cart_pole", "a_b", "policy_2nd", "policy", "policy", "u00e9"];
        assert_eq!(names.map(identifier), expected);
    }
}
