//! What the orchestrator and a provider say to each other.
//!
//! An [`Order`] goes in and an [`Outcome`] comes out, each as one line of JSON. Both sides link
//! this crate, and every provider runs its [`serve`] loop.

pub mod browse;
pub mod clock;
mod cookie_date;
mod cookie_key;
mod deed;
mod environment;
mod gate_client;
mod identity;
mod job;
mod outcome;
mod reading;
mod reason;
mod return_policy;
mod run;
mod session;
mod set_cookie;
mod web;

pub use cookie_date::parse_cookie_date;
pub use cookie_key::{CookieKey, PartitionKey, matches_domain, matches_path};
pub use deed::{Deed, Way};
pub use environment::{
    BrowserConfig, Environment, FULL_BROWSERS, HEADLESS_SHELLS, ProviderConfig, variable,
};
pub use gate_client::{GateClient, Zone, gate_message};
pub use identity::{Brand, Identity};
pub use job::{Fetch, Job, Order, Task, VERSION};
pub use outcome::{
    Answer, Document, Failure, Outcome, Page, PartialReason, Permissions, RawResponse, Sitemap,
};
pub use reading::{Content, Format, Link, Meta, Reading, Scope};
pub use reason::{Challenge, ErrorType, Reason};
pub use return_policy::{ReturnPolicy, SignOnRequest, create_crossing_failure};
pub use run::{Provider, serve};
pub use session::{
    Cookie, Deletions, InferredScope, OriginStorage, SameSite, SeenValues, Session, StorageItem,
    StorageKey,
};
pub use set_cookie::SetCookie;
pub use web::{is_redirect, is_web};
