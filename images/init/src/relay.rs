//! The provider's proxy: each loopback connection goes on to the gate, with the ticket in front.
//!
//! One thread serves them all, because threads count against the container's limit on pids.

use std::collections::HashSet;
use std::io::{self, ErrorKind, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, SocketAddrV4, TcpListener, TcpStream};
use std::os::fd::{AsFd, AsRawFd, IntoRawFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use nix::errno::Errno;
use nix::fcntl::{OFlag, open};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::socket::{
    AddressFamily, Shutdown, SockFlag, SockType, SockaddrIn, connect, setsockopt, shutdown, socket,
    sockopt,
};
use nix::sys::stat::Mode;

use crate::about;

/// The most that is read at a time, and so the most that waits for a slow reader.
const CHUNK_BYTES: usize = 64 << 10;
/// With two descriptors each, this stays under the usual limit of 1024. Chromium opens 256.
const MAX_TUNNELS: usize = 480;

#[derive(Clone)]
pub struct Gate {
    pub socket: PathBuf,
    pub ticket: String,
}

impl Gate {
    /// The same gate by descriptor, which stays in reach after a change of user or of root.
    pub fn pinned(self) -> io::Result<Self> {
        let socket = open(&self.socket, OFlag::O_PATH | OFlag::O_CLOEXEC, Mode::empty())
            .map_err(about(self.socket.display()))?;
        Ok(Self { socket: format!("/proc/self/fd/{}", socket.into_raw_fd()).into(), ..self })
    }
}

/// The source addresses of the connections that a [`Connector`] has made and the relay has not
/// yet accepted.
type PendingClients = Arc<Mutex<HashSet<SocketAddr>>>;

/// Makes connections to a relay that accepts no others.
pub struct Connector {
    relay_address: SocketAddrV4,
    pending_clients: PendingClients,
}

impl Connector {
    /// Returns a non-blocking stream, whose handshake may still be in progress.
    pub fn connect(&self) -> io::Result<TcpStream> {
        let flags = SockFlag::SOCK_CLOEXEC | SockFlag::SOCK_NONBLOCK;
        let stream = TcpStream::from(socket(AddressFamily::Inet, SockType::Stream, flags, None)?);
        // Locked first, so that the relay cannot look the address up before it is inserted.
        let mut pending = self.pending_clients.lock().unwrap_or_else(PoisonError::into_inner);
        match connect(stream.as_raw_fd(), &SockaddrIn::from(self.relay_address)) {
            Ok(()) | Err(Errno::EINPROGRESS) => pending.insert(stream.local_addr()?),
            Err(errno) => return Err(errno.into()),
        };
        Ok(stream)
    }
}

pub struct Relay {
    listener: TcpListener,
    /// `None` if every client is accepted.
    pending_clients: Option<PendingClients>,
}

impl Relay {
    pub fn listen() -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        Ok(Self { listener, pending_clients: None })
    }

    /// Rejects every client but the returned connector. Without a network namespace, any process
    /// on the machine could otherwise use the step's ticket.
    pub fn restrict_to_connector(&mut self) -> io::Result<Connector> {
        Ok(Connector {
            relay_address: SocketAddrV4::new(
                Ipv4Addr::LOCALHOST,
                self.listener.local_addr()?.port(),
            ),
            pending_clients: self.pending_clients.insert(Arc::default()).clone(),
        })
    }

    pub fn url(&self) -> io::Result<String> {
        Ok(format!("socks5h://{}", self.listener.local_addr()?))
    }

    pub fn start(self, gate: Option<Gate>) -> io::Result<()> {
        let Some(gate) = gate else { return Ok(()) };
        let serve = move || {
            let Err(error) = self.serve(&gate);
            eprintln!("abg-init: the relay stopped: {error}");
        };
        std::thread::Builder::new().spawn(serve).map(drop)
    }

    fn serve(&self, gate: &Gate) -> io::Result<!> {
        let mut tunnels: Vec<Tunnel> = Vec::new();
        let mut chunk = vec![0; CHUNK_BYTES];
        loop {
            let mut awaited: Vec<_> = tunnels.iter().flat_map(Tunnel::awaited).collect();
            if tunnels.len() < MAX_TUNNELS {
                awaited.push(PollFd::new(self.listener.as_fd(), PollFlags::POLLIN));
            }
            match poll(&mut awaited, PollTimeout::NONE) {
                Ok(_) | Err(Errno::EINTR) => {}
                Err(errno) => return Err(errno.into()),
            }
            let ready: Vec<_> = awaited.iter().map(|fd| fd.any().unwrap_or(true)).collect();
            let mut ready = ready.into_iter();
            tunnels.retain_mut(|tunnel| tunnel.advance(&mut ready, &mut chunk));
            if ready.next() == Some(true) {
                match self.accept(gate) {
                    Ok(tunnel) => tunnels.extend(tunnel),
                    Err(error) => eprintln!("abg-init: no connection to the gate: {error}"),
                }
            }
        }
    }

    /// `None` if the client is rejected.
    fn accept(&self, gate: &Gate) -> io::Result<Option<Tunnel>> {
        let (client, address) = self.listener.accept()?;
        if let Some(pending) = &self.pending_clients
            && !pending.lock().unwrap_or_else(PoisonError::into_inner).remove(&address)
        {
            return Ok(None);
        }
        client.set_nodelay(true)?;
        client.set_nonblocking(true)?;
        set_reset_on_close(&client, true)?;
        let mut upstream = UnixStream::connect(&gate.socket)?;
        upstream.write_all(gate.ticket.as_bytes())?;
        upstream.set_nonblocking(true)?;
        Ok(Some(Tunnel { ends: [Box::new(client), Box::new(upstream)], flows: Default::default() }))
    }
}

