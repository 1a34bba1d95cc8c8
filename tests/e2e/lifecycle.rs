//! However a step ends, it ends with a typed result and leaves nothing behind.

use std::fs;
use std::io::Read;
use std::process::{Child, Command, Stdio};
use std::time::UNIX_EPOCH;

use abg_tests::engine::{EngineRelay, inspect};
use abg_tests::footprint::{Process, containers, processes};
use abg_tests::scripted::Scripted;
use abg_tests::{Abg, Lab, Run, Runtime, binary, lab, on_each_runtime, wait_for, wait_until};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

/// So long that nothing in a test can end because its time is up.
const LONG_BUDGET: [&str; 2] = ["--budget-ms", "180000"];

/// With a temporary folder of its own, where leftovers show.
fn with_own_tmp(abg: Abg) -> Abg {
    let tmp = abg.home().join("tmp");
    fs::create_dir(&tmp).unwrap();
    abg.env("TMPDIR", tmp)
}

fn files_left(abg: &Abg) -> usize {
    fs::read_dir(abg.home().join("tmp")).unwrap().count()
}

fn start_fetch(abg: &Abg, url: &str, mode: &str) -> Child {
    let mut command = abg.command(&["fetch", url, "--mode", mode]);
    command.args(LONG_BUDGET).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

fn send(child: &Child, signal: Signal) {
    kill(Pid::from_raw(child.id().cast_signed()), signal).unwrap();
}

#[track_caller]
fn assert_interrupted(child: Child) {
    let run = Run::from(child.wait_with_output().unwrap());
    assert_eq!((run.code, run.stdout.as_str()), (Some(4), ""), "{run:?}");
    assert!(run.stderr.starts_with(r#"{"error":"interrupted""#), "{run:?}");
}

/// A fetch whose request the lab has received and will never answer, and the step's processes.
fn fetch_in_flight(lab: &Lab, abg: &Abg, mode: &str) -> (Child, Vec<Process>) {
    let before = lab.requests_to("/hostile/silent").len();
    let child = start_fetch(abg, &lab.url("/hostile/silent"), mode);
    wait_until(|| lab.requests_to("/hostile/silent").len() > before);
    let step = processes(child.id(), abg.runtime);
    assert_ne!(step, []);
    (child, step)
}

fn is_gone(abg: u32, runtime: Runtime, step: &[Process]) -> bool {
    !step.iter().any(|process| process.is_running())
        && (runtime == Runtime::Process || containers(abg).is_empty())
}

#[test]
fn a_signal_leaves_nothing_by_the_time_abg_exits() {
    on_each_runtime(|lab, abg| {
        let abg = with_own_tmp(abg);
        for (signal, mode) in
            [(Signal::SIGTERM, "dynamic"), (Signal::SIGINT, "http"), (Signal::SIGHUP, "http")]
        {
            let (child, step) = fetch_in_flight(lab, &abg, mode);
            let pid = child.id();
            send(&child, signal);
            assert_interrupted(child);
            assert!(is_gone(pid, abg.runtime, &step), "after {signal}");
            assert_eq!(files_left(&abg), 0);
        }
    });
}

#[test]
fn a_signal_stops_a_fetch_whose_reader_has_stopped_reading() {
    let lab = Lab::start();
    let abg = lab.abg();
    let url = lab.serve("/long", lab::page(&"More than a pipe holds. ".repeat(50_000)));
    let mut child = start_fetch(&abg, &url, "http");
    let mut unread = child.stdout.take().unwrap();
    unread.read_exact(&mut [0]).unwrap();
    send(&child, Signal::SIGTERM);
    wait_until(|| child.try_wait().unwrap().is_some());
    assert_interrupted(child);
}

#[test]
fn after_sigkill_nothing_runs_and_the_next_start_sweeps() {
    on_each_runtime(|lab, abg| {
        let abg = with_own_tmp(abg);
        let (mut child, step) = fetch_in_flight(lab, &abg, "dynamic");
        child.kill().unwrap();
        child.wait().unwrap();
        wait_until(|| is_gone(child.id(), abg.runtime, &step));

        assert_eq!(files_left(&abg), 1);
        let next = start_fetch(&abg, &lab.url("/hello.html"), "http");
        let pid = next.id();
        assert!(next.wait_with_output().unwrap().status.success());
        assert_eq!(files_left(&abg), 0);
        wait_until(|| is_gone(pid, abg.runtime, &[]));
    });
}

#[test]
fn a_provider_that_ignores_signals_and_forks_does_not_outlive_a_killed_abg() {
    on_each_runtime(|_, abg| {
        let scripted = Scripted::new(abg);
        let runtime = scripted.abg.runtime;
        let script = "trap '' TERM INT HUP; (setsid sleep 600 &); kill -STOP $PPID; sleep 601";
        let mut child = scripted.command(&[], script, &LONG_BUDGET).spawn().unwrap();
        let is_last = |process: &Process| process.command_line().starts_with("sleep 601");
        let step =
            wait_for(|| Some(processes(child.id(), runtime)).filter(|it| it.iter().any(is_last)));
        child.kill().unwrap();
        child.wait().unwrap();
        wait_until(|| is_gone(child.id(), runtime, &step));
    });
}

/// What ends a step whose orchestrator is frozen, and so neither answers nor hangs up.
#[test]
fn abg_init_exits_when_its_time_is_up() {
    let soon = UNIX_EPOCH.elapsed().unwrap().as_secs() + 1;
    let mut init = Command::new(binary("abg-init"));
    // `cat` lasts for as long as its stdin does.
    init.arg("cat").env("ABG_EXPIRES", soon.to_string()).stdin(Stdio::piped());
    let mut init = init.spawn().unwrap();
    assert_eq!(wait_for(|| init.try_wait().unwrap()).code(), Some(124));
}

#[test]
fn a_signal_between_create_and_start_leaves_no_container() {
    if !Runtime::Docker.is_tested() {
        return;
    }
    let lab = Lab::start();
    let relay = EngineRelay::start(&lab);
    let abg = lab.abg().on(Runtime::Docker).env("DOCKER_HOST", relay.host());
    let stalled_at = |request| {
        relay.stall(Some(request));
        let child = start_fetch(&abg, &lab.url("/hostile/silent"), "http");
        relay.wait_until_stalled();
        (child.id(), child)
    };

    for request in ["/containers/create", "/attach", "/start"] {
        let (pid, child) = stalled_at(request);
        send(&child, Signal::SIGTERM);
        relay.stall(None);
        assert_interrupted(child);
        assert!(containers(pid).is_empty(), "stalled at {request}");
    }

    // The engine starts this one although nobody is attached any more.
    let (pid, mut child) = stalled_at("/start");
    send(&child, Signal::SIGKILL);
    wait_until(|| !Process(pid).is_running());
    relay.stall(None);
    wait_until(|| containers(pid).is_empty());
    child.wait().unwrap();

    let (pid, mut child) = stalled_at("/attach");
    assert_eq!(inspect(&containers(pid)[0])["State"]["Status"], "created");
    let direct = lab.abg().on(Runtime::Docker);
    assert!(direct.fetch(&lab.url("/hello.html"), &[]).ok());
    assert_eq!(containers(pid).len(), 1, "a sweep took a living abg's container");
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(direct.fetch(&lab.url("/hello.html"), &[]).ok());
    wait_until(|| containers(pid).is_empty());
}

#[test]
fn a_misbehaving_provider_is_a_provider_error_with_the_cause() {
    on_each_runtime(|_, abg| {
        let abg = abg.env("ABG_MAX_BODY_MIB", "1").env("ABG_PROVIDER_HTTP_MEMORY_MIB", "64");
        let scripted = Scripted::new(abg);
        for (script, reason, cause) in [
            ("exec cat /dev/zero", "bad_output", "a line of over 3 MiB"),
            ("head -c 1500000 /dev/zero; sleep 600", "bad_output", "stalled in a long line"),
            ("echo 'Hello, world'; sleep 600", "bad_output", "not JSON"),
            (r#"echo '{"answer": {"page": 7}}'"#, "bad_output", "not an Outcome"),
            (r#"echo '{"answer": "ready"}'"#, "bad_output", "`ready` is no answer"),
            (r#"printf '{"answer":'"#, "provider_crashed", "exit code 0"),
            (
                r"seq 300000 >&2; printf 'it\a broke\n' >&2; exit 3",
                "provider_crashed",
                "299999 300000 it broke",
            ),
            ("exec tail /dev/zero", "out_of_memory", "memory_mib is 64"),
        ] {
            let result = scripted.fetch(&[], script, &[]);
            result.assert_failed("provider_error", reason);
            let detail = result["detail"].as_str().unwrap();
            assert!(detail.contains(cause) && detail.len() < 1000, "{script}: {result}");
            assert_eq!(result["step"], "investigate");
        }
        scripted
            .fetch(&[], "sleep 600", &["--budget-ms", "500"])
            .assert_failed("timeout", "budget_exhausted");
    });
}

/// Stores a mark in every place that a page can, and prints the marks that it found there.
pub fn serve_marking_page(lab: &Lab) -> String {
    let script = r#"<p id=found></p><script>
        const opening = indexedDB.open("marks");
        let indexed = "mark";
        opening.onupgradeneeded = () => { indexed = ""; };
        opening.onsuccess = () => {
            const before = [document.cookie, localStorage.mark, indexed].join("");
            document.cookie = "mark=1; max-age=600";
            localStorage.mark = "mark";
            const after = [document.cookie, localStorage.mark];
            found.textContent = `Found [${before}], left [${after}].`;
        };
    </script>"#;
    lab.serve("/marks", lab::page(script))
}

pub const NO_MARKS_FOUND: &str = "Found [], left [mark=1,mark].";

#[test]
fn a_step_sees_nothing_that_an_earlier_one_stored() {
    on_each_runtime(|lab, abg| {
        let url = serve_marking_page(lab);
        for _ in 0..2 {
            let flags = ["--mode", "dynamic", "--wait-for", "#found:not(:empty)"];
            abg.fetch(&url, &flags).assert_delivered("browser", NO_MARKS_FOUND);
        }
    });
}
