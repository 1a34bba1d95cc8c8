//! The lab, a set of local test sites, and the harness that runs the real `abg` against it.

// A failure here is a failed test, and a panic reports it best.
#![allow(clippy::unwrap_used)]

pub mod engine;
pub mod footprint;
mod harness;
pub mod lab;
mod mcp;
mod python;
pub mod scripted;
mod service;
pub mod soak;

pub use harness::{
    Abg, Fetched, Run, Runtime, binary, checkout, on_each_runtime, runtimes, wait_for, wait_until,
};
pub use lab::Lab;
pub use mcp::{Mcp, Pending, ToolResult};
pub use python::python;
pub use service::{Answer, Service, create_client_builder};
