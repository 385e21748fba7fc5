//! Prints the self test's result, the kind of action, and the action for each line of input.

mod policy;

use std::io;

/// Lets one driver call `act`, whichever kind of observation that takes.
trait Observation {
    fn parse(line: &str) -> Self;
}

impl Observation for usize {
    fn parse(line: &str) -> Self {
        line.parse::<i64>().unwrap() as usize
    }
}

impl<const SIZE: usize> Observation for &[f32; SIZE] {
    fn parse(line: &str) -> Self {
        let values = line.split_whitespace().map(|bits| f32::from_bits(bits.parse().unwrap()));
        (&*values.collect::<Vec<_>>().leak()).try_into().expect("the observation's size is wrong")
    }
}

/// Likewise for whichever kind of action it gives.
trait Action {
    const KIND: &str;
    const REFUSAL: &str;
    fn line(self) -> String;
}

impl Action for usize {
    const KIND: &str = "indices";
    const REFUSAL: &str = "-1";
    fn line(self) -> String {
        self.to_string()
    }
}

impl<const SIZE: usize> Action for [f32; SIZE] {
    const KIND: &str = "vectors";
    const REFUSAL: &str = "";
    fn line(self) -> String {
        self.iter().map(|value| format!("{} ", value.to_bits())).collect()
    }
}

impl<A: Action> Action for Option<A> {
    const KIND: &str = A::KIND;
    const REFUSAL: &str = A::REFUSAL;
    fn line(self) -> String {
        self.map_or(A::REFUSAL.into(), A::line)
    }
}

fn answer<O: Observation, A: Action>(act: fn(O) -> A) -> String {
    let mut text = format!("{}\n", A::KIND);
    for line in io::read_to_string(io::stdin()).unwrap().lines() {
        text += &act(O::parse(line)).line();
        text.push('\n');
    }
    text
}

fn main() {
    print!("{}\n{}", if policy::self_test() { "passed" } else { "failed" }, answer(policy::act));
}
