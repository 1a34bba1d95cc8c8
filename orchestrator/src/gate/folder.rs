//! The folder that containers get: the gate's socket and the extra roots, and nothing else.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use tempfile::TempDir;
use tokio::net::UnixListener;

pub const SOCKET: &str = "gate.sock";
pub const CA_FILE: &str = "ca.pem";

const PREFIX: &str = "abg-run-";
const SHARED: &str = "gate";
/// A folder with no socket yet may be one whose maker is about to lock it.
const MAKING_TIME: Duration = Duration::from_secs(60);

pub struct Folder {
    parent: TempDir,
    pub shared: PathBuf,
    /// The kernel lets go of it however this process ends, which tells a sweep what is abandoned.
    _lock: File,
}

impl Folder {
    /// `volume` is a folder that is mounted into containers whole, so the way to the socket must be
    /// open. On a host, the parent keeps other users away from it.
    pub fn create(
        volume: Option<&Path>,
        extra_roots: Option<&[u8]>,
    ) -> io::Result<(Self, UnixListener)> {
        let root = std::path::absolute(volume.map_or_else(std::env::temp_dir, Path::to_owned))?;
        sweep(&root);
        let parent = tempfile::Builder::new().prefix(PREFIX).tempdir_in(root)?;
        let lock = File::open(&parent)?;
        lock.lock()?;
        chmod(parent.path(), if volume.is_some() { 0o711 } else { 0o700 })?;

        let shared = parent.path().join(SHARED);
        fs::create_dir(&shared)?;
        chmod(&shared, 0o755)?;
        if let Some(pem) = extra_roots {
            fs::write(shared.join(CA_FILE), pem)?;
            chmod(&shared.join(CA_FILE), 0o644)?;
        }
        // By descriptor, because a socket's path holds only 108 bytes.
        let listener =
            UnixListener::bind(format!("/proc/self/fd/{}/{SHARED}/{SOCKET}", lock.as_raw_fd()))?;
        chmod(&shared.join(SOCKET), 0o666)?;
        Ok((Self { parent, shared, _lock: lock }, listener))
    }

    /// If this fails, the next start sweeps it.
    pub fn remove(&self) {
        drop(fs::remove_dir_all(&self.parent));
    }
}

fn chmod(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, Permissions::from_mode(mode))
}

/// Removes the folders that this user's killed gateways left behind.
fn sweep(root: &Path) {
    for entry in fs::read_dir(root).into_iter().flatten().flatten() {
        let path = entry.path();
        if entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes())
            && is_abandoned(&path).unwrap_or(false)
            && let Err(error) = fs::remove_dir_all(&path)
        {
            tracing::debug!(path = %path.display(), %error, "not swept");
        }
    }
}

fn is_abandoned(path: &Path) -> io::Result<bool> {
    let about = fs::symlink_metadata(path)?;
    let ours = about.is_dir() && about.uid() == nix::unistd::geteuid().as_raw();
    let old = about.modified()?.elapsed().is_ok_and(|age| age > MAKING_TIME);
    let made = old || path.join(SHARED).join(SOCKET).exists();
    Ok(ours && made && File::open(path)?.try_lock().is_ok())
}
