//! A response or a browser's DOM in, a verdict and the formats out. No I/O.
//!
//! [`Parsed::new`] parses once. The verdict, the choice of main content and every format then
//! read that one tree.

mod charset;
pub mod content;
mod formats;
mod html;
mod parsed;
mod pdf;
mod response;
mod tree;
mod verdict;

pub use abg_mask as mask;
pub use charset::detect_legacy_encoding;
pub use parsed::Parsed;
pub use response::{Body, Response};
pub use verdict::Accepted;

/// Marks the element that holds a frame's inlined body. Its value is the frame's base URL.
pub const FRAME_ATTRIBUTE: &str = "data-abg-frame";

/// Marks an element that the browser found hidden by CSS.
pub const HIDDEN_ATTRIBUTE: &str = "data-abg-hidden";
