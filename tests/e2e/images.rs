//! The one-shot image, an operator's image, and what `abg` says when something is missing.

use std::fs;
use std::os::unix::fs::{MetadataExt, chown};
use std::process::Command;

use abg_tests::engine::{EngineRelay, base_image, docker, image, succeed};
use abg_tests::lab::{challenge, dynamic};
use abg_tests::{Fetched, Lab, Run, Runtime, checkout, on_each_runtime};

/// `docker run --rm OPTIONS abg-one-shot ARGUMENTS`, in reach of the lab.
fn one_shot(lab: &Lab, options: &[&str], arguments: &[&str]) -> Run {
    let mut command = Command::new("docker");
    command.args(["run", "--rm", "--network", "host", "--volume"]);
    command.arg(format!("{0}:{0}:ro", lab.ca_file().display()));
    for (name, value) in lab.settings() {
        command.args(["--env", &format!("{name}={value}")]);
    }
    command.args(options).arg(image("one-shot")).args(arguments).output().unwrap().into()
}

/// A `docker run` option under which the kernel seems to have neither namespaces nor Landlock.
fn build_no_landlock_option() -> String {
    format!("--security-opt=seccomp={}", checkout().join("tests/no-landlock.json").display())
}

fn one_shot_fetch(lab: &Lab, options: &[&str], url: &str) -> Fetched {
    let run = one_shot(lab, options, &[url, "--format", "markdown"]);
    Fetched(serde_json::from_str(&run.stdout).unwrap_or_else(|_| panic!("{run:?}")))
}

#[test]
fn the_one_shot_image_renders_a_page_as_its_own_user_and_as_root() {
    if !Runtime::Docker.is_tested() {
        return;
    }
    let lab = Lab::start();
    for user in [&[][..], &["--user", "0"]] {
        let result = one_shot_fetch(&lab, user, &lab.https_url(dynamic::APP.path));
        result.assert_delivered("browser", dynamic::APP.text);
        assert_eq!(result["attempts"][1]["runtime"], "process-landlock");
    }
}

#[test]
fn the_one_shot_image_keeps_a_clearance_in_the_caller_s_folder() {
    if !Runtime::Docker.is_tested() {
        return;
    }
    let lab = Lab::start();
    let folder = tempfile::tempdir().unwrap();
    if nix::unistd::geteuid().is_root() {
        chown(&folder, Some(4321), Some(4321)).unwrap();
    }
    let user = fs::metadata(&folder).unwrap().uid().to_string();
    let volume = format!("{}:/sessions", folder.path().display());
    let options = ["--user", &user, "--volume", &volume, "--env", "ABG_SESSION_DIR=/sessions"];
    let url = lab.https_url("/challenge/cookie");

    one_shot_fetch(&lab, &options, &url).assert_delivered("browser", challenge::CONTENT);
    let again = one_shot_fetch(&lab, &options, &url);
    again.assert_delivered("http", challenge::CONTENT);
    assert_eq!(again["attempts"][0]["session_reused"], true);
}

#[test]
fn an_unconfined_step_gets_a_login_only_by_the_setting() {
    if !Runtime::Docker.is_tested() {
        return;
    }
    let lab = Lab::start();
    let script = r#"echo id=member | abg login import work --domain "$0" >&2
        abg "$0" --profile work
        ABG_UNCONFINED_LOGINS=1 abg "$0" --profile work"#;
    let options = [&build_no_landlock_option(), "--entrypoint", "sh"];
    let run = one_shot(&lab, &options, &["-c", script, &lab.url("/hello.html")]);
    let results: Vec<_> = run.stdout.lines().map(|line| Fetched(line.parse().unwrap())).collect();
    results[0].assert_failed("environment_error", "sandbox_unavailable");
    assert!(results[1].ok(), "{run:?}");
    let [only] = &lab.requests()[..] else { panic!("{run:?}") };
    assert_eq!(only.header("cookie"), Some("id=member"));
}

