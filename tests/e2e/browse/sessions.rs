//! Sessions are apart, few, and do not outstay their use.

use abg_tests::footprint::Process;
use abg_tests::lab::public::{self, in_own_network};
use abg_tests::{Lab, Runtime, Service, footprint, lab, on_each_runtime, wait_until};
use axum::response::Html;
use nix::sys::signal::Signal;
use serde_json::json;

use super::{Agent, hold_poll};

#[test]
fn agents_never_see_each_others_sessions_of_which_there_are_only_so_many() {
    on_each_runtime(|lab, abg| {
        let abg = abg.patient().env("ABG_BROWSER_MAX_SESSIONS", "2");
        let mut service = abg.serve();
        let page = "<p>This page keeps a note.</p><input oninput='localStorage.note = document.cookie = value'>\
                    <script>document.write(`<p>Kept: ${localStorage.note} ${document.cookie}`)</script>";
        let url = lab.serve("/note", Html(page));
        let [mut first, mut second, mut third] = [(); 3].map(|()| Agent::of(&service));
        first.open(&url).ok();
        first.act("type", "textbox", "mine").ok();
        second.open(&url).ok();
        second.tree("full").shows("Kept: undefined").lacks("mine");
        first.open(&url).ok();
        first.tree("full").shows("Kept: mine mine");

        assert_eq!(third.tree("full")["error"], "invalid_request");
        let refused = third.open(&url);
        assert!(refused["detail"].as_str().unwrap().contains("ABG_BROWSER_MAX_SESSIONS"));
        second.just("close", "").ok();
        assert_eq!(second.tree("full")["error"], "not_found");
        third.open(&url).ok();
        assert_eq!(service.status()["sessions"], 2);
        wait_until(|| service.status()["providers"]["browser"]["live"] == 2);

        let running = footprint::processes(service.pid(), abg.runtime);
        assert!(!running.is_empty());
        assert_eq!(service.stop(), Some(0));
        wait_until(|| !running.iter().any(|process| process.is_running()));
    });
}

/// Sends `signal` to the processes of `service` that match, and waits until they have exited.
fn kill_processes(
    service: &Service,
    runtime: Runtime,
    matches: fn(Process) -> bool,
    signal: Signal,
) {
    let mut targets = footprint::processes(service.pid(), runtime);
    targets.retain(|&process| matches(process));
    assert!(!targets.is_empty());
    targets.iter().for_each(|process| process.signal(signal));
    wait_until(|| !targets.iter().any(|process| process.is_running()));
}

#[test]
fn reports_chromium_killed_between_calls() {
    on_each_runtime(|lab, abg| {
        let abg = abg.patient();
        let service = abg.serve();
        for signal in [Signal::SIGKILL, Signal::SIGTERM] {
            let mut agent = Agent::of(&service);
            agent.open(&lab.url("/hello.html")).ok();
            kill_processes(&service, abg.runtime, Process::is_browser, signal);
            wait_until(|| service.status()["providers"]["browser"]["live"] == 0);
            assert_eq!(
                agent.tree("full").refuses("session has ended")["reason"],
                "provider_killed"
            );
        }
    });
}

#[test]
fn reports_chromium_killed_during_a_call() {
    let lab = Lab::start();
    let abg = lab.abg().patient();
    let service = abg.serve();
    std::thread::scope(|threads| {
        let call = threads.spawn(|| Agent::of(&service).open(&lab.url("/hostile/silent")));
        wait_until(|| !lab.requests_to("/hostile/silent").is_empty());
        kill_processes(&service, abg.runtime, Process::is_browser, Signal::SIGKILL);
        assert_eq!(call.join().unwrap()["reason"], "provider_killed");
    });
}

