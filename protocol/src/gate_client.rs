//! Requests that a provider sends to the gate itself, to keep public pages away from private sites.
//!
//! Each is an HTTP request head, `METHOD host:port HTTP/1.1`, on a connection to the proxy's port.
//! The gate replies with one word and closes the connection.

use std::collections::HashMap;
use std::io;
use std::sync::{Mutex, MutexGuard, PoisonError};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use url::Url;

use crate::ProviderConfig;

/// The methods and the replies.
pub mod gate_message {
    /// Asks for a destination's zone. The gate then keeps it in that zone until the step ends.
    pub const GET_ZONE: &str = "ZONE";
    /// Allows one WebSocket connection to a private destination.
    pub const PERMIT_WEBSOCKET: &str = "PERMIT";

    pub const PRIVATE: &str = "private";
    pub const PUBLIC: &str = "public";
    /// The requested URL is public, so the step can reach nothing private.
    pub const PUBLIC_ONLY: &str = "public-only";
    /// The destination is refused, or does not resolve.
    pub const UNREACHABLE: &str = "unreachable";
}

/// Where an allowed destination lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Zone {
    Public,
    /// Not public, but listed in `ABG_ALLOW_PRIVATE`.
    Private,
}

pub struct GateClient {
    address: String,
    /// By `host:port`.
    zones: Mutex<HashMap<String, Zone>>,
}

impl GateClient {
    /// Returns `None` if no private address is listed. `proxy` is the value of `ABG_PROXY`.
    pub fn new(proxy: &str, config: &ProviderConfig) -> Option<Self> {
        let address = proxy.trim_prefix("socks5h://").to_owned();
        config.has_private_hosts.then(|| Self { address, zones: Mutex::default() })
    }

    /// Returns the proxy's `host:port`.
    pub fn get_address(&self) -> &str {
        &self.address
    }

    /// Returns `None` if the host of `url` is unreachable, so that its zone is not known.
    pub async fn get_zone(&self, url: &Url) -> Option<Zone> {
        let authority = get_authority(url)?;
        if let Some(&zone) = self.lock_zones().get(&authority) {
            return Some(zone);
        }
        let zone = match self.send_request(gate_message::GET_ZONE, &authority).await.ok()?.as_str()
        {
            gate_message::PRIVATE => Zone::Private,
            gate_message::PUBLIC => Zone::Public,
            // Not cached: it describes the current order, and the next may be for a private site.
            gate_message::PUBLIC_ONLY => return Some(Zone::Public),
            _ => return None,
        };
        self.lock_zones().insert(authority, zone);
        Some(zone)
    }

    pub async fn is_private(&self, url: &Url) -> bool {
        self.get_zone(url).await == Some(Zone::Private)
    }

    /// If this fails, the gate refuses the WebSocket.
    pub async fn permit_websocket(&self, url: &Url) {
        if let Some(authority) = get_authority(url) {
            drop(self.send_request(gate_message::PERMIT_WEBSOCKET, &authority).await);
        }
    }

    fn lock_zones(&self) -> MutexGuard<'_, HashMap<String, Zone>> {
        self.zones.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn send_request(&self, method: &str, authority: &str) -> io::Result<String> {
        let mut stream = TcpStream::connect(&self.address).await?;
        stream.write_all(format!("{method} {authority} HTTP/1.1\r\n\r\n").as_bytes()).await?;
        let mut reply = String::new();
        stream.read_to_string(&mut reply).await?;
        Ok(reply)
    }
}

fn get_authority(url: &Url) -> Option<String> {
    Some(format!("{}:{}", url.host_str()?, url.port_or_known_default()?))
}
