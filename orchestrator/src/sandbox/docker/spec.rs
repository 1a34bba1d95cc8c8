//! The hardening of a provider's container.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use abg_init::NOBODY;
use bollard::models::{ContainerCreateBody, HostConfig, HostConfigLogConfig, Mount, MountType};

use super::daemon::Daemon;
use super::sweep;
use crate::gate::{CA_FILE, Gate, SOCKET};
use crate::sandbox::launch::{Launch, SCRATCH_BYTES};
use crate::settings::Settings;

const GATE_MOUNT: &str = "/run/abg";
/// Podman mounts a writable, executable tmpfs on each of these in a read-only container.
const PODMAN_TMPFS_PATHS: [&str; 2] = ["/run", "/var/tmp"];
/// The kernel's usual period. A quota, unlike `NanoCpus`, may exceed the machine's cores.
const CPU_PERIOD_MICROS: i64 = 100_000;

pub fn container(
    launch: &Launch,
    settings: &Settings,
    gate: &Gate,
    daemon: &Daemon,
    seccomp_option: String,
) -> ContainerCreateBody {
    let (mount, folder) = gate_mount(settings, gate);
    let variables = launch.variables(settings, &folder.join(SOCKET), &folder.join(CA_FILE));
    let variables = variables.iter().map(|(name, value)| format!("{name}={value}"));
    let provider = settings.provider(launch.kind);
    let memory = (provider.memory_mib << 20).cast_signed();
    let scratch = format!("mode=1777,noexec,nosuid,nodev,size={SCRATCH_BYTES}");
    let mut tmpfs = HashMap::from([("/tmp".to_owned(), scratch)]);
    if daemon.is_podman {
        tmpfs.extend(PODMAN_TMPFS_PATHS.map(|path| (path.to_owned(), "ro,noexec".to_owned())));
    }
    let mut security_options = vec!["no-new-privileges".to_owned(), seccomp_option];
    if daemon.applies_selinux_labels {
        security_options.push("label=disable".to_owned());
    }
    let host = HostConfig {
        network_mode: Some("none".to_owned()),
        readonly_rootfs: Some(true),
        cap_drop: Some(vec!["ALL".to_owned()]),
        security_opt: Some(security_options),
        ipc_mode: Some("private".to_owned()),
        memory: Some(memory),
        memory_swap: Some(memory),
        cpu_period: Some(CPU_PERIOD_MICROS),
        cpu_quota: Some((provider.cpus * CPU_PERIOD_MICROS as f64) as i64),
        pids_limit: Some(provider.pids.cast_signed()),
        tmpfs: Some(tmpfs),
        mounts: Some(vec![mount]),
        log_config: Some(HostConfigLogConfig { typ: Some("none".to_owned()), config: None }),
        auto_remove: Some(true),
        init: Some(false),
        runtime: provider.oci_runtime.clone(),
        ..Default::default()
    };
    ContainerCreateBody {
        // By id, so that it is the very image whose labels were checked.
        image: Some(launch.image.id.clone()),
        user: Some(format!("{NOBODY}:{NOBODY}")),
        env: Some(std::iter::once("HOME=/tmp".to_owned()).chain(variables).collect()),
        labels: Some(sweep::labels(launch)),
        // `NetworkMode` is the guarantee. This halves the time to start.
        network_disabled: Some(true),
        // Together: stdin ends when the orchestrator's connection does.
        open_stdin: Some(true),
        stdin_once: Some(true),
        host_config: Some(host),
        ..Default::default()
    }
}

/// The mount, and where the gate's folder is then found. Older engines mount volumes only whole.
pub fn gate_mount(settings: &Settings, gate: &Gate) -> (Mount, PathBuf) {
    let (typ, source, inside) = match find_gate_volume(settings, gate) {
        Some((volume, inside)) => (MountType::VOLUME, volume.to_owned(), inside),
        None => (MountType::BIND, gate.folder().display().to_string(), Path::new("")),
    };
    let mount = Mount {
        typ: Some(typ),
        source: Some(source),
        target: Some(GATE_MOUNT.to_owned()),
        read_only: Some(true),
        ..Default::default()
    };
    (mount, Path::new(GATE_MOUNT).join(inside))
}

/// Returns the volume that holds the gate's directory, if any, and the directory's path in it.
pub fn find_gate_volume<'a>(settings: &'a Settings, gate: &'a Gate) -> Option<(&'a str, &'a Path)> {
    let relative_path = gate.folder().strip_prefix(settings.gate_dir.as_ref()?).ok()?;
    Some((settings.gate_volume.as_deref()?, relative_path))
}
