//! The host paths that a confined provider may read, under namespaces and under Landlock alike.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{self, Path, PathBuf};

use nix::libc;

use crate::about;

/// Programs, libraries, fonts and roots of trust. Most of `/etc` is left out, because services
/// keep their passwords there.
const SYSTEM: &[&str] = &[
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib64",
    "/nix/store",
    "/etc/alternatives",
    "/etc/ca-certificates",
    "/etc/chromium.d",
    "/etc/fonts",
    "/etc/ld.so.cache",
    "/etc/pki/ca-trust",
    "/etc/pki/tls/certs",
    "/etc/ssl/cert.pem",
    "/etc/ssl/certs",
    "/var/cache/fontconfig",
    "/var/lib/ca-certificates",
    "/sys/devices/system/cpu",
];
pub const DEVICES: &[&str] =
    &["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];

/// The orchestrator's changes to [`SYSTEM`]. [`abg_init::option`] describes each.
#[derive(Default)]
pub struct PathRules {
    pub shown: Vec<PathBuf>,
    pub hidden: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
    pub socket: Option<PathBuf>,
}

pub enum Entry {
    /// An `O_PATH` descriptor of a file, or of a directory that is visible with all its contents.
    Tree(File),
    /// A symbolic link's target. The link itself grants no access.
    Symlink(PathBuf),
}

impl PathRules {
    /// Lists each visible path that exists. A directory that contains a hidden path is replaced by
    /// its other entries, so the hidden path stays unreadable even if it is created later.
    pub fn list_visible(&self) -> io::Result<Vec<(PathBuf, Entry)>> {
        let hidden = Vec::from_iter(self.hidden.iter().filter_map(|path| resolve_path(path)));
        let mut entries = Vec::new();
        for path in SYSTEM.iter().map(Path::new).chain(self.shown.iter().map(AsRef::as_ref)) {
            let real_path = match path.canonicalize() {
                Ok(real_path) => real_path,
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                Err(error) => return Err(about(path.display())(error)),
            };
            // As /bin and /lib are on most distributions. A link is cheaper than a mount.
            if path.parent() == Some(Path::new("/"))
                && real_path.parent() == Some(Path::new("/usr"))
            {
                entries.push((path.to_owned(), Entry::Symlink(real_path)));
                continue;
            }
            let excluded = hidden.iter().filter_map(|hidden| hidden.strip_prefix(&real_path).ok());
            let excluded = Vec::from_iter(excluded.map(|relative| path.join(relative)));
            add_tree(path, &excluded, &mut entries).map_err(about(path.display()))?;
        }
        Ok(entries)
    }
}

pub fn open_path(path: impl AsRef<Path>) -> io::Result<File> {
    File::options().read(true).custom_flags(libc::O_PATH).open(path)
}

/// Canonicalizes as much of `path` as exists.
fn resolve_path(path: &Path) -> Option<PathBuf> {
    let path = path::absolute(path).ok()?;
    path.ancestors().find_map(|ancestor| {
        Some(ancestor.canonicalize().ok()?.join(path.strip_prefix(ancestor).ok()?))
    })
}

fn add_tree(
    path: &Path,
    excluded: &[PathBuf],
    entries: &mut Vec<(PathBuf, Entry)>,
) -> io::Result<()> {
    if !excluded.iter().any(|excluded| excluded.starts_with(path)) {
        entries.push((path.to_owned(), Entry::Tree(open_path(path)?)));
    } else if !excluded.iter().any(|excluded| excluded == path) {
        // A directory that cannot be listed stays hidden as a whole.
        for child in fs::read_dir(path).into_iter().flatten().flatten() {
            let child = child.path();
            match child.read_link() {
                Ok(target) => entries.push((child, Entry::Symlink(target))),
                Err(_) => add_tree(&child, excluded, entries)?,
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn excludes_hidden_paths_whether_linked_or_not_yet_created() {
        let directory = tempfile::tempdir().unwrap();
        let root = directory.path();
        for path in ["real/bin", "real/var/data", "real/var/fonts", "real/etc"] {
            fs::create_dir_all(root.join(path)).unwrap();
        }
        symlink("real", root.join("shown")).unwrap();
        symlink("real/var", root.join("alias")).unwrap();
        symlink("var", root.join("real/link")).unwrap();
        let rules = PathRules {
            shown: vec![root.join("shown")],
            hidden: vec![root.join("alias/data"), root.join("real/etc/future/key")],
            ..PathRules::default()
        };
        let entries = rules.list_visible().unwrap();
        let trees = entries.iter().filter(|(_, entry)| matches!(entry, Entry::Tree(_)));
        let mut trees = Vec::from_iter(trees.filter_map(|(path, _)| path.strip_prefix(root).ok()));
        trees.sort();
        assert_eq!(trees, ["shown/bin", "shown/var/fonts"].map(Path::new));
    }
}
