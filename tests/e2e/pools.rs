//! Providers that are ready before the request, and a service that outlasts its engine and images.

use std::time::{Duration, Instant};

use abg_tests::engine::{EngineRelay, docker, image, inspect};
use abg_tests::footprint::{Process, containers, processes};
use abg_tests::{Fetched, Lab, Runtime, Service, on_each_runtime, wait_for, wait_until};
use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::lifecycle::{NO_MARKS_FOUND, serve_marking_page};

/// Waits until this many of the provider are ready, and no other is live.
#[track_caller]
fn wait_for_pool(service: &Service, provider: &str, count: u64) {
    wait_until(|| {
        let pool = service.status()["providers"][provider].clone();
        pool["ready"] == count && pool["live"] == count
    });
}

#[track_caller]
fn fetch_warm(service: &Service, request: Value) -> Fetched {
    let result = service.fetch(request);
    assert!(result.ok() && result["attempts"][0]["warm"] == true, "{result}");
    result
}

#[test]
fn a_warm_browser_is_used_once_and_replaced() {
    on_each_runtime(|lab, abg| {
        let abg = abg.env("ABG_PROVIDER_BROWSER_WARM", "1");
        let service = abg.serve();
        let url = serve_marking_page(lab);
        for _ in 0..2 {
            wait_for_pool(&service, "browser", 1);
            let waiting = processes(service.pid(), abg.runtime);
            assert!(waiting.iter().any(|it| it.is_browser()));
            let request = json!({"url": url, "mode": "dynamic", "wait_for": "#found:not(:empty)"});
            fetch_warm(&service, request).assert_delivered("browser", NO_MARKS_FOUND);
            wait_until(|| !waiting.iter().any(|process| process.is_running()));
        }

        let cold = service.fetch(json!({"url": lab.url("/hello.html")}));
        assert!(cold.ok() && cold["attempts"][0]["warm"] == false, "{cold}");
        wait_for_pool(&service, "http", 0);
    });
}

#[test]
fn only_a_provider_that_no_job_waits_for_is_told_to_get_ready() {
    if !Runtime::Docker.is_tested() {
        return;
    }
    let lab = Lab::start();
    for (pool_size, is_told) in [(1, true), (0, false)] {
        let abg = lab.abg().on(Runtime::Docker);
        let abg = abg.env("ABG_PROVIDER_BROWSER_WARM", pool_size.to_string());
        let service = abg.serve();
        if pool_size == 0 {
            service.tool("browse_url", json!({"url": lab.url("/hello.html")}));
        }
        let container = wait_for(|| containers(service.pid()).pop());
        let variables = inspect(&container)["Config"]["Env"].to_string();
        assert_eq!(variables.contains("ABG_POOLED="), is_told, "{variables}");
    }
}

#[test]
fn a_provider_that_dies_while_it_waits_is_replaced_and_a_stop_leaves_none() {
    on_each_runtime(|lab, abg| {
        let abg = abg.env("ABG_PROVIDER_HTTP_WARM", "2");
        let mut service = abg.serve();
        let pid = service.pid();
        let providers = || {
            let mut found = processes(pid, abg.runtime);
            found.retain(|it| it.is_provider());
            found
        };
        wait_for_pool(&service, "http", 2);
        for provider in providers() {
            provider.signal(Signal::SIGKILL);
        }
        // Once they have been noticed, a step gets a new one, whether warm or cold.
        wait_until(|| service.fetch(json!({"url": lab.url("/hello.html")})).ok());
        wait_for_pool(&service, "http", 2);

        let waiting = providers();
        assert_eq!(waiting.len(), 2);
        assert_eq!(service.stop(), Some(0));
        assert!(!waiting.iter().any(|process| process.is_running()));
        assert!(abg.runtime == Runtime::Process || containers(pid).is_empty());
    });
}

#[test]
fn a_browser_that_dies_while_it_waits_costs_no_request() {
    on_each_runtime(|lab, abg| {
        let abg = abg.env("ABG_PROVIDER_BROWSER_WARM", "1");
        let service = abg.serve();
        let is_renderer = |it: Process| it.command_line().contains("--type=renderer");
        for is_victim in [Process::is_browser as fn(_) -> _, is_renderer] {
            wait_for_pool(&service, "browser", 1);
            let waiting = processes(service.pid(), abg.runtime);
            waiting.iter().filter(|&&it| is_victim(it)).for_each(|it| it.signal(Signal::SIGKILL));
            wait_until(|| !waiting.iter().any(|process| process.is_running()));
        }
        wait_until(|| !processes(service.pid(), abg.runtime).is_empty());
        wait_for_pool(&service, "browser", 1);
        fetch_warm(&service, json!({"url": lab.url("/hello.html"), "mode": "dynamic"}));
    });
}

