//! Exactly one line a row, whatever stops a run.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::Command;

use abg_tests::engine::EngineRelay;
use abg_tests::footprint::{self, Process};
use abg_tests::{Runtime, on_each_runtime};
use axum::http::StatusCode;
use axum::response::IntoResponse;
use serde_json::json;

use super::*;

fn peak_memory_mib(child: &Child) -> u64 {
    let peak = Process(child.id()).status("VmHWM").unwrap();
    peak.trim_end_matches(" kB").parse::<u64>().unwrap() >> 10
}

#[test]
fn a_line_is_kept_whatever_its_id_holds() {
    let (lab, abg) = lab_and_abg();
    let ids = ["1e999".to_owned(), r#""\ud83d""#.to_owned(), "[".repeat(200) + &"]".repeat(200)];
    write_rows(&abg, &ids.map(|id| format!(r#"{{"id": {id}, "url": "{}"}}"#, lab.url("/page"))));
    for _ in 0..2 {
        let run = abg.run(&arguments(&[&QUICKLY]));
        assert_eq!((run.code, lab.requests().len()), (Some(0), 1), "{run:?}");
    }
}

#[test]
fn thousands_of_good_and_bad_rows_survive_kills_and_a_torn_line() {
    const ROWS: usize = 3000;
    let (lab, abg) = lab_and_abg();
    let row = |number: usize| {
        let on_host = |path: &str| lab.url_on(&format!("h{}.test", number % 7), path);
        match number % 500 {
            1 => (json!({"url": on_host("/hostile/silent"), "budget_ms": 500}).to_string(), None),
            2 | 3 => (on_host("/hostile/cut"), Some("connection_failed")),
            4..20 => (format!("junk {number}"), Some("invalid_request")),
            // The second half repeats the first.
            _ => (on_host(&format!("/page?{}", number % 1400)), Some("ok")),
        }
    };
    let (rows, expected): (Vec<_>, Vec<_>) = (0..ROWS).map(row).unzip();
    write_rows(&abg, &rows);
    let flags: &[&[&str]] = &[&QUICKLY, &["--no-browser", "--retries", "0"]];
    let release = hold(&lab);
    // Until this row is let go no run can finish, however late the kill comes.
    fs::OpenOptions::new()
        .append(true)
        .open(abg.home().join(INPUT))
        .and_then(|mut file| writeln!(file, "{}", lab.url("/held")))
        .unwrap();
    for lines in [600, 1500] {
        let mut child = spawn(&abg, flags);
        wait_for_lines(&abg, lines);
        child.kill().and_then(|()| child.wait()).unwrap();
        let mut file = fs::OpenOptions::new().append(true).open(abg.home().join(OUTPUT)).unwrap();
        file.write_all(b"{\"batch\":\"12").unwrap();
    }
    release.send_replace(true);
    let lines = batch(&abg, flags);
    assert_eq!(lines.len(), ROWS + 1);
    for (line, expected) in lines.iter().zip(expected) {
        match expected {
            Some(outcome) => assert_eq!(outcomes(std::slice::from_ref(line)), [outcome], "{line}"),
            None => assert_eq!(line["error_type"], "timeout", "{line}"),
        }
    }
    let fetched = lab.requests_to("/page").len();
    assert!(fetched <= 1400 + 2 * 16, "only what was under way is fetched again: {fetched}");

    let before = (lab.requests().len(), fs::read(abg.home().join(OUTPUT)).unwrap());
    batch(&abg, flags);
    assert!(before == (lab.requests().len(), fs::read(abg.home().join(OUTPUT)).unwrap()));
}

#[test]
fn memory_does_not_follow_the_size_of_the_input() {
    let (lab, abg) = lab_and_abg();
    let _never_released = hold(&lab);
    let peak_with = |rows: usize| {
        let padding = "x".repeat(2000);
        let row = |number| lab.url_on(&format!("h{number}.test"), &format!("/held?{padding}"));
        write_rows(&abg, &(0..rows).map(row).collect::<Vec<_>>());
        let before = lab.requests().len();
        let mut child = spawn(&abg, &[&QUICKLY, &["--concurrency", "1"]]);
        wait_until(|| lab.requests().len() > before);
        let peak = peak_memory_mib(&child);
        child.kill().and_then(|()| child.wait()).unwrap();
        peak
    };
    let (small, forty_megabytes) = (peak_with(10), peak_with(20_000));
    assert!(forty_megabytes < small + 30, "{small} MiB, then {forty_megabytes} MiB");
}

#[test]
fn a_full_disk_stops_the_run_and_loses_nothing() {
    let (lab, abg) = lab_and_abg();
    // The small disk is mounted for this process alone, and goes when its stdin closes.
    let mut holder = Command::new("unshare")
        .args(["--map-root-user", "--mount", "sh", "-c"])
        .args(["mount -t tmpfs -o size=256k none \"$0\" && echo mounted && cat"])
        .arg(abg.home())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    assert_eq!(
        BufReader::new(holder.stdout.take().unwrap()).lines().next().unwrap().unwrap(),
        "mounted"
    );
    let disk = format!("/proc/{}/root{}", holder.id(), abg.home().display());
    let (output, ballast) = (format!("{disk}/{OUTPUT}"), format!("{disk}/ballast"));
    fs::write(&ballast, vec![0; 240 << 10]).unwrap();
    write_rows(&abg, &pages(&lab, "a.test", 60));
    let run = || abg.run(&[&["batch", INPUT, "--output", &output][..], &QUICKLY].concat());

    assert_stopped(&run(), 3, "No space left on device");
    let kept = fs::read_to_string(&output).unwrap();
    assert!(kept.ends_with("}\n") && kept.lines().count() < 60);
    fs::remove_file(ballast).unwrap();
    assert_eq!(outcomes(&finished(&run(), output.as_ref())), ["ok"; 60]);
    assert!(fs::read_to_string(&output).unwrap().starts_with(&kept));
    holder.wait().unwrap();
}

#[test]
fn an_interrupted_run_leaves_nothing_running_and_a_second_run_is_kept_out() {
    on_each_runtime(|lab, abg| {
        let release = hold(lab);
        write_rows(&abg, &[lab.serve("/page", lab::page(TEXT)), lab.url("/held")]);
        let child = spawn(&abg, &[&QUICKLY]);
        wait_for_lines(&abg, 1);
        wait_until(|| !lab.requests_to("/held").is_empty());
        assert_stopped(&abg.run(&arguments(&[&QUICKLY])), 2, "another abg batch is writing");

        let (id, processes) = (child.id(), footprint::processes(child.id(), abg.runtime));
        assert!(!processes.is_empty());
        interrupt(&child);
        assert_stopped(
            &finish(child),
            4,
            "1 of 2 rows are in out.jsonl, and the same command resumes",
        );
        wait_until(|| !processes.iter().any(|process| process.is_running()));
        assert!(abg.runtime == Runtime::Process || footprint::containers(id).is_empty());

        // Stdin resumes like the file that it comes from.
        release.send_replace(true);
        let mut again = abg.command(&[&["batch", "-", "--output", OUTPUT][..], &QUICKLY].concat());
        let run = again.stdin(fs::File::open(abg.home().join(INPUT)).unwrap()).output().unwrap();
        assert_eq!(outcomes(&finished(&run.into(), &abg.home().join(OUTPUT))), ["ok"; 2]);
        assert_eq!(lab.requests_to("/page").len(), 1);
    });
}

#[test]
fn a_signal_stops_a_run_whose_reader_has_stopped_reading() {
    let (lab, abg) = lab_and_abg();
    // One line is more than a pipe holds.
    write_rows(&abg, &[lab.serve("/long", lab::page(&TEXT.repeat(100_000)))]);
    let mut command = abg.command(&["batch", INPUT, "--ignore-robots"]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut unread = child.stdout.take().unwrap();
    unread.read_exact(&mut [0]).unwrap();
    interrupt(&child);
    wait_until(|| child.try_wait().unwrap().is_some());
    assert_stopped(&finish(child), 4, "0 of 1 rows");
}

#[test]
fn a_run_under_nohup_outlives_its_terminal() {
    let (lab, abg) = lab_and_abg();
    let release = hold(&lab);
    write_rows(&abg, &[lab.url("/held")]);
    let mut nohup = abg.program("nohup");
    nohup.arg(abg_tests::binary("abg")).args(arguments(&[&QUICKLY]));
    let child = nohup.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    wait_until(|| !lab.requests_to("/held").is_empty());
    kill(Pid::from_raw(child.id() as i32), Signal::SIGHUP).unwrap();
    release.send_replace(true);
    assert_eq!(outcomes(&finished(&finish(child), &abg.home().join(OUTPUT))), ["ok"]);
}

#[test]
fn an_output_that_is_not_this_batch_s_is_left_alone() {
    let (lab, abg) = lab_and_abg();
    let rows = pages(&lab, "a.test", 2);
    write_rows(&abg, &rows);
    assert_stopped(&abg.run(&["batch", INPUT, "--output", "./rows.txt"]), 2, "it is the input");
    let assert_refused = |flags: &[&str], cause: &str| {
        let before = fs::read(abg.home().join(OUTPUT)).unwrap();
        assert_stopped(&abg.run(&arguments(&[&QUICKLY, flags])), 2, cause);
        assert_eq!(fs::read(abg.home().join(OUTPUT)).unwrap(), before);
    };
    for foreign in ["my notes", "{\"line\": 1, \"ok\": true}\n", "\0\0\0"] {
        abg.write(OUTPUT, foreign);
        assert_refused(&[], "line 1 was not written by abg batch");
    }

    abg.write(OUTPUT, "{\"bat");
    batch(&abg, &[&QUICKLY]);
    let whole = fs::read_to_string(abg.home().join(OUTPUT)).unwrap();
    abg.write(OUTPUT, format!("{whole}{{\"ok\": true, \"url\": \"ht\n"));
    batch(&abg, &[&QUICKLY]);
    assert_refused(&["--format", "html", "--retry-failed"], "different options");
    assert_refused(&["--budget-ms", "90000"], "--retry-failed");
    write_rows(&abg, &[&rows[1], &rows[0]]);
    assert_refused(&[], "different input");
    abg.write(INPUT, format!("\u{feff}url\r\n{}\r\n", rows.join("\r\n")));
    assert_eq!(batch(&abg, &[&QUICKLY, &["--concurrency", "1"]]).len(), lab.requests().len());
}

#[test]
fn retry_failed_redoes_the_chosen_kinds_alone() {
    let (lab, abg) = lab_and_abg();
    let failing_once = |path, status: StatusCode| {
        count(&lab, path, move |before| match before {
            0 => status.into_response(),
            _ => lab::page(TEXT).into_response(),
        })
    };
    let rows = [
        failing_once("/down", StatusCode::BAD_GATEWAY),
        failing_once("/gone", StatusCode::GONE),
        lab.url("/page"),
    ];
    write_rows(&abg, &rows);
    let run = |flags: &[&str]| {
        outcomes(&batch(&abg, &[&QUICKLY, &["--retries", "0", "--per-host", "1"], flags])).join(" ")
    };
    assert_eq!(run(&[]), "server_error not_found ok");
    assert_eq!(run(&[]), "server_error not_found ok");
    assert_eq!(run(&["--retry-failed", "timeout,http_5xx"]), "ok not_found ok");
    assert_eq!(run(&["--retry-failed", "--budget-ms", "90000"]), "ok ok ok");
    assert_eq!(lab.requests().len(), 5);
}

#[test]
fn no_row_is_blamed_for_an_engine_that_goes_away() {
    if !Runtime::Docker.is_tested() {
        return;
    }
    let (lab, abg) = lab_and_abg();
    let (engine, release) = (EngineRelay::start(&lab), hold(&lab));
    let abg = abg.without_env("ABG_RUNTIME").env("DOCKER_HOST", engine.host());
    write_rows(&abg, &[lab.url("/page"), lab.url("/held"), lab.url("/page?last")]);
    let flags: &[&[&str]] = &[&QUICKLY, &["--per-host", "1", "--retries", "0"]];
    engine.set_down(true);
    assert_stopped(&abg.run(&arguments(flags)), 3, "0 of 3 rows");

    let cut_while_held = |extra: &[&str]| {
        engine.set_down(false);
        let before = lab.requests_to("/held").len();
        let child = spawn(&abg, &[flags, &[extra]].concat());
        wait_until(|| lab.requests_to("/held").len() > before);
        engine.set_down(true);
        child
    };
    assert_stopped(&finish(cut_while_held(&["--max-wait-s", "1"])), 3, "1 of 3 rows");
    let child = cut_while_held(&[]);
    wait_until(|| footprint::processes(child.id(), Runtime::Docker).is_empty());
    release.send_replace(true);
    engine.set_down(false);
    assert_eq!(outcomes(&finished(&finish(child), &abg.home().join(OUTPUT))), ["ok"; 3]);
}
