//! A challenge is paid for once. The rules that limit a clearance have unit tests beside them too.

use std::fs;

use abg_tests::lab::challenge::CONTENT;
use abg_tests::lab::{self, redirect_path};
use abg_tests::{Abg, Lab, on_each_runtime};
use serde_json::Value;

const FILE: &str = "sessions/site.test.json";

fn keeping_clearances(abg: Abg) -> Abg {
    abg.env("ABG_SESSION_DIR", "sessions")
}

fn kept(abg: &Abg) -> usize {
    fs::read_dir(abg.home().join("sessions")).unwrap().count()
}

#[test]
fn the_second_fetch_of_a_challenged_host_ends_at_http() {
    on_each_runtime(|lab, abg| {
        let abg = keeping_clearances(abg);
        abg.fetch(&lab.https_url("/challenge/bound"), &[]).assert_delivered("browser", CONTENT);

        let again = abg.fetch(&lab.https_url("/challenge/bound/other"), &[]);
        again.assert_delivered("http", CONTENT);
        assert_eq!(again["attempts"][0]["session_reused"], true);

        let file: Value =
            serde_json::from_slice(&fs::read(abg.home().join(FILE)).unwrap()).unwrap();
        let cookie = &file["session"]["cookies"][0];
        assert_eq!([&cookie["name"], &cookie["domain"]], ["lab_bound", lab::HOST]);
        assert_eq!(
            file["session"]["ua"],
            lab.requests().last().unwrap().header("user-agent").unwrap()
        );
    });
}

#[test]
fn a_clearance_follows_no_redirect_to_another_host_or_to_plain_http() {
    let lab = Lab::start();
    let abg = keeping_clearances(lab.abg());
    abg.fetch(&lab.https_url("/challenge/bound"), &["--mode", "stealth"])
        .assert_delivered("stealth", CONTENT);
    abg.fetch(&lab.https_url("/challenge/bound"), &[]).assert_delivered("http", CONTENT);
    for elsewhere in [lab.https_url_on("www.site.test", "/cookies"), lab.url("/cookies")] {
        abg.fetch(&lab.https_url(&redirect_path(&elsewhere, &[])), &[])
            .assert_delivered("http", "Cookies: []");
    }
}

#[test]
fn a_rejected_clearance_is_forgotten_and_the_ladder_climbs() {
    let lab = Lab::start();
    let abg = keeping_clearances(lab.abg());
    abg.fetch(&lab.https_url("/challenge/bound"), &[]).assert_delivered("browser", CONTENT);

    let other_wall = lab.https_url("/challenge/loader");
    let rejected = abg.fetch(&other_wall, &["--no-browser"]);
    assert_eq!(
        (rejected.ok(), &rejected["attempts"][0]["session_reused"]),
        (false, &Value::Bool(true))
    );
    assert_eq!(kept(&abg), 0);

    abg.fetch(&other_wall, &[]).assert_delivered("browser", CONTENT);
    assert_eq!(kept(&abg), 1);
}

#[test]
fn only_a_challenge_passed_on_the_requested_https_host_earns_one() {
    let lab = Lab::start();
    let abg = keeping_clearances(lab.abg());
    let on_another_host =
        redirect_path(&lab.https_url_on("www.site.test", "/challenge/bound"), &["a=1"]);
    for url in [
        lab.url("/challenge/bound"),
        lab.https_url(&on_another_host),
        lab.https_url("/cookies/needed"),
    ] {
        let result = abg.fetch(&url, &["--mode", "dynamic"]);
        assert!(result.ok(), "{result}");
        assert_eq!(kept(&abg), 0, "{url}");
    }
}
