//! The server's side of a SOCKS5 handshake (RFC 1928): CONNECT, with no authentication.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

use super::host::{Destination, Host};

const VERSION: u8 = 5;
const NO_AUTHENTICATION: u8 = 0;
const CONNECT: u8 = 1;
const IPV4: u8 = 1;
const NAME: u8 = 3;
const IPV6: u8 = 4;

/// The client learns no more than this. The cause stays with the ticket.
#[derive(Clone, Copy)]
pub enum Reply {
    Connected = 0,
    Failed = 1,
}

/// Reads the greeting and the request. Their length fields are one byte, which caps their size.
pub async fn read_request<S: AsyncRead + AsyncWrite + Unpin>(
    client: &mut S,
) -> io::Result<Destination> {
    expect(client.read_u8().await? == VERSION, "not SOCKS5")?;
    expect(counted(client).await?.contains(&NO_AUTHENTICATION), "it insists on authentication")?;
    client.write_all(&[VERSION, NO_AUTHENTICATION]).await?;

    let [version, command, _, kind] = client.read_u32().await?.to_be_bytes();
    expect(version == VERSION && command == CONNECT, "not CONNECT")?;
    let host: Host = match kind {
        IPV4 => IpAddr::from(Ipv4Addr::from_bits(client.read_u32().await?)).into(),
        IPV6 => IpAddr::from(Ipv6Addr::from_bits(client.read_u128().await?)).into(),
        NAME => {
            String::from_utf8_lossy(&counted(client).await?).parse().map_err(io::Error::other)?
        }
        _ => return Err(io::Error::other("unknown address type")),
    };
    Ok(Destination { host, port: client.read_u16().await? })
}

pub async fn reply(client: &mut (impl AsyncWrite + Unpin), reply: Reply) -> io::Result<()> {
    client.write_all(&[VERSION, reply as u8, 0, IPV4, 0, 0, 0, 0, 0, 0]).await
}

async fn counted(client: &mut (impl AsyncRead + Unpin)) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; client.read_u8().await?.into()];
    client.read_exact(&mut bytes).await?;
    Ok(bytes)
}

fn expect(holds: bool, otherwise: &'static str) -> io::Result<()> {
    holds.ok_or_else(|| io::Error::other(otherwise))
}
