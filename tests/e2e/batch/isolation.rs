//! Who shares a container. A connection belongs to one, so the lab's log tells.

use std::collections::HashSet;
use std::io::{BufRead, BufReader, Write};

use abg_tests::{footprint, on_each_runtime};
use serde_json::json;

use super::*;

fn connections(lab: &Lab, path: &str) -> usize {
    lab.requests_to(path).iter().map(|seen| seen.connection).collect::<HashSet<_>>().len()
}

#[test]
fn steps_share_a_container_only_when_asked_and_only_within_a_site() {
    on_each_runtime(|lab, abg| {
        lab.serve("/page", lab::page(TEXT));
        write_rows(&abg, &[pages(lab, "a.test", 3), pages(lab, "b.test", 3)].concat());
        let one_by_one = ["--per-host", "1", "--per-host-rps", "0"];
        assert_eq!(outcomes(&batch(&abg, &[&one_by_one])), ["ok"; 6]);
        assert_eq!(connections(lab, "/page"), 6);

        fs::remove_file(abg.home().join(OUTPUT)).unwrap();
        let abg = abg.env("ABG_PROVIDER_HTTP_WARM", "0");
        let lines = batch(&abg, &[&one_by_one, &QUICKLY[2..], &["--concurrency", "1"]]);
        assert_eq!(connections(lab, "/page"), 6 + 2);
        let warm: Vec<_> = lines.iter().map(|line| &line["attempts"][0]["warm"]).collect();
        assert_eq!(json!(warm), json!([false, true, true, false, true, true]));
    });
}

#[test]
fn a_crash_or_a_hang_in_a_shared_container_fails_only_its_row() {
    on_each_runtime(|lab, abg| {
        lab.serve("/page", lab::page(TEXT));
        let _never_released = hold(lab);
        let hang = json!({"url": lab.url("/hostile/silent"), "budget_ms": 500, "mode": "http"});
        let [a, b, c] = pages(lab, lab::HOST, 3).try_into().unwrap();
        write_rows(&abg, &[a, lab.url("/held"), b, hang.to_string(), c]);
        let abg = abg.env("ABG_PROVIDER_HTTP_WARM", "0");
        let child = spawn(&abg, &[&QUICKLY, &["--per-host", "1", "--retries", "0"]]);
        for tries in 1..=2 {
            wait_until(|| lab.requests_to("/held").len() == tries);
            for process in footprint::processes(child.id(), abg.runtime) {
                kill(Pid::from_raw(process.0 as i32), Signal::SIGKILL).ok();
            }
        }
        let lines = finished(&finish(child), &abg.home().join(OUTPUT));
        let errors: Vec<_> = lines.iter().map(|line| &line["error_type"]).collect();
        assert_eq!(errors, ["none", "provider_error", "none", "timeout", "none"]);
        assert_eq!(lines[1]["reason"], "provider_killed");
    });
}

#[test]
fn retries_row_whose_provider_is_killed_twice() {
    on_each_runtime(|lab, abg| {
        let release = hold(lab);
        write_rows(&abg, &[lab.url("/held")]);
        let abg = abg.env("ABG_PROVIDER_HTTP_WARM", "0");
        let child = spawn(&abg, &[&QUICKLY[..3], &["--retries", "1"]]);
        for request_count in 1..=2 {
            wait_until(|| lab.requests_to("/held").len() == request_count);
            let processes = footprint::processes(child.id(), abg.runtime);
            processes.iter().for_each(|process| process.signal(Signal::SIGKILL));
        }
        wait_until(|| lab.requests_to("/held").len() == 3);
        release.send_replace(true);
        finished(&finish(child), &abg.home().join(OUTPUT))[0].assert_delivered("http", TEXT);
    });
}

#[test]
fn no_cookie_passes_from_row_to_row_over_http() {
    let (lab, abg) = lab_and_abg();
    write_rows(&abg, &[lab.url(&lab::redirect_path("/cookies", &["a=1"])), lab.url("/cookies")]);
    let lines = batch(&abg, &[&QUICKLY, &["--per-host", "1"]]);
    lines[0].assert_delivered("http", "Cookies: [a=1]");
    lines[1].assert_delivered("http", "Cookies: []");
    assert_eq!(connections(&lab, "/cookies"), 1);
}

#[test]
fn repeats_request_on_closed_keep_alive_connection_without_losing_a_try() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    // Each connection answers its first request, and closes at its second.
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let mut lines = BufReader::new(&stream).lines().map_while(Result::ok);
            lines.find(String::is_empty);
            let response = "HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\nTides.";
            (&stream).write_all(response.as_bytes()).ok();
            lines.find(String::is_empty);
        }
    });
    let abg = Lab::start().abg().without_env("ABG_CA_FILE");
    let abg = abg.env("ABG_ALLOW_PRIVATE", address.to_string());
    write_rows(&abg, &[1, 2, 3].map(|number| format!("http://{address}/{number}")));
    let lines = batch(&abg, &[&QUICKLY, &["--per-host", "1"]]);
    assert_eq!(outcomes(&lines), ["ok"; 3]);
    assert_eq!(lines.iter().map(|line| &line["tries"]).collect::<Vec<_>>(), [1, 1, 1]);
}
