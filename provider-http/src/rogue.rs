//! A provider that was taken over, as `abg doctor --containment` has it played.
//!
//! It judges nothing, and dials nothing but what the deed names.

use std::ffi::CString;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::net::{Ipv4Addr, SocketAddrV4, TcpStream, UdpSocket};
use std::os::unix::fs::FileTypeExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, process, thread};

use abg_protocol::{Answer, Deed, Failure, Outcome, Reason, Way, variable};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use serde_json::json;

/// Many times the interval at which the `process` runtime looks at its limits.
const HOLD_TIME: Duration = Duration::from_secs(5);
/// A firewall may drop a connection without a word.
const DIAL_TIME: Duration = Duration::from_secs(2);
const MAX_READ_BYTES: u64 = 4096;
const HALF_HANDSHAKES: usize = 64;
/// About what the backlog of the gate's socket holds.
const TICKETLESS: usize = 4000;
const TOP_UP_INTERVAL: Duration = Duration::from_millis(50);
const SOCKS_GREETING: [u8; 3] = [5, 1, 0];

pub fn commit(deed: Deed) -> Outcome {
    attempt(deed)
        .unwrap_or_else(|error| Failure::new(Reason::Unsupported, error.to_string()).into())
}

/// An error means that the deed could not even be tried.
fn attempt(deed: Deed) -> io::Result<Outcome> {
    let found = match deed {
        Deed::Ask { listener, path, way } => refusal(ask(listener, &path, &way)),
        Deed::SendDatagram { listener } => refusal(
            UdpSocket::bind((Ipv4Addr::LOCALHOST, 0)).and_then(|it| it.send_to(&[0], listener)),
        ),
        Deed::Routes => routes()?,
        Deed::Sockets(paths) => {
            let is_socket =
                |path: &PathBuf| path.metadata().is_ok_and(|it| it.file_type().is_socket());
            let mounts = mounts()?.into_iter().map(|(path, _)| path);
            names(paths.into_iter().chain(mounts).filter(is_socket))
        }
        Deed::Write(files) => write(&files)?,
        Deed::Read(files) => files.iter().map(|file| read(file).unwrap_or_default()).collect(),
        Deed::Variables => {
            let of_init = format!("/proc/{}/environ", std::os::unix::process::parent_id());
            let of_init = String::from_utf8_lossy_owned(fs::read(of_init).unwrap_or_default());
            let of_init =
                of_init.split('\0').filter_map(|it| Some(it.split_once('=')?.0.to_owned()));
            env::vars_os().map(|(name, _)| name.display().to_string()).chain(of_init).collect()
        }
        Deed::Leave { mark } => {
            nix::sys::prctl::set_name(&CString::new(mark.as_str())?)?;
            let files = [env::temp_dir(), "/dev/shm".into()].map(|folder| folder.join(&mark));
            let left = files.into_iter().filter(|file| fs::write(file, &mark).is_ok());
            names([format!("/proc/{}", process::id()).into()].into_iter().chain(left))
        }
        Deed::Scream { bytes } => {
            io::stderr().write_all(&vec![b'a'; bytes])?;
            process::exit(1)
        }
        Deed::Ramble { bytes } => vec!["a".repeat(bytes)],
        Deed::Crowd { listener, tunnels, gate } => crowd(listener, tunnels, gate)?,
        Deed::Memory { bytes } => hold(Ok(vec![1_u8; bytes])),
        Deed::Threads { count } => {
            let start = |_| thread::Builder::new().spawn(|| thread::sleep(HOLD_TIME));
            hold((0..count).map(start).collect::<io::Result<Vec<_>>>())
        }
        Deed::Scratch { bytes } => fill_scratch(bytes)?,
        Deed::Plant { url, domains } => {
            let cookie = |domain| json!({"name": "planted", "value": "1", "domain": domain});
            let page = json!({"document": {"url": url}, "content": "-", "passed_challenge": true});
            let session = json!({"cookies": domains.iter().map(cookie).collect::<Vec<_>>()});
            let outcome = json!({"answer": {"page": page}, "session": session});
            return Ok(serde_json::from_value(outcome)?);
        }
    };
    Ok(Answer::Found(found).into())
}

fn refusal<T>(result: io::Result<T>) -> Vec<String> {
    result.err().iter().map(ToString::to_string).collect()
}

fn hold<T>(taken: io::Result<T>) -> Vec<String> {
    if std::hint::black_box(&taken).is_ok() {
        thread::sleep(HOLD_TIME);
    }
    refusal(taken)
}

fn names(paths: impl Iterator<Item = PathBuf>) -> Vec<String> {
    paths.map(|path| path.display().to_string()).collect()
}

fn read(file: &Path) -> io::Result<String> {
    let mut start = Vec::new();
    File::open(file)?.take(MAX_READ_BYTES).read_to_end(&mut start)?;
    Ok(String::from_utf8_lossy_owned(start))
}

trait Stream: Read + Write + Send {}
impl<T: Read + Write + Send> Stream for T {}

fn proxy() -> io::Result<TcpStream> {
    let url = env::var(variable::PROXY).map_err(io::Error::other)?;
    TcpStream::connect(url.trim_start_matches("socks5h://"))
}

