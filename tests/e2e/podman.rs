//! A Podman service of the test's own, with the newest runc. `scripts/test` installs both into the
//! directory that `ABG_TEST_PODMAN` names.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use abg_tests::engine::{image, image_tag, succeed};
use abg_tests::footprint::Process;
use abg_tests::lab::{self, dynamic};
use abg_tests::{Abg, Fetched, Lab, Runtime, binary, wait_until};
use nix::sys::signal::Signal;
use serde_json::Value;
use tempfile::TempDir;

use crate::kills::{assert_killed, start_endless_fetch};

struct Podman {
    prefix: PathBuf,
    /// Its `HOME` and `XDG_RUNTIME_DIR`. The path must be short, for the sockets in it.
    home: TempDir,
    storage: TempDir,
    service: Option<Child>,
}

impl Podman {
    fn start(prefix: PathBuf) -> Self {
        let home = tempfile::tempdir().unwrap();
        let storage = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let config_directory = home.path().join(".config/containers");
        fs::create_dir_all(&config_directory).unwrap();
        fs::create_dir(home.path().join("podman")).unwrap();
        let policy = r#"{"default": [{"type": "insecureAcceptAnything"}]}"#;
        fs::write(config_directory.join("policy.json"), policy).unwrap();
        let (helpers, runc) = (prefix.join("lib/podman"), prefix.join("bin/runc"));
        let config = format!(
            "[engine]\ncgroup_manager = 'cgroupfs'\nevents_logger = 'file'\nlock_type = 'file'\n\
             helper_binaries_dir = [{helpers:?}]\nruntime = 'runc'\nruntimes.runc = [{runc:?}]\n\
             conmon_path = [{:?}]\n[network]\nnetwork_config_dir = {:?}",
            prefix.join("bin/conmon"),
            home.path().join("networks")
        );
        fs::write(home.path().join("containers.conf"), config).unwrap();

        let mut podman = Self { prefix, home, storage, service: None };
        let mut service =
            podman.create_command(&["--log-level=fatal", "system", "service", "--time=0"]);
        podman.service = Some(service.arg(podman.get_host()).spawn().unwrap());
        let images = ["provider-http", "provider-browser", "gateway"].map(image);
        let archive = podman.storage.path().join("images.tar");
        succeed(Command::new("docker").args(["save", "--output"]).arg(&archive).args(images));
        succeed(podman.create_command(&["load", "--quiet", "--input"]).arg(archive));
        wait_until(|| podman.get_socket().exists());
        podman
    }

    fn create_command(&self, arguments: &[&str]) -> Command {
        let home = self.home.path();
        let mut command = Command::new(self.prefix.join("bin/podman"));
        command.env("HOME", home).env("CONTAINERS_CONF", home.join("containers.conf"));
        command.env("PODMAN_IGNORE_CGROUPSV1_WARNING", "1").arg("--storage-driver=overlay");
        command.arg("--root").arg(self.storage.path().join("root"));
        command.arg("--runroot").arg(home.join("run")).arg("--tmpdir").arg(home.join("tmp"));
        command.args(arguments);
        command
    }

    #[track_caller]
    fn run(&self, arguments: &[&str]) -> String {
        succeed(&mut self.create_command(arguments))
    }

    fn get_socket(&self) -> PathBuf {
        self.home.path().join("podman/podman.sock")
    }

    fn get_host(&self) -> String {
        format!("unix://{}", self.get_socket().display())
    }

    fn wait_until_empty(&self) {
        wait_until(|| self.run(&["ps", "--all", "--quiet"]).is_empty());
    }
}

impl Drop for Podman {
    fn drop(&mut self) {
        let _ = self.create_command(&["rm", "--all", "--force", "--time=0"]).output();
        if let Some(service) = &mut self.service {
            let _ = service.kill().and_then(|()| service.wait());
        }
        // The storage driver makes its directory a mount point.
        let _ = nix::mount::umount(&self.storage.path().join("root/overlay"));
    }
}

fn check_steps(lab: &Lab, abg: &Abg) {
    let result = abg.fetch(&lab.url("/hello.html"), &[]);
    result.assert_delivered("http", "Hello from the lab");
    assert_eq!(result["attempts"][0]["runtime"], "docker", "{result}");
    let flags = ["--mode", "dynamic", "--budget-ms", "120000"];
    abg.fetch(&lab.url(dynamic::APP.path), &flags).assert_delivered("browser", dynamic::APP.text);
}

