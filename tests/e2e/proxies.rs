//! Upstream and egress proxies, with real proxy servers.

use abg_tests::lab::proxies::{PASSWORD, Proxy, Squid};
use abg_tests::lab::public::{self, in_own_network};
use abg_tests::{Abg, Fetched, Lab, lab, wait_until};

const TEXT: &str = "Fetched by proxy.";

/// An `abg` that could not reach the lab's sites by itself: for it they are somewhere else.
fn behind(lab: &Lab, proxy: &str) -> Abg {
    lab.serve("/page", lab::page(TEXT));
    lab.abg()
        .env("ABG_UPSTREAM_PROXY", proxy)
        .env("ABG_RESOLVE", "proxy.test=127.0.0.1,*=127.0.0.2")
        .env("ABG_ALLOW_HOSTS", "*.test,localhost")
        .env("ABG_ALLOW_PRIVATE", "localhost")
}

fn egress_profiles(result: &Fetched) -> Vec<&str> {
    let attempts = result["attempts"].as_array().unwrap();
    attempts.iter().map(|attempt| attempt["egress_profile"].as_str().unwrap()).collect()
}

#[test]
fn every_provider_goes_through_the_upstream_proxy() {
    let (lab, squid) = (Lab::start(), Proxy::squid(Squid::Plain));
    let abg = behind(&lab, &squid.url("http", PASSWORD));
    for (mode, provider) in [("http", "http"), ("dynamic", "browser"), ("stealth", "stealth")] {
        let result = abg.fetch(&lab.https_url("/page"), &["--mode", mode]);
        result.assert_delivered(provider, TEXT);
        assert_eq!(egress_profiles(&result), ["proxy"]);
    }
    wait_until(|| squid.log().contains(&format!("CONNECT site.test:{}", lab.ports.https)));
}

#[test]
fn each_kind_of_proxy_takes_a_password_escaped_or_not() {
    let lab = Lab::start();
    let (plain, tls, socks) =
        (Proxy::squid(Squid::Plain), Proxy::squid(Squid::Tls), Proxy::socks());
    let kinds = [
        (&plain, "http", "site.test"),
        (&tls, "https", "site.test"),
        (&socks, "socks5", "localhost"),
        (&socks, "socks5h", "localhost"),
    ];
    for (proxy, scheme, host) in kinds {
        let url = lab.url_on(host, "/page");
        for password in [PASSWORD, &PASSWORD.replace('@', "%40")] {
            behind(&lab, &proxy.url(scheme, password))
                .fetch(&url, &[])
                .assert_delivered("http", TEXT);
        }
        let refused = behind(&lab, &proxy.url(scheme, "wrong")).fetch(&url, &[]);
        refused.assert_failed("connection_error", "proxy_failed");
        assert!(refused["detail"].as_str().unwrap().contains("ABG_UPSTREAM_PROXY"), "{refused}");
    }
}

#[test]
fn a_failing_upstream_proxy_is_named_and_never_bypassed() {
    let (lab, squid) = (Lab::start(), Proxy::squid(Squid::Only443));
    let url = lab.serve("/page", lab::page(TEXT));
    let dead = format!("http://me:{PASSWORD}@127.0.0.1:1");
    for (proxy, says) in [(squid.url("http", PASSWORD), "only port 443"), (dead, "refused")] {
        let abg = lab.abg().env("ABG_UPSTREAM_PROXY", proxy).env("ABG_LOG", "trace");
        let run = abg.run(&["fetch", &url]);
        let result = Fetched(serde_json::from_str(&run.stdout).unwrap());
        result.assert_failed("connection_error", "proxy_failed");
        assert!(result["detail"].as_str().unwrap().contains(says), "{result}");
        assert!(
            run.stderr.contains("no tunnel") && !format!("{run:?}").contains("hole-of"),
            "{run:?}"
        );
    }
    assert_eq!(lab.requests().len(), 0);
}

