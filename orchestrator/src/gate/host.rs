//! Hosts in one spelling, and the patterns that settings match them with.

use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

use ipnet::IpNet;
use url::Url;

/// A host as a browser reads it: lower case, in ASCII, with no trailing dot, and with every way of
/// writing an IP address reduced to the address.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Host {
    Name(String),
    Address(IpAddr),
}

impl FromStr for Host {
    type Err = url::ParseError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if let Ok(address) = text.parse::<IpAddr>() {
            return Ok(address.into());
        }
        Ok(match url::Host::parse(text.trim_end_matches('.'))? {
            // Other scripts' full stops have become dots, and may have hidden an address, or nothing.
            url::Host::Domain(name) if name.ends_with('.') => name.parse()?,
            url::Host::Domain(name) => Self::Name(name),
            url::Host::Ipv4(address) => IpAddr::from(address).into(),
            url::Host::Ipv6(address) => IpAddr::from(address).into(),
        })
    }
}

impl From<IpAddr> for Host {
    fn from(address: IpAddr) -> Self {
        Self::Address(address.to_canonical())
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Name(name) => f.write_str(name),
            Self::Address(IpAddr::V4(address)) => write!(f, "{address}"),
            Self::Address(IpAddr::V6(address)) => write!(f, "[{address}]"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Destination {
    pub host: Host,
    pub port: u16,
}

impl Destination {
    pub fn of(url: &Url) -> Option<Self> {
        Some(Self { host: url.host_str()?.parse().ok()?, port: url.port_or_known_default()? })
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

/// `example.com`, `*.example.com` (its subdomains at any depth), `*`, an address or a CIDR range.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum HostPattern {
    Any,
    Exact(Host),
    /// The parent name, with its leading dot.
    Under(String),
    Range(IpNet),
}

impl HostPattern {
    pub fn matches(&self, host: &Host) -> bool {
        match self {
            Self::Any => true,
            Self::Exact(exact) => exact == host,
            Self::Under(suffix) => matches!(host, Host::Name(name) if name.ends_with(suffix)),
            Self::Range(range) => matches!(host, Host::Address(address) if range.contains(address)),
        }
    }
}

impl FromStr for HostPattern {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text == "*" {
            return Ok(Self::Any);
        }
        if let Ok(range) = text.parse() {
            return Ok(Self::Range(range));
        }
        let parent = text.strip_prefix("*.");
        let host = parent.unwrap_or(text);
        match (parent, host.parse()) {
            (Some(_), Ok(Host::Name(name))) if !host.contains('*') => {
                Ok(Self::Under(format!(".{name}")))
            }
            (None, Ok(exact)) if !host.contains(['*', ',', ';']) && !host.starts_with('.') => {
                Ok(Self::Exact(exact))
            }
            _ => Err("expected a host such as example.com, *.example.com or 10.0.0.0/8"),
        }
    }
}

/// An entry of `ABG_ALLOW_PRIVATE`: a pattern, perhaps for one port only.
#[derive(Clone, Debug)]
pub struct PrivateEntry {
    pub hosts: HostPattern,
    pub port: Option<u16>,
}

impl FromStr for PrivateEntry {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if let Ok(hosts) = text.parse() {
            return Ok(Self { hosts, port: None });
        }
        let with_port = text.rsplit_once(':').and_then(|(hosts, port)| {
            Some(Self { hosts: hosts.parse().ok()?, port: Some(port.parse().ok()?) })
        });
        with_port.ok_or("expected HOST, HOST:PORT or a CIDR range")
    }
}
