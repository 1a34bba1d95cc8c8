//! `compose.yaml` as it is shipped, on this checkout's images.

use std::fs;
use std::io::ErrorKind;
use std::net::Ipv4Addr;
use std::process::Command;

use abg_tests::engine::{docker, image_tag, inspect, socket, succeed};
use abg_tests::footprint::Process;
use abg_tests::lab::{challenge, dynamic};
use abg_tests::{Fetched, Lab, Runtime, checkout, wait_until};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::net::{TcpListener, TcpStream};

const HOST: &str = "host.docker.internal";

/// A folder with `compose.yaml`. Whatever runs from it is taken down when this is dropped.
struct Project {
    name: String,
    folder: TempDir,
    compose: String,
}

/// Returns the Compose command, unless its tests are skipped.
fn find_compose() -> Option<String> {
    let compose = std::env::var("ABG_TEST_COMPOSE").unwrap_or_else(|_| "docker compose".into());
    (Runtime::Docker.is_tested() && compose != "0").then_some(compose)
}

impl Project {
    /// Starts the gateway with `extra_settings` in its `.env`.
    fn start(compose: String, name_suffix: &str, pool_size: usize, extra_settings: &str) -> Self {
        let name = format!("abg-test-{}-{name_suffix}", std::process::id());
        let project = Self { name, folder: tempfile::tempdir().unwrap(), compose };
        let directory = project.folder.path();
        fs::copy(checkout().join("compose.yaml"), directory.join("compose.yaml")).unwrap();
        let mut settings = format!(
            "ABG_PORT=0\nABG_IMAGE_TAG={}\nABG_DOCKER_SOCKET={}\n{extra_settings}",
            image_tag(),
            socket()
        );
        for provider in ["HTTP", "BROWSER", "STEALTH"] {
            settings += &format!("ABG_PROVIDER_{provider}_WARM={pool_size}\n");
        }
        fs::write(directory.join(".env"), settings).unwrap();
        project.run(&["up", "--no-build", "--wait", "gateway"]);
        project
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut words = self.compose.split(' ');
        let mut command = Command::new(words.next().unwrap());
        command.args(words).args(["--project-name", &self.name]).args(arguments);
        command.current_dir(&self.folder);
        command
    }

    #[track_caller]
    fn run(&self, arguments: &[&str]) -> String {
        succeed(&mut self.command(arguments))
    }

