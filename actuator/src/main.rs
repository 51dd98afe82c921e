use clap::Parser;

fn main() -> std::process::ExitCode {
    setsort_proto::node::process::exit_code(setsort_actuator::run(setsort_actuator::Args::parse()))
}