/// If this process is killed, the provider must read a reset. It would take an orderly close for
/// the end of a body that has no declared length, and deliver the truncated body.
fn set_reset_on_close(client: &impl AsFd, is_enabled: bool) -> nix::Result<()> {
    let linger = nix::libc::linger { l_onoff: is_enabled.into(), l_linger: 0 };
    setsockopt(client, sockopt::Linger, &linger)
}

trait Socket: Read + Write + AsFd {}
impl<T: Read + Write + AsFd> Socket for T {}

struct Tunnel {
    ends: [Box<dyn Socket>; 2],
    /// Each carries what is read at the end with the same index.
    flows: [Flow; 2],
}

impl Drop for Tunnel {
    fn drop(&mut self) {
        // A reset would discard the bytes that the provider has not received yet.
        let _ = set_reset_on_close(&self.ends[0], false);
    }
}

#[derive(Default)]
struct Flow {
    unsent: Vec<u8>,
    ended: bool,
}

impl Tunnel {
    /// One entry for each flow that has not ended.
    fn awaited(&self) -> impl Iterator<Item = PollFd<'_>> {
        (0..2).filter(|&from| !self.flows[from].ended).map(|from| {
            if self.flows[from].unsent.is_empty() {
                PollFd::new(self.ends[from].as_fd(), PollFlags::POLLIN)
            } else {
                PollFd::new(self.ends[1 - from].as_fd(), PollFlags::POLLOUT)
            }
        })
    }

    /// Takes an answer for each entry of [`Self::awaited`]. False once both flows have ended.
    fn advance(&mut self, ready: &mut impl Iterator<Item = bool>, chunk: &mut [u8]) -> bool {
        for from in 0..2 {
            if self.flows[from].ended || ready.next() != Some(true) {
                continue;
            }
            let again = |error: io::Error| error.kind() == ErrorKind::WouldBlock;
            if !self.carry(from, chunk).unwrap_or_else(again) {
                // The other flow goes on: a site may answer and close before it has read it all.
                self.flows[from].ended = true;
                let _ = shutdown(self.ends[1 - from].as_fd().as_raw_fd(), Shutdown::Write);
            }
        }
        self.flows.iter().any(|flow| !flow.ended)
    }

    /// False at the end of the input.
    fn carry(&mut self, from: usize, chunk: &mut [u8]) -> io::Result<bool> {
        let unsent = &mut self.flows[from].unsent;
        if unsent.is_empty() {
            match self.ends[from].read(chunk)? {
                0 => return Ok(false),
                length => unsent.extend_from_slice(&chunk[..length]),
            }
        }
        let sent = self.ends[1 - from].write(unsent)?;
        unsent.drain(..sent);
        Ok(true)
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::net::UnixListener;
    use std::thread;

    use super::*;

    #[test]
    fn restricted_relay_accepts_only_its_connector() {
        let directory = tempfile::tempdir().unwrap();
        let gate = Gate { socket: directory.path().join("gate"), ticket: "ticket".to_owned() };
        let _gate_listener = UnixListener::bind(&gate.socket).unwrap();
        let mut relay = Relay::listen().unwrap();
        relay.listener.set_nonblocking(false).unwrap();
        let connector = relay.restrict_to_connector().unwrap();

        let _other_client = TcpStream::connect(connector.relay_address).unwrap();
        assert!(relay.accept(&gate).unwrap().is_none());
        let _own_client = connector.connect().unwrap();
        assert!(relay.accept(&gate).unwrap().is_some());
    }

    #[test]
    fn carries_the_ticket_then_every_byte_both_ways_past_a_half_close() {
        let folder = tempfile::tempdir().unwrap();
        let socket = folder.path().join("gate");
        let gate = UnixListener::bind(&socket).unwrap();
        let relay = Relay::listen().unwrap();
        let address = relay.listener.local_addr().unwrap();
        relay.start(Some(Gate { socket, ticket: "ticket".to_owned() })).unwrap();
        thread::spawn(move || {
            for mut stream in gate.incoming().flatten() {
                let mut received = Vec::new();
                stream.read_to_end(&mut received).unwrap();
                stream.write_all(&received).unwrap();
            }
        });

        thread::scope(|scope| {
            for client in 1..=4 {
                scope.spawn(move || {
                    let sent: Vec<u8> =
                        (0..2_000_000).map(|at| (at * client % 251) as u8).collect();
                    let mut stream = TcpStream::connect(address).unwrap();
                    stream.write_all(&sent).unwrap();
                    stream.shutdown(std::net::Shutdown::Write).unwrap();
                    let mut echoed = Vec::new();
                    stream.read_to_end(&mut echoed).unwrap();
                    assert!(echoed == [b"ticket", &sent[..]].concat());
                });
            }
        });
    }
}