    /// Copies the token with the manual's own line, and gives what `abg-fetch` then prints.
    fn fetch_as_the_manual_says(&self, address: &str, url: &str) -> String {
        let manual = include_str!("../../docs/api.md");
        let line = manual.lines().find(|line| line.contains("gateway abg token")).unwrap();
        // The line's home is this folder, and Compose keeps its own, where its plug-in may be.
        let compose = format!(r#"HOME="$1" {} --project-name {}"#, self.compose, self.name);
        let script = format!(r#"{} && "$0" "$2""#, line.replace("docker compose", &compose));
        let mut shell = Command::new("sh");
        shell.args(["-c", &script]).arg(checkout().join("scripts/abg-fetch"));
        shell.arg(std::env::var_os("HOME").unwrap_or_default()).arg(url).current_dir(&self.folder);
        for name in ["XDG_CONFIG_HOME", "ABG_TOKEN", "ABG_TOKEN_FILE"] {
            shell.env_remove(name);
        }
        succeed(shell.env("HOME", self.folder.path()).env("ABG_URL", format!("http://{address}")))
    }

    /// The gateway, and every provider: they all mount the gate's volume.
    fn containers(&self) -> usize {
        let filter = format!("volume={}_gate", self.name);
        docker(&["ps", "--all", "--quiet", "--filter", &filter]).lines().count()
    }
}

impl Drop for Project {
    fn drop(&mut self) {
        let _ = self.command(&["down", "--volumes"]).output();
    }
}

/// Offers the lab on the address that containers know as this machine's, and gives the port.
fn offer_to_containers(lab: &Lab) -> u16 {
    let format = "{{(index .IPAM.Config 0).Subnet}}";
    let subnet = docker(&["network", "inspect", "bridge", "--format", format]);
    let first = subnet.split('/').next().unwrap().parse::<Ipv4Addr>().unwrap();
    let bridge = Ipv4Addr::from_bits(first.to_bits() | 1);
    let listener = lab.block_on(TcpListener::bind((bridge, 0))).unwrap();
    let (port, lab_port) = (listener.local_addr().unwrap().port(), lab.ports.http);
    lab.spawn(async move {
        while let Ok((mut client, _)) = listener.accept().await {
            tokio::spawn(async move {
                let mut site = TcpStream::connect(("127.0.0.1", lab_port)).await?;
                tokio::io::copy_bidirectional(&mut client, &mut site).await
            });
        }
    });
    port
}

fn serves_the_lab_and_leaves_nothing(pool_size: usize) {
    let Some(compose) = find_compose() else { return };
    let lab = Lab::start();
    let port = offer_to_containers(&lab);
    let settings = format!("ABG_ALLOW_HOSTS={HOST}\nABG_ALLOW_PRIVATE={HOST}:{port}\n");
    let project = Project::start(compose, &pool_size.to_string(), pool_size, &settings);
    let address = project.run(&["port", "gateway", "8765"]);
    assert!(address.starts_with("127.0.0.1:"), "{address}");
    let gateway = inspect(&project.run(&["ps", "--quiet", "gateway"]));
    let gateway = Process(gateway["State"]["Pid"].as_u64().unwrap() as u32);
    assert_eq!(gateway.status("Uid").unwrap(), "10001\t10001\t10001\t10001");
    assert_eq!(gateway.status("CapPrm").unwrap(), "0000000000000000");

    let client = abg_tests::create_client_builder().build().unwrap();
    let send = |request: reqwest::RequestBuilder| -> Value {
        lab.block_on(async { request.send().await?.json().await }).unwrap()
    };
    let token = project.run(&["exec", "-T", "gateway", "abg", "token", "--admin"]);
    for (path, provider, text) in [
        ("/hello.html", "http", "Hello from the lab"),
        (dynamic::APP.path, "browser", dynamic::APP.text),
        ("/challenge/stealth-only", "stealth", challenge::CONTENT),
    ] {
        wait_until(|| {
            let status =
                send(client.get(format!("http://{address}/api/status")).bearer_auth(&token));
            status["providers"][provider]["ready"] == pool_size
        });
        let request = json!({"url": format!("http://{HOST}:{port}{path}"), "budget_ms": 90_000});
        let request = client.post(format!("http://{address}/v1/fetch")).json(&request);
        let result = Fetched(send(request.bearer_auth(&token)));
        result.assert_delivered(provider, text);
        let last = result["attempts"].as_array().unwrap().last().unwrap();
        assert!(last["runtime"] == "docker" && last["warm"] == (pool_size > 0), "{result}");
    }

    let hello = format!("http://{HOST}:{port}/hello.html");
    assert!(project.fetch_as_the_manual_says(&address, &hello).contains("Hello from the lab"));

    if pool_size == 0 {
        let report = project.run(&["exec", "-T", "gateway", "abg", "doctor", "--containment"]);
        assert!(!report.contains("FAILED") && report.contains("not installed"), "{report}");
    }

    wait_until(|| project.containers() == 1 + 3 * pool_size);
    project.run(&["down"]);
    assert_eq!(project.containers(), 0);
}

#[test]
fn with_pools_on() {
    serves_the_lab_and_leaves_nothing(1);
}

#[test]
fn with_pools_at_0() {
    serves_the_lab_and_leaves_nothing(0);
}

/// A Docker network whose bridge gives the host an address that the gate takes for a public one.
struct PublicBridge {
    name: String,
    host_address: Ipv4Addr,
}

impl PublicBridge {
    fn create() -> Self {
        // A subnet for each process, since another checkout's tests may share the daemon.
        let subnet = Ipv4Addr::new(192, 88, 98, (std::process::id() % 64 * 4) as u8);
        let host_address = Ipv4Addr::from_bits(subnet.to_bits() + 1);
        let name = format!("abg-test-{}-public", std::process::id());
        let options = [format!("--subnet={subnet}/30"), format!("--gateway={host_address}")];
        docker(&["network", "create", &options[0], &options[1], &name]);
        Self { name, host_address }
    }
}

impl Drop for PublicBridge {
    fn drop(&mut self) {
        let _ = Command::new("docker").args(["network", "rm", &self.name]).output();
    }
}

#[test]
fn refuses_public_address_of_host() {
    let Some(compose) = find_compose() else { return };
    let project = Project::start(compose, "host", 0, "");
    // After the gateway's start, as when DHCP assigns a new address.
    let bridge = PublicBridge::create();
    let listener = std::net::TcpListener::bind((bridge.host_address, 0)).unwrap();
    listener.set_nonblocking(true).unwrap();

    let url = format!("http://{}/", listener.local_addr().unwrap());
    let fetch = ["exec", "-T", "gateway", "abg", "fetch", &url, "--mode", "http"];
    let output = project.command(&fetch).output().unwrap();
    let result = Fetched(serde_json::from_slice(&output.stdout).unwrap());
    result.assert_failed("connection_error", "address_denied");
    assert!(result["detail"].as_str().unwrap().contains("this machine's own"), "{result}");
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}