#[test]
fn a_container_that_a_cut_left_unstarted_is_removed_once_the_engine_is_back() {
    if !Runtime::Docker.is_tested() {
        return;
    }
    let lab = Lab::start();
    let relay = EngineRelay::start(&lab);
    let abg = lab.abg().on(Runtime::Docker).env("DOCKER_HOST", relay.host());
    let service = abg.serve();
    relay.stall(Some("/attach"));
    std::thread::scope(|scope| {
        let fetch = scope.spawn(|| service.fetch(json!({"url": lab.url("/hello.html")})));
        relay.wait_until_stalled();
        relay.set_down(true);
        fetch.join().unwrap().assert_failed("environment_error", "engine_unavailable");
    });
    assert_eq!(containers(service.pid()).len(), 1);
    relay.set_down(false);
    wait_until(|| containers(service.pid()).is_empty());
}

#[test]
fn a_slow_start_counts_against_the_time_of_a_fetch_and_of_browse_url() {
    const CALL_TIME: Duration = Duration::from_secs(5);
    const SLACK: Duration = Duration::from_secs(2);
    if !Runtime::Docker.is_tested() {
        return;
    }
    let lab = Lab::start();
    let relay = EngineRelay::start(&lab);
    let abg = lab.abg().on(Runtime::Docker).env("DOCKER_HOST", relay.host());
    let abg = abg.env("ABG_BROWSER_TIMEOUT", CALL_TIME.as_secs().to_string());
    let service = abg.serve();
    relay.set_frozen(true);
    let late = service.fetch(json!({"url": lab.url("/hello.html"), "budget_ms": 1000}));
    assert_eq!(late["attempts"][0]["evidence"], "the provider had not started by the deadline");

    let asked = Instant::now();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            std::thread::sleep(CALL_TIME / 2);
            relay.set_frozen(false);
        });
        let reply = service.tool("browse_url", json!({"url": lab.url("/hostile/silent")}));
        assert!(reply["ok"] == false && asked.elapsed() < CALL_TIME + SLACK, "{}", reply.text);
    });
}

#[test]
fn the_service_outlasts_a_changed_image_a_pruned_one_and_a_restart_of_the_engine() {
    if !Runtime::Docker.is_tested() {
        return;
    }
    let lab = Lab::start();
    let relay = EngineRelay::start(&lab);
    let name = format!("abg-pooled:{}", std::process::id());
    docker(&["tag", &image("provider-browser"), &name]);
    let abg = lab
        .abg()
        .on(Runtime::Docker)
        .env("ABG_PROVIDER_HTTP_WARM", "1")
        .env("DOCKER_HOST", relay.host())
        .env("ABG_PROVIDER_HTTP_IMAGE", &name);
    let service = abg.serve();
    let request = || json!({"url": lab.url("/hello.html")});
    let assert_well = || {
        wait_for_pool(&service, "http", 1);
        assert_eq!(service.get("/health").status, 200);
        fetch_warm(&service, request());
    };
    let assert_down = |reason, cause| {
        wait_for_pool(&service, "http", 0);
        let health = service.get("/health");
        assert!(health.status == 503 && health.text.contains(cause), "{}", health.text);
        service.fetch(request()).assert_failed("environment_error", reason);
    };

    wait_for_pool(&service, "http", 1);
    let old = containers(service.pid()).remove(0);
    docker(&["tag", &image("provider-http"), &name]);
    wait_until(|| !containers(service.pid()).contains(&old));
    wait_for_pool(&service, "http", 1);
    assert_eq!(inspect(&containers(service.pid())[0])["Image"], inspect(&name)["Id"]);

    docker(&["rmi", &name]);
    assert_down("image_missing", name.as_str());
    docker(&["tag", &image("provider-http"), &name]);
    assert_well();

    wait_for_pool(&service, "http", 1);
    let url = lab.url("/hostile/silent");
    std::thread::scope(|scope| {
        let in_flight = scope.spawn(|| service.fetch(json!({"url": url})));
        wait_until(|| !lab.requests_to("/hostile/silent").is_empty());
        relay.set_down(true);
        in_flight.join().unwrap().assert_failed("environment_error", "engine_unavailable");
    });
    assert_down("engine_unavailable", "engine cannot be reached");
    relay.set_down(false);
    assert_well();
    docker(&["rmi", &name]);
}
