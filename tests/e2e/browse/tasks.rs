//! Whole tasks, through the official MCP client.

use abg_tests::lab::django::{Django, SIGNED_IN};
use abg_tests::{Lab, on_each_runtime};
use serde_json::json;

use super::Agent;

#[test]
fn searches_and_pages_through_results() {
    on_each_runtime(|lab, abg| {
        let abg = abg.patient();
        let mut agent = Agent::over_mcp(&abg);
        agent.open(&lab.url("/browse/search")).says("session_id: ").lacks("heading");
        agent
            .act("type", r#"textbox "Product""#, "kettle")
            .shows(r#"value="kettle""#)
            .lacks("button");
        let mut page = agent.just("press", "Enter");
        page.says("Navigated to").shows("12 results, page 1.");
        let mut found = 0;
        loop {
            found += page.text().matches(r#"link "Kettle "#).count();
            if !page.text().contains("Next page") {
                break;
            }
            page = agent.click("Next page");
        }
        assert_eq!(found, 12);
        agent.just("back", "").shows("page 2.");
        agent
            .call("extract", json!({"selector": "li:last-child"}))
            .shows("Kettle 10 costs 70 euros");
        agent.just("close", "").ok();
        agent.tree("full").refuses("no such session");
    });
}

#[test]
fn fills_in_a_form_of_two_steps_and_corrects_its_errors() {
    let lab = Lab::start();
    let abg = lab.abg().patient();
    let mut agent = Agent::over_mcp(&abg);
    agent
        .open(&lab.url("/browse/checkout.html"))
        .shows(r#"textbox "Name" required [ref=1]"#)
        .lacks("Express");
    agent.click("Continue").shows(r#"alert "Please fill out this field."#);
    agent.act("type", r#""Name""#, "Zoë O'Neil").ok();
    agent.act("type", "Postcode", "12x").ok();
    agent.act("select", "Country", "Austria").refuses(r#""Germany", "New Zealand""#);
    agent.act("select", "Country", "de").shows(r#"value="Germany""#);
    agent.act("select", "Country", "New Zealand").shows(r#"value="New Zealand""#);
    agent.click("Continue").shows(r#"invalid description="A postcode has four digits.""#);
    agent.act("type", "Postcode", "6011").ok();
    agent.click("Continue").shows(r#"radio "Standard" checked"#).says("Refs gone: 1-4.");

    agent.act("check", "Express", "").shows(r#"radio "Express" checked"#);
    agent.act("uncheck", "Express", "").refuses("kept its state");
    agent.act("uncheck", "Newsletter", "").ok();
    agent.act("uncheck", "Newsletter", "").says("Nothing in the tree changed");
    agent.act("type", r#""Day""#, "tomorrow").refuses("2027-01-31");
    agent.act("type", r#""Day""#, "2027-03-04").ok();
    agent.act("type", "Message", "Ring\ntwice").ok();
    agent.click("Place order").shows(r#"alert "Agree to the terms first.""#);
    agent.act("check", "I agree", "").shows(r#"checkbox "I agree" checked"#);
    agent.click("Place order").shows(
        "country=nz; day=2027-03-04; message=Ring twice; name=Zoë O'Neil; postcode=6011; speed=fast; terms=on",
    );
}

#[test]
fn works_a_single_page_app_with_a_modal() {
    let lab = Lab::start();
    let abg = lab.abg().patient();
    let mut agent = Agent::over_mcp(&abg);
    agent.open(&lab.url("/browse/app.html")).ok();
    agent.click("Your tasks").says("app.html?tasks").shows(r#"button "Delete" near="Call Bob""#);
    agent.click("New task").shows(r#"dialog "New task" modal"#);
    agent.click(r#"near="Call Bob""#).refuses("Nothing was done");
    agent.act("type", "Title", "Water plants").ok();
    agent.click(r#"button "Add""#).shows(r#"near="Water plants""#).lacks("Saving");
    agent.click(r#"near="Call Bob""#).ok();
    agent.call("extract", json!({})).shows("Buy milk").shows("Water plants").lacks("Call Bob");
    agent.just("back", "").shows("Welcome");
    agent.just("back", "").refuses("no earlier page");
}

#[test]
fn scrolls_a_feed_to_its_end() {
    let lab = Lab::start();
    let abg = lab.abg().patient();
    let mut agent = Agent::over_mcp(&abg);
    agent.open(&lab.url("/browse/feed.html")).shows(r#""Post 10""#).lacks(r#""Post 11""#);
    agent
        .call("scroll", json!({}))
        .says("Scrolled to 300-1020")
        .shows(r#""Post 5""#)
        .lacks(r#""Post 1""#);
    for last in [20, 30, 40, 50] {
        agent.call("scroll", json!({"amount": 20})).shows(&format!(r#""Post {last}""#));
    }
    agent.call("scroll", json!({"amount": "20"})).shows("That is all").says("the bottom");
    agent
        .call("scroll", json!({"direction": "up", "amount": 1}))
        .says("Scrolled to")
        .lacks("the bottom");
    agent.click(r#""Post 3""#).says("hello.html?Post%203");
}

#[test]
fn adds_finds_and_deletes_a_group_in_djangos_admin() {
    let (lab, django) = (Lab::start(), Django::start());
    let abg = django.abg(&lab).patient();
    let export = abg.write("login.json", django.export_login());
    let added = abg.run(&["login", "import", "admin", export.to_str().unwrap()]);
    assert_eq!(added.code, Some(0), "{added:?}");

    let mut agent = Agent::over_mcp(&abg);
    let home = agent.open(&django.url("/admin/"));
    assert_eq!(home.says(SIGNED_IN)["authenticated_session"], "admin");
    agent.click(r#"link "Add" near="Groups"#).says("Add group");
    agent.click(r#"button "Save""#).ok().says("Error:").shows("This field is required.");
    agent.act("type", r#"textbox "Name:""#, "Editors").ok();
    agent
        .act(
            "select",
            r#"listbox "Available permissions"#,
            "Authentication and Authorization | user | Can view user",
        )
        .ok();
    agent.click(r#"button "Choose selected permissions""#).ok();
    agent.click(r#"button "Save""#).shows("was added successfully");
    agent.click(r#"link "Editors""#).says("Change group");
    agent
        .call("extract", json!({"selector": "#id_permissions_to", "format": "html"}))
        .shows("Can view user");
    agent.just("back", "").ok();
    agent.act("check", "Select this object for an action", "").ok();
    agent.act("select", r#"combobox "Action:""#, "Delete selected groups").ok();
    agent.click(r#"button "Go""#).shows("Are you sure");
    agent.click("Yes, I’m sure").shows("Successfully deleted 1 group.");
}
