//! The seccomp profiles, in the form that each daemon accepts.

use std::fs;
use std::path::{Path, PathBuf};

use abg_protocol::{Failure, Reason};
use bollard::Docker;

use super::client::convert_error;
use super::spec::find_gate_volume;
use crate::gate::Gate;
use crate::sandbox::launch::Launch;
use crate::settings::{ProviderKind, Settings};

pub struct Profile {
    file_name: &'static str,
    json: &'static str,
}

const GENERAL: Profile =
    Profile { file_name: "seccomp.json", json: include_str!("../../../../images/seccomp.json") };
/// For the stock `http` image. The daemon's work for a container grows with the list.
const HTTP: Profile = Profile {
    file_name: "seccomp-http.json",
    json: include_str!("../../../../images/seccomp-http.json"),
};

/// Returns the `seccomp=` security option. Docker takes the profile's JSON. Podman takes the path of
/// a file on its host, which is `profile_directory`.
pub fn format_option(
    launch: &Launch,
    settings: &Settings,
    profile_directory: Option<&Path>,
) -> String {
    let is_stock_http = launch.image.name == settings.stock_image(ProviderKind::Http);
    let profile = if is_stock_http { HTTP } else { GENERAL };
    match profile_directory {
        Some(directory) => format!("seccomp={}", directory.join(profile.file_name).display()),
        None => format!("seccomp={}", profile.json),
    }
}

/// Writes the profiles beside the gate's directory, where only this process can change them and
/// with which they are removed. Returns their directory as the daemon's host sees it.
pub async fn write_profiles(
    client: &Docker,
    settings: &Settings,
    gate: &Gate,
) -> Result<PathBuf, Failure> {
    for profile in [GENERAL, HTTP] {
        let path = gate.folder().with_file_name(profile.file_name);
        fs::write(&path, profile.json).map_err(|error| {
            let evidence = format!("cannot write {}: {error}", path.display());
            Failure::new(Reason::SandboxUnavailable, evidence)
        })?;
    }
    let mut directory = match find_gate_volume(settings, gate) {
        Some((volume, relative_path)) => {
            let volume = client.inspect_volume(volume).await.map_err(convert_error)?;
            Path::new(&volume.mountpoint).join(relative_path)
        }
        None => gate.folder().to_owned(),
    };
    directory.pop();
    Ok(directory)
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    /// What runc (with Go's runtime) and crun call after loading the filter. runc 1.2.8 and 1.3.3
    /// fail without `openat2`; later versions fall back to `openat`, so running them does not show it.
    const OCI_RUNTIME_CALLS: &str = "close close_range dup3 epoll_ctl epoll_pwait execve exit_group \
        faccessat faccessat2 fcntl fstat fstatfs futex getdents64 geteuid getpid getppid gettid \
        madvise mmap munmap nanosleep newfstatat openat openat2 prctl prlimit64 read readlinkat \
        rt_sigaction rt_sigprocmask rt_sigreturn sched_yield setrlimit sigaltstack statx tgkill \
        uname write";

    #[test]
    fn profiles_allow_the_calls_of_oci_runtimes() {
        for profile in [GENERAL, HTTP] {
            let rules: Value = serde_json::from_str(profile.json).unwrap();
            let allowed: Vec<_> = (rules["syscalls"].as_array().unwrap().iter())
                .filter(|rule| rule["action"] == "SCMP_ACT_ALLOW" && rule["args"].is_null())
                .flat_map(|rule| rule["names"].as_array().unwrap())
                .collect();
            for call in OCI_RUNTIME_CALLS.split_whitespace() {
                assert!(allowed.contains(&&call.into()), "{} lacks {call}", profile.file_name);
            }
        }
    }
}
