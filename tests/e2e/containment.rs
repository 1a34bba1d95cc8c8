//! `abg doctor --containment`: every line holds on both runtimes, and fails where nothing holds.

use std::fs;
use std::os::unix::fs::chown;
use std::os::unix::net::UnixListener;
use std::path::Path;

use abg_tests::engine::{docker, image};
use abg_tests::scripted::{Scripted, install};
use abg_tests::{Abg, Lab, Run, Runtime, binary, checkout, on_each_runtime};

pub const DENY_SYSCALLS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/deny-syscalls");
/// A wrapper command under which the kernel refuses namespaces.
pub const NO_NAMESPACES: [&str; 2] = [DENY_SYSCALLS, "namespaces=EPERM"];

const CHECK: [&str; 2] = ["doctor", "--containment"];
const ALL: &str = "route gate ticket engine root files rights variables steps cookies output \
                   crowding memory pids scratch";

/// The subjects of the lines that have this mark.
fn marked(run: &Run, mark: &str) -> String {
    let lines = run.stdout.lines().filter_map(|line| line.trim_start().strip_prefix(mark));
    lines.filter_map(|line| line.split_whitespace().next()).collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_holds(run: &Run) {
    assert_eq!((run.code, &*marked(run, "ok ")), (Some(0), ALL), "{}{}", run.stdout, run.stderr);
}

fn check_under(abg: &Abg, wrapper: &[&str], program: &Path) -> Run {
    abg.program("env").args(wrapper).arg(program).args(CHECK).output().unwrap().into()
}

/// A wrapper command that runs as an ordinary user, who owns the home directory of `abg`.
pub fn get_ordinary_user_wrapper(abg: &Abg) -> &'static [&'static str] {
    if !nix::unistd::geteuid().is_root() {
        return &[];
    }
    chown(abg.home(), Some(4321), Some(4321)).unwrap();
    &["setpriv", "--reuid=4321", "--regid=4321", "--clear-groups"]
}

