//! Connections to the gate's socket, until they have shown a ticket.
//!
//! Any container can make these, and nothing tells whose they are. So one that keeps silent must
//! never hold up the queue for long.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use super::Shared;
use super::tunnel::{self, HANDSHAKE_TIME};
use crate::random;

/// Connections that have just come in. More wait in the socket's backlog.
const MAX_NEW: usize = 512;
/// `abg-init` sends the ticket as it connects. At this pace, a full backlog clears within a second.
pub const NEW_TIME: Duration = Duration::from_millis(100);
/// Those that may take longer, as one whose container is starved of CPU does. An honest container
/// has one at a time.
const MAX_SLOW: usize = 256;
/// Accepting fails when descriptors run out, and trying again at once would only spin.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

pub async fn listen(gate: Arc<Shared>, listener: UnixListener) {
    let [new, slow] = [MAX_NEW, MAX_SLOW].map(|places| Arc::new(Semaphore::new(places)));
    while let Ok(place) = new.clone().acquire_owned().await {
        match listener.accept().await {
            Ok((client, _)) => drop(tokio::spawn(admit(gate.clone(), client, place, slow.clone()))),
            Err(error) => {
                tracing::warn!(%error, "the gate cannot accept a connection");
                tokio::time::sleep(ACCEPT_PAUSE).await;
            }
        }
    }
}

async fn admit(
    gate: Arc<Shared>,
    mut client: UnixStream,
    place: OwnedSemaphorePermit,
    slow: Arc<Semaphore>,
) -> Option<()> {
    let mut secret = [0; random::ID_LENGTH];
    {
        let mut reading = pin!(client.read_exact(&mut secret));
        let prompt = timeout(NEW_TIME, &mut reading).await;
        drop(place);
        match prompt {
            Ok(read) => read.ok()?,
            Err(_) => {
                let _place = slow.try_acquire().ok()?;
                timeout(HANDSHAKE_TIME, reading).await.ok()?.ok()?
            }
        };
    }
    let grant = gate.grant(&secret)?;
    let admission = grant.admit()?;
    let tunnel = tunnel::serve(&gate, &grant, &admission.access, client);
    admission.cut.run_until_cancelled(tunnel).await?.ok()
}
