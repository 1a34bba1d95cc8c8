//! The executables to try, in order, and what is known about each before it starts.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use abg_protocol::{FULL_BROWSERS, HEADLESS_SHELLS, variable};
use nix::sys::stat::Mode;

/// What Debian's commands in `/usr/bin` wrap. The wrappers are slow, and add flags of their own.
const DEBIAN_PROGRAMS: &str = "/usr/lib/chromium";
const SETUID_HELPER: &str = "chrome-sandbox";
const CAP_SYS_ADMIN: u32 = 21;

/// Those that the `process` runtime has found, or else those on an image's `PATH`.
pub fn list_executables(prefers_shell: bool) -> Vec<PathBuf> {
    let mut executables: Vec<_> = match env::var_os(variable::BROWSERS) {
        Some(paths) => env::split_paths(&paths).collect(),
        None => {
            FULL_BROWSERS.iter().chain(HEADLESS_SHELLS).filter_map(|it| find_on_path(it)).collect()
        }
    };
    executables.sort_by_key(|executable| is_headless_shell(executable) != prefers_shell);
    if !prefers_shell && executables.first().is_some_and(|first| !is_headless_shell(first)) {
        // A full browser's failure must not be concealed by a shell, which sites can tell apart.
        executables.retain(|executable| !is_headless_shell(executable));
    }
    executables.into_iter().map(bypass_debian_wrapper).collect()
}

pub fn is_headless_shell(executable: &Path) -> bool {
    executable.file_name().is_some_and(|name| name.to_string_lossy().contains("headless"))
}

/// Whether the setuid helper beside `executable` could create Chromium's sandbox, were it not for
/// the `no_new_privs` that Landlock requires. In a default container it could not.
pub fn is_setuid_sandbox_blocked_by_landlock(executable: &Path) -> bool {
    let is_setuid_root =
        |helper: fs::Metadata| helper.uid() == 0 && helper.mode() & Mode::S_ISUID.bits() != 0;
    let read_bounding_set = || {
        let status = fs::read_to_string("/proc/self/status").ok()?;
        u64::from_str_radix(status.lines().find_map(|it| it.strip_prefix("CapBnd:"))?.trim(), 16)
            .ok()
    };
    env::var_os(variable::LANDLOCK).is_some()
        && executable.with_file_name(SETUID_HELPER).metadata().is_ok_and(is_setuid_root)
        && read_bounding_set().is_some_and(|capabilities| capabilities & (1 << CAP_SYS_ADMIN) != 0)
}

fn find_on_path(name: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?).map(|it| it.join(name)).find(|it| it.is_file())
}

fn bypass_debian_wrapper(executable: PathBuf) -> PathBuf {
    let name = ["/usr/bin", "/bin"].iter().find_map(|it| executable.strip_prefix(it).ok());
    let wrapped = name.map(|name| Path::new(DEBIAN_PROGRAMS).join(name));
    wrapped.filter(|wrapped| wrapped.is_file()).unwrap_or(executable)
}
