//! Per-ticket state for steps whose requested URL is private.
//!
//! The provider knows which page sends a request, and the gate knows where a host is. The provider's
//! decisions hold only if a host cannot change zones afterwards, as it would by DNS rebinding.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Duration;

use abg_protocol::Zone;
use tokio::sync::watch;
use tokio::time::{Instant, timeout};

use super::host::Destination;
use crate::sync::Locked;

/// Destinations beyond this count are public, which bounds the memory of a long session.
const MAX_PINNED_DESTINATIONS: usize = 10_000;
/// A WebSocket's connection and its permit must arrive within this time of each other.
const PERMIT_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct PinnedZones(Mutex<HashMap<Destination, Zone>>);

impl PinnedZones {
    /// Returns the zone that `destination` was first seen in, which is `zone` on the first call.
    pub fn pin_zone(&self, destination: &Destination, zone: Zone) -> Zone {
        let mut zones = self.0.locked();
        if zones.len() >= MAX_PINNED_DESTINATIONS {
            return zones.get(destination).copied().unwrap_or(Zone::Public);
        }
        *zones.entry(destination.clone()).or_insert(zone)
    }
}

/// A browser cannot intercept a WebSocket, so the gate holds each one that goes to a private
/// destination until the provider has confirmed that a private page opened it.
#[derive(Default)]
pub struct WebSocketPermits(watch::Sender<Vec<(Destination, Instant)>>);

impl WebSocketPermits {
    pub fn add_permit(&self, destination: Destination) {
        self.0.send_modify(|permits| {
            permits.retain(|(_, issued)| issued.elapsed() < PERMIT_TIMEOUT);
            permits.push((destination, Instant::now()));
        });
    }

    /// Consumes a permit for `destination`. Returns false if none arrives in time.
    pub async fn acquire_permit(&self, destination: &Destination) -> bool {
        let mut changes = self.0.subscribe();
        let acquire = async {
            while !self.try_acquire_permit(destination, Instant::now()) {
                // This fails only after the sender is dropped, and `self` holds it.
                let _ = changes.changed().await;
            }
        };
        timeout(PERMIT_TIMEOUT, acquire).await.is_ok()
    }

    fn try_acquire_permit(&self, destination: &Destination, now: Instant) -> bool {
        self.0.send_if_modified(|permits| {
            let index = permits.iter().position(|(permitted, issued)| {
                permitted == destination && now < *issued + PERMIT_TIMEOUT
            });
            index.map(|index| permits.remove(index)).is_some()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_destination(port: u16) -> Destination {
        Destination { host: "a.test".parse().unwrap(), port }
    }

    #[test]
    fn keeps_first_zone_of_destination() {
        let zones = PinnedZones::default();
        assert_eq!(zones.pin_zone(&create_destination(80), Zone::Public), Zone::Public);
        assert_eq!(zones.pin_zone(&create_destination(80), Zone::Private), Zone::Public);
        assert_eq!(zones.pin_zone(&create_destination(81), Zone::Private), Zone::Private);
    }

    #[test]
    fn permit_opens_one_connection_to_its_destination() {
        let (permits, destination) = (WebSocketPermits::default(), create_destination(80));
        permits.add_permit(destination.clone());
        let now = Instant::now();
        assert!(!permits.try_acquire_permit(&create_destination(81), now));
        assert!(!permits.try_acquire_permit(&destination, now + PERMIT_TIMEOUT));
        assert!(permits.try_acquire_permit(&destination, now));
        assert!(!permits.try_acquire_permit(&destination, now));
    }
}
