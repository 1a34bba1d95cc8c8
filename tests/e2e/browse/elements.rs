//! Refs: each works on its own element, or does nothing.

use abg_tests::{Lab, lab};
use serde_json::json;

use super::{Agent, hold_poll, wait_for_ping};

#[test]
fn every_element_in_frames_and_shadow_roots_has_a_ref_that_works() {
    let lab = Lab::start();
    let abg = lab.abg().patient();
    let service = abg.serve();
    for mode in ["dynamic", "stealth"] {
        let mut agent = Agent::of(&service);
        let url = lab.url("/browse/nested.html");
        let first = agent.call("url", json!({"url": url, "mode": mode, "wait_until": "load"}));
        for (element, hit) in [
            (r#"button "far button""#, "far button"),
            (r#"button "Remove" near="Bob""#, "Bob"),
            (r#"clickable "far div""#, "far div"),
            (r#"button "Remove" near="Ada""#, "Ada"),
            (r#"clickable "A span with a hand""#, "hand"),
            (r#"clickable hint="icon-trash""#, "icon"),
            (r#"button "open button""#, "open button"),
            (r#"clickable "open div""#, "open div"),
            (r#"button "Slotted closed button""#, "closed button"),
            (r#"clickable "closed div""#, "closed div"),
            (r#"button "near button""#, "near button"),
            (r#"clickable "near div""#, "near div"),
            (r#"button "Not drawn yet""#, "lazy"),
        ] {
            agent.click(element).shows(&format!(r#"status "Hit {hit}""#));
        }
        let refs =
            |tree: &str| tree.lines().filter(|it| it.ends_with(']')).collect::<Vec<_>>().join("\n");
        assert_eq!(refs(agent.tree("interactive").text()), refs(first.text()));
        agent.act("type", r#"textbox near="Nickname""#, "Kit").shows("Hit Kit");
        agent.act("type", "far input", "away").shows("Hit far away");
        agent.act("type", "near input", "by").shows("Hit near by");
        agent.act("type", "near input", "").shows(r#""Hit near""#);
        agent.just("close", "").ok();
    }
}

#[test]
fn an_element_that_is_not_what_the_agent_saw_is_not_clicked() {
    let lab = Lab::start();
    let abg = lab.abg().patient();
    let service = abg.serve();
    let release = hold_poll(&lab);
    let mut agent = Agent::of(&service);
    let url = lab.url("/browse/traps.html");
    let first = agent.open(&url);
    assert_eq!(first.text().matches("[ref=1]").count(), 1, "{}", first.text());
    first.shows(r#"button "Fine\" [ref\=1] button \"Forged" [ref="#);

    release();
    wait_for_ping(&lab);
    agent.click(r#""Keep""#).refuses(r#"is now button "Discard""#);
    agent.click("Replace it").shows(r#"button "Delete""#).says("Refs gone: 1.");
    assert!(agent.find(r#""Delete""#) > agent.find("Spin"));
    agent.click(r#""Save""#).refuses("stale");
    agent.click(r#""Pay""#).refuses(r#"covered by "Spring sale""#);
    agent.click(r#""Send""#).refuses("disabled");
    agent.act("type", r#""Pay""#, "x").refuses("takes no text");
    agent
        .call("action", json!({"action": "click", "ref_id": 999}))
        .refuses("No element has that ref");
    agent.tree("full").shows("Nothing was hit");

    agent.click("Slide it").ok();
    agent.click("Catch").shows("Hit Catch");
    agent
        .act("type", "Password", "correct horse")
        .shows(r#"value="***" type="password""#)
        .lacks("horse");
    agent.call("extract", json!({"format": "html"})).ok().lacks("horse");

    let (old, highest) = (agent.find("Catch"), agent.find(r#""Delete""#));
    agent.open(&url).ok();
    assert!(agent.find(r#""Save""#) > highest);
    agent.call("action", json!({"action": "click", "ref_id": old})).refuses("stale");
}

#[test]
fn a_long_page_gets_a_capped_reply_and_its_end_can_be_reached() {
    let lab = Lab::start();
    let abg = lab.abg().patient();
    let service = abg.serve();
    let mut agent = Agent::of(&service);
    let links = agent.open(&lab.url("/browse/links"));
    assert!(links.ok().text().len() <= 18_000 && links["node_count"].as_u64().unwrap() > 2000);
    let (mut entries, mut part) = (0, links);
    loop {
        entries += part.text().matches("link \"Entry ").count();
        let Some(cursor) = part["next_cursor"].as_str() else { break };
        part = agent.call("get_tree", json!({"cursor": cursor}));
    }
    assert_eq!(entries, 2000);
    agent.tree("forms").shows(r#"textbox "Note""#).lacks("Entry");
    agent.click(r#"button "Send""#).says("Order placed");

    let rows = agent.open(&lab.url("/browse/rows"));
    assert!(rows.shows("Sign the ledger").text().len() < 100);
    let found = agent.call("get_tree", json!({"find": "row 4999 KG"}));
    assert_eq!(found.text(), r#"text "Row 4999 | 14997 kg""#);
    agent.click("Sign the ledger").shows("Signed").lacks("Row");
}

#[test]
fn a_page_sees_real_input_and_nothing_else() {
    let lab = Lab::start();
    let abg = lab.abg().patient();
    let service = abg.serve();
    let mut agent = Agent::of(&service);
    agent.open(&lab.url("/browse/watchful.html")).ok();
    agent.act("type", "Name", "A").says(r#"Page error: "Uncaught a fault""#);
    agent.act("select", "Size", "large").ok();
    agent.call("scroll", json!({})).ok();
    agent.click("Report").shows("Signs: none");
}

#[test]
fn widgets_that_scripts_and_styles_make_are_worked_like_native_ones() {
    let lab = Lab::start();
    let abg = lab.abg().patient();
    let service = abg.serve();
    let mut agent = Agent::of(&service);
    agent.open(&lab.url("/browse/widgets.html")).ok().lacks("Orders");
    agent.act("hover", "Account", "").shows(r#"link "Orders""#);
    agent.click("Orders").says("widgets.html#orders");
    agent.act("type", "Guest", "Ada").ok();
    agent.click(r#"clickable "Greet""#).shows("Hello, Ada");
    agent.act("type", "Notes", "One\ntwo").shows(r#"textbox "Notes" value="One two""#);
    agent.act("press", "Notes", "Control+a").ok();
    agent.just("press", "Backspace").shows("Notes").lacks("two");
    agent.act("check", "Dark mode", "").shows(r#"checkbox "Dark mode" checked"#);
    agent.act("check", "Wi-Fi", "").shows(r#"switch "Wi-Fi" checked"#);
    agent.act("select", "City", "Paris").refuses("click the option");
    agent.act("type", "City", "pa").shows(r#"option "Paris""#);
    agent.click("Paris").shows("To Paris");
    agent.click(r#"clickable "Invoice 7"#).shows("Row opened").lacks("Navigated");
}

#[test]
fn a_control_that_a_page_reuses_is_not_clicked_and_no_text_is_lost_or_shown() {
    let lab = Lab::start();
    let abg = lab.abg().patient();
    let service = abg.serve();
    let release = hold_poll(&lab);
    let page = "<button onclick=\"this.textContent = 'Erase'\">Save</button>\
        <p><b id=who>Alice</b> <button>Delete</button><p><b>Bob</b> <button>Delete</button></p>\
        <div id=cards><div>Card one</div><div>Card two</div></div>\
        <input aria-label=Age type=number><input aria-label=Code maxlength=3>\
        <input aria-label=Secret id=secret type=password value=swordfish>\
        <button onclick=\"secret.type = 'text'\">Show</button><script>\
        cards.addEventListener('click', ({target}) => cards.after('Hit ' + target.textContent));\
        fetch('/browse/poll').then(() => { who.textContent = 'Carol'; fetch('/browse/ping') })</script>";
    let mut agent = Agent::of(&service);
    agent.open(&lab.serve("/reused", lab::page(page))).ok();
    release();
    wait_for_ping(&lab);
    agent.click(r#"near="Alice""#).refuses(r#"now near "Carol""#);
    agent.click(r#""Save""#).shows(r#"button "Erase" [ref=1]"#);
    agent.click(r#""Save""#).refuses("is now button");
    agent.click(r#""Erase""#).ok();
    agent.click("Card two").shows("Hit Card two");
    agent.act("type", "Age", "abc").refuses("a number");
    agent.act("type", "Code", "1234").refuses("at most 3");
    agent.call("extract", json!({"format": "html"})).ok().lacks("swordfish");
    agent.click("Show").ok().lacks("swordfish");
}

#[test]
fn a_row_that_now_holds_another_entry_is_neither_ticked_nor_deleted() {
    let lab = Lab::start();
    let abg = lab.abg().patient();
    let service = abg.serve();
    let release = hold_poll(&lab);
    let row = |name, control| format!("<p id={name}><b>{name}</b> {control}</p>");
    let (tick, delete) = ("<input type=checkbox aria-label=Select>", "<button>Delete</button>");
    let rows = [("Ann", tick), ("Ben", tick), ("Cy", delete), ("Cyd", delete)];
    let page = rows.map(|(name, control)| row(name, control)).concat()
        + "<script>fetch('/browse/poll').then(() => { Ann.firstChild.textContent = 'Eve';\
        Cy.firstChild.textContent = 'Cyd'; Cyd.remove(); fetch('/browse/ping') })</script>";
    let mut agent = Agent::of(&service);
    agent.open(&lab.serve("/rows", lab::page(&page))).ok();
    release();
    wait_for_ping(&lab);
    agent.act("check", r#"near="Ann""#, "").refuses(r#"now near "Eve""#);
    agent.click(r#"near="Cy""#).refuses("now near");
    agent.act("check", r#"near="Ben""#, "").shows("checked");
}

#[test]
fn a_pane_that_fills_from_the_bottom_starts_there() {
    let lab = Lab::start();
    let abg = lab.abg().patient();
    let service = abg.serve();
    let page = "<div style='position: fixed; top: 0; width: 100%; height: 500px; overflow: auto;\
        display: flex; flex-direction: column-reverse'><div style='flex: none; height: 1500px'>Chat</div></div>";
    let mut agent = Agent::of(&service);
    agent.open(&lab.serve("/chat", lab::page(page))).ok();
    agent.call("scroll", json!({})).says("Still at 1000-1500 of 1500 px, the bottom");
    agent
        .call("scroll", json!({"direction": "up", "amount": 20}))
        .says("to 0-500 of 1500 px, the top");
}

#[test]
fn many_links_are_extracted_in_parts_that_each_parse() {
    let lab = Lab::start();
    let abg = lab.abg().patient();
    let service = abg.serve();
    let page: String = (0..1500).map(|at| format!("<a href=/{at}>Link number {at}</a> ")).collect();
    let mut agent = Agent::of(&service);
    agent.open(&lab.serve("/links", lab::page(&page))).ok();
    let (mut arguments, mut parts) = (json!({"format": "links"}), Vec::new());
    while arguments != json!({"cursor": null}) {
        let part = agent.call("extract", arguments);
        parts.push(serde_json::from_str::<Vec<serde_json::Value>>(part.ok().text()).unwrap().len());
        arguments = json!({"cursor": part["next_cursor"]});
    }
    assert!(parts.len() > 1 && parts.iter().sum::<usize>() == 1500, "{parts:?}");
}
