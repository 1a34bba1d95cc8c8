//! The `process` runtime where the kernel refuses namespaces.

use std::fs::{self, Permissions};
use std::io::{BufRead, BufReader};
use std::mem::DropGuard;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::process::{Child, Command, Stdio};

use abg_tests::engine::succeed;
use abg_tests::lab::dynamic;
use abg_tests::scripted::Scripted;
use abg_tests::{Abg, Fetched, Lab, Run, binary};
use nix::libc::{EFAULT, EPERM, SYS_seccomp};
use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, geteuid};

use crate::browser_executables::write_chromium_wrapper;
use crate::containment::{DENY_SYSCALLS, NO_NAMESPACES, get_ordinary_user_wrapper};

/// As for Chrome on Ubuntu 24.04: Chromium may create its namespaces, and `abg-init` cannot.
const NO_MOUNTS: [&str; 2] = [DENY_SYSCALLS, "mount=EACCES"];
const NO_LANDLOCK: [&str; 2] = [DENY_SYSCALLS, "namespaces=EPERM,landlock_create_ruleset=ENOSYS"];

#[track_caller]
fn fetch_under(abg: &Abg, wrapper: &[&str], url: &str, flags: &[&str]) -> Fetched {
    let mut command = abg.program("env");
    command.args(wrapper).arg(binary("abg")).args(["fetch", url, "--budget-ms", "120000"]);
    let run = Run::from(command.args(flags).output().unwrap());
    Fetched(run.stdout.parse().unwrap_or_else(|_| panic!("{run:?}")))
}

#[track_caller]
fn assert_renders(lab: &Lab, abg: &Abg, wrapper: &[&str], mode: &str, provider: &str) {
    let result = fetch_under(abg, wrapper, &lab.https_url(dynamic::APP.path), &["--mode", mode]);
    result.assert_delivered(provider, dynamic::APP.text);
    assert_eq!(result["attempts"][0]["runtime"], "process-landlock");
}

fn import_login(abg: &Abg, url: &str) {
    let export = abg.write("cookie.txt", "id=member");
    succeed(abg.command(&["login", "import", "work", "--domain", url]).arg(export));
}

fn terminate(mut child: Child) {
    kill(Pid::from_raw(child.id().cast_signed()), Signal::SIGTERM).unwrap();
    child.wait().unwrap();
}

#[test]
fn http_step_runs_with_a_saved_login() {
    let lab = Lab::start();
    let (abg, url) = (lab.abg(), lab.https_url("/hello.html"));
    import_login(&abg, &url);
    let result = fetch_under(&abg, &NO_NAMESPACES, &url, &["--profile", "work"]);
    result.assert_delivered("http", "Hello from the lab");
    assert_eq!(result["attempts"][0]["runtime"], "process-landlock");
    assert_eq!(lab.requests()[0].header("cookie"), Some("id=member"));
}

#[test]
fn browser_steps_run_with_chromium_sandbox_disabled() {
    let lab = Lab::start();
    let abg = lab.abg().env("ABG_BROWSER_SANDBOX", "0");
    assert_renders(&lab, &abg, &NO_NAMESPACES, "dynamic", "browser");
    assert_renders(&lab, &abg, &NO_NAMESPACES, "stealth", "stealth");
}

#[test]
fn browser_steps_run_with_chromium_namespace_sandbox() {
    let lab = Lab::start();
    assert_renders(&lab, &lab.abg(), &NO_MOUNTS, "dynamic", "browser");
    assert_renders(&lab, &lab.abg(), &NO_MOUNTS, "stealth", "stealth");
}

#[test]
fn chromium_sandbox_is_skipped_only_in_place_of_a_setuid_helper() {
    let lab = Lab::start();
    let installation = tempfile::tempdir().unwrap();
    let executable = write_chromium_wrapper(installation.path(), "chrome");
    let abg = lab.abg().env("ABG_BROWSER_EXECUTABLE", executable);
    fetch_under(&abg, &NO_NAMESPACES, &lab.url("/hello.html"), &["--mode", "dynamic"])
        .assert_failed("environment_error", "sandbox_unavailable");

    if !geteuid().is_root() {
        return println!("SKIPPED: only root can create a setuid helper");
    }
    let helper = installation.path().join("chrome-sandbox");
    fs::write(&helper, "").unwrap();
    fs::set_permissions(helper, Permissions::from_mode(0o4755)).unwrap();
    assert_renders(&lab, &abg, &NO_NAMESPACES, "dynamic", "browser");
}

#[test]
fn doctor_names_the_setting_that_disables_chromium_sandbox() {
    let lab = Lab::start();
    let installation = tempfile::tempdir().unwrap();
    let executable = write_chromium_wrapper(installation.path(), "chrome");
    let abg = lab.abg().env("ABG_BROWSER_EXECUTABLE", executable);
    let mut command = abg.program("env");
    let run =
        Run::from(command.args(NO_NAMESPACES).arg(binary("abg")).arg("doctor").output().unwrap());
    assert!(run.code == Some(1) && run.stdout.contains("ABG_BROWSER_SANDBOX=0"), "{run:?}");
}

