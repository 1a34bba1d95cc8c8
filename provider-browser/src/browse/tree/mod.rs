//! A tab as a tree of lines.
//!
//! `gather` and `exposed` ask the browser. The rest is pure: `outline` picks the lines, `refs`
//! numbers them, and `view` chooses those for a reply.

mod accessibility;
pub mod banner;
mod clickable;
mod context;
mod echoes;
mod exposed;
mod fingerprints;
mod gather;
mod markup;
mod masking;
mod node;
mod outline;
mod refs;
mod unfold;
pub mod view;

pub use self::accessibility::Accessible;
pub use self::context::other_context;
pub use self::exposed::Exposed;
pub use self::gather::{Gathered, gather, loaders};
pub use self::masking::mask_items;
pub use self::node::{Element, letters, one_line};
pub use self::outline::{Item, Kind, outline};
pub use self::refs::{Known, Refs};
