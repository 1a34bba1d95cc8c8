//! What a site can tell about the browsers.

use abg_tests::{Abg, Lab};

use crate::rendering::{BROWSERS, article};

fn report(lab: &Lab, abg: &Abg, mode: &str) -> String {
    let result = abg.fetch(&lab.https_url("/signs/"), &["--mode", mode, "--wait-for", "main br"]);
    assert!(result.ok(), "{result}");
    result.content().to_owned()
}

/// A page cannot see the requests for its own documents and scripts, but the server can.
#[track_caller]
fn assert_one_identity_on_the_wire(lab: &Lab) {
    let requests = lab.requests();
    for name in ["user-agent", "accept-language", "sec-ch-ua"] {
        let first = requests[0].header(name);
        assert!(first.is_some_and(|value| !value.contains("Headless")), "{name}: {first:?}");
        for seen in &requests {
            // Chromium sends no client hints from workers.
            let value = seen.header(name).or(first.filter(|_| name == "sec-ch-ua"));
            assert_eq!(value, first, "{} as {:?}", seen.path, seen.header("sec-fetch-dest"));
        }
    }
}

#[test]
fn stealth_shows_no_sign_of_automation() {
    abg_tests::on_each_runtime(|lab, abg| {
        let report = report(lab, &abg, "stealth");
        assert!(report.contains("Signs found: none."), "{report}");
        assert!(report.contains("en-US, UTC, 1280x720"), "{report}");
        assert_one_identity_on_the_wire(lab);
    });
}

#[test]
fn the_shell_shows_none_of_the_plainest_signs() {
    let lab = Lab::start();
    let report = report(&lab, &lab.abg(), "dynamic");
    for sign in ["webdriver", "headless", "inspector", "no Accept-Language"] {
        assert!(!report.contains(sign), "{report}");
    }
    assert!(report.contains("no plug-ins"), "the page finds what is there: {report}");
    assert!(report.contains("en-US, UTC, 1280x720"), "{report}");
    for seen in lab.requests() {
        assert!(!format!("{:?}", seen.headers).contains("Headless"), "{seen:?}");
    }
}

#[test]
fn locale_time_zone_and_viewport_are_the_same_everywhere() {
    let lab = Lab::start();
    let abg = lab.abg().config(
        "[browser]\nlocale = 'de-DE'\ntime_zone = 'Europe/Berlin'\n\
         viewport_width = 2000\nviewport_height = 1000",
    );
    let report = report(&lab, &abg, "stealth");
    assert!(report.contains("Signs found: none."), "{report}");
    assert!(report.contains("de-DE, Europe/Berlin, 2000x1000"), "{report}");
    assert_eq!(lab.requests()[0].header("accept-language"), Some("de-DE,de;q=0.9"));
    assert_one_identity_on_the_wire(&lab);
}

#[test]
fn neither_browser_makes_a_request_of_its_own() {
    let lab = Lab::start();
    // Forms and foreign text are what Chromium likes to ask its maker about.
    let url = article(
        &lab,
        "<form><input name=email autocomplete=email><input type=password><input name=city>\
         <input name=street></form><p lang=fr>La marée est revenue pendant la nuit.</p>\
         <div id=app>Loading</div><script>load('ms=3000').then(show)</script>",
    );
    let abg = lab.abg().env("ABG_LOG", "abg::gate::tunnel=debug");
    for (mode, _) in BROWSERS {
        let run = abg.run(&["fetch", &url, "--mode", mode]);
        assert_eq!(run.code, Some(0), "{run:?}");
        let asked_for: Vec<_> = run.stderr.lines().filter(|line| line.contains("tunnel")).collect();
        let own = format!("site.test:{}", lab.ports.http);
        assert!(!asked_for.is_empty() && asked_for.iter().all(|it| it.contains(&own)), "{run:?}");
    }
}
