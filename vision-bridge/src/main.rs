use clap::Parser;

fn main() -> std::process::ExitCode {
    setsort_proto::node::process::exit_code(setsort_vision_bridge::run(setsort_vision_bridge::Args::parse()))
}