#[test]
fn the_usual_proxy_variables_have_no_effect() {
    let lab = Lab::start();
    let names =
        ["http_proxy", "https_proxy", "all_proxy", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"];
    let abg = names.iter().fold(lab.abg(), |abg, name| abg.env(name, lab.denied_url("")));
    lab.serve("/page", lab::page(TEXT));
    abg.fetch(&lab.https_url("/page"), &[]).assert_delivered("http", TEXT);
    abg.fetch(&lab.url("/page"), &["--mode", "dynamic"]).assert_delivered("browser", TEXT);
    assert_eq!(lab.denied_connections(), 0);
}

#[test]
fn a_private_url_goes_to_no_egress_proxy() {
    let lab = Lab::start();
    let abg = lab.abg().env("ABG_EGRESS_PROXY", lab.denied_url(""));
    let result = abg.fetch(&lab.url("/status/429"), &[]);
    result.assert_failed("http_429", "rate_limited");
    assert_eq!((egress_profiles(&result), lab.denied_connections()), (vec!["direct"], 0));
}

#[test]
fn egress_proxies_are_taken_in_turn_when_the_site_refuses_this_address() {
    in_own_network(
        "proxies::egress_proxies_are_taken_in_turn_when_the_site_refuses_this_address",
        || {
            let (lab, squid) = (Lab::start(), Proxy::squid(Squid::Plain));
            lab.serve("/page", lab::page(TEXT));
            let url = lab.url_on(public::HOST, "/page");
            let abg = public::answer(&lab, "403 Forbidden")
                .env("ABG_EGRESS_PROXY", squid.url("http", "wrong"));

            let result = abg.fetch(&url, &["--no-browser"]);
            result.assert_failed("http_403", "forbidden");
            assert_eq!(result["step"], "human");
            assert_eq!(result["attempts"][0]["next_step"], "change_egress");
            assert_eq!(result["attempts"][1]["error_type"], "connection_error");
            assert!(result["detail"].as_str().unwrap().contains("407"), "{result}");

            let profiles = abg.write(
                "profiles.toml",
                format!("[profile.home]\nurl = '{}'", squid.url("http", PASSWORD)),
            );
            let result = abg.env("ABG_PROFILES_FILE", profiles).fetch(&url, &["--no-browser"]);
            result.assert_delivered("http", TEXT);
            assert_eq!(egress_profiles(&result), ["direct", "proxy", "home"]);
            assert!(!result.0.to_string().contains("proxy.test"), "{result}");
        },
    );
}

#[test]
fn a_batch_keeps_a_pause_although_an_egress_proxy_gets_the_page() {
    in_own_network("proxies::a_batch_keeps_a_pause_although_an_egress_proxy_gets_the_page", || {
        let (lab, squid) = (Lab::start(), Proxy::squid(Squid::Plain));
        lab.serve("/page", lab::page(TEXT));
        let url = lab.url_on(public::HOST, "/page");
        let abg = public::answer(&lab, "429 Too Many Requests\r\nRetry-After: 86400")
            .env("ABG_EGRESS_PROXY", squid.url("http", PASSWORD));
        abg.write("rows", format!("{url}?1\n{url}?2\n"));
        let run = abg.run(&["batch", "rows", "--ignore-robots", "--per-host", "1"]);
        let line = |line| Fetched(serde_json::from_str(line).unwrap());
        let mut lines: Vec<_> = run.stdout.lines().map(line).collect();
        lines.sort_by_key(|line| line["line"].as_u64());
        lines[0].assert_delivered("http", TEXT);
        assert_eq!(lines[1]["reason"], "host_paused", "{run:?}");
    });
}

#[test]
fn an_egress_proxy_is_reached_through_the_upstream_one() {
    let (lab, upstream, egress) =
        (Lab::start(), Proxy::squid(Squid::Plain), Proxy::squid(Squid::Plain));
    let by_name = egress.url("http", PASSWORD).replace("proxy.test", lab::HOST);
    let abg = behind(&lab, &upstream.url("http", PASSWORD)).env("ABG_EGRESS_PROXY", by_name);
    abg.fetch(&lab.url("/status/429"), &[]).assert_failed("http_429", "rate_limited");
    assert_eq!(lab.requests().len(), 2);
    wait_until(|| upstream.log().contains(&format!("CONNECT site.test:{}", egress.port)));
}
