//! One container's right to use the gate, and the record of what became of its connections.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use abg_protocol::{Failure, Reason};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;

use super::Shared;
use super::access::Access;
use super::host::Destination;
use super::zones::{PinnedZones, WebSocketPermits};
use crate::sync::Locked;

/// Chromium opens at most 32 sockets to one proxy by default, and 255 WebSockets.
pub const MAX_OPEN_CONNECTIONS: usize = 256;
/// For one job or command. A page heavy with advertising makes a few hundred.
const MAX_CONNECTIONS: u32 = 2000;

/// Dropping it cuts its tunnels, and its secret opens nothing again.
pub struct Ticket {
    secret: String,
    grant: Arc<Grant>,
    gate: Arc<Shared>,
}

/// The part of a ticket that its tunnels hold.
pub(super) struct Grant {
    state: Mutex<Option<Open>>,
    slots: Arc<Semaphore>,
    pub zones: PinnedZones,
    pub websocket_permits: WebSocketPermits,
}

struct Open {
    access: Access,
    cut: CancellationToken,
    connections_left: u32,
    bytes_left: u64,
    /// At most one entry a connection, so [`MAX_CONNECTIONS`] bounds it.
    failures: HashMap<Destination, Failure>,
}

/// Leave to make one connection.
pub(super) struct Admission {
    pub access: Access,
    pub cut: CancellationToken,
    _slot: OwnedSemaphorePermit,
}

impl Ticket {
    pub(super) fn new(gate: Arc<Shared>) -> Self {
        let secret = crate::random::id();
        let slots = Arc::new(Semaphore::new(MAX_OPEN_CONNECTIONS));
        let grant = Arc::new(Grant {
            state: Mutex::new(None),
            slots,
            zones: PinnedZones::default(),
            websocket_permits: WebSocketPermits::default(),
        });
        gate.tickets.locked().insert(secret.clone(), grant.clone());
        Self { secret, grant, gate }
    }

    /// What `abg-init` sends before each connection's first byte.
    pub fn secret(&self) -> &str {
        &self.secret
    }

    /// Opens the ticket for a job, with fresh caps. Tunnels of an earlier job stay up only if this
    /// one has the same rights; a kept-alive connection must not outlive the right to it.
    pub fn open(&self, access: Access) {
        let mut state = self.grant.state.locked();
        let (access, cut) = match state.take() {
            Some(earlier)
                if earlier.access.same_rights(&access) && !earlier.access.is_unresolved() =>
            {
                (earlier.access, earlier.cut)
            }
            earlier => {
                earlier.inspect(|earlier| earlier.cut.cancel());
                // Look the host up while the container starts.
                let (gate, site) = (self.gate.clone(), access.site.clone());
                tokio::spawn(async move { gate.dialer.zone_of(&site).await });
                (access, CancellationToken::new())
            }
        };
        *state = Some(Open {
            access,
            cut,
            connections_left: MAX_CONNECTIONS,
            bytes_left: self.gate.bytes_per_job,
            failures: HashMap::new(),
        });
    }

    /// A provider only sees that the proxy said no. This puts the true cause in its place.
    pub fn explain(&self, failure: Failure) -> Failure {
        let state = self.grant.state.locked();
        let on_the_way = matches!(
            failure.reason,
            Reason::ConnectionFailed | Reason::DnsFailed | Reason::ProxyFailed | Reason::TlsFailed
        );
        let Some(open) = state.as_ref().filter(|_| on_the_way) else { return failure };
        let to = match &failure.document {
            Some(document) => Destination::of(&document.url),
            None => open.access.site.at.clone(),
        };
        let cause = if open.bytes_left == 0 {
            let cap = self.gate.bytes_per_job >> 20;
            Some(Failure::new(Reason::TooLarge, format!("the step moved more than {cap} MiB")))
        } else {
            to.and_then(|to| open.failures.get(&to).cloned())
        };
        match cause {
            Some(cause) => Failure { document: failure.document, ..cause },
            None => failure,
        }
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.gate.tickets.locked().remove(&self.secret);
        self.grant.state.locked().take().inspect(|open| open.cut.cancel());
    }
}

impl Grant {
    /// `None` if the ticket is not open, or has reached a cap.
    pub fn admit(&self) -> Option<Admission> {
        let mut state = self.state.locked();
        let open = state.as_mut().filter(|open| open.bytes_left > 0)?;
        open.connections_left = open.connections_left.checked_sub(1)?;
        let slot = self.slots.clone().try_acquire_owned().ok()?;
        Some(Admission { access: open.access.clone(), cut: open.cut.clone(), _slot: slot })
    }

    pub fn record(&self, to: Destination, failure: Option<Failure>) {
        if let Some(open) = self.state.locked().as_mut() {
            match failure {
                Some(failure) => open.failures.insert(to, failure),
                None => open.failures.remove(&to),
            };
        }
    }

    /// Counts relayed bytes, and says whether more may follow.
    pub fn spend(&self, bytes: usize) -> bool {
        self.state.locked().as_mut().is_some_and(|open| {
            open.bytes_left = open.bytes_left.saturating_sub(bytes as u64);
            open.bytes_left > 0
        })
    }
}
