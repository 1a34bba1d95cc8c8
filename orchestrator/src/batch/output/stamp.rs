//! What ties a line to the command that wrote it, so that an output never mixes two batches.

use std::path::Path;

use sha2::{Digest, Sha256};

use crate::batch::Plan;
use crate::request::FetchRequest;

const PART_BYTES: usize = 4;

/// Three short digests between dashes: of the rows, of the options that decide what a delivered
/// row holds, and of those that decide only how hard a row is tried.
pub struct Stamp(pub String);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Difference {
    Input,
    Reading,
    Effort,
}

/// Shortens `digest` to one part of a stamp.
pub fn format_digest(digest: &[u8]) -> String {
    hex::encode(&digest[..PART_BYTES])
}

impl Stamp {
    pub fn new(plan: &Plan, pages: Option<&Path>, ignore_robots: bool) -> Self {
        #[rustfmt::skip]
        let FetchRequest {
            reading, max_age_hours, profile, mode, no_browser, budget, url: _, given_url: _, tool: _,
        } = plan.terms.usual();
        let pages = pages.map(|folder| folder.components().collect::<std::path::PathBuf>());
        let reading = serde_json::json!([
            reading,
            max_age_hours,
            format!("{profile:?}"),
            pages.as_deref().map(Path::to_string_lossy)
        ]);
        let effort = serde_json::json!([mode, no_browser.is_some(), budget, ignore_robots]);
        let [reading, effort] = [reading, effort].map(|json| Sha256::digest(json.to_string()));
        let parts = [plan.digest.clone().finalize(), reading, effort];
        Self(parts.map(|digest| format_digest(&digest)).join("-"))
    }

    /// The weightiest way in which the command that wrote `other` was not this one.
    pub fn difference(&self, other: &str) -> Option<Difference> {
        let mut others = other.split('-');
        let index = self.0.split('-').position(|part| others.next() != Some(part))?;
        Some([Difference::Input, Difference::Reading, Difference::Effort][index])
    }

    /// The same for every run that may write to one output, and different for other batches.
    pub fn batch_name(&self) -> String {
        let (lasting, _) = self.0.rsplit_once('-').unwrap_or_default();
        format_digest(&Sha256::digest(lasting))
    }
}