#[test]
fn reports_killed_renderer_only_for_its_own_tab() {
    let lab = Lab::start();
    let abg = lab.abg().patient();
    let service = abg.serve();
    let mut agent = Agent::of(&service);
    agent.open(&lab.url("/hello.html")).ok();
    let is_renderer = |process: Process| process.command_line().contains("--type=renderer");
    kill_processes(&service, abg.runtime, is_renderer, Signal::SIGKILL);
    for _ in 0..2 {
        assert_eq!(agent.tree("full").refuses("browse_url")["reason"], "provider_killed");
    }
    agent.open(&lab.url("/hello.html")).ok();
    let unsafe_port = agent.open(&format!("http://{}:1/", lab::HOST));
    assert_eq!(unsafe_port["reason"], "connection_failed");
}

#[test]
fn an_idle_session_is_closed() {
    let lab = Lab::start();
    let abg = lab.abg().patient().env("ABG_BROWSER_IDLE_TIMEOUT", "1");
    let service = abg.serve();
    let mut agent = Agent::of(&service);
    agent.open(&lab.url("/hello.html")).ok();
    wait_until(|| service.status()["providers"]["browser"]["live"] == 0);
    assert_eq!(agent.tree("full")["error"], "not_found");
}

#[test]
fn a_fresh_session_replaces_the_connections_last_and_reuses_none_of_its_refs() {
    let lab = Lab::start();
    let abg = lab.abg().patient().env("ABG_BROWSER_MAX_SESSIONS", "1");
    let mut agent = Agent::over_mcp(&abg);
    let earlier = agent.open(&lab.url("/browse/search"));
    agent.open(&lab.url("/browse/app.html")).shows("[ref=3]");
    agent.click("Search").refuses("stale");
    agent.call("get_tree", json!({"session_id": earlier["session_id"]})).refuses("no such session");
}

#[test]
fn a_public_session_gets_no_private_address() {
    in_own_network("browse::sessions::a_public_session_gets_no_private_address", || {
        let lab = Lab::start();
        let abg = public::answer(&lab, "200 OK").patient();
        let service = abg.serve();
        let mut agent = Agent::of(&service);
        agent.open(&lab.url_on(public::HOST, "/")).ok();
        agent.open(&lab.url("/hello.html")).refuses("without session_id");
        assert!(lab.requests().is_empty());
    });
}

#[test]
fn a_mistyped_address_does_not_cost_a_session_its_private_site() {
    let lab = Lab::start();
    let abg = lab.abg().patient();
    let service = abg.serve();
    let mut agent = Agent::of(&service);
    agent.open(&lab.url("/hello.html")).ok();
    for mistyped in ["http://typo.invalid/".to_owned(), format!("http://{}:1/", lab::HOST)] {
        assert_eq!(agent.open(&mistyped)["ok"], false);
        agent.open(&lab.url("/hello.html")).ok();
    }
}

#[test]
fn a_call_that_waits_for_its_turn_does_nothing_once_the_session_is_closed() {
    let lab = Lab::start();
    let abg = lab.abg().patient();
    let service = abg.serve();
    let release = hold_poll(&lab);
    let mut agent = Agent::of(&service);
    agent.open(&lab.url("/hello.html")).ok();
    let session_id = agent.session.clone();
    let open =
        |path| service.tool("browse_url", json!({"url": lab.url(path), "session_id": session_id}));
    std::thread::scope(|threads| {
        threads.spawn(|| open("/browse/poll"));
        wait_until(|| !lab.requests_to("/browse/poll").is_empty());
        let queued = threads.spawn(|| open("/browse/ping"));
        agent.just("close", "").ok();
        release();
        assert_ne!(queued.join().unwrap()["ok"], true);
    });
    assert!(lab.requests_to("/browse/ping").is_empty());
}

#[test]
fn browsing_can_be_switched_off() {
    let lab = Lab::start();
    let abg = lab.abg().patient().config("[browser]\nenabled = false");
    let service = abg.serve();
    let refused = Agent::of(&service).open(&lab.url("/hello.html"));
    assert!(refused["detail"].as_str().unwrap().contains("`enabled` under [browser]"));
}
