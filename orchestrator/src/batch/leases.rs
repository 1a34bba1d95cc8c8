//! Containers that have taken a step for a site, and may take its next.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use abg_protocol::Failure;
use url::Url;

use crate::deadline::Deadline;
use crate::gate::{Destination, Host};
use crate::request::MAX_BUDGET_MS;
use crate::sandbox::{Lease, Sandbox};
use crate::settings::ProviderKind;
use crate::sync::Locked;

/// These two bound what a page that takes over its container can see and falsify.
const MAX_STEPS: u32 = 1000;
const MAX_AGE: Duration = Duration::from_secs(120);
const MAX_IDLE_TIME: Duration = Duration::from_secs(10);
/// The last step may begin at the greatest age, and take the greatest budget.
const LIFETIME: Duration =
    Duration::from_millis(MAX_AGE.as_millis() as u64 + MAX_BUDGET_MS + 10_000);
/// An engine that takes longer has stopped answering.
const START_TIME: Duration = Duration::from_secs(60);

pub struct SiteLease {
    pub lease: Lease,
    pub steps: u32,
    provider: ProviderKind,
    started: Instant,
}

impl SiteLease {
    pub async fn start(sandbox: &Sandbox, provider: ProviderKind) -> Result<Self, Failure> {
        let lease = sandbox.lease(provider, LIFETIME, Deadline::after(START_TIME)).await?;
        Ok(Self { lease, steps: 0, provider, started: Instant::now() })
    }

    fn is_fit(&self) -> bool {
        self.steps < MAX_STEPS && self.started.elapsed() < MAX_AGE && self.lease.is_alive()
    }
}

struct Idle {
    lease: SiteLease,
    /// Where it has a connection open.
    at: Destination,
    site: String,
    since: Instant,
}

pub struct Leases {
    /// The longest unused first.
    idle: Mutex<VecDeque<Idle>>,
    most_http: usize,
    most_browsers: usize,
}

impl Leases {
    pub fn new(most_http: usize, most_browsers: usize) -> Self {
        Self { idle: Mutex::default(), most_http, most_browsers }
    }

    pub fn take(&self, provider: ProviderKind, url: &Url) -> Option<SiteLease> {
        let at = Destination::of(url)?;
        let site = site(&at.host);
        let mut idle = self.idle.locked();
        let fitting = idle.iter().enumerate().filter(|(_, idle)| {
            idle.lease.provider == provider && idle.site == site && idle.lease.is_fit()
        });
        let (index, _) = fitting.max_by_key(|(_, idle)| idle.at == at)?;
        idle.remove(index).map(|idle| idle.lease)
    }

    pub fn keep(&self, lease: SiteLease, url: &Url) {
        let Some(at) = Destination::of(url).filter(|_| lease.is_fit()) else { return };
        let is_browser = lease.provider.is_browser();
        let most = if is_browser { self.most_browsers } else { self.most_http };
        let is_alike = |idle: &Idle| idle.lease.provider.is_browser() == is_browser;
        let mut idle = self.idle.locked();
        if idle.iter().filter(|idle| is_alike(idle)).count() >= most {
            idle.iter().position(is_alike).and_then(|oldest| idle.remove(oldest));
        }
        idle.push_back(Idle { lease, site: site(&at.host), at, since: Instant::now() });
    }

    /// Ends the leases that have gone unused, and says when the next one will have.
    pub fn expire(&self, now: Instant) -> Option<Instant> {
        let mut idle = self.idle.locked();
        idle.retain(|idle| now < idle.since + MAX_IDLE_TIME);
        idle.front().map(|idle| idle.since + MAX_IDLE_TIME)
    }
}

/// The registrable domain, or the host itself if it has none.
pub fn site(host: &Host) -> String {
    match host {
        Host::Name(name) => psl::domain_str(name).unwrap_or(name).to_owned(),
        Host::Address(_) => host.to_string(),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_hosts_of_one_owner_are_one_site() {
        let site = |host: &str| super::site(&host.parse().unwrap());
        assert_eq!(site("www.example.co.uk"), site("shop.example.co.uk."));
        assert_ne!(site("a.co.uk"), site("b.co.uk"));
        assert_ne!(site("a.github.io"), site("b.github.io"));
        assert_ne!(site("1.2.3.4"), site("5.6.3.4"));
    }
}
