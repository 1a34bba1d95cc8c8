//! Clients that leave, signals, and a crowd.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::thread;
use std::time::{Duration, Instant};

use abg_tests::footprint::{containers, processes};
use abg_tests::{Lab, Runtime, Service, on_each_runtime, runtimes, wait_until};
use nix::sys::signal::Signal;
use serde_json::json;

use super::{HELD_TEXT, HeldPage, LONG_BUDGET_MS};

fn has_nothing_running(pid: u32, runtime: Runtime) -> bool {
    match runtime {
        Runtime::Process => processes(pid, runtime).is_empty(),
        Runtime::Docker => containers(pid).is_empty(),
    }
}

/// A request whose answer nobody will read.
fn abandoned(service: &Service, path: &str, url: &str) -> TcpStream {
    let body = json!({"url": url, "mode": "http", "budget_ms": LONG_BUDGET_MS}).to_string();
    let (token, length) = (&service.token, body.len());
    let head = format!("Host: abg\r\nAuthorization: Bearer {token}\r\nContent-Length: {length}");
    let mut connection = TcpStream::connect(&service.address).unwrap();
    write!(connection, "POST {path} HTTP/1.1\r\n{head}\r\n\r\n{body}").unwrap();
    connection
}

#[test]
fn a_client_that_leaves_takes_its_step_with_it() {
    on_each_runtime(|lab, abg| {
        let (page, service) = (HeldPage::new(lab), abg.serve());
        for (earlier, path) in ["/v1/fetch", "/v1/tools/fetch_page"].into_iter().enumerate() {
            let connection = abandoned(&service, path, &page.url);
            page.wait_for_requests(earlier + 1);
            assert!(!has_nothing_running(service.pid(), abg.runtime));
            drop(connection);
            wait_until(|| has_nothing_running(service.pid(), abg.runtime));
        }
        let connection = abandoned(&service, "/v1/fetch", &page.url);
        wait_until(|| service.status()["requests"] == 1);
        drop(connection);
        wait_until(|| service.status()["requests"] == 0);
        wait_until(|| has_nothing_running(service.pid(), abg.runtime));
        assert_eq!(service.status()["attempts"], json!({}), "a step ran to its end");
    });
}

#[test]
fn sigterm_finishes_what_is_running_and_leaves_nothing() {
    on_each_runtime(|lab, abg| {
        let abg = abg.env("ABG_PROVIDER_HTTP_WARM", "1");
        let (page, mut service) = (HeldPage::new(lab), abg.serve());
        let _idle = TcpStream::connect(&service.address).unwrap();
        thread::scope(|threads| {
            let running = threads.spawn(|| service.fetch(json!({"url": page.url})));
            page.wait_for_requests(1);
            service.signal(Signal::SIGTERM);
            wait_until(|| service.log().contains("SIGTERM"));
            page.release();
            running.join().unwrap().assert_delivered("http", HELD_TEXT);
        });
        assert_eq!(service.wait(), Some(0));
        assert!(has_nothing_running(service.pid(), abg.runtime));
    });
}

#[test]
fn half_a_request_keeps_neither_its_connection_nor_the_service_from_stopping() {
    const HEADER_TIME: Duration = Duration::from_secs(10);
    let lab = Lab::start();
    let abg = lab.abg();
    let mut service = abg.serve();
    let half_sent = || {
        let whole = "GET /nowhere HTTP/1.1\r\nHost: abg\r\n\r\n";
        let half = "POST /v1/fetch HTTP/1.1\r\nHo";
        ["", "P", half, &format!("{whole}{half}")].map(|start| {
            let mut connection = TcpStream::connect(&service.address).unwrap();
            connection.set_read_timeout(Some(3 * HEADER_TIME)).unwrap();
            connection.write_all(start.as_bytes()).unwrap();
            connection
        })
    };
    let [new @ .., mut used] = half_sent();
    for mut connection in new {
        connection.read_to_end(&mut Vec::new()).expect("the service closes it");
    }
    // One that has served a request is kept for the client's next.
    used.write_all(b"st: abg\r\nConnection: close\r\n\r\n").unwrap();
    assert!(std::io::read_to_string(used).unwrap().contains("HTTP/1.1 401"));

    let (_held, opened) = (half_sent(), Instant::now());
    assert_eq!(service.status().status, 200);
    assert_eq!(service.stop(), Some(0));
    assert!(opened.elapsed() < HEADER_TIME);
}

#[test]
fn a_second_signal_ends_the_wait() {
    let lab = Lab::start();
    let abg = lab.abg();
    let (page, mut service) = (HeldPage::new(&lab), abg.serve());
    let step = thread::scope(|threads| {
        let running = threads.spawn(|| service.post("/v1/fetch", json!({"url": page.url})));
        page.wait_for_requests(1);
        let step = processes(service.pid(), abg.runtime);
        service.signal(Signal::SIGINT);
        wait_until(|| service.log().contains("SIGINT"));
        service.signal(Signal::SIGINT);
        running.join().unwrap().assert_error(503, "unavailable", "stopping");
        step
    });
    assert_eq!(service.wait(), Some(0));
    assert!(!step.iter().any(|process| process.is_running()));
}

#[test]
fn two_hundred_requests_at_once_each_get_an_answer_within_their_budget() {
    const BUDGET_MS: u64 = 4000;
    const SLACK_MS: u64 = 2000;
    let lab = Lab::start();
    let abg = lab.abg().on(runtimes().last().unwrap()).env("ABG_REQUEST_LIMIT", "100");
    let abg = abg.env("ABG_HTTP_LIMIT", "8").env("ABG_BROWSER_LIMIT", "1");
    let service = abg.serve();
    let kinds = [
        (lab.url("/hello.html"), true),
        (lab.https_url("/article"), true),
        (lab.url("/dynamic/fetch.html"), true),
        (lab.url("/status/404"), false),
        (lab.url("/hostile/silent"), false),
        (lab.url("/hostile/cut"), false),
        (lab.denied_url("/"), false),
        ("no URL".to_owned(), false),
    ];
    thread::scope(|threads| {
        for (url, readable) in kinds.iter().cycle().take(200) {
            threads.spawn(|| {
                let answer =
                    service.post("/v1/fetch", json!({"url": *url, "budget_ms": BUDGET_MS}));
                match answer.status {
                    400 => assert_eq!(*url, "no URL"),
                    503 => answer.assert_error(503, "overloaded", "try again"),
                    status => {
                        assert_eq!((status, answer["url"].as_str()), (200, Some(url.as_str())));
                        let elapsed_ms = answer["elapsed_ms"].as_u64().unwrap();
                        assert!(elapsed_ms <= BUDGET_MS + SLACK_MS, "{}", answer.text);
                        let late = answer["reason"] == "budget_exhausted";
                        assert!(
                            answer["ok"] == *readable || (*readable && late),
                            "{}",
                            answer.text
                        );
                    }
                }
            });
        }
    });
    wait_until(|| has_nothing_running(service.pid(), abg.runtime));
    assert!(service.fetch(json!({"url": lab.url("/hello.html")})).ok());
    assert_eq!(lab.denied_connections(), 0);
}
