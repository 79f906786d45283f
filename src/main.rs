//! The `gridwitness` command.

fn main() -> std::process::ExitCode {
    gridwitness::Program::default().main()
}
