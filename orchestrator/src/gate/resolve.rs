//! From a host to its addresses.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, ToSocketAddrs};
use std::sync::Arc;

use abg_protocol::{Failure, Reason};
use tokio::sync::Semaphore;

use super::dial::in_time;
use super::host::{Host, HostPattern};
use super::policy::is_localhost;

/// For one request. Chromium opens no more sockets to a proxy at once, WebSockets aside.
const MAX_LOOKUPS: usize = 32;

/// One request's share of the threads that look names up. A lookup cannot be cancelled, so a step
/// that asked for names whose servers never answer could otherwise take them all.
pub struct Lookups(Arc<Semaphore>);

impl Default for Lookups {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(MAX_LOOKUPS)))
    }
}

impl Lookups {
    async fn run<T: Send + 'static>(
        &self,
        lookup: impl FnOnce() -> io::Result<T> + Send + 'static,
    ) -> io::Result<T> {
        let turn = self.0.clone().acquire_owned().await;
        tokio::task::spawn_blocking(move || (lookup(), turn).0).await?
    }
}

/// Holds the entries of `ABG_RESOLVE`.
pub struct Resolver(pub Vec<(HostPattern, IpAddr)>);

impl Resolver {
    pub async fn resolve(&self, host: &Host, lookups: &Lookups) -> Result<Vec<IpAddr>, Failure> {
        let name = match host {
            Host::Address(address) => return Ok(vec![*address]),
            Host::Name(name) => name,
        };
        let exact_first =
            |(hosts, _): &&(HostPattern, IpAddr)| !matches!(hosts, HostPattern::Exact(_));
        if let Some((_, address)) =
            self.0.iter().filter(|(hosts, _)| hosts.matches(host)).min_by_key(exact_first)
        {
            return Ok(vec![*address]);
        }
        if is_localhost(name) {
            return Ok(vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()]);
        }
        let query = (name.clone(), 0);
        // RFC 6761: these never resolve, and need not be told to a name server.
        let found = match name.ends_with(".invalid") {
            true => Err(io::Error::other("the name is reserved as invalid")),
            false => in_time(lookups.run(move || query.to_socket_addrs())).await,
        };
        found.map(|found| found.map(|address| address.ip()).collect()).map_err(|error| {
            Failure::new(Reason::DnsFailed, error.to_string()).with_detail(format!(
                "{name} does not resolve. Check the spelling, and this machine's DNS."
            ))
        })
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn a_lookup_that_was_given_up_counts_until_its_thread_is_free() {
        let lookups = Lookups::default();
        let mut name_servers = Vec::new();
        for _ in 0..=MAX_LOOKUPS {
            let (name_server, answer) = std::sync::mpsc::channel::<()>();
            let lookup = lookups.run(move || answer.recv().map_err(io::Error::other));
            assert!(tokio::task::unconstrained(lookup).now_or_never().is_none());
            name_servers.push(name_server);
        }
        let asked = name_servers.iter().filter(|server| server.send(()).is_ok());
        assert_eq!(asked.count(), MAX_LOOKUPS);
        assert!(lookups.run(|| Ok(())).await.is_ok());
    }
}
