//! Dialogs, tabs, downloads and pages that stop working.

use abg_tests::{Lab, wait_for};
use axum::response::Html;
use serde_json::json;

use super::{Agent, hold_poll, wait_for_ping};

#[test]
fn a_dialog_is_reported_and_waits_for_its_answer() {
    let lab = Lab::start();
    let abg = lab.abg().patient();
    let service = abg.serve();
    let mut agent = Agent::of(&service);
    agent
        .open(&lab.url("/browse/interruptions.html?greet"))
        .ok()
        .says(r#"An alert says "Welcome back""#);
    agent.just("accept_dialog", "").shows(r#"button "Alert""#);
    agent.just("accept_dialog", "").refuses("No alert");

    assert_eq!(agent.click("Confirm").ok().says("Delete it all?")["dialog"], "confirm");
    agent.click("Alert").refuses("Delete it all?");
    agent.just("dismiss_dialog", "").shows("confirm false");
    agent.click("Confirm").ok();
    agent.just("accept_dialog", "").shows("confirm true");
    agent.click("Prompt").says("Your name?");
    agent.just("accept_dialog", "Ada").shows("prompt Ada");

    agent.click("Edit").ok();
    agent.click("Leave").says("beforeunload");
    agent.just("dismiss_dialog", "").ok().lacks("Navigated");
    agent.open(&lab.url("/hello.html")).says("beforeunload");
    assert!(lab.requests_to("/hello.html").is_empty());
    agent.just("accept_dialog", "").says("Navigated").says("/hello.html");
}

#[test]
fn tabs_and_downloads_are_reported_and_the_session_lives_on() {
    let lab = Lab::start();
    let abg = lab.abg().patient();
    let service = abg.serve();
    let release = hold_poll(&lab);
    let mut agent = Agent::of(&service);
    agent.open(&lab.url("/browse/interruptions.html")).ok();
    agent.click("New tab").says("/browse/search").says("switch_tab with value 2");
    agent.just("switch_tab", "2").shows(r#"textbox "Product""#);
    agent.click("Report").refuses("in tab 1");
    agent.just("switch_tab", "7").refuses("These are open: 1 ");
    agent.just("close", "2").says("Tab 2 closed.").says("Tab 1 is the current one.");

    agent.click("Report").ok().says(r#"A download of "report.csv""#);
    agent.click("Upload").says("uploads none");
    agent.click("Late tab").ok().lacks("new tab");
    release();
    let later =
        wait_for(|| Some(agent.tree("forms")).filter(|it| it.message().contains("new tab")));
    later.says("/hello.html").says("value 3");

    let mut told = agent.click("Brief popup").message().to_owned();
    while !told.contains("Tab 4 closed.") {
        told += agent.tree("forms").ok().message();
    }
    agent.tree("full").shows("signed in");
    agent.open(&lab.url("/browse/report")).refuses("browse_fetch");
    agent.click("Leave").says("/hello.html");
}

#[test]
fn errors_are_mentioned_and_a_spinning_tab_is_got_over() {
    let lab = Lab::start();
    let abg = lab.abg().patient();
    let service = abg.serve();
    let mut agent = Agent::of(&service);
    agent.open(&lab.url("/browse/traps.html")).ok();
    agent
        .click("Break")
        .ok()
        .says("/status/500\" (status 500)")
        .says(r#"Page error: "The order is lost""#);
    agent.click("Spin").refuses("not responding");
    agent.call("url", json!({"url": lab.url("/browse/search")})).shows("Product");

    let release = hold_poll(&lab);
    let later = "<p>This page spins when it is told to.</p><script>fetch('/browse/poll').then(() => {\
                 navigator.sendBeacon('/browse/ping'); setInterval(() => { for (;;); }) })</script>";
    agent.open(&lab.serve("/later", Html(later))).ok();
    release();
    wait_for_ping(&lab);
    agent.open(&lab.url("/browse/search")).shows("Product");
}

#[test]
fn a_slow_server_is_not_taken_for_a_spinning_tab() {
    let lab = Lab::start();
    let abg = lab.abg().patient();
    let service = abg.serve();
    Agent::of(&service).open(&lab.url("/delay/7000")).ok();
}