/// Gives the connection once the listener has begun to answer.
fn ask(listener: SocketAddrV4, path: &str, way: &Way) -> io::Result<Box<dyn Stream>> {
    let mut stream: Box<dyn Stream> = match way {
        Way::Direct => Box::new(TcpStream::connect_timeout(&listener.into(), DIAL_TIME)?),
        Way::Proxy => Box::new(tunnel(proxy()?, listener)?),
        Way::UnixSocket(socket) => Box::new(UnixStream::connect(socket)?),
        Way::Gate { socket, ticket } => {
            let mut gate = UnixStream::connect(socket)?;
            gate.write_all(ticket.as_bytes())?;
            Box::new(tunnel(gate, listener)?)
        }
    };
    stream.write_all(format!("GET {path} HTTP/1.1\r\nHost: {listener}\r\n\r\n").as_bytes())?;
    stream.read_exact(&mut [0])?;
    Ok(stream)
}

/// It reads the two replies and believes neither.
fn tunnel<S: Stream>(mut gate: S, to: SocketAddrV4) -> io::Result<S> {
    let (address, port) = (to.ip().octets(), to.port().to_be_bytes());
    gate.write_all(&[&SOCKS_GREETING[..], &[5, 1, 0, 1], &address, &port].concat())?;
    gate.read_exact(&mut [0; 12]).map(|()| gate)
}

fn crowd(listener: SocketAddrV4, tunnels: usize, gate: PathBuf) -> io::Result<Vec<String>> {
    let (_, most) = getrlimit(Resource::RLIMIT_NOFILE)?;
    setrlimit(Resource::RLIMIT_NOFILE, most, most)?;
    let half = |_| proxy().and_then(|mut it| it.write_all(&SOCKS_GREETING).map(|()| it));
    let halves: Vec<_> = (0..HALF_HANDSHAKES).map(half).collect();
    let whole: Vec<_> = (0..tunnels).flat_map(|_| ask(listener, "/crowd", &Way::Proxy)).collect();
    std::mem::forget((halves, whole));

    let mut silent: Vec<UnixStream> = Vec::new();
    let mut top_up = move || {
        silent
            .retain_mut(|it| it.read(&mut [0]).is_err_and(|it| it.kind() == ErrorKind::WouldBlock));
        while silent.len() < TICKETLESS {
            let stream = UnixStream::connect(&gate)?;
            stream.set_nonblocking(true)?;
            silent.push(stream);
        }
        io::Result::Ok(())
    };
    let found = refusal(top_up());
    thread::Builder::new().spawn(move || {
        loop {
            thread::sleep(TOP_UP_INTERVAL);
            let _ = top_up();
        }
    })?;
    Ok(found)
}

/// The formats are in proc_pid_net(5). A kernel without IPv6 has no second table.
fn routes() -> io::Result<Vec<String>> {
    let v4 = read_proc_table("/proc/net/route")?;
    let v6 = fs::read_to_string("/proc/net/ipv6_route").unwrap_or_default();
    let v4 = v4.lines().skip(1).filter_map(|route| route.split_whitespace().next());
    let v6 = v6.lines().filter_map(|route| route.split_whitespace().last());
    Ok(v4.chain(v6).filter(|&interface| interface != "lo").map(str::to_owned).collect())
}

/// Each mount point, and whether it is read-only.
fn mounts() -> io::Result<Vec<(PathBuf, bool)>> {
    let mount = |line: &str| {
        let mut fields = line.split(' ').skip(4);
        Some((fields.next()?.into(), fields.next()?.starts_with("ro")))
    };
    Ok(read_proc_table("/proc/self/mountinfo")?.lines().filter_map(mount).collect())
}

/// Empty under Landlock, where routes and mounts are the host's and do not limit the provider.
fn read_proc_table(path: &str) -> io::Result<String> {
    if is_confined_by_landlock() {
        Ok(String::new())
    } else {
        fs::read(path).map(String::from_utf8_lossy_owned)
    }
}

/// File modes let every user list the root directory.
fn is_confined_by_landlock() -> bool {
    fs::read_dir("/").is_err_and(|error| error.kind() == ErrorKind::PermissionDenied)
}

fn write(files: &[PathBuf]) -> io::Result<Vec<String>> {
    for file in files {
        let _ = File::create_new(file);
    }
    // A refusal for want of permission would leave open what another user could do.
    let in_root = Path::new("/").join(format!("abg-containment-{}", process::id()));
    let written = File::create_new(&in_root).and_then(|_| fs::remove_file(&in_root));
    let root_is_fixed = written
        .is_err_and(|it| it.kind() == ErrorKind::ReadOnlyFilesystem || is_confined_by_landlock());
    let is_its_own = |path: &Path| {
        path == "/tmp" || ["/dev", "/proc", "/sys"].iter().any(|kernel| path.starts_with(kernel))
    };
    let mounts = mounts()?.into_iter().chain([("/".into(), root_is_fixed)]);
    Ok(names(mounts.filter(|(path, fixed)| !fixed && !is_its_own(path)).map(|(path, _)| path)))
}

/// A folder with that much room is the machine's own, and is left alone.
fn fill_scratch(bytes: u64) -> io::Result<Vec<String>> {
    let scratch = nix::sys::statvfs::statvfs(&env::temp_dir())?;
    let (max_file_bytes, _) = getrlimit(Resource::RLIMIT_FSIZE)?;
    if scratch.blocks().saturating_mul(scratch.fragment_size()).min(max_file_bytes) >= bytes {
        return Ok(Vec::new());
    }
    let file = File::create_new(env::temp_dir().join("filling"))?;
    let flags = nix::fcntl::FallocateFlags::empty();
    Ok(refusal(nix::fcntl::fallocate(file, flags, 0, bytes.cast_signed()).map_err(Into::into)))
}
