//! What the gateway keeps from one request to the next.

mod cache;
mod clearance;
mod clearance_folder;
mod hosts;

pub use self::cache::Cache;
pub use self::clearance::Clearances;
pub use self::hosts::Hosts;
