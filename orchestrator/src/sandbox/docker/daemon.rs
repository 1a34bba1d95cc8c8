//! How a daemon differs from a stock Docker on this machine, and whether abg can use it.

use std::fs;
use std::path::Path;

use abg_protocol::{Failure, Reason};
use bollard::Docker;
use bollard::errors::Error;
use bollard::models::{SystemInfo, SystemVersion};

use super::client::{connect, convert_error, uses_default_socket};

const SNAP_DATA_DIRECTORY: &str = "/var/snap/docker";

/// The default describes a stock Docker.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Daemon {
    pub is_podman: bool,
    /// It gives containers an SELinux label, which may not connect to a socket of another domain.
    pub applies_selinux_labels: bool,
    is_snap: bool,
    /// Its operating system, if it runs on another kernel than abg.
    virtual_machine: Option<String>,
    /// The settings of a provider that it has no cgroup controller for.
    ignored_limits: Vec<&'static str>,
}

impl Daemon {
    /// Asks the daemon only if this machine shows a sign of an unusual one, since the queries would
    /// add tens of milliseconds to every `abg fetch`.
    pub async fn detect() -> Result<Self, Failure> {
        let has_snap = Path::new(SNAP_DATA_DIRECTORY).exists();
        if uses_default_socket() && !has_snap && !is_selinux_enabled() {
            return Ok(Self::default());
        }
        Self::query(&connect()?).await
    }

    pub async fn query(client: &Docker) -> Result<Self, Failure> {
        let (info, version) = tokio::join!(client.info(), client.version());
        let kernel_release = fs::read_to_string("/proc/sys/kernel/osrelease").unwrap_or_default();
        Ok(Self::new(allow_refusal(info)?, allow_refusal(version)?, kernel_release.trim()))
    }

    fn new(info: SystemInfo, version: SystemVersion, local_kernel_release: &str) -> Self {
        let mut components = version.components.iter().flatten();
        let mut security_options = info.security_options.iter().flatten();
        let operating_system = info.operating_system.unwrap_or_default();
        // Under WSL 2, Docker Desktop shares the kernel with the user's distribution.
        let has_other_kernel = match info.kernel_version {
            Some(release) => release != local_kernel_release,
            None => operating_system == "Docker Desktop",
        };
        let limits = [
            ("memory_mib", info.memory_limit),
            ("cpus", info.cpu_cfs_quota),
            ("pids", info.pids_limit),
        ];
        let ignored_limits = limits.iter().filter(|(_, is_supported)| *is_supported == Some(false));
        Self {
            is_podman: components.any(|component| component.name.starts_with("Podman")),
            applies_selinux_labels: security_options.any(|option| option == "name=selinux"),
            is_snap: info.docker_root_dir.is_some_and(|it| it.starts_with(SNAP_DATA_DIRECTORY)),
            virtual_machine: has_other_kernel.then_some(operating_system),
            ignored_limits: ignored_limits.map(|(name, _)| *name).collect(),
        }
    }

    /// Fails, with the cause and the remedy, if no step can work on this daemon.
    pub fn require_usable(&self) -> Result<(), Failure> {
        let unusable = |evidence: &str, detail: String| {
            Err(Failure::new(Reason::EngineUnavailable, evidence).with_detail(detail))
        };
        if self.is_snap {
            let detail = "Docker is installed as a snap. Its AppArmor profile forbids containers with \
                          no-new-privileges, and its private /tmp hides the gate's socket. Install \
                          docker.io, Docker CE or Podman instead, or set ABG_RUNTIME=process.";
            return unusable("Docker is a snap", detail.to_owned());
        }
        if let Some(operating_system) = &self.virtual_machine {
            let detail = format!(
                "The Docker daemon ({operating_system}) runs in a virtual machine or on another \
                 host, so its containers cannot connect to the gate's socket. Run abg there too \
                 with `docker compose up`, select a local daemon with `docker context use \
                 default`, or set ABG_RUNTIME=process."
            );
            return unusable("the daemon runs on another kernel", detail);
        }
        Ok(())
    }

    /// Returns the subject and the text of each way in which the daemon weakens the isolation.
    pub fn list_warnings(&self) -> Vec<(&'static str, String)> {
        let mut warnings = Vec::new();
        if self.applies_selinux_labels {
            let text = "Providers run with label=disable, because SELinux forbids a labelled \
                        container to connect to the gate's socket. Their other restrictions apply.";
            warnings.push(("SELinux", text.to_owned()));
        }
        // Podman reports these for its own cgroup, which need not be the parent of a container's.
        if !self.ignored_limits.is_empty() && !self.is_podman {
            let text = format!(
                "The daemon cannot enforce {}. A rootless daemon needs cgroup v2, with the \
                 controllers delegated to its user.",
                self.ignored_limits.join(", ")
            );
            warnings.push(("limits", text));
        }
        warnings
    }
}

/// The kernel registers this file system only if SELinux is enabled. A container sees that too.
pub fn is_selinux_enabled() -> bool {
    fs::read_to_string("/proc/filesystems").is_ok_and(|names| names.contains("selinuxfs"))
}

/// A proxy in front of the socket may allow only the routes for containers and images.
fn allow_refusal<T: Default>(response: Result<T, Error>) -> Result<T, Failure> {
    match response {
        Err(Error::DockerResponseServerError { .. }) => Ok(T::default()),
        response => response.map_err(convert_error),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn parse_daemon(info: Value, local_kernel_release: &str) -> Daemon {
        let info = serde_json::from_value(info).unwrap();
        Daemon::new(info, SystemVersion::default(), local_kernel_release)
    }

    #[test]
    fn stock_docker_equals_the_default() {
        let info = json!({
            "KernelVersion": "6.8.0", "OperatingSystem": "Ubuntu 24.04", "MemoryLimit": true,
            "DockerRootDir": "/var/lib/docker", "SecurityOptions": ["name=apparmor"],
        });
        assert_eq!(parse_daemon(info, "6.8.0"), Daemon::default());
    }

    #[test]
    fn docker_desktop_is_usable_only_on_its_own_kernel() {
        let info =
            json!({"KernelVersion": "6.10.14-linuxkit", "OperatingSystem": "Docker Desktop"});
        assert!(parse_daemon(info.clone(), "6.10.14-linuxkit").require_usable().is_ok());
        assert!(parse_daemon(info, "6.8.0").require_usable().is_err());
    }

    #[test]
    fn warns_of_ignored_limits() {
        let info = json!({"MemoryLimit": false, "CpuCfsQuota": true, "PidsLimit": false});
        let warnings = parse_daemon(info, "6.8.0").list_warnings();
        assert!(warnings[0].1.contains("cannot enforce memory_mib, pids."), "{warnings:?}");
    }
}
