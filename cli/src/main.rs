use clap::Parser;

fn main() -> std::process::ExitCode {
    setsort_proto::node::process::exit_code(setsort::Cli::parse().run())
}
