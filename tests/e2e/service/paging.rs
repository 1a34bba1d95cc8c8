//! Long content comes in parts of one frozen copy.

use abg_tests::{Lab, Service, lab};
use serde_json::{Value, json};

/// Every part, asked for with the request and each part's cursor.
fn parts(service: &Service, path: &str, mut request: Value) -> Vec<Value> {
    let mut parts = Vec::new();
    loop {
        let part = service.post(path, request.clone());
        assert_eq!(part["ok"], true, "{}", part.text);
        request["cursor"] = part["next_cursor"].clone();
        parts.push(part.clone());
        if request["cursor"].is_null() {
            return parts;
        }
    }
}

fn texts<'a>(parts: &'a [Value], key: &str) -> Vec<&'a str> {
    parts.iter().map(|part| part[key].as_str().unwrap()).collect()
}

fn items(parts: &[Value], key: &str) -> Value {
    parts.iter().flat_map(|part| part[key].as_array().unwrap().clone()).collect()
}

#[test]
fn parts_end_between_blocks_and_add_up_to_the_page() {
    let lab = Lab::start();
    let abg = lab.abg();
    let service = abg.serve();
    let mut request = json!({"url": lab.url("/article"), "format": "markdown"});
    let whole = service.fetch(request.clone());

    let usual = parts(&service, "/v1/tools/fetch_page", request.clone());
    assert_eq!(texts(&usual, "content").concat(), whole.content());
    assert!(texts(&usual, "content").iter().all(|text| text.len() <= 28_000));

    request["max_chars"] = 3000.into();
    let parts = parts(&service, "/v1/fetch", request);
    let texts = texts(&parts, "content");
    assert_eq!(texts.concat(), whole.content());
    for text in &texts[..texts.len() - 1] {
        assert!(text.chars().count() <= 3000 && text.ends_with("\n\n"), "{text}");
    }
    assert!(parts.len() > usual.len() && usual.len() > 1);
    assert_eq!(lab.requests_to("/article").len(), 3);
}

#[test]
fn links_and_matches_are_paged_whole() {
    let lab = Lab::start();
    let names: Vec<_> = (0..300).map(|number| format!("Link {number}")).collect();
    let anchors = names.iter().map(|name| format!("<a href='/{name}'>{name}</a><br>"));
    let url = lab.serve("/links", lab::page(&anchors.collect::<String>()));
    let abg = lab.abg();
    let service = abg.serve();

    let whole = service.fetch(json!({"url": url, "format": "links"}));
    let request = json!({"url": url, "format": "links", "max_chars": 2000});
    let links = parts(&service, "/v1/fetch", request.clone());
    assert_eq!(items(&links, "content"), whole["content"]);
    assert!(links.iter().all(|part| part["content"].to_string().len() <= 2000));
    let as_text = service.tool("fetch_page", request);
    assert_eq!(as_text["content"], links[0]["content"].to_string());

    let request = json!({"url": url, "selector": "a", "max_chars": 500});
    let selected = parts(&service, "/v1/tools/browse_fetch", request);
    assert_eq!(items(&selected, "selected_content"), json!(names));
    assert_eq!(texts(&selected, "text").concat(), service.fetch(json!({"url": url})).content());
}

#[test]
fn a_cursor_that_cannot_be_served_says_why() {
    let lab = Lab::start();
    let url = lab.serve("/page", lab::page("Größe"));
    let abg = lab.abg();
    let service = abg.serve();
    let first = service.fetch(json!({"url": url, "max_chars": 12}));
    let cursor = first["next_cursor"].as_str().unwrap();
    let second = service.fetch(json!({"cursor": cursor}));
    assert_eq!(second.content(), "Größe\n");

    let id = cursor.split('-').next().unwrap();
    for (request, cause) in [
        (json!({"url": lab.url("/other"), "cursor": cursor}), "another url"),
        (json!({"format": "html", "cursor": cursor}), "another format"),
        (json!({"page": 2, "cursor": cursor}), "unknown key"),
        (json!({"cursor": "2"}), "not a next_cursor"),
        (json!({"cursor": format!("{id}-14-0")}), "not a next_cursor"),
        (json!({"cursor": format!("{id}-99999-0")}), "not a next_cursor"),
    ] {
        service.post("/v1/fetch", request).assert_error(400, "invalid_request", cause);
    }
    let restarted = abg.serve();
    restarted.post("/v1/fetch", json!({"cursor": cursor})).assert_error(
        400,
        "invalid_request",
        "expired",
    );
}

#[test]
fn the_oldest_copy_makes_room_for_the_newest() {
    let lab = Lab::start();
    let url = lab.serve("/long.txt", "A line of plain text.\n".repeat(45_000));
    // Copies then have 6 MiB, and each of these takes nearly one.
    let abg = lab.abg().env("ABG_MAX_BODY_MIB", "1");
    let service = abg.serve();
    let cursor = |_| service.fetch(json!({"url": url, "max_chars": 100}))["next_cursor"].clone();
    let cursors: Vec<_> = (0..7).map(cursor).collect();
    let next = |index: usize| service.post("/v1/fetch", json!({"cursor": cursors[index]}));
    next(0).assert_error(400, "invalid_request", "expired");
    assert_eq!([next(1).status, next(6).status], [200, 200]);
}
