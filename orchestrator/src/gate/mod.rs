//! A container's only way out: a SOCKS5 server on a unix socket, which judges every connection.

mod access;
mod address;
mod dial;
mod door;
mod folder;
#[cfg(test)]
mod fuzz;
mod host;
mod http_request;
mod policy;
mod proxy;
mod resolve;
mod roots;
mod socks;
mod ticket;
mod tunnel;
mod zones;

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex};

use abg_protocol::{Reason, Zone};
use anyhow::Context;
use serde::Serialize;
use tokio_util::task::AbortOnDropHandle;

pub use self::access::Access;
use self::dial::Dialer;
use self::folder::Folder;
pub use self::folder::{CA_FILE, SOCKET};
pub use self::host::{Destination, Host, HostPattern, PrivateEntry};
pub use self::proxy::Proxy;
use self::roots::Roots;
pub use self::roots::create_crypto_provider;
use self::ticket::Grant;
pub use self::ticket::{MAX_OPEN_CONNECTIONS, Ticket};
use crate::settings::Settings;
use crate::sync::Locked;

/// A job may move this many times the largest body: a page has scripts, styles and images too.
const BODIES_PER_JOB: u64 = 8;
/// A low limit on bodies says nothing about what comes with them.
const MIN_BYTES_PER_JOB: u64 = 256 << 20;

#[derive(Clone)]
pub struct Gate {
    shared: Arc<Shared>,
    folder: Arc<Folder>,
    _listening: Arc<AbortOnDropHandle<()>>,
}

struct Shared {
    dialer: Dialer,
    bytes_per_job: u64,
    tickets: Mutex<HashMap<String, Arc<Grant>>>,
    refusals: Mutex<Refusals>,
}

/// How many connections the policy has refused since the start.
#[derive(Clone, Copy, Default, Serialize, schemars::JsonSchema)]
pub struct Refusals {
    pub address_denied: u64,
    pub host_denied: u64,
}

impl Gate {
    /// The socket and its folder go away with the last clone.
    pub fn open(settings: &Settings) -> anyhow::Result<Self> {
        let roots = settings.ca_file.as_deref().map(Roots::read).transpose()?;
        let pem = roots.as_ref().map(Roots::to_pem);
        let (folder, listener) =
            Folder::create(settings.gate_dir.as_deref(), pem.as_deref().map(str::as_bytes))
                .context("cannot make the gate's socket; check TMPDIR or ABG_GATE_DIR")?;
        let shared = Arc::new(Shared {
            dialer: Dialer::new(settings, roots.unwrap_or_default()),
            bytes_per_job: MIN_BYTES_PER_JOB.max((settings.max_body_mib << 20) * BODIES_PER_JOB),
            tickets: Mutex::default(),
            refusals: Mutex::default(),
        });
        let listening =
            AbortOnDropHandle::new(tokio::spawn(door::listen(shared.clone(), listener)));
        Ok(Self { shared, folder: Arc::new(folder), _listening: Arc::new(listening) })
    }

    /// Removes them now. A task may still hold a clone when the process exits.
    pub fn close(&self) {
        self.folder.remove();
    }

    /// What to mount into a container, read-only. It holds [`SOCKET`] and perhaps [`CA_FILE`].
    pub fn folder(&self) -> &Path {
        &self.folder.shared
    }

    /// A ticket that opens nothing until [`Ticket::open`].
    pub fn issue(&self) -> Ticket {
        Ticket::new(self.shared.clone())
    }

    /// Whether the requested URL is on a listed private address, and so no third party's business.
    pub async fn is_private(&self, access: &Access) -> bool {
        self.shared.dialer.zone_of(&access.site).await == Some(Zone::Private)
    }

    /// Whether the requested URL's host is refused or does not resolve.
    pub async fn is_shut(&self, access: &Access) -> bool {
        self.shared.dialer.zone_of(&access.site).await.is_none()
    }

    pub fn refusals(&self) -> Refusals {
        *self.shared.refusals.locked()
    }
}

impl Shared {
    fn grant(&self, secret: &[u8]) -> Option<Arc<Grant>> {
        self.tickets.locked().get(str::from_utf8(secret).ok()?).cloned()
    }

    fn count(&self, reason: Reason) {
        let mut refusals = self.refusals.locked();
        refusals.address_denied += u64::from(reason == Reason::AddressDenied);
        refusals.host_denied += u64::from(reason == Reason::HostDenied);
    }
}

#[cfg(test)]
mod tests;
