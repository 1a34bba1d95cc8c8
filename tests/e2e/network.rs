//! What the gate lets through, whichever provider asks.

use abg_tests::lab::public::{self, in_own_network};
use abg_tests::lab::{self, redirect_path};
use abg_tests::{Lab, on_each_runtime};

const MODES: [&str; 3] = ["http", "dynamic", "stealth"];

#[test]
fn a_private_address_is_refused_until_the_line_in_the_detail_is_added() {
    let lab = Lab::start();
    lab.serve("/page", lab::page("On the intranet."));
    let url = lab.url_on("127.0.0.1", "/page");
    let abg = lab.abg().without_env("ABG_ALLOW_PRIVATE");
    let refused = abg.fetch(&url, &[]);
    refused.assert_failed("connection_error", "address_denied");
    assert_eq!(refused["step"], "give_up");
    assert_eq!(lab.requests().len(), 0);

    let (_, entry) = refused["detail"].as_str().unwrap().split_once("ABG_ALLOW_PRIVATE=").unwrap();
    abg.env("ABG_ALLOW_PRIVATE", entry)
        .fetch(&url, &[])
        .assert_delivered("http", "On the intranet.");
}

#[test]
fn a_denied_host_is_refused_on_any_hop() {
    let lab = Lab::start();
    let url = lab.url(&redirect_path(&lab.url_on("ads.test", "/hello.html"), &[]));
    for (setting, hosts) in [("ABG_DENY_HOSTS", "ads.test"), ("ABG_ALLOW_HOSTS", "site.test")] {
        let result = lab.abg().env(setting, hosts).fetch(&url, &[]);
        result.assert_failed("connection_error", "host_denied");
        assert!(result["detail"].as_str().unwrap().contains(setting), "{result}");
    }
    assert_eq!(lab.requests_to("/hello.html").len(), 0);
}

#[test]
fn a_redirect_to_a_denied_port_is_refused_alike_by_every_provider() {
    on_each_runtime(|lab, abg| {
        let url = lab.url(&redirect_path(&lab.denied_url("/"), &[]));
        for mode in MODES {
            abg.fetch(&url, &["--mode", mode]).assert_failed("connection_error", "address_denied");
        }
        assert_eq!(lab.denied_connections(), 0);
    });
}

#[test]
fn nothing_that_a_page_can_do_reaches_a_denied_port() {
    on_each_runtime(|lab, abg| {
        let page = include_str!("../sites/network/reach-out.html")
            .replace("DENIED_URL", &lab.denied_url("/"));
        let url = lab.serve("/reach-out", axum::response::Html(page));
        for mode in &MODES[1..] {
            let result = abg.fetch(&url, &["--mode", mode, "--wait-for", "#all-failed"]);
            assert!(result.ok(), "{result}");
        }
        assert_eq!(lab.denied_connections(), 0);
    });
}

#[test]
fn a_public_page_cannot_lead_to_a_listed_address() {
    in_own_network("network::a_public_page_cannot_lead_to_a_listed_address", || {
        let lab = Lab::start();
        let inside = lab.serve("/page", lab::page("On the intranet."));
        let abg = public::answer(&lab, &format!("302 Found\r\nLocation: {inside}"));
        for mode in MODES {
            let result = abg.fetch(&lab.url_on(public::HOST, "/"), &["--mode", mode]);
            result.assert_failed("connection_error", "address_denied");
        }
        assert_eq!(lab.requests().len(), 0);
        abg.fetch(&inside, &[]).assert_delivered("http", "On the intranet.");
    });
}
