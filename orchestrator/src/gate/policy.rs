//! Whether a connection may be made. Nothing here opens a socket.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use abg_protocol::{Failure, Reason, Zone};

use super::address::{is_bad_port, special_kind};
use super::host::{Destination, Host, HostPattern, PrivateEntry};
use crate::settings::Settings;

/// An address that has passed [`Policy::vet`], which is the only way to get one.
#[derive(Clone, Copy, Debug)]
pub struct VettedAddress(SocketAddr);

impl VettedAddress {
    pub fn get(self) -> SocketAddr {
        self.0
    }
}

pub struct Policy {
    allow_private: Vec<PrivateEntry>,
    allow_hosts: Vec<HostPattern>,
    deny_hosts: Vec<HostPattern>,
}

impl Policy {
    pub fn new(settings: &Settings) -> Self {
        Self {
            allow_private: settings.allow_private.clone(),
            allow_hosts: settings.allow_hosts.clone(),
            deny_hosts: settings.deny_hosts.clone(),
        }
    }

    /// What can be judged before any lookup: the host lists and the port.
    pub fn admit(&self, to: &Destination) -> Result<(), Failure> {
        self.not_denied(&to.host)?;
        let host = &to.host;
        if !self.allow_hosts.is_empty() && !self.allow_hosts.iter().any(|hosts| hosts.matches(host))
        {
            return Err(Failure::new(Reason::HostDenied, "not in ABG_ALLOW_HOSTS").with_detail(
                format!("{host} is not in ABG_ALLOW_HOSTS. Add it there to allow it."),
            ));
        }
        let opens_port =
            |entry: &PrivateEntry| entry.port == Some(to.port) && entry.hosts.matches(host);
        if is_bad_port(to.port) && !self.allow_private.iter().any(opens_port) {
            return Err(unlisted(to, format!("Port {} belongs to another protocol", to.port)));
        }
        Ok(())
    }

    fn not_denied(&self, host: &Host) -> Result<(), Failure> {
        if self.deny_hosts.iter().any(|hosts| hosts.matches(host)) {
            return Err(Failure::new(Reason::HostDenied, "in ABG_DENY_HOSTS")
                .with_detail(format!("{host} is in ABG_DENY_HOSTS. Take it out to allow it.")));
        }
        Ok(())
    }

    /// The zone of `to` when it is at `address`. `own` are this machine's addresses.
    pub fn zone(&self, to: &Destination, address: IpAddr, own: &[IpAddr]) -> Result<Zone, Failure> {
        let literal = Host::from(address);
        self.not_denied(&literal)?;
        let is_own = own.contains(&address.to_canonical());
        let Some(kind) = special_kind(address).or(is_own.then_some("this machine's own")) else {
            return Ok(Zone::Public);
        };
        if self.lists(&to.host, to.port) || self.lists(&literal, to.port) {
            return Ok(Zone::Private);
        }
        Err(unlisted(
            to,
            match &to.host {
                Host::Name(name) => format!("{name} is at {literal}, {kind} address"),
                Host::Address(_) => format!("{literal} is {kind} address"),
            },
        ))
    }

    /// Returns the zone of `to` when it has all of `addresses`, or the first one's refusal. It is
    /// private only if it has a listed address and no public one. With both, its pages could come from
    /// the public one and then reach the intranet.
    pub fn classify_addresses(
        &self,
        to: &Destination,
        addresses: &[IpAddr],
        own: &[IpAddr],
    ) -> Result<Zone, Failure> {
        let zones = addresses.iter().map(|&address| self.zone(to, address, own));
        let preferred = zones.min_by_key(|zone| match zone {
            Ok(Zone::Public) => 0,
            Ok(Zone::Private) => 1,
            Err(_) => 2,
        });
        preferred.unwrap_or_else(|| Err(Failure::new(Reason::DnsFailed, "no address")))
    }

