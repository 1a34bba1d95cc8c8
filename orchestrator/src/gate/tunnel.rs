//! A connection that has shown a ticket: its handshake, then bytes both ways, untouched.

use std::io;
use std::time::Duration;

use abg_protocol::{Failure, Reason, Zone, gate_message};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::time::timeout;

use super::Shared;
use super::access::Access;
use super::host::Destination;
use super::http_request::{self, Method};
use super::socks::{self, Reply};
use super::ticket::Grant;

/// For the ticket, and again for the SOCKS request. Honest clients send both at once, but may be
/// starved of CPU in between.
pub const HANDSHAKE_TIME: Duration = Duration::from_secs(5);
const RELAY_BUFFER_BYTES: usize = 32 << 10;

pub async fn serve(
    gate: &Shared,
    grant: &Grant,
    access: &Access,
    mut client: UnixStream,
) -> io::Result<()> {
    let (method, to) = timeout(HANDSHAKE_TIME, read_handshake(&mut client)).await??;
    let classify = || gate.dialer.classify_destination(access, &grant.zones, &to);
    let dial = || gate.dialer.dial(access, &grant.zones, &to);
    let site = match method {
        Some(Method::GetZone) => {
            let reply = match classify().await {
                Ok(Some(Zone::Private)) => gate_message::PRIVATE,
                Ok(Some(Zone::Public)) => gate_message::PUBLIC,
                Ok(None) => gate_message::PUBLIC_ONLY,
                Err(failure) => {
                    grant.record(to, Some(failure));
                    gate_message::UNREACHABLE
                }
            };
            return client.write_all(reply.as_bytes()).await;
        }
        Some(Method::PermitWebSocket) => {
            grant.websocket_permits.add_permit(to);
            return Ok(());
        }
        Some(Method::ConnectWebSocket) => match classify().await {
            Ok(Some(Zone::Private)) if !grant.websocket_permits.acquire_permit(&to).await => {
                Err(Failure::new(Reason::AddressDenied, "a WebSocket that no private page opened"))
            }
            Ok(_) => dial().await,
            Err(failure) => Err(failure),
        },
        None => dial().await,
    };
    let site = match site {
        Ok(site) => site,
        Err(failure) => {
            tracing::debug!(%to, reason = ?failure.reason, "no tunnel");
            gate.count(failure.reason);
            grant.record(to, Some(failure));
            return send_reply(&mut client, method, Reply::Failed).await;
        }
    };
    tracing::debug!(%to, "tunnel");
    grant.record(to, None);
    send_reply(&mut client, method, Reply::Connected).await?;

    let (from_client, to_client) = client.split();
    let (from_site, to_site) = tokio::io::split(site);
    tokio::try_join!(relay(from_client, to_site, grant), relay(from_site, to_client, grant))
        .map(drop)
}

/// The method is `None` for SOCKS5.
async fn read_handshake(client: &mut UnixStream) -> io::Result<(Option<Method>, Destination)> {
    let first_byte = [client.read_u8().await?];
    let (reader, writer) = client.split();
    let mut stream = tokio::io::join(first_byte.as_slice().chain(reader), writer);
    if first_byte[0].is_ascii_uppercase() {
        http_request::read_request(&mut stream).await.map(|(method, to)| (Some(method), to))
    } else {
        Ok((None, socks::read_request(&mut stream).await?))
    }
}

async fn send_reply(
    client: &mut UnixStream,
    method: Option<Method>,
    reply: Reply,
) -> io::Result<()> {
    match (method, reply) {
        (None, _) => socks::reply(client, reply).await,
        (Some(_), Reply::Connected) => client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await,
        (Some(_), Reply::Failed) => client.write_all(b"HTTP/1.1 502 Bad Gateway\r\n\r\n").await,
    }
}

async fn relay(
    mut from: impl AsyncRead + Unpin,
    mut to: impl AsyncWrite + Unpin,
    grant: &Grant,
) -> io::Result<()> {
    let mut buffer = Vec::with_capacity(RELAY_BUFFER_BYTES);
    while from.read_buf(&mut buffer).await? > 0 {
        if !grant.spend(buffer.len()) {
            return Err(io::Error::other("the ticket's bytes are spent"));
        }
        to.write_all(&buffer).await?;
        to.flush().await?;
        buffer.clear();
    }
    to.shutdown().await
}
