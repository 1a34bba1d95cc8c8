//! A provider that is killed from outside is `provider_killed`; one over its limit is `out_of_memory`.

use std::io::{BufRead, BufReader, ErrorKind, Read};
use std::net::TcpStream;
use std::os::unix::net::UnixListener;
use std::process::{Child, Command, Stdio};

use abg_tests::engine::docker;
use abg_tests::footprint::{Process, containers, processes};
use abg_tests::scripted::Scripted;
use abg_tests::{Abg, Fetched, Lab, Runtime, binary, lab, on_each_runtime, wait_for, wait_until};
use nix::sys::signal::Signal;

const LONG_BUDGET: [&str; 2] = ["--budget-ms", "180000"];

/// Starts a fetch that never finishes, and returns once the lab has its request.
pub fn start_endless_fetch(lab: &Lab, abg: &Abg, mode: &str) -> Child {
    let path = "/hostile/silent";
    let request_count = lab.requests_to(path).len();
    let mut command = abg.command(&["fetch", &lab.url(path), "--mode", mode]);
    let child = command.args(LONG_BUDGET).stdout(Stdio::piped()).spawn().unwrap();
    wait_until(|| lab.requests_to(path).len() > request_count);
    child
}

pub fn read_result(child: Child) -> Fetched {
    Fetched(serde_json::from_slice(&child.wait_with_output().unwrap().stdout).unwrap())
}

#[track_caller]
pub fn assert_killed(child: Child) {
    let result = read_result(child);
    result.assert_failed("provider_error", "provider_killed");
    assert_eq!(result["step"], "retry_later", "{result}");
}

fn get_parent(process: Process) -> Process {
    Process(process.status("PPid").unwrap().parse().unwrap())
}

pub fn find_process(child: &Child, runtime: Runtime, matches: impl Fn(Process) -> bool) -> Process {
    wait_for(|| processes(child.id(), runtime).into_iter().find(|&process| matches(process)))
}

#[test]
fn reports_signal_to_provider_or_init() {
    on_each_runtime(|lab, abg| {
        for signal in [Signal::SIGKILL, Signal::SIGTERM] {
            for get_target in [std::convert::identity, get_parent] {
                let child = start_endless_fetch(lab, &abg, "http");
                get_target(find_process(&child, abg.runtime, Process::is_provider)).signal(signal);
                assert_killed(child);
            }
        }
    });
}

#[test]
fn reports_killed_stopped_or_removed_container() {
    if !Runtime::Docker.is_tested() {
        return;
    }
    let lab = Lab::start();
    let abg = lab.abg().on(Runtime::Docker);
    for command in [&["kill"][..], &["stop"], &["rm", "--force"]] {
        let child = start_endless_fetch(&lab, &abg, "http");
        docker(&[command, &[&containers(child.id())[0]]].concat());
        assert_killed(child);
    }
}

#[test]
fn reports_signal_to_chromium() {
    on_each_runtime(|lab, abg| {
        for signal in [Signal::SIGKILL, Signal::SIGTERM] {
            let child = start_endless_fetch(lab, &abg, "dynamic");
            find_process(&child, abg.runtime, Process::is_browser).signal(signal);
            assert_killed(child);
        }
    });
}

/// The result is the same at whichever stage of the launch the signal arrives.
#[test]
fn reports_chromium_killed_during_launch() {
    let lab = Lab::start();
    let abg = lab.abg();
    for flag in ["--remote-debugging-pipe", "--type=renderer"] {
        let mut command = abg.command(&["fetch", &lab.url("/hostile/silent"), "--mode", "dynamic"]);
        let child = command.args(LONG_BUDGET).stdout(Stdio::piped()).spawn().unwrap();
        find_process(&child, abg.runtime, |process| process.command_line().contains(flag));
        find_process(&child, abg.runtime, Process::is_browser).signal(Signal::SIGKILL);
        assert_killed(child);
    }
}