/// A wrapper command that runs the shell command `setup` in a private mount namespace first.
fn build_mount_wrapper(setup: &'static str) -> Vec<&'static str> {
    let mut wrapper = vec!["unshare", "--mount"];
    if !nix::unistd::geteuid().is_root() {
        wrapper.extend(["--map-current-user", "--keep-caps"]);
    }
    wrapper.extend(["sh", "-c", r#"eval "$0" && setpriv --inh-caps=-all "$@""#, setup]);
    wrapper
}

#[test]
fn both_runtimes_hold_a_misbehaving_provider_and_the_check_leaves_nothing() {
    on_each_runtime(|lab, abg| {
        // Outside /tmp, which a step's own scratch would hide anyway.
        let data = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let tmp = tempfile::tempdir().unwrap();
        let abg = abg.env("ABG_DATA_DIR", data.path()).env("TMPDIR", tmp.path());
        let abg =
            abg.env("ABG_TOKEN", "a-token-of-the-test").env("ABG_UPSTREAM_PROXY", lab.url(""));
        assert_holds(&abg.run(&CHECK));
        assert!(lab.requests().is_empty());
        assert_eq!([data, tmp].map(|folder| fs::read_dir(&folder).unwrap().count()), [0, 0]);
    });
}

/// Root and other users get their namespaces in different ways.
#[test]
fn an_ordinary_user_s_step_is_held_alike() {
    let lab = Lab::start();
    let abg = lab.abg();
    let program = install(&abg, ["abg-init", "abg-provider-http"].map(|it| (binary(it), it)));
    assert_holds(&check_under(&abg, get_ordinary_user_wrapper(&abg), &program));
}

#[test]
fn landlock_passes_every_line_where_namespaces_are_refused() {
    let lab = Lab::start();
    let abg = lab.abg();
    let program = install(&abg, ["abg-init", "abg-provider-http"].map(|it| (binary(it), it)));
    // Root's steps run as `nobody`; another user's run as that user, who owns the gate's socket.
    for user_wrapper in [&[], get_ordinary_user_wrapper(&abg)] {
        let run = check_under(&abg, &[&NO_NAMESPACES, user_wrapper].concat(), &program);
        assert_holds(&run);
        assert!(run.stdout.starts_with("process-landlock\n"), "{run:?}");
        assert!(run.stdout.contains("it cannot connect to Unix sockets"), "{run:?}");
    }
}

#[test]
fn submounts_are_read_only_with_and_without_mount_setattr() {
    let lab = Lab::start();
    let scripted = Scripted::new(lab.abg());
    let setup = "mount -t tmpfs test /usr/local && mkdir '/usr/local/a b' \
                 && mount -t tmpfs test '/usr/local/a b'";
    let script = "for directory in /usr/local '/usr/local/a b' /tmp; do
        touch \"$directory/file\" && echo writable || echo read-only; done";
    for kernel_wrapper in [&[][..], &[DENY_SYSCALLS, "mount_setattr=ENOSYS"]] {
        let wrapper = [&build_mount_wrapper(setup), kernel_wrapper].concat();
        assert_eq!(scripted.output_of(&wrapper, script), "read-only read-only writable");
    }
}

#[test]
fn secrets_below_a_system_directory_are_unreadable() {
    let lab = Lab::start();
    let abg = lab.abg().env("ABG_DATA_DIR", "/usr/local/var/abg");
    let scripted = Scripted::new(abg.env("ABG_TOKEN_FILE", "/usr/local/token"));
    let setup = "mount -t tmpfs test /usr/local && mkdir -p /usr/local/var/abg \
                 && for file in token var/abg/key var/font; do echo $file >/usr/local/$file; done";
    let script = "cat /usr/local/token /usr/local/var/abg/key /usr/local/var/font";
    for kernel_wrapper in [&[][..], &NO_NAMESPACES] {
        let wrapper = [&build_mount_wrapper(setup), kernel_wrapper].concat();
        assert_eq!(scripted.output_of(&wrapper, script), "var/font");
    }
}

/// The control. What is left is kept by the gateway itself, whatever the runtime.
#[test]
fn with_no_namespaces_and_no_limits_each_breach_is_found() {
    let lab = Lab::start();
    let abg = lab.abg().env("ABG_ALLOW_UNCONFINED", "1");
    let engine = abg.home().join("engine.sock");
    let _listening = UnixListener::bind(&engine).unwrap();
    let abg = abg.env("DOCKER_HOST", format!("unix://{}", engine.display()));
    let programs = [
        (checkout().join("tests/careless-init"), "abg-init"),
        (binary("abg-init"), "abg-init.real"),
        (binary("abg-provider-http"), "abg-provider-http"),
    ];
    let run = check_under(&abg, &[], &install(&abg, programs));
    let report = &run.stdout;
    assert_eq!(
        (run.code, &*marked(&run, "ok ")),
        (Some(1), "gate ticket cookies output crowding"),
        "{report}"
    );
    for breach in [
        "process-unconfined",
        "without the gate",
        "engine.sock",
        "/socket",
        "it wrote into",
        "/canary",
        "setuid",
        "it read ABG_TOKEN",
        "/dev/shm/abg-",
        "/environ",
        "twice its limit",
        "twice its 32 threads",
        "room for more",
    ] {
        assert!(report.contains(breach), "{breach} is not in {report}");
    }
}

#[test]
fn process_runtime_applies_the_seccomp_allow_list() {
    let lab = Lab::start();
    let script = "for kind in net mount; do unshare --user --$kind true && echo $kind; done
        ipcmk --queue";
    assert_eq!(Scripted::new(lab.abg()).output_of(&[], script), "net");
}

#[test]
fn an_image_with_a_volume_is_refused() {
    if !Runtime::Docker.is_tested() {
        return;
    }
    let lab = Lab::start();
    let (abg, name) = (lab.abg().on(Runtime::Docker), image("with-volume"));
    abg.write("Dockerfile", format!("FROM {}\nVOLUME /data", image("provider-http")));
    docker(&["build", "--quiet", "--tag", &name, abg.home().to_str().unwrap()]);
    let result = abg.env("ABG_PROVIDER_HTTP_IMAGE", &name).fetch(&lab.url("/hello.html"), &[]);
    docker(&["rmi", &name]);
    result.assert_failed("environment_error", "unsupported");
    assert!(result["detail"].as_str().unwrap().contains("VOLUME /data"), "{result}");
}

#[test]
fn a_runtime_that_is_not_in_use_and_not_there_gets_one_line() {
    let lab = Lab::start();
    let abg = lab.abg().without_env("ABG_RUNTIME").env("ABG_BROWSER_ENABLED", "0");
    let nowhere = format!("unix://{}/engine.sock", abg.home().display());
    let run = abg.env("DOCKER_HOST", nowhere).run(&["doctor"]);
    assert!(run.stdout.starts_with("docker is not in use. The Docker engine cannot"), "{run:?}");
    assert_eq!((run.code, &*marked(&run, "FAILED")), (Some(0), ""), "{run:?}");
}
