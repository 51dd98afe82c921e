use clap::Parser;

fn main() -> std::process::ExitCode {
    setsort_proto::node::process::exit_code(setsort_controller::run(setsort_controller::Args::parse()))
}
