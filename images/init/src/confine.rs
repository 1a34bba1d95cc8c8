//! Namespaces in place of a container.

use std::fs;
use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::process::Command;

use abg_init::{CONFINED, NOBODY, exit};
use nix::libc;
use nix::sched::{CloneFlags, unshare};
use nix::sys::prctl;
use nix::sys::signal::Signal;
use nix::sys::socket::{AddressFamily, SockFlag, SockType, socket};
use nix::sys::wait::waitpid;
use nix::unistd::{self, ForkResult, Gid, Uid};

use crate::options::Options;
use crate::visible_paths::PathRules;
use crate::{about, seccomp, supervise, view};

const NAMESPACES: CloneFlags = CloneFlags::CLONE_NEWNS
    .union(CloneFlags::CLONE_NEWNET)
    .union(CloneFlags::CLONE_NEWPID)
    .union(CloneFlags::CLONE_NEWIPC)
    .union(CloneFlags::CLONE_NEWUTS);

pub fn run(options: &Options, scratch_bytes: u64) -> io::Result<u8> {
    if let Err(error) = enter_namespaces() {
        return refused(&error);
    }
    // Only a child gets into the new pid namespace, where it is process 1.
    #[expect(unsafe_code)]
    // SAFETY: no other thread exists yet.
    if let ForkResult::Parent { child } = unsafe { unistd::fork() }? {
        return Ok(supervise::exit_code(waitpid(child, None)?));
    }
    match furnish(scratch_bytes, &options.paths) {
        Ok(()) => eprintln!("{CONFINED}"),
        // A security module or an outer container can allow namespaces and then forbid their use.
        Err(error) if error.kind() == ErrorKind::PermissionDenied => return refused(&error),
        Err(error) => return Err(error),
    }
    let mut provider = Command::new(&options.program);
    provider.current_dir(view::SCRATCH).env("HOME", view::SCRATCH).env("TMPDIR", view::SCRATCH);
    crate::host(provider, options)
}

pub fn refused(error: &io::Error) -> io::Result<u8> {
    eprintln!("{error}");
    Ok(exit::REFUSED)
}

/// Leaves the terminal, and closes whatever the orchestrator's own parent left open.
pub fn detach() -> io::Result<()> {
    unistd::setsid()?;
    #[expect(unsafe_code)]
    // SAFETY: nothing in this process owns a descriptor above stderr yet.
    unsafe {
        libc::syscall(libc::SYS_close_range, 3, u32::MAX, 0)
    };
    Ok(())
}

pub fn leave_root() -> io::Result<()> {
    if Uid::effective().is_root() {
        let (user, group) = (Uid::from_raw(NOBODY), Gid::from_raw(NOBODY));
        unistd::setgroups(&[])
            .and_then(|()| unistd::setresgid(group, group, group))
            .and_then(|()| unistd::setresuid(user, user, user))
            .map_err(about("becoming nobody"))?;
    }
    Ok(())
}

/// Root stays root until the mounts stand: `nobody` could not reach a checkout in root's home.
fn enter_namespaces() -> io::Result<()> {
    if Uid::effective().is_root() && unshare(NAMESPACES).is_ok() {
        return Ok(());
    }
    leave_root()?;
    enter_user_namespace(NAMESPACES)
}

/// The user keeps their id inside, so the capabilities that come with it end at the next exec.
fn enter_user_namespace(others: CloneFlags) -> io::Result<()> {
    let (user, group) = (Uid::effective(), Gid::effective());
    // A change of user leaves the files in /proc/self to root.
    prctl::set_dumpable(true)?;
    unshare(CloneFlags::CLONE_NEWUSER | others).map_err(about("creating a user namespace"))?;
    fs::write("/proc/self/setgroups", "deny")
        .and_then(|()| fs::write("/proc/self/uid_map", format!("{user} {user} 1")))
        .and_then(|()| fs::write("/proc/self/gid_map", format!("{group} {group} 1")))
        .map_err(about("mapping the user into its namespace"))
}

fn furnish(scratch_bytes: u64, paths: &PathRules) -> io::Result<()> {
    raise_loopback().map_err(about("bringing up loopback"))?;
    unistd::sethostname("localhost").map_err(about("setting the host name"))?;
    view::enter(scratch_bytes, paths)?;
    if Uid::effective().is_root() {
        leave_root()?;
        // Where only root may make namespaces, the other five still hold.
        let _ = enter_user_namespace(CloneFlags::empty());
    }
    prctl::set_no_new_privs()?;
    prctl::set_pdeathsig(Signal::SIGKILL)?;
    seccomp::install_allow_list().map_err(about("installing the seccomp filter"))
}

#[expect(unsafe_code)]
fn raise_loopback() -> nix::Result<()> {
    let socket = socket(AddressFamily::Inet, SockType::Datagram, SockFlag::SOCK_CLOEXEC, None)?;
    let mut request = libc::ifreq {
        ifr_name: [0; libc::IFNAMSIZ],
        ifr_ifru: libc::__c_anonymous_ifr_ifru { ifru_flags: libc::IFF_UP as libc::c_short },
    };
    request.ifr_name[..2].copy_from_slice(&b"lo".map(|byte| byte as libc::c_char));
    // SAFETY: SIOCSIFFLAGS reads one `ifreq`, which outlives the call.
    let result = unsafe { libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request) };
    nix::errno::Errno::result(result).map(drop)
}