#[test]
fn browser_with_a_window_connects_to_its_display() {
    let mut command = Command::new("Xvfb");
    command.args(["-displayfd", "1", "-nolisten", "tcp"]).stdout(Stdio::piped());
    let mut server = DropGuard::new(command.spawn().unwrap(), terminate);
    let display_number = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap();
    let lab = Lab::start();
    let abg = lab.abg().env("DISPLAY", format!(":{}", display_number.unwrap()));
    let abg = abg.env("ABG_BROWSER_HEADLESS", "0").env("ABG_BROWSER_SANDBOX", "0");
    assert_renders(&lab, &abg, &NO_NAMESPACES, "dynamic", "browser");
}

#[test]
fn provider_cannot_affect_files_or_processes_of_its_own_user() {
    let lab = Lab::start();
    let scripted = Scripted::new(lab.abg());
    let user_wrapper = get_ordinary_user_wrapper(&scripted.abg);
    let run_as_user = |script: &str| {
        let mut command = scripted.abg.program("env");
        command.args(user_wrapper).args(["sh", "-c", script]).stdout(Stdio::piped());
        command.spawn().unwrap()
    };
    let script = "umask 077; echo secret >key; echo created; exec sleep 600";
    let mut sibling = DropGuard::new(run_as_user(script), terminate);
    BufReader::new(sibling.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let (pid, key) = (sibling.id(), scripted.abg.home().join("key"));

    // seccomp(2) gets a null program, so EFAULT shows that the kernel executed the call.
    let script = format!(
        r#"key={key:?}
        try() {{ "${{@:2}}" >/dev/null && echo "$1"; }}
        try read cat "$key"
        chmod 644 "$key"
        try touch touch -c -d 2001-01-01 "$key"
        try truncate perl -e 'truncate($ARGV[0], 0) or exit 1' "$key"
        try link ln "$key" link
        try remove rm "$key"
        try cmdline cat /proc/{pid}/cmdline
        try environ cat /proc/{pid}/environ
        try signal kill -0 {pid}
        try signal-init kill -0 $PPID
        try renice renice -n 19 -p {pid}
        try prlimit prlimit --pid {pid} --core=0
        try datagram perl -e 'socketpair(A, B, 1, 2, 0) or exit 1'
        try other-family perl -e 'socketpair(A, B, 2, 1, 0); exit($! == {EPERM})'
        try listener perl -e 'syscall({SYS_seccomp}, 1, 8, 0); exit($! != {EFAULT})'
        try own-filter perl -e 'syscall({SYS_seccomp}, 1, 0, 0); exit($! != {EFAULT})'
        try own-socketpair perl -e 'socketpair(A, B, 1, 1, 0) or exit 1'
        sleep 600 &
        try own-child kill $!
        try own-file cp /bin/sh copy"#
    );
    let wrapper = [&NO_NAMESPACES, user_wrapper].concat();
    let allowed = scripted.output_of(&wrapper, &script);
    assert_eq!(allowed, "own-filter own-socketpair own-child own-file");
    assert_eq!(fs::read_to_string(&key).unwrap(), "secret\n");
    assert_eq!(key.metadata().unwrap().mode() & 0o777, 0o600);
}

#[test]
fn steps_are_refused_without_landlock_unless_a_setting_allows_them() {
    let lab = Lab::start();
    let (abg, url) = (lab.abg(), lab.url("/hello.html"));
    import_login(&abg, &url);
    let refused = fetch_under(&abg, &NO_LANDLOCK, &url, &[]);
    refused.assert_failed("environment_error", "sandbox_unavailable");
    assert!(refused["detail"].as_str().unwrap().contains("ABG_ALLOW_UNCONFINED=1"), "{refused}");
    assert!(lab.requests().is_empty());

    let abg = abg.env("ABG_ALLOW_UNCONFINED", "1");
    for (wrapper, runtime) in
        [(NO_LANDLOCK, "process-unconfined"), (NO_NAMESPACES, "process-landlock")]
    {
        let result = fetch_under(&abg, &wrapper, &url, &[]);
        assert!(result.ok() && result["attempts"][0]["runtime"] == runtime, "{result}");
    }
    fetch_under(&abg, &NO_LANDLOCK, &url, &["--profile", "work"])
        .assert_failed("environment_error", "sandbox_unavailable");

    let abg = abg.without_env("ABG_ALLOW_UNCONFINED").env("ABG_UNCONFINED_LOGINS", "1");
    assert!(fetch_under(&abg, &NO_LANDLOCK, &url, &["--profile", "work"]).ok());
    assert_eq!(lab.requests().last().unwrap().header("cookie"), Some("id=member"));
}
