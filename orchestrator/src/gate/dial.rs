//! From a destination to an open stream: resolve once, judge, and dial that very address.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use abg_protocol::{Failure, Reason, Zone};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::net::TcpStream;

use super::access::{Access, Site};
use super::address::own_addresses;
use super::host::Destination;
use super::policy::{Policy, may_cross};
use super::proxy::{Proxy, Stream};
use super::resolve::{Lookups, Resolver};
use super::roots::Roots;
use super::zones::PinnedZones;
use crate::settings::Settings;

/// Shorter than an HTTP step, so that a dead host is reported as that and not as a slow page.
const CONNECT_TIME: Duration = Duration::from_secs(10);
/// How long one address gets before the next is tried beside it (RFC 8305).
const HEAD_START: Duration = Duration::from_millis(250);

pub struct Dialer {
    policy: Policy,
    resolver: Resolver,
    upstream: Option<Proxy>,
    roots: Roots,
}

impl Dialer {
    pub fn new(settings: &Settings, roots: Roots) -> Self {
        Self {
            policy: Policy::new(settings),
            resolver: Resolver(settings.resolve.clone()),
            upstream: settings.upstream_proxy.clone(),
            roots,
        }
    }

    pub async fn dial(
        &self,
        access: &Access,
        zones: &PinnedZones,
        to: &Destination,
    ) -> Result<Stream, Failure> {
        self.policy.admit(to)?;
        access.confines(to)?;
        let from = self.zone_of(&access.site).await.unwrap_or(Zone::Public);
        let (own, lookups) = (own()?, &access.site.lookups);
        let route: Vec<_> = self.upstream.iter().chain(&access.egress).collect();
        if let [first, rest @ ..] = &route[..] {
            may_cross(from, self.policy.zone_by_name(to, &own)?, to)?;
            return self.through(first, rest, to, lookups).await.map_err(|error| {
                let which = match (&self.upstream, &access.egress) {
                    (Some(_), Some(_)) => "The upstream or the egress proxy",
                    (Some(_), None) => "The proxy in ABG_UPSTREAM_PROXY",
                    (None, _) => "The egress proxy",
                };
                Failure::new(Reason::ProxyFailed, format!("proxy: {error}"))
                    .with_detail(format!("{which} opened no connection to {to}: {error}."))
            });
        }

        let mut addresses = self.resolve_destination(&access.site, to).await?;
        if from == Zone::Private {
            let pinned = zones.pin_zone(to, self.policy.classify_addresses(to, &addresses, &own)?);
            addresses.retain(|&address| self.policy.zone(to, address, &own).ok() == Some(pinned));
            if addresses.is_empty() {
                let evidence = format!("{to} changed between a public and a private address");
                return Err(Failure::new(Reason::AddressDenied, evidence));
            }
        }
        let vetted = self.policy.vet(to, &addresses, &own, from)?;
        match in_time(first_to_answer(vetted.into_iter().map(|address| address.get()))).await {
            Ok(stream) => Ok(Box::new(stream)),
            Err(error) => Err(Failure::new(Reason::ConnectionFailed, error.to_string())
                .with_detail(format!("Could not connect to {to}: {error}."))),
        }
    }

    /// Returns the zone of `to` and pins it, or `None` if the requested URL is not private.
    pub async fn classify_destination(
        &self,
        access: &Access,
        zones: &PinnedZones,
        to: &Destination,
    ) -> Result<Option<Zone>, Failure> {
        if self.zone_of(&access.site).await != Some(Zone::Private) {
            return Ok(None);
        }
        self.policy.admit(to)?;
        access.confines(to)?;
        if self.upstream.is_some() || access.egress.is_some() {
            return self.policy.zone_by_name(to, &own()?).map(Some);
        }
        let addresses = self.resolve_destination(&access.site, to).await?;
        Ok(Some(zones.pin_zone(to, self.policy.classify_addresses(to, &addresses, &own()?)?)))
    }

    async fn resolve_destination(
        &self,
        site: &Site,
        to: &Destination,
    ) -> Result<Vec<IpAddr>, Failure> {
        match &site.at {
            Some(at) if at.host == to.host => self.addresses_of(site, at).await.clone(),
            _ => self.resolver.resolve(&to.host, &site.lookups).await,
        }
    }

    /// `None` if the site is refused or does not resolve.
    pub async fn zone_of(&self, site: &Site) -> Option<Zone> {
        let at = site.at.as_ref().filter(|at| self.policy.admit(at).is_ok())?;
        let find = async || {
            let Ok(own) = own() else { return Some(Zone::Public) };
            if self.upstream.is_some() {
                return self.policy.zone_by_name(at, &own).ok();
            }
            let addresses = self.addresses_of(site, at).await.as_ref().ok()?;
            self.policy.classify_addresses(at, addresses, &own).ok()
        };
        *site.zone.get_or_init(find).await
    }

    /// The requested host is looked up once, so it cannot change zones by changing its answer.
    async fn addresses_of<'a>(
        &self,
        site: &'a Site,
        at: &Destination,
    ) -> &'a Result<Vec<IpAddr>, Failure> {
        site.addresses.get_or_init(|| self.resolver.resolve(&at.host, &site.lookups)).await
    }

    /// The proxies are the operator's own, so their addresses are not judged.
    async fn through(
        &self,
        first: &Proxy,
        rest: &[&Proxy],
        to: &Destination,
        lookups: &Lookups,
    ) -> io::Result<Stream> {
        in_time(async {
            let addresses = self.resolver.resolve(&first.at.host, lookups).await;
            let addresses = addresses.map_err(|_| io::Error::other("its name does not resolve"))?;
            let sockets =
                addresses.into_iter().map(|address| SocketAddr::new(address, first.at.port));
            let mut stream: Stream = Box::new(first_to_answer(sockets).await?);
            let mut proxy = first;
            for next in rest {
                stream = proxy.tunnel(stream, &next.at, || self.roots.connector()).await?;
                proxy = next;
            }
            proxy.tunnel(stream, to, || self.roots.connector()).await
        })
        .await
    }
}

fn own() -> Result<Vec<IpAddr>, Failure> {
    own_addresses().map_err(|error| {
        Failure::new(
            Reason::ConnectionFailed,
            format!("cannot list this machine's addresses: {error}"),
        )
    })
}

pub async fn in_time<T>(work: impl Future<Output = io::Result<T>>) -> io::Result<T> {
    let late = || io::Error::other(format!("no answer in {} s", CONNECT_TIME.as_secs()));
    tokio::time::timeout(CONNECT_TIME, work).await.unwrap_or_else(|_| Err(late()))
}

async fn first_to_answer(
    mut addresses: impl ExactSizeIterator<Item = SocketAddr>,
) -> io::Result<TcpStream> {
    let mut trying = FuturesUnordered::new();
    let mut last_error = io::Error::other("it has no address");
    loop {
        trying.extend(addresses.next().map(TcpStream::connect));
        tokio::select! {
            result = trying.next() => match result {
                Some(Ok(stream)) => return stream.set_nodelay(true).map(|()| stream),
                Some(Err(error)) => last_error = error,
                None => return Err(last_error),
            },
            () = tokio::time::sleep(HEAD_START), if addresses.len() > 0 => {}
        }
    }
}
