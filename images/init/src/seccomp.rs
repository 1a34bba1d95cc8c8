//! Installs the seccomp filters that `build.rs` compiles. Each needs `no_new_privs`.

use std::io;
use std::os::fd::{FromRawFd, OwnedFd, RawFd};

use nix::errno::Errno;
use nix::libc;

/// Empty on an architecture that has no filters, as is [`BROKERED`].
const ALLOW_LIST: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/allow_list.bpf"));
const BROKERED: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/brokered.bpf"));

/// Makes every system call that `images/seccomp.json` does not allow fail with ENOSYS.
pub fn install_allow_list() -> io::Result<()> {
    if ALLOW_LIST.is_empty() { Ok(()) } else { install_filter(ALLOW_LIST, 0).map(drop) }
}

/// Returns the descriptor on which the brokered system calls arrive.
#[expect(unsafe_code)]
pub fn install_broker_filter() -> io::Result<OwnedFd> {
    let listener = install_filter(BROKERED, libc::SECCOMP_FILTER_FLAG_NEW_LISTENER)?;
    // SAFETY: with this flag, seccomp(2) returns a new descriptor.
    Ok(unsafe { OwnedFd::from_raw_fd(listener as RawFd) })
}

#[expect(unsafe_code)]
fn install_filter(program: &[u8], flags: libc::c_ulong) -> io::Result<libc::c_long> {
    let program = libc::sock_fprog {
        len: (program.len() / size_of::<libc::sock_filter>()) as u16,
        filter: program.as_ptr().cast_mut().cast(),
    };
    // Before Linux 5.16, a filter would otherwise turn on a mitigation that slows JavaScript down.
    let flags = flags | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    // SAFETY: seccomp(2) only copies `program` and its instructions, which outlive the call.
    let result = unsafe {
        libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &raw const program)
    };
    Ok(Errno::result(result)?)
}
