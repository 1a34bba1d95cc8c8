//! Confinement without namespaces: Landlock for files and ptrace, seccomp for all the rest.
//!
//! It relies only on Landlock ABI 1 (Linux 5.13), so it holds alike on every kernel that has
//! Landlock. The later ABIs' network rules are not used, because they match ports, not addresses.

use std::fs::File;
use std::io::{self, IoSlice, IoSliceMut};
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;

use abg_init::CONFINED;
use landlock::{
    ABI, Access, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, RulesetError,
};
use nix::fcntl::{OFlag, open};
use nix::sys::prctl;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::signal::{SigHandler, Signal, signal};
use nix::sys::socket::{ControlMessage, ControlMessageOwned, MsgFlags, recvmsg, sendmsg};
use nix::sys::stat::Mode;
use nix::unistd::{Pid, setsid};

use crate::broker::Broker;
use crate::options::Options;
use crate::visible_paths::{DEVICES, Entry, open_path};
use crate::{about, confine, scratch, seccomp, supervise};

/// ABI 2 allows a rename between directories, and ABI 3 checks truncation.
const PREFERRED_ABI: ABI = ABI::V3;
/// The rest of `/proc` is unreadable, because it has the command line of every process.
const SYSTEM_PROC_FILES: &[&str] = &["/proc/cpuinfo", "/proc/meminfo", "/proc/sys/fs/inotify"];
const OWN_PROC_FILES: &[&str] = &["/proc/self/comm", "/proc/self/status"];

type FileRule = (File, BitFlags<AccessFs>);

pub fn run(options: &Options, scratch: &Path, scratch_bytes: u64) -> io::Result<u8> {
    let ruleset = match create_ruleset(list_file_rules(options, scratch)?) {
        Ok(ruleset) => ruleset,
        Err(RulesetError::HandleAccesses(_)) => {
            return confine::refused(&io::Error::other("Landlock is missing or disabled"));
        }
        Err(error) => return Err(io::Error::other(format!("creating Landlock rules: {error}"))),
    };
    let mut provider = scratch::prepare_provider(&options.program, scratch)?;
    let mut relay = crate::connect_to_relay(&mut provider, options)?;
    let (receiver, sender) = UnixStream::pair()?;
    let restrict = move || restrict_self(ruleset.try_clone()?, scratch_bytes, &sender);
    #[expect(unsafe_code)]
    // SAFETY: no other thread exists yet, so the forked child may allocate and take locks.
    let spawned = unsafe { provider.pre_exec(restrict) }.spawn();
    // Closes `sender`, so that `receiver` ends if the child sent nothing.
    drop(provider);
    let Some(listener) = receive_descriptor(&receiver)? else {
        let error = spawned.err().unwrap_or_else(|| io::ErrorKind::UnexpectedEof.into());
        return confine::refused(&about("applying Landlock and seccomp")(error));
    };
    let child = spawned.map_err(about(options.program.display()))?;

    let signals = supervise::catch_signals()?;
    let broker = Broker {
        connector: relay.restrict_to_connector()?,
        provider_session: Pid::from_raw(child.id().cast_signed()),
        allowed_socket: options.paths.socket.clone(),
    };
    broker.start(listener)?;
    relay.start(options.gate.clone())?;
    supervise::until_the_end(&child, &signals, options)
}

fn list_file_rules(options: &Options, scratch: &Path) -> io::Result<Vec<FileRule>> {
    let mut rules = vec![(open_path(scratch)?, AccessFs::from_all(PREFERRED_ABI))];
    for (_, entry) in options.paths.list_visible()? {
        if let Entry::Tree(file) = entry {
            rules.push((file, AccessFs::from_read(PREFERRED_ABI)));
        }
    }
    let write = AccessFs::WriteFile | AccessFs::Truncate;
    let optional = (DEVICES.iter().map(|path| (Path::new(path), write | AccessFs::ReadFile)))
        .chain(SYSTEM_PROC_FILES.iter().map(|path| (Path::new(path), AccessFs::ReadFile.into())))
        // Chromium lists its own threads and descriptors.
        .chain([(Path::new("/proc"), AccessFs::ReadDir.into())])
        .chain(options.paths.writable.iter().map(|path| (path.as_path(), write)));
    rules.extend(optional.filter_map(|(path, access)| Some((open_path(path).ok()?, access))));
    Ok(rules)
}

/// Fails if the kernel has no Landlock.
fn create_ruleset(rules: Vec<FileRule>) -> Result<RulesetCreated, RulesetError> {
    Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_all(ABI::V1))?
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(AccessFs::from_all(PREFERRED_ABI))?
        .create()?
        .add_rules(rules.into_iter().map(|(file, access)| Ok(PathBeneath::new(file, access))))
}

/// Runs in the provider's process before its exec, and sends the seccomp listener to `parent`.
fn restrict_self(
    mut ruleset: RulesetCreated,
    scratch_bytes: u64,
    parent: &UnixStream,
) -> io::Result<()> {
    // The broker recognizes the step's processes by this session.
    setsid()?;
    prctl::set_pdeathsig(Signal::SIGKILL)?;
    let max_file_bytes = scratch_bytes.min(getrlimit(Resource::RLIMIT_FSIZE)?.0);
    setrlimit(Resource::RLIMIT_FSIZE, max_file_bytes, max_file_bytes)?;
    #[expect(unsafe_code)]
    // SAFETY: no handler is installed. A write past the limit then fails with EFBIG.
    unsafe { signal(Signal::SIGXFSZ, SigHandler::SigIgn) }?;

    for path in OWN_PROC_FILES {
        // It stays open, because procfs would replace an evicted inode with one that has no rule.
        let file = open(*path, OFlag::O_PATH, Mode::empty())?;
        let rule = PathBeneath::new(file.as_fd(), AccessFs::ReadFile);
        ruleset = ruleset.add_rule(rule).map_err(io::Error::other)?;
        std::mem::forget(file);
    }
    // This also sets `no_new_privs`.
    ruleset.restrict_self().map_err(io::Error::other)?;
    seccomp::install_allow_list()?;
    let listener = seccomp::install_broker_filter()?;
    let descriptors = [listener.as_raw_fd()];
    let (data, rights) = ([IoSlice::new(&[0])], [ControlMessage::ScmRights(&descriptors)]);
    sendmsg::<()>(parent.as_raw_fd(), &data, &rights, MsgFlags::empty(), None)?;
    eprintln!("{CONFINED}");
    Ok(())
}

#[expect(unsafe_code)]
fn receive_descriptor(socket: &UnixStream) -> io::Result<Option<OwnedFd>> {
    let (mut byte, mut control) = ([0], nix::cmsg_space!(std::os::fd::RawFd));
    let mut data = [IoSliceMut::new(&mut byte)];
    let flags = MsgFlags::MSG_CMSG_CLOEXEC;
    let message = recvmsg::<()>(socket.as_raw_fd(), &mut data, Some(&mut control), flags)?;
    let Some(ControlMessageOwned::ScmRights(descriptors)) = message.cmsgs()?.next() else {
        return Ok(None);
    };
    // SAFETY: the kernel has just created the descriptor in this process.
    Ok(descriptors.first().map(|&descriptor| unsafe { OwnedFd::from_raw_fd(descriptor) }))
}
