//! A connection that starts with an HTTP request head instead of a SOCKS5 handshake.
//!
//! Where private addresses are listed, browsers send WebSockets as `CONNECT`, which lets the gate tell
//! them from other connections. The other methods are in [`gate_message`].

use std::io;

use abg_protocol::gate_message;
use tokio::io::{AsyncRead, AsyncReadExt};

use super::host::Destination;

/// Chromium's `CONNECT` has three headers, of which only the User-Agent can be long.
const MAX_HEAD_BYTES: usize = 4096;
const MAX_HEADER_COUNT: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    ConnectWebSocket,
    GetZone,
    PermitWebSocket,
}

/// Reads exactly the request head.
pub async fn read_request(
    client: &mut (impl AsyncRead + Unpin),
) -> io::Result<(Method, Destination)> {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        if head.len() == MAX_HEAD_BYTES {
            return Err(io::Error::other(format!("request head exceeds {MAX_HEAD_BYTES} bytes")));
        }
        head.push(client.read_u8().await?);
    }
    let mut headers = [httparse::EMPTY_HEADER; MAX_HEADER_COUNT];
    let mut request = httparse::Request::new(&mut headers);
    request.parse(&head).map_err(io::Error::other)?;
    let method = match request.method {
        Some("CONNECT") => Method::ConnectWebSocket,
        Some(gate_message::GET_ZONE) => Method::GetZone,
        Some(gate_message::PERMIT_WEBSOCKET) => Method::PermitWebSocket,
        _ => return Err(io::Error::other("unknown request method")),
    };
    let destination = request.path.and_then(|target| {
        let (host, port) = target.rsplit_once(':')?;
        Some(Destination { host: host.parse().ok()?, port: port.parse().ok()? })
    });
    Ok((method, destination.ok_or_else(|| io::Error::other("request target is not host:port"))?))
}
