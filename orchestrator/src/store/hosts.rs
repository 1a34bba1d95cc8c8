//! Which rung last got a page from each host, so that the next request can start there.

use std::time::Duration;

use url::Url;

use crate::gate::Destination;
use crate::ladder::Rung;

/// Only hosts that needed a browser are kept, at about 200 bytes each.
const MAX_HOSTS: u64 = 10_000;

pub struct Hosts(Option<moka::sync::Cache<Destination, Rung>>);

impl Hosts {
    /// Using an entry does not renew it, so the cheaper rungs are tried again after `time`.
    pub fn new(time: Duration) -> Self {
        let build =
            || moka::sync::Cache::builder().max_capacity(MAX_HOSTS).time_to_live(time).build();
        Self((!time.is_zero()).then(build))
    }

    pub fn recall(&self, url: &Url) -> Option<Rung> {
        self.0.as_ref()?.get(&Destination::of(url)?)
    }

    pub fn remember(&self, url: &Url, rung: Rung) {
        if let Some((hosts, host)) = self.0.as_ref().zip(Destination::of(url)) {
            hosts.insert(host, rung);
        }
    }

    pub fn forget(&self, url: &Url) {
        if let Some((hosts, host)) = self.0.as_ref().zip(Destination::of(url)) {
            hosts.invalidate(&host);
        }
    }
}
