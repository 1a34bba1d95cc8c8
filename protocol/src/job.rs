//! What the orchestrator asks of a provider.

use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use url::Url;

use crate::clock::since_epoch;
use crate::{Deed, RawResponse, Reading, Session, browse};

/// The protocol's version, in every job and in every image's `abg.protocol` label.
pub const VERSION: u32 = 1;

/// A job with the session to use for it: one line on stdin, or `ABG_JOB` and `ABG_SESSION`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Order {
    pub job: Job,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<Session>,
}

impl Order {
    /// The session, if it is a saved login whose values must be masked.
    pub fn get_login(&self) -> Option<&Session> {
        self.session.as_ref().filter(|_| self.job.mask_session)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Job {
    pub version: u32,
    /// When the answer is due, in milliseconds since the epoch. It is a little before the
    /// orchestrator stops listening, so that a provider can hand in what it has.
    pub deadline_ms: u64,
    pub task: Task,
    /// The session is a saved login. Its values, and those that the site sets, are to be masked
    /// before the conditions of a [`Reading`] are evaluated, and in screenshots.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub mask_session: bool,
}

impl Job {
    /// A job whose answer is due after `time`.
    pub fn new(task: Task, time: Duration) -> Self {
        let deadline_ms = (since_epoch(SystemTime::now()) + time).as_millis() as u64;
        Self { version: VERSION, deadline_ms, task, mask_session: false }
    }

    pub fn time_left(&self) -> Duration {
        Duration::from_millis(self.deadline_ms).saturating_sub(since_epoch(SystemTime::now()))
    }
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Task {
    /// Get a page from its site.
    Fetch(Fetch),
    /// Judge and format what another provider answered as `raw`. It needs no network.
    Read { response: RawResponse, reading: Reading },
    /// Give the entry for `url` in the RSS, Atom or JSON feed at `feed`.
    Feed { feed: Url, url: Url, reading: Reading, max_age_hours: f64 },
    /// Give the latest copy of `url` in the Wayback Machine whose availability API is `api`.
    Wayback { api: Url, url: Url, reading: Reading, max_age_hours: f64 },
    /// Say which of `paths`, each with its query, the robots.txt at `url` allows.
    /// With the `rules` of an earlier answer, the file is not requested again.
    Robots { url: Url, paths: Vec<String>, rules: Option<String> },
    /// List what the sitemap or sitemap index at `url` names.
    /// With `text`, which a browser has read, the file is not requested.
    Sitemap {
        url: Url,
        #[serde(skip_serializing_if = "Option::is_none")]
        text: Option<String>,
    },
    /// One command of a browsing session. The first brings the session's login, if it has one.
    Browse(browse::Command),
    /// Act as a provider that was taken over. Only `abg doctor --containment` asks for this.
    Misbehave(Deed),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fetch {
    pub url: Url,
    pub reading: Reading,
    /// How long a browser waits for a challenge to clear; without it, until the deadline.
    pub challenge_wait_ms: Option<u64>,
    /// The robots.txt rules of the URL's origin. A redirect that they forbid need not be followed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub robots_rules: Option<String>,
}
