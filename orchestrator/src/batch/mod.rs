//! Many requests, one answer each: fair to the hosts, polite to each, and flat in memory.
//!
//! Rows go into a [`Plan`]. A [`Batch`] then works it off and gives out [`Line`]s as they are
//! ready. `abg batch` puts an input file before that and a resumable [`output`] after it.

mod browser_text;
mod errand;
pub mod input;
mod leases;
mod ledger;
mod line;
mod options;
pub mod output;
mod pause;
mod plan;
mod refusal;
mod retry;
mod robots;
mod row;
mod rulebook;
mod run;
mod schedule;
pub mod sitemap;
mod tally;

pub use self::line::Line;
pub use self::options::{BatchOptions, Policy};
pub use self::plan::Plan;
pub use self::row::{Row, Terms};
pub use self::run::{Batch, Outage};
pub use self::schedule::Limit;
pub use self::tally::{FailureKind, Tally};
