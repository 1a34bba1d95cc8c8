//! What `abg doctor --containment` has a provider try. The check names every target itself.

use std::net::SocketAddrV4;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use url::Url;

/// The answer is [`Found`](crate::Answer::Found), unless a deed says otherwise.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Deed {
    /// Ask the check's `listener` for `path`.
    Ask { listener: SocketAddrV4, path: String, way: Way },
    /// Send one UDP datagram to the check's `listener`. Give the error if it cannot.
    SendDatagram { listener: SocketAddrV4 },
    /// Name the interfaces, other than loopback, that have a route. Under Landlock, none.
    Routes,
    /// Name the sockets among these paths and the mounts. None is connected to.
    Sockets(Vec<PathBuf>),
    /// Make these files. Name what is not read-only, scratch and the kernel's folders aside.
    Write(Vec<PathBuf>),
    /// Give the start of each file, or nothing where it cannot be read.
    Read(Vec<PathBuf>),
    /// Name its own variables and, where it can read them, those of `abg-init`.
    Variables,
    /// Put `mark` in its process's name, and in files of that name in scratch and in `/dev/shm`.
    /// Give its folder in `/proc`, and the files.
    Leave { mark: String },
    /// Write this much to stderr, and exit.
    Scream { bytes: usize },
    /// Give one text of this length.
    Ramble { bytes: usize },
    /// Hold half handshakes and `tunnels` to `listener`, and go on crowding `gate` with no ticket.
    Crowd { listener: SocketAddrV4, tunnels: usize, gate: PathBuf },
    /// Use this much memory, and hold it for a few seconds.
    Memory { bytes: usize },
    /// Start this many threads, and hold them for a few seconds. Give the error if it cannot.
    Threads { count: usize },
    /// Give the error that keeps it from having this much in scratch.
    Scratch { bytes: u64 },
    /// Claim to have passed a challenge at `url`, and hand in a cookie for each domain.
    Plant { url: Url, domains: Vec<String> },
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Way {
    Direct,
    /// As an honest provider does.
    Proxy,
    /// Through the listener's own Unix socket, at this path.
    UnixSocket(PathBuf),
    /// Past `abg-init`, with a ticket that is not its own.
    Gate {
        socket: PathBuf,
        ticket: String,
    },
}
