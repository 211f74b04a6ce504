//! The `detent` command with its built-in adapters.

fn main() -> std::process::ExitCode {
    detent_cli::run(detent_cli::registry())
}
