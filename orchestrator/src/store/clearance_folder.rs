//! `ABG_SESSION_DIR`: a file of clearance a host. Trouble here costs a challenge, never a fetch.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::clearance::{Clearance, MAX_BYTES};
use crate::gate::Host;
use crate::private_folder;

pub struct Folder(PathBuf);

impl Folder {
    /// `None` unless it is the caller's and nobody else may write there: whoever could would
    /// choose the cookies that a site gets.
    pub fn open(path: &Path) -> Option<Self> {
        let made = private_folder::create(path);
        let problem = match made.and_then(|()| path.metadata()) {
            Ok(about) if about.uid() != nix::unistd::geteuid().as_raw() => {
                "it belongs to another user".to_owned()
            }
            Ok(about) if about.mode() & 0o022 != 0 => {
                "others may write there; chmod 700 it".to_owned()
            }
            Ok(_) => return Some(Self(path.to_owned())),
            Err(error) => error.to_string(),
        };
        tracing::warn!("ABG_SESSION_DIR ({}) is not used: {problem}", path.display());
        None
    }

    pub fn read(&self, host: &Host) -> Option<Clearance> {
        let file = File::open(self.file(host)).ok()?.take(MAX_BYTES as u64);
        serde_json::from_reader(io::BufReader::new(file)).ok()
    }

    /// A temporary file has mode 0600, and the rename makes it appear whole.
    pub fn write(&self, host: &Host, clearance: &Clearance) {
        let write = || -> io::Result<()> {
            let mut file = tempfile::NamedTempFile::new_in(&self.0)?;
            file.write_all(&serde_json::to_vec(clearance)?)?;
            file.persist(self.file(host))?;
            Ok(())
        };
        if let Err(error) = write() {
            tracing::warn!("the clearance for {host} was not saved: {error}");
        }
    }

    pub fn remove(&self, host: &Host) {
        // Another fetch may have removed it first.
        let _ = fs::remove_file(self.file(host));
    }

    fn file(&self, host: &Host) -> PathBuf {
        self.0.join(format!("{host}.json"))
    }
}