    /// The zone of `to` behind a proxy, where no name is looked up.
    pub fn zone_by_name(&self, to: &Destination, own: &[IpAddr]) -> Result<Zone, Failure> {
        match &to.host {
            Host::Address(address) => self.zone(to, *address, own),
            Host::Name(name) if is_localhost(name) => {
                self.zone(to, Ipv4Addr::LOCALHOST.into(), own)
            }
            Host::Name(_) if self.lists(&to.host, to.port) => Ok(Zone::Private),
            Host::Name(_) => Ok(Zone::Public),
        }
    }

    /// The addresses of `to` that a step may dial when the URL it was asked for lies in `from`.
    /// If there is none, the first one's refusal.
    pub fn vet(
        &self,
        to: &Destination,
        addresses: &[IpAddr],
        own: &[IpAddr],
        from: Zone,
    ) -> Result<Vec<VettedAddress>, Failure> {
        let mut refusal = None;
        let mut vetted = Vec::new();
        for &address in addresses {
            match self.zone(to, address, own).and_then(|zone| may_cross(from, zone, to)) {
                Ok(()) => {
                    vetted.push(VettedAddress(SocketAddr::new(address.to_canonical(), to.port)))
                }
                Err(failure) => refusal = refusal.or(Some(failure)),
            }
        }
        match refusal {
            Some(refusal) if vetted.is_empty() => Err(refusal),
            _ => Ok(vetted),
        }
    }

    fn lists(&self, host: &Host, port: u16) -> bool {
        let lists = |entry: &PrivateEntry| {
            entry.hosts.matches(host) && entry.port.is_none_or(|only| only == port)
        };
        self.allow_private.iter().any(lists)
    }
}

/// A page on the public web must not be able to reach the intranet, listed or not.
pub fn may_cross(from: Zone, zone: Zone, to: &Destination) -> Result<(), Failure> {
    match (from, zone) {
        (Zone::Public, Zone::Private) => Err(Failure::new(Reason::AddressDenied, "from a public page to a private address")
            .with_detail(format!(
                "A public page led to {to}. ABG_ALLOW_PRIVATE opens that only when the requested URL is private itself."
            ))),
        (Zone::Private, _) | (_, Zone::Public) => Ok(()),
    }
}

/// RFC 6761 reserves these names for loopback.
pub fn is_localhost(name: &str) -> bool {
    name == "localhost" || name.ends_with(".localhost")
}