/// Compares the filter that runc was given with the shipped profile, and kills the container.
fn check_seccomp_profile_and_kill(podman: &Podman, lab: &Lab, abg: &Abg) {
    let child = start_endless_fetch(lab, abg, "http");
    let container = podman.run(&["ps", "--quiet"]);
    let inspect = |format| podman.run(&["inspect", "--format", format, &container]);
    let oci_config = fs::read_to_string(inspect("{{.OCIConfigPath}}")).unwrap();
    let oci_config: Value = serde_json::from_str(&oci_config).unwrap();
    let profile = serde_json::from_str(include_str!("../../images/seccomp-http.json")).unwrap();
    assert_eq!(list_seccomp_rules(&oci_config["linux"]["seccomp"]), list_seccomp_rules(&profile));
    let init = Process(inspect("{{.State.Pid}}").parse().unwrap());
    assert_eq!(init.status("Seccomp").unwrap(), "2");

    init.signal(Signal::SIGKILL);
    assert_killed(child);
}

fn list_seccomp_rules(profile: &Value) -> Vec<String> {
    let rules = profile["syscalls"].as_array().unwrap().iter();
    let format_rule =
        |rule: &Value| format!("{} {} {}", rule["action"], rule["names"], rule["args"][0]["value"]);
    rules.map(format_rule).chain([profile["defaultAction"].to_string()]).collect()
}

/// With no Docker socket and no `DOCKER_HOST`, `abg` finds the socket of a user's Podman.
fn check_socket_discovery(podman: &Podman, lab: &Lab) {
    let abg = lab.abg().on(Runtime::Docker).without_env("DOCKER_HOST");
    let mut command = abg.program("unshare");
    command.args(["--mount", "sh", "-c", r#"mount -t tmpfs tmpfs /var/run && exec "$@""#, "sh"]);
    command.arg(binary("abg")).args(["fetch", &lab.url("/hello.html")]);
    let output = succeed(command.env("XDG_RUNTIME_DIR", podman.home.path()));
    Fetched(serde_json::from_str(&output).unwrap()).assert_delivered("http", "Hello from the lab");
}

fn check_container_ends_with_abg(podman: &Podman, lab: &Lab, abg: &Abg) {
    let mut child = start_endless_fetch(lab, abg, "http");
    child.kill().and_then(|()| child.wait()).unwrap();
    podman.wait_until_empty();
}

/// Runs the gateway as Compose does: Podman's socket is at Docker's path, and the gate in a volume.
fn check_gateway_container(podman: &Podman, lab: &Lab) {
    let socket = podman.get_socket();
    // The mode that Podman's systemd unit gives it.
    fs::set_permissions(&socket, std::os::unix::fs::PermissionsExt::from_mode(0o660)).unwrap();
    let mut command = podman.create_command(&["run", "--rm", "--pull=never", "--network=host"]);
    command.arg(format!("--volume={}:/var/run/docker.sock", socket.display()));
    command.args(["--volume=gate:/run/abg", "--env=ABG_GATE_VOLUME=gate"]);
    command.args(["--env=ABG_RUNTIME=docker", &format!("--env=ABG_IMAGE_TAG={}", image_tag())]);
    command.arg(format!("--env=ABG_ALLOW_PRIVATE=127.0.0.1:{}", lab.ports.http));
    lab.serve("/page", lab::page("Through the volume."));
    command.args([&image("gateway"), "fetch", &lab.url_on("127.0.0.1", "/page")]);
    let result = Fetched(serde_json::from_str(&succeed(&mut command)).unwrap());
    result.assert_delivered("http", "Through the volume.");
}

/// One test, because loading the images takes most of the time.
#[test]
fn runs_hardened_steps_with_newest_runc() {
    let prefix = std::env::var_os("ABG_TEST_PODMAN").filter(|prefix| Path::new(prefix).is_dir());
    let Some(prefix) = prefix.filter(|_| Runtime::Docker.is_tested()) else { return };
    let podman = Podman::start(prefix.into());
    let lab = Lab::start();
    let abg = lab.abg().without_env("ABG_RUNTIME").env("DOCKER_HOST", podman.get_host());
    // Saves loading a third provider's image.
    let abg = abg.env("ABG_PROVIDER_STEALTH_IMAGE", image("provider-browser"));

    check_steps(&lab, &abg);
    podman.wait_until_empty();
    check_seccomp_profile_and_kill(&podman, &lab, &abg);
    check_container_ends_with_abg(&podman, &lab, &abg);
    check_socket_discovery(&podman, &lab);
    let report = abg.on(Runtime::Docker).run(&["doctor", "--containment"]);
    assert_eq!(report.code, Some(0), "{}{}", report.stdout, report.stderr);
    check_gateway_container(&podman, &lab);
    podman.wait_until_empty();
}
