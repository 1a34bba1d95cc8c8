//! `abg`: a self-hosted web gateway for AI agents.

mod api;
mod batch;
mod browse;
mod cli;
mod client;
mod console;
mod deadline;
mod gate;
mod gateway;
mod json_line;
mod ladder;
mod logins;
mod mcp;
mod metrics;
mod paging;
mod private_folder;
mod random;
mod request;
mod result;
mod sandbox;
mod scheme;
mod service;
mod settings;
mod store;
mod sync;
mod token;
mod tools;

fn main() -> std::process::ExitCode {
    cli::main()
}