#[test]
fn the_example_provider_answers_raw_and_abg_does_the_reading() {
    if !Runtime::Docker.is_tested() {
        return;
    }
    let example = image("example");
    let mut build = Command::new("docker");
    build.args(["build", "--quiet", "--network", "host", "--tag", &example]);
    build.args(["--build-arg", &format!("BASE={}", base_image())]);
    build.args(["--build-arg", &format!("STOCK={}", image("provider-http"))]);
    succeed(build.arg(checkout().join("images/example")));

    let lab = Lab::start();
    let abg = lab.abg().on(Runtime::Docker).env("ABG_PROVIDER_HTTP_IMAGE", &example);
    let result = abg.fetch(&lab.https_url("/hello.html"), &["--format", "markdown"]);
    result.assert_delivered("http", "# Hello from the lab");
    assert!(lab.requests()[0].header("user-agent").unwrap().starts_with("python-requests"));
    abg.fetch(&lab.url("/status/404"), &[]).assert_failed("content_mismatch", "not_found");
    abg.fetch(&lab.denied_url("/"), &[]).assert_failed("connection_error", "address_denied");

    let export = abg.write("cookie.txt", "id=member");
    let url = lab.url("/hello.html");
    succeed(abg.command(&["login", "import", "work", "--domain", &url]).arg(export));
    let signed_in = abg.fetch(&url, &["--profile", "work"]);
    signed_in.assert_failed("environment_error", "unsupported");
    assert!(signed_in["detail"].as_str().unwrap().contains("not list `stdin`"), "{signed_in}");
}

#[test]
fn a_missing_engine_or_an_unfit_image_is_named_and_auto_does_without() {
    if !Runtime::Docker.is_tested() {
        return;
    }
    let lab = Lab::start();
    let url = lab.url("/hello.html");
    let relay = EngineRelay::start(&lab);
    relay.set_down(true);
    for (name, value, reason, cause) in [
        ("DOCKER_HOST", relay.host(), "engine_unavailable", "ABG_RUNTIME=process"),
        ("ABG_IMAGE_TAG", "never-built".to_owned(), "image_missing", "images/build"),
        ("ABG_PROVIDER_HTTP_IMAGE", base_image(), "unsupported", "abg.protocol=1"),
    ] {
        let abg = lab.abg().on(Runtime::Docker).env(name, value);
        let result = abg.fetch(&url, &[]);
        result.assert_failed("environment_error", reason);
        assert!(result["detail"].as_str().unwrap().contains(cause), "{result}");
        let doctor = abg.run(&["doctor"]);
        assert!(doctor.code == Some(1) && doctor.stdout.contains(cause), "{doctor:?}");

        let auto = abg.without_env("ABG_RUNTIME").fetch(&url, &[]);
        assert!(auto.ok() && auto["attempts"][0]["runtime"] == "process", "{auto}");
    }
    let auto = lab.abg().without_env("ABG_RUNTIME").fetch(&url, &[]);
    assert_eq!(auto["attempts"][0]["runtime"], "docker");
}

#[test]
fn doctor_runs_every_provider() {
    on_each_runtime(|_, abg| {
        let run = abg.run(&["doctor"]);
        assert_eq!((run.code, run.stdout.matches("\n  ok ").count()), (Some(0), 3), "{run:?}");
    });
}

#[test]
fn doctor_names_a_missing_browser() {
    let lab = Lab::start();
    let abg = lab.abg();
    let home = abg.home().to_owned();
    let run = abg.env("PATH", home).run(&["doctor"]);
    assert!(run.code == Some(1) && run.stdout.contains("apt install chromium"), "{run:?}");
}

#[test]
fn doctor_says_when_steps_are_unconfined() {
    if Runtime::Docker.is_tested() {
        let options = ["run", "--rm", "--network", "none", "--env", "ABG_BROWSER_ENABLED=0"];
        let report = docker(
            &[&options[..], &[&build_no_landlock_option(), &image("one-shot"), "doctor"]].concat(),
        );
        assert!(report.contains("Steps are not isolated (creating a user namespace"), "{report}");
    }
}
