//! The `bellows` command.

fn main() -> std::process::ExitCode {
    bellows::main()
}
