//! Without namespaces, a provider works in a scratch directory on the host's file system.

use std::fs::{self, File};
use std::io;
use std::os::fd::IntoRawFd;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::Path;
use std::process::Command;

use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use nix::sys::prctl;

use crate::{about, confine, family};

/// The unit of `st_blocks`.
const BLOCK_BYTES: u64 = 512;

/// Calls `run_provider`, then kills the remaining descendants and removes `scratch`.
pub fn run_and_clean_up(
    scratch: &Path,
    run_provider: impl FnOnce() -> io::Result<u8>,
) -> io::Result<u8> {
    prctl::set_child_subreaper(true)?;
    let exit_code = run_provider();
    family::kill_all();
    // Removed here, because a killed orchestrator cannot.
    let _ = fs::remove_dir_all(scratch);
    exit_code
}

/// Returns the command that runs `program` in `scratch`. Root becomes `nobody` here.
pub fn prepare_provider(program: &Path, scratch: &Path) -> io::Result<Command> {
    // The program is reached by descriptor, since `nobody` may not pass the directories above it.
    // A link gives the process its usual name.
    let file = File::open(program).map_err(about(program.display()))?;
    fcntl(&file, FcntlArg::F_SETFD(FdFlag::empty()))?;
    let link = scratch.join(program.file_name().unwrap_or_default());
    symlink(format!("/proc/self/fd/{}", file.into_raw_fd()), &link)?;
    confine::leave_root()?;

    let mut provider = Command::new(link);
    provider.current_dir(scratch).env("HOME", scratch).env("TMPDIR", scratch);
    Ok(provider)
}

/// The disk space that the files below `scratch` occupy. Symbolic links are not followed.
pub fn measure_bytes(scratch: &Path) -> u64 {
    let (mut byte_count, mut directories) = (0, vec![scratch.to_owned()]);
    while let Some(directory) = directories.pop() {
        for entry in fs::read_dir(directory).into_iter().flatten().flatten() {
            let Ok(metadata) = entry.metadata() else { continue };
            byte_count += metadata.blocks() * BLOCK_BYTES;
            directories.extend(metadata.is_dir().then(|| entry.path()));
        }
    }
    byte_count
}
