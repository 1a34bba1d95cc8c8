//! Daemons that cannot run here are mocks: `abg` finds them, adapts to them, or names the cause.

use std::fs;
use std::sync::{Arc, Mutex};

use abg_tests::{Abg, Lab, Runtime};
use axum::http::StatusCode;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tokio::net::UnixListener;

/// A daemon that has every image, and cannot see the source of any bind mount.
struct MockDaemon {
    host: String,
    container_specs: Arc<Mutex<Vec<Value>>>,
}

impl MockDaemon {
    fn start(lab: &Lab, abg: &Abg, info: Value) -> Self {
        let container_specs = Arc::<Mutex<Vec<Value>>>::default();
        let recorded_specs = container_specs.clone();
        let create_container = async move |Json(spec): Json<Value>| {
            let source = spec["HostConfig"]["Mounts"][0]["Source"].as_str().unwrap();
            let message = format!("bind source path does not exist: {source}");
            recorded_specs.lock().unwrap().push(spec);
            (StatusCode::BAD_REQUEST, Json(json!({"message": message})))
        };
        let image =
            json!({"Config": {"Labels": {"abg.protocol": "1"}, "Entrypoint": ["abg-init"]}});
        let router = Router::new()
            .route("/info", get(Json(info)))
            .route("/images/{name}/json", get(Json(image)))
            .route("/containers/create", post(create_container));
        let socket = abg.home().join("daemon.sock");
        let listener = lab.block_on(async { UnixListener::bind(&socket).unwrap() });
        lab.spawn(async { axum::serve(listener, router).await.unwrap() });
        Self { host: format!("unix://{}", socket.display()), container_specs }
    }
}

/// Checks that `doctor` prints `expected_texts` for a daemon that the current context names, and
/// that the `auto` runtime does without that daemon.
#[track_caller]
fn assert_unusable(info: Value, expected_texts: [&str; 2]) {
    let lab = Lab::start();
    let abg = lab.abg().without_env("DOCKER_HOST").env("ABG_BROWSER_ENABLED", "0");
    let daemon = MockDaemon::start(&lab, &abg, info);
    let context_directory =
        format!(".docker/contexts/meta/{}", hex::encode(Sha256::digest("mock")));
    fs::create_dir_all(abg.home().join(&context_directory)).unwrap();
    let context = json!({"Name": "mock", "Endpoints": {"docker": {"Host": daemon.host}}});
    abg.write(&format!("{context_directory}/meta.json"), context.to_string());
    abg.write(".docker/config.json", r#"{"currentContext": "mock"}"#);

    let abg = abg.on(Runtime::Docker);
    let report = abg.run(&["doctor"]);
    assert_eq!(report.code, Some(1), "{report:?}");
    assert!(expected_texts.iter().all(|text| report.stdout.contains(text)), "{report:?}");
    let result = abg.without_env("ABG_RUNTIME").fetch(&lab.url("/hello.html"), &[]);
    assert!(result.ok() && result["attempts"][0]["runtime"] == "process", "{result}");
    assert!(daemon.container_specs.lock().unwrap().is_empty());
}

#[test]
fn diagnoses_docker_desktop() {
    let info = json!({"OperatingSystem": "Docker Desktop", "KernelVersion": "6.10.14-linuxkit"});
    assert_unusable(info, ["(Docker Desktop) runs in a virtual machine", "docker compose up"]);
}

#[test]
fn diagnoses_snap() {
    let info = json!({"DockerRootDir": "/var/snap/docker/common/var-lib-docker"});
    assert_unusable(info, ["installed as a snap", "Install docker.io"]);
}

/// Returns the report of `doctor`, and the security options of the container that it asked for.
fn run_doctor(info: Value) -> (String, Vec<Value>) {
    let lab = Lab::start();
    let abg = lab.abg().on(Runtime::Docker).env("ABG_BROWSER_ENABLED", "0");
    let daemon = MockDaemon::start(&lab, &abg, info);
    let report = abg.env("DOCKER_HOST", &daemon.host).run(&["doctor"]);
    let specs = daemon.container_specs.lock().unwrap();
    (report.stdout, specs[0]["HostConfig"]["SecurityOpt"].as_array().unwrap().clone())
}

#[test]
fn disables_label_only_under_selinux() {
    for (option, is_expected) in [("name=selinux", true), ("name=apparmor", false)] {
        let (report, options) = run_doctor(json!({"SecurityOptions": [option]}));
        assert_eq!(options.contains(&json!("label=disable")), is_expected, "{option}");
        assert_eq!(report.contains("warning  SELinux"), is_expected, "{report}");
    }
}

#[test]
fn diagnoses_gate_directory_that_daemon_cannot_see() {
    let (report, _) = run_doctor(json!({}));
    assert!(report.contains("does not exist") && report.contains("set ABG_GATE_DIR"), "{report}");
}
