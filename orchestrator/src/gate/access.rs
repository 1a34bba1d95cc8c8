//! What one step may reach, and by which route.

use std::net::IpAddr;
use std::sync::Arc;

use abg_protocol::{Failure, Reason, Zone};
use tokio::sync::OnceCell;
use url::Url;

use super::host::{Destination, Host, HostPattern};
use super::proxy::Proxy;
use super::resolve::Lookups;

/// Clones share the lookup of the requested host, so all steps of one request agree on it.
#[derive(Clone)]
pub struct Access {
    pub(super) site: Arc<Site>,
    pub(super) egress: Option<Proxy>,
    /// A host must be in each of these lists.
    confined_to: Vec<Vec<HostPattern>>,
    avoided: Vec<Host>,
}

/// The host of the requested URL. Its zone decides whether listed private addresses are open.
#[derive(Default)]
pub(super) struct Site {
    pub at: Option<Destination>,
    pub addresses: OnceCell<Result<Vec<IpAddr>, Failure>>,
    pub zone: OnceCell<Option<Zone>>,
    pub lookups: Lookups,
}

impl Access {
    /// For a step that was asked for `url`, on the usual route: direct, or the upstream proxy.
    pub fn to(url: &Url) -> Self {
        let site = Site { at: Destination::of(url), ..Site::default() };
        Self { site: Arc::new(site), egress: None, confined_to: Vec::new(), avoided: Vec::new() }
    }

    pub fn through(self, egress: Proxy) -> Self {
        Self { egress: Some(egress), ..self }
    }

    /// Only these hosts, for a step that holds a login with `confine_to`. Each call narrows it.
    pub fn confined_to(mut self, hosts: Vec<HostPattern>) -> Self {
        self.confined_to.push(hosts);
        self
    }

    /// None of these hosts, which have asked to be left alone.
    pub fn avoiding(self, avoided: Vec<Host>) -> Self {
        Self { avoided, ..self }
    }

    pub(super) fn confines(&self, to: &Destination) -> Result<(), Failure> {
        if self.avoided.contains(&to.host) {
            return Err(Failure::new(
                Reason::HostPaused,
                format!("a redirect leads to {}", to.host),
            ));
        }
        if self.confined_to.iter().all(|list| list.iter().any(|hosts| hosts.matches(&to.host))) {
            return Ok(());
        }
        let detail = format!("{} is outside the login's domains and its confine_to list.", to.host);
        Err(Failure::new(Reason::HostDenied, "outside confine_to").with_detail(detail))
    }

    /// Whether a tunnel that was opened under `other` would be opened under this too.
    pub(super) fn same_rights(&self, other: &Self) -> bool {
        self.site.at == other.site.at
            && self.egress == other.egress
            && self.confined_to == other.confined_to
            && self.avoided == other.avoided
    }

    /// Whether the requested host was looked up in vain.
    pub fn is_unresolved(&self) -> bool {
        matches!(self.site.addresses.get(), Some(Err(_)))
    }
}
