//! Prints the self test's result, the kind of action, and the action for each line of input.
//! A line starts with 1 if an episode does, and else with 0. With `--cfg samples`, it has noise after
//! its observation. With `--cfg state`, the policy has a state.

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

impl<T: Argument> Argument for &'static T {
    fn read(words: &mut SplitWhitespace) -> Self {
        Box::leak(Box::new(T::read(words)))
    }
}

impl Argument for u8 {
    fn read(words: &mut SplitWhitespace) -> Self {
        f32::read(words) as u8
    }
}

impl Argument for i64 {
    fn read(words: &mut SplitWhitespace) -> Self {
        f32::read(words) as i64
    }
}

impl<T: Argument, const SIZE: usize> Argument for [T; SIZE] {
    fn read(words: &mut SplitWhitespace) -> Self {
        std::array::from_fn(|_| T::read(words))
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

fn answer<A: Action>(mut act: impl FnMut(bool, &mut SplitWhitespace) -> A) -> String {
    let mut text = format!("{}\n", A::KIND);
    for line in io::read_to_string(io::stdin()).unwrap().lines() {
        let mut words = line.split_whitespace();
        text += &act(words.next() == Some("1"), &mut words).line();
        text.push('\n');
        assert!(words.next().is_none(), "a line has too many numbers");
    }
    text
}

fn main() {
    #[cfg(state)]
    let mut state = [f32::NAN; policy::STATE_SIZE];
    let actions = answer(|_is_first, words| {
        #[cfg(state)]
        if _is_first {
            state.fill(0.0);
        }
        policy::act(
            Argument::read(words),
            #[cfg(samples)]
            Argument::read(words),
            #[cfg(state)]
            &mut state,
        )
    });
    print!("{}\n{actions}", if policy::self_test() { "passed" } else { "failed" });
}
