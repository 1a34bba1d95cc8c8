//! Finds the socket of the Docker daemon, or of Podman's service, which has the same API.

use std::path::Path;

use abg_protocol::{Failure, Reason};
use bollard::Docker;
use bollard::errors::Error;

const DEFAULT_HOST: &str = "unix:///var/run/docker.sock";

/// A client is only an address, so making one for each use is free, and survives any restart. It
/// names no API version, which spares a round trip: the daemon then speaks its own.
pub fn connect() -> Result<Docker, Failure> {
    let has_no_docker = is_default_host() && !has_default_socket();
    let client = if has_no_docker {
        Docker::connect_with_podman_defaults()
    } else {
        Docker::connect_with_unix_defaults()
    };
    client.map_err(convert_error)
}

/// Whether [`connect`] uses `/var/run/docker.sock`.
pub fn uses_default_socket() -> bool {
    is_default_host() && has_default_socket()
}

/// Whether neither `DOCKER_HOST` nor the current Docker context names another socket.
fn is_default_host() -> bool {
    bollard::context::resolve_host(DEFAULT_HOST).is_ok_and(|host| host == DEFAULT_HOST)
}

fn has_default_socket() -> bool {
    Path::new(DEFAULT_HOST.trim_prefix("unix://")).exists()
}

pub fn convert_error(error: Error) -> Failure {
    if let Error::DockerResponseServerError { message, .. } = error {
        return Failure::new(Reason::SandboxUnavailable, format!("the engine says: {message}"));
    }
    let cause = anyhow::Error::new(error).root_cause().to_string();
    let selinux_advice = if super::daemon::is_selinux_enabled() {
        " Under SELinux, a container that mounts the socket needs `--security-opt label=disable`."
    } else {
        ""
    };
    let detail = format!(
        "The Docker engine cannot be reached ({cause}). Start it and join the group that owns its \
         socket, or set ABG_RUNTIME=process. For Podman, run `systemctl --user enable --now \
         podman.socket`.{selinux_advice}"
    );
    Failure::new(Reason::EngineUnavailable, cause).with_detail(detail)
}
