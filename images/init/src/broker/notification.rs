//! The kernel interface of seccomp_unotify(2).

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
use std::os::unix::fs::FileExt;

use nix::errno::Errno;
use nix::libc;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::unistd::Pid;

/// How a system call that does not fail ends.
pub enum Response {
    /// The kernel executes it. Safe only if the decision did not depend on the caller's memory.
    Continue,
    /// It is not executed, and returns this value.
    Return(i32),
}

/// A system call that is blocked until [`Self::respond`].
pub struct Notification<'a> {
    listener: BorrowedFd<'a>,
    request: libc::seccomp_notif,
}

impl<'a> Notification<'a> {
    /// Blocks until there is one. `None` once no process uses the filter.
    pub fn receive(listener: BorrowedFd<'a>) -> nix::Result<Option<Self>> {
        loop {
            let mut polled = [PollFd::new(listener, PollFlags::POLLIN)];
            let data = libc::seccomp_data { nr: 0, arch: 0, instruction_pointer: 0, args: [0; 6] };
            let mut request = libc::seccomp_notif { id: 0, pid: 0, flags: 0, data };
            let received = match poll(&mut polled, PollTimeout::NONE) {
                Ok(_) if polled[0].all() != Some(true) => return Ok(None),
                Ok(_) => call_ioctl(listener, libc::SECCOMP_IOCTL_NOTIF_RECV, &mut request),
                Err(errno) => Err(errno),
            };
            match received {
                Ok(_) => return Ok(Some(Self { listener, request })),
                // ENOENT: a signal has interrupted the caller meanwhile.
                Err(Errno::EINTR | Errno::ENOENT) => {}
                Err(errno) => return Err(errno),
            }
        }
    }

    pub fn get_syscall_number(&self) -> libc::c_long {
        self.request.data.nr.into()
    }

    /// The calling thread.
    pub fn get_caller(&self) -> Pid {
        Pid::from_raw(self.request.pid.cast_signed())
    }

    /// An argument of type `int`, truncated as the kernel does.
    pub fn get_int_argument(&self, index: usize) -> i32 {
        self.request.data.args[index] as i32
    }

    /// Fills `buffer` from the memory to which the argument at `index` points.
    pub fn read_pointer_argument(&self, index: usize, buffer: &mut [u8]) -> io::Result<()> {
        let memory = File::open(format!("/proc/{}/mem", self.get_caller()))?;
        memory.read_exact_at(buffer, self.request.data.args[index])
    }

    /// Duplicates `source` into the caller, in place of `replaced` or else as a new descriptor.
    pub fn add_descriptor(
        &self,
        source: impl AsFd,
        replaced: Option<RawFd>,
        close_on_exec: bool,
    ) -> nix::Result<RawFd> {
        let mut request = libc::seccomp_notif_addfd {
            id: self.request.id,
            flags: replaced.map_or(0, |_| libc::SECCOMP_ADDFD_FLAG_SETFD as u32),
            srcfd: source.as_fd().as_raw_fd().cast_unsigned(),
            newfd: replaced.unwrap_or(0).cast_unsigned(),
            newfd_flags: if close_on_exec { libc::O_CLOEXEC.cast_unsigned() } else { 0 },
        };
        call_ioctl(self.listener, libc::SECCOMP_IOCTL_NOTIF_ADDFD, &mut request)
    }

    pub fn respond(self, result: nix::Result<Response>) {
        let mut response =
            libc::seccomp_notif_resp { id: self.request.id, val: 0, error: 0, flags: 0 };
        match result {
            Ok(Response::Continue) => {
                response.flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32
            }
            Ok(Response::Return(value)) => response.val = value.into(),
            Err(errno) => response.error = -(errno as i32),
        }
        // It fails only if the caller no longer waits.
        let _ = call_ioctl(self.listener, libc::SECCOMP_IOCTL_NOTIF_SEND, &mut response);
    }
}

#[expect(unsafe_code)]
fn call_ioctl<T>(listener: BorrowedFd, request: libc::Ioctl, argument: &mut T) -> nix::Result<i32> {
    // SAFETY: each caller in this file passes the structure that its `request` is defined with.
    Errno::result(unsafe {
        libc::ioctl(listener.as_raw_fd(), request, std::ptr::from_mut(argument))
    })
}