fn unlisted(to: &Destination, why: String) -> Failure {
    let detail = format!("{why}, so it is refused. To allow it, add: ABG_ALLOW_PRIVATE={to}");
    Failure::new(Reason::AddressDenied, why).with_detail(detail)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::tests::settings;

    fn policy(variable: &str, value: &str) -> Policy {
        Policy::new(&settings(&[(variable, value)]))
    }

    fn to(host: &str, port: u16) -> Destination {
        Destination { host: host.parse().unwrap(), port }
    }

    fn zone(policy: &Policy, host: &str, port: u16, address: &str) -> Option<Zone> {
        policy.zone(&to(host, port), address.parse().unwrap(), &[]).ok()
    }

    #[test]
    fn no_spelling_of_a_special_address_passes() {
        let policy = policy("ABG_ALLOW_PRIVATE", "");
        let spellings = [
            "2130706433",
            "0177.0.0.1",
            "0x7f.1",
            "0x7f000001",
            "127.1",
            "127.0.0.1.",
            "0",
            "①②⑦.0.0.1",
            "[::1]",
            "::",
            "[::ffff:127.0.0.1]",
            "::ffff:a00:1",
            "::127.0.0.1",
            "64:ff9b::a00:1",
            "2002:a00:1::",
            "2001:0:4136:e378:8000:63bf:f5ff:fffe",
            "169.254.0.1",
            "fe80::1",
            "fd00::1",
            "localhost",
            "LOCALHOST.",
            "a.localhost",
        ];
        for host in spellings {
            let refusal = policy.zone_by_name(&to(host, 80), &[]).expect_err(host);
            assert_eq!(refusal.reason, Reason::AddressDenied, "{host}");
        }
    }

    #[test]
    fn an_entry_opens_itself_and_not_its_neighbour() {
        let policy =
            policy("ABG_ALLOW_PRIVATE", "10.0.0.5:8080, wiki.corp, 198.18.0.0/15, [fd00::1]:81");
        assert_eq!(zone(&policy, "a.test", 8080, "10.0.0.5"), Some(Zone::Private));
        assert_eq!(zone(&policy, "a.test", 8081, "10.0.0.5"), None);
        assert_eq!(zone(&policy, "a.test", 8080, "10.0.0.6"), None);
        assert_eq!(zone(&policy, "Wiki.corp.", 80, "10.1.1.1"), Some(Zone::Private));
        assert_eq!(zone(&policy, "mail.wiki.corp", 80, "10.1.1.1"), None);
        assert_eq!(zone(&policy, "a.test", 443, "198.19.255.255"), Some(Zone::Private));
        assert_eq!(zone(&policy, "a.test", 443, "198.51.100.1"), None);
        assert_eq!(zone(&policy, "fd00::1", 81, "fd00::1"), Some(Zone::Private));
        assert_eq!(zone(&policy, "fd00::1", 82, "fd00::1"), None);
    }

    #[test]
    fn a_refusal_gives_the_line_that_lifts_it() {
        for (host, port) in [("127.0.0.1", 3000), ("::1", 80), ("localhost", 25)] {
            let judge = |policy: Policy| {
                policy
                    .admit(&to(host, port))
                    .and_then(|()| policy.zone_by_name(&to(host, port), &[]))
            };
            let detail = judge(policy("ABG_ALLOW_PRIVATE", "")).unwrap_err().sentence();
            let (_, entry) = detail.split_once("ABG_ALLOW_PRIVATE=").unwrap();
            assert_eq!(judge(policy("ABG_ALLOW_PRIVATE", entry)).unwrap(), Zone::Private);
        }
    }

    #[test]
    fn a_public_page_reaches_no_listed_address() {
        let policy = policy("ABG_ALLOW_PRIVATE", "10.0.0.0/8");
        let mixed = ["10.0.0.1".parse().unwrap(), "8.8.8.8".parse().unwrap()];
        let vet = |addresses, from| policy.vet(&to("a.test", 80), addresses, &[], from);
        assert_eq!(vet(&mixed, Zone::Private).unwrap().len(), 2);
        let from_public: Vec<_> =
            vet(&mixed, Zone::Public).unwrap().iter().map(|a| a.get().ip()).collect();
        assert_eq!(from_public, [mixed[1]]);
        assert_eq!(vet(&mixed[..1], Zone::Public).unwrap_err().reason, Reason::AddressDenied);
    }

    #[test]
    fn the_machines_own_public_address_is_refused() {
        let own = ["8.8.8.8".parse().unwrap()];
        let refusal = policy("ABG_ALLOW_PRIVATE", "").zone_by_name(&to("::ffff:8.8.8.8", 80), &own);
        assert!(refusal.unwrap_err().evidence.contains("own"));
    }

    #[test]
    fn a_bad_port_needs_an_entry_with_that_port() {
        assert!(policy("ABG_ALLOW_PRIVATE", "a.test").admit(&to("a.test", 25)).is_err());
        assert!(policy("ABG_ALLOW_PRIVATE", "a.test:25").admit(&to("a.test", 25)).is_ok());
    }

    #[test]
    fn host_lists_match_whole_labels() {
        let allowed = policy("ABG_ALLOW_HOSTS", "*.example.com,bücher.test");
        let denied = policy("ABG_DENY_HOSTS", "*.example.com,bücher.test");
        let cases = [
            ("a.b.example.com", true),
            ("A.example.com.", true),
            ("xn--bcher-kva.test", true),
            ("example.com", false),
            ("notexample.com", false),
            ("a.example.com.evil.test", false),
        ];
        for (host, matches) in cases {
            assert_eq!(allowed.admit(&to(host, 80)).is_ok(), matches, "{host}");
            assert_eq!(denied.admit(&to(host, 80)).is_err(), matches, "{host}");
        }
    }

    #[test]
    fn a_denied_range_is_denied_under_any_name() {
        assert_eq!(zone(&policy("ABG_DENY_HOSTS", "8.8.8.0/24"), "a.test", 80, "8.8.8.8"), None);
    }
}
