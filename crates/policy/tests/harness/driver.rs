//! Prints the self test's result, the kind of action, and the action for each line of input.
//! With `--cfg samples`, a line has noise after its observation.

mod policy;

use std::{io, str::SplitWhitespace};

/// Lets one driver call `act`, whichever kinds of observation and noise that takes.
trait Argument {
    fn read(words: &mut SplitWhitespace) -> Self;
}

impl Argument for usize {
    fn read(words: &mut SplitWhitespace) -> Self {
        words.next().unwrap().parse::<i64>().unwrap() as usize
    }
}

impl Argument for f32 {
    fn read(words: &mut SplitWhitespace) -> Self {
        f32::from_bits(words.next().expect("a line has too few numbers").parse().unwrap())
    }
}

impl<const SIZE: usize> Argument for &[f32; SIZE] {
    fn read(words: &mut SplitWhitespace) -> Self {
        Box::leak(Box::new(std::array::from_fn(|_| f32::read(words))))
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

fn answer<A: Action>(act: impl Fn(&mut SplitWhitespace) -> A) -> String {
    let mut text = format!("{}\n", A::KIND);
    for line in io::read_to_string(io::stdin()).unwrap().lines() {
        let mut words = line.split_whitespace();
        text += &act(&mut words).line();
        text.push('\n');
        assert!(words.next().is_none(), "a line has too many numbers");
    }
    text
}

fn main() {
    #[cfg(samples)]
    let actions = answer(|words| policy::act(Argument::read(words), Argument::read(words)));
    #[cfg(not(samples))]
    let actions = answer(|words| policy::act(Argument::read(words)));
    print!("{}\n{actions}", if policy::self_test() { "passed" } else { "failed" });
}
