//! Finds the browser executables that a provider may start.

use std::env;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use abg_protocol::{FULL_BROWSERS, Failure, HEADLESS_SHELLS, Reason};

/// Ubuntu's wrapper script is under 3 KiB.
const MAX_SCRIPT_BYTES: u64 = 8 << 10;

/// Returns the real path of the `configured` executable, or else of every browser on
/// `search_path` in order of preference. Snaps are omitted: they cannot start when confined.
pub fn find_browsers(
    configured: Option<&Path>,
    search_path: &OsStr,
) -> Result<Vec<PathBuf>, Failure> {
    let directories = Vec::from_iter(env::split_paths(search_path).filter(|it| it.is_absolute()));
    let search = |name: &Path| Vec::from_iter(directories.iter().map(|it| it.join(name)));
    let candidates = match configured {
        Some(name) if name.parent() == Some(Path::new("")) => search(name),
        Some(path) => vec![path.to_owned()],
        None => {
            FULL_BROWSERS.iter().chain(HEADLESS_SHELLS).flat_map(|it| search(it.as_ref())).collect()
        }
    };
    let (mut browsers, mut first_snap) = (Vec::new(), None);
    for candidate in candidates.into_iter().filter(|path| is_executable(path)) {
        let Ok(real_path) = candidate.canonicalize() else { continue };
        if is_snap(&real_path) {
            first_snap.get_or_insert(candidate);
        } else if !browsers.contains(&real_path) {
            browsers.push(real_path);
        }
    }
    let (evidence, detail) = match (first_snap, configured) {
        _ if !browsers.is_empty() => return Ok(browsers),
        (Some(snap), _) => (
            "only a snap",
            format!(
                "{} is a snap, which cannot start inside a step's sandbox. Install Google Chrome or \
                 unpack a Chromium, and put it on PATH or name it in ABG_BROWSER_EXECUTABLE.",
                snap.display()
            ),
        ),
        (None, Some(path)) => (
            "ABG_BROWSER_EXECUTABLE",
            format!(
                "`executable` under [browser] (ABG_BROWSER_EXECUTABLE) is {}, which is not an \
                 executable file.",
                path.display()
            ),
        ),
        (None, None) => (
            "nothing on PATH",
            "No Chromium or Chrome is on PATH, and ABG_BROWSER_EXECUTABLE is not set. On Debian: \
             apt install chromium chromium-headless-shell."
                .to_owned(),
        ),
    };
    Err(Failure::new(Reason::BrowserMissing, evidence).with_detail(detail))
}

fn is_executable(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0)
}

/// A snap's command is a link to `snap` itself, or a script that runs such a link.
fn is_snap(real_path: &Path) -> bool {
    let mut head = Vec::new();
    let _ =
        File::open(real_path).and_then(|file| file.take(MAX_SCRIPT_BYTES).read_to_end(&mut head));
    let runs_snap = |line: &str| {
        let line = line.trim_start();
        line.starts_with("exec ") && (line.contains("/snap/bin/") || line.contains("snap run "))
    };
    real_path.ends_with("snap")
        || head.starts_with(b"#!") && String::from_utf8_lossy(&head).lines().any(runs_snap)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    fn write_script(path: &Path, command: &str) {
        fs::write(path, format!("#!/bin/sh\n{command}\n")).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    #[test]
    fn skips_snaps_duplicates_and_files_that_are_not_executable() {
        let directory = tempfile::tempdir().unwrap();
        let root = directory.path().canonicalize().unwrap();
        write_script(&root.join("snap"), "");
        symlink("snap", root.join("chromium")).unwrap();
        write_script(&root.join("chromium-browser"), r#"exec /snap/bin/chromium "$@""#);
        fs::write(root.join("chrome"), "").unwrap();
        let failure = find_browsers(None, root.as_ref()).unwrap_err();
        assert!(failure.sentence().contains("/chromium is a snap"), "{}", failure.sentence());

        write_script(&root.join("google-chrome"), "# Not /snap/bin/chromium.\nexec /opt/chrome");
        symlink("google-chrome", root.join("google-chrome-stable")).unwrap();
        for configured in [None, Some(Path::new("google-chrome-stable"))] {
            let browsers = find_browsers(configured, root.as_ref()).ok();
            assert_eq!(browsers, Some(vec![root.join("google-chrome")]));
        }
    }
}
