//! Answers the system calls that would reach past Landlock. `build.rs` lists them.
//!
//! The kernel never executes a provider's `connect`, `bind` or `listen`. A TCP socket is already
//! connected to the relay when `socket` returns it, so no address that the provider passes matters.

mod notification;

use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::{fs, io, thread};

use nix::errno::Errno;
use nix::libc;
use nix::sys::signal::SigSet;
use nix::sys::signalfd::SignalFd;
use nix::unistd::{Pid, getsid};

use self::notification::{Notification, Response};
use crate::relay::Connector;

pub struct Broker {
    pub connector: Connector,
    pub provider_session: Pid,
    /// The X server's socket, for a browser with a window.
    pub allowed_socket: Option<PathBuf>,
}

impl Broker {
    /// Serves `listener` on a new thread. If that ends, every brokered call fails with ENOSYS.
    pub fn start(self, listener: OwnedFd) -> io::Result<()> {
        let serve = move || {
            while let Ok(Some(call)) = Notification::receive(listener.as_fd()) {
                let result = self.handle_call(&call);
                call.respond(result);
            }
        };
        thread::Builder::new().spawn(serve).map(drop)
    }

    fn handle_call(&self, call: &Notification) -> nix::Result<Response> {
        let first_argument = call.get_int_argument(0);
        match call.get_syscall_number() {
            libc::SYS_socket => self.create_socket(call),
            libc::SYS_connect => self.connect_socket(call),
            // Full Chromium exits unless it can listen for other instances of itself. It gets a
            // descriptor that never becomes readable.
            libc::SYS_bind => Ok(Response::Return(0)),
            libc::SYS_listen => {
                call.add_descriptor(SignalFd::new(&SigSet::empty())?, Some(first_argument), true)?;
                Ok(Response::Return(0))
            }
            // A negative pid is a process group, which is in its leader's session. -1 is everyone.
            libc::SYS_kill if first_argument != -1 => {
                self.check_target(call, first_argument.saturating_abs())
            }
            libc::SYS_tkill
            | libc::SYS_tgkill
            | libc::SYS_rt_tgsigqueueinfo
            | libc::SYS_prlimit64
            | libc::SYS_sched_setaffinity
            | libc::SYS_sched_setattr
            | libc::SYS_sched_setscheduler => self.check_target(call, first_argument),
            libc::SYS_setpriority if first_argument == libc::PRIO_PROCESS as i32 => {
                self.check_target(call, call.get_int_argument(1))
            }
            // Landlock does not check these. They do nothing, because NSS cannot create its
            // database if they fail.
            libc::SYS_fchmod | libc::SYS_fchmodat => Ok(Response::Return(0)),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_chmod => Ok(Response::Return(0)),
            // Callers fall back to `openat` and `kill`, whose arguments can be checked.
            libc::SYS_openat2 | libc::SYS_pidfd_send_signal => Err(Errno::ENOSYS),
            _ => Err(Errno::EPERM),
        }
    }

    fn create_socket(&self, call: &Notification) -> nix::Result<Response> {
        let [family, flags, protocol] = [0, 1, 2].map(|index| call.get_int_argument(index));
        match (family, flags & !(libc::SOCK_CLOEXEC | libc::SOCK_NONBLOCK), protocol) {
            (libc::AF_UNIX, libc::SOCK_STREAM, _) => Ok(Response::Continue),
            (libc::AF_INET, libc::SOCK_STREAM, 0 | libc::IPPROTO_TCP) => {
                let stream = self.connector.connect().map_err(get_errno)?;
                stream.set_nonblocking(flags & libc::SOCK_NONBLOCK != 0).map_err(get_errno)?;
                let close_on_exec = flags & libc::SOCK_CLOEXEC != 0;
                call.add_descriptor(stream, None, close_on_exec).map(Response::Return)
            }
            _ => Err(Errno::EACCES),
        }
    }

    fn connect_socket(&self, call: &Notification) -> nix::Result<Response> {
        let address_length = call.get_int_argument(2) as usize;
        if address_length == size_of::<libc::sockaddr_in>() {
            return Ok(Response::Return(0));
        }
        let allowed_socket = self.allowed_socket.as_ref().ok_or(Errno::ECONNREFUSED)?;
        let mut address = vec![0; address_length.min(size_of::<libc::sockaddr_un>())];
        call.read_pointer_argument(1, &mut address).map_err(get_errno)?;
        let path =
            address.iter().skip(size_of::<libc::sa_family_t>()).take_while(|&&byte| byte != 0);
        path.eq(allowed_socket.as_os_str().as_bytes()).ok_or(Errno::ECONNREFUSED)?;
        let stream = UnixStream::connect(allowed_socket).map_err(get_errno)?;
        call.add_descriptor(stream, Some(call.get_int_argument(0)), true)?;
        Ok(Response::Return(0))
    }

    /// Allows a call that acts on the process or thread `target` if that belongs to the step.
    fn check_target(&self, call: &Notification, target: i32) -> nix::Result<Response> {
        let caller = call.get_caller();
        let session = getsid(Some(if target == 0 { caller } else { Pid::from_raw(target) }));
        let is_own_session =
            |session| session == self.provider_session || getsid(Some(caller)) == Ok(session);
        if session.is_ok_and(is_own_session) || is_in_nested_pid_namespace(caller) {
            Ok(Response::Continue)
        } else {
            session.and(Err(Errno::EPERM))
        }
    }
}

/// True inside Chromium's own sandbox, where a pid can name no process outside it.
fn is_in_nested_pid_namespace(thread: Pid) -> bool {
    let get_depth = |thread: Pid| {
        let status = fs::read(format!("/proc/{thread}/status")).ok()?;
        let pids = status.split(|&byte| byte == b'\n').find(|line| line.starts_with(b"NSpid:"))?;
        Some(pids.split(|&byte| byte == b'\t').count())
    };
    get_depth(thread)
        .zip(get_depth(Pid::this()))
        .is_some_and(|(depth, own_depth)| depth > own_depth)
}

fn get_errno(error: io::Error) -> Errno {
    error.raw_os_error().map_or(Errno::EIO, Errno::from_raw)
}