#[test]
fn reports_killed_renderer() {
    on_each_runtime(|lab, abg| {
        let url = lab.serve("/app", lab::page("<script>fetch('/hostile/silent')</script>"));
        let mut command =
            abg.command(&["fetch", &url, "--mode", "dynamic", "--wait-for", "#never"]);
        let child = command.args(LONG_BUDGET).stdout(Stdio::piped()).spawn().unwrap();
        wait_until(|| !lab.requests_to("/hostile/silent").is_empty());
        let is_renderer = |process: &Process| process.command_line().contains("--type=renderer");
        let renderers = processes(child.id(), abg.runtime).into_iter().filter(is_renderer);
        renderers.for_each(|renderer| renderer.signal(Signal::SIGKILL));
        assert_killed(child);
    });
}

/// When `abg-init` is killed, the provider can see its connection break before it dies too. Stopping
/// `abg-init` first makes that order certain.
#[test]
fn reports_kill_that_provider_saw_as_broken_connection() {
    on_each_runtime(|_, abg| {
        let scripted = Scripted::new(abg);
        let runtime = scripted.abg.runtime;
        let answer = r#"echo '{"answer": {"failure": {"reason": "connection_failed"}}}'"#;
        let script = format!("sleep 600; {answer}; exec sleep 601");
        let mut command = scripted.command(&[], &script, &LONG_BUDGET);
        let child = command.stdout(Stdio::piped()).spawn().unwrap();
        let sleep = find_process(&child, runtime, |it| it.command_line().starts_with("sleep 600"));
        let provider = get_parent(sleep);
        let init = get_parent(provider);

        init.signal(Signal::SIGSTOP);
        sleep.signal(Signal::SIGKILL);
        wait_until(|| !provider.is_running() || provider.command_line().starts_with("sleep 601"));
        init.signal(Signal::SIGKILL);
        assert_killed(child);

        let alive = scripted.fetch(&[], &format!("{answer}; exec sleep 600"), &[]);
        alive.assert_failed("connection_error", "connection_failed");
    });
}

#[test]
fn reports_renderer_over_memory_limit() {
    on_each_runtime(|lab, abg| {
        let script = "<script>const buffers = [];
            for (;;) buffers.push(new Uint8Array(1 << 25).fill(1));</script>";
        let url = lab.serve("/allocate", lab::page(script));
        let abg = abg.env("ABG_PROVIDER_BROWSER_MEMORY_MIB", "512");
        let result = abg.fetch(&url, &[&["--mode", "dynamic"][..], &LONG_BUDGET].concat());
        result.assert_failed("provider_error", "out_of_memory");
    });
}

/// The writer is smaller than `abg-init`, so by size alone the kernel would kill the latter.
#[test]
fn reports_scratch_files_over_memory_limit() {
    if Runtime::Docker.is_tested() {
        let lab = Lab::start();
        let abg = lab.abg().on(Runtime::Docker).env("ABG_PROVIDER_HTTP_MEMORY_MIB", "64");
        let result = Scripted::new(abg).fetch(&[], "exec head -c 200M /dev/zero >/tmp/file", &[]);
        result.assert_failed("provider_error", "out_of_memory");
    }
}

/// An orderly close would end a body that has no declared length, as if it were complete.
#[test]
fn killed_init_resets_connections() {
    let directory = tempfile::tempdir().unwrap();
    let socket = directory.path().join("gate.sock");
    let gate = UnixListener::bind(&socket).unwrap();
    let mut command = Command::new(binary("abg-init"));
    command.args(["sh", "-c", "echo $ABG_PROXY; exec cat"]);
    command.env("ABG_GATE", socket).env("ABG_TICKET", "ticket");
    let mut init = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let proxy = BufReader::new(init.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let mut connection = TcpStream::connect(proxy.trim_prefix("socks5h://")).unwrap();
    let _tunnel = gate.accept().unwrap();

    init.kill().unwrap();
    init.wait().unwrap();
    assert_eq!(connection.read(&mut [0]).unwrap_err().kind(), ErrorKind::ConnectionReset);
}
