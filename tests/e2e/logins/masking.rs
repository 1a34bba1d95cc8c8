//! A page that echoes a credential reveals it neither in an encoding nor through a condition.

use abg_tests::scripted::Scripted;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE, Engine};

use super::*;

const SHORT_SID: &str = "k7qp2xw9m4";
const SCRIPT_COOKIE: &str = "z3ab8cd1e5";
const REPLACED_TOKEN: &str = "r5st6uv7w8";
const PREFERENCES: &str = "lang=en; theme=dark; consent=accepted; tz=Europe/Berlin; day=2027-01-08";
const PROSE: &str = "We accepted en route, after dark on 2027-01-08, Europe/Berlin time.";

/// Echoes `sid` whole, split and encoded. `/echo?text` is plain text.
async fn echo_cookies(Extension(seen): Extension<Seen>) -> axum::response::Response {
    let (sid, cookie_header) = (seen.cookie("sid").unwrap(), seen.header("cookie").unwrap());
    if seen.query == "text" {
        return format!("Key {sid}").into_response();
    }
    let (head, tail) = sid.split_at(5);
    let (hex, base64) = (hex::encode_upper(sid), BASE64_STANDARD.encode(sid));
    let (first_line, second_line) = base64.split_at(8);
    lab::page(&format!(
        "{PROSE}<p>Key {sid}.<p id=split><b>{head}</b><b>{tail}</b> is split.<p>Hex {hex}.\
         <p>Wrapped {first_line}<br>{second_line}<p>Header {}<p><input aria-label=Key value={sid}>\
         <select aria-label=Account><option>None<option>Use {sid}</select>",
        BASE64_URL_SAFE.encode(cookie_header),
    ))
    .into_response()
}

fn save_short_login(service: &Service) {
    save(service, login("member", lab::HOST, &format!("sid={SHORT_SID}; {PREFERENCES}")));
}

#[track_caller]
fn assert_no_echo(text: &str) {
    let (head, tail) = SHORT_SID.split_at(5);
    // The page's own base64 is at offset 0, and that of the Cookie header at any.
    let base64 = (0..3).map(|offset| BASE64_URL_SAFE.encode(&SHORT_SID[offset..][..6]));
    for part in base64.chain([head.to_owned(), tail.to_owned(), hex::encode_upper(head)]) {
        assert!(!text.contains(&part), "{part} is in {text}");
    }
}

#[test]
fn masks_short_and_encoded_values_and_retains_preferences() {
    let lab = Lab::start();
    let abg = lab.abg().patient();
    let service = abg.serve();
    save_short_login(&service);
    let url = lab.serve("/echo", echo_cookies);
    for (mode, format) in [("http", "text"), ("http", "html"), ("dynamic", "markdown")] {
        let fetched =
            service.fetch(json!({"url": url, "profile": "member", "mode": mode, "format": format}));
        assert!(fetched.content().contains(PROSE), "{fetched}");
        assert!(
            fetched.content().replace('\\', "").contains(&format!("Hex {MASKED}.")),
            "{fetched}"
        );
        assert_no_echo(&fetched.to_string());
    }
}

#[test]
fn conditions_match_the_masked_page_in_every_mode() {
    let lab = Lab::start();
    let abg = lab.abg().patient();
    let service = abg.serve();
    save_short_login(&service);
    let url = lab.serve("/echo", echo_cookies);
    for mode in MODES {
        let fetch = |mut request: Value, query: &str| {
            request["url"] = format!("{url}{query}").into();
            (request["profile"], request["mode"]) = ("member".into(), mode.into());
            service.fetch(request)
        };
        // A browser waits for an unmet condition, so these succeed only if the guesses do not match.
        let request = json!({
            "expected_text": format!("Key {MASKED}."),
            "wait_for": "body:not(:has([value^=k7])):not(:contains('k7'))",
            "selector": "#split b",
        });
        assert_eq!(fetch(request, "").content(), MASKED, "{mode}");
        let expected_text = json!({"expected_text": format!("Key {MASKED}")});
        assert!(fetch(expected_text, "?text").ok(), "{mode}");
    }
    for (condition, guess, query, expected_reason) in [
        ("expected_text", "Key k7", "", "expected_text_missing"),
        ("expected_text", "value=k7", "", "expected_text_missing"),
        ("expected_text", "Key k7", "?text", "expected_text_missing"),
        ("selector", "p:has([value^=k7])", "", "selector_unmatched"),
        ("wait_for", "#split:contains('xw9')", "", "wait_for_unmatched"),
    ] {
        let url = format!("{url}{query}");
        let request = json!({"url": url, "profile": "member", "mode": "http", condition: guess});
        assert_eq!(service.fetch(request)["reason"], expected_reason, "{guess}");
    }
}

#[test]
fn browsing_arguments_match_the_masked_page() {
    let lab = Lab::start();
    let abg = lab.abg().patient();
    let service = abg.serve();
    save_short_login(&service);
    let opened = service.tool("browse_url", json!({"url": lab.serve("/echo", echo_cookies)}));
    let call_tool = |name, mut arguments: Value| {
        arguments["session_id"] = opened["session_id"].clone();
        let result = service.tool(name, arguments);
        assert_no_echo(&result.text);
        result
    };
    assert_eq!(call_tool("browse_extract", json!({"selector": "[value^=k7]"}))["ok"], false);
    assert_eq!(call_tool("browse_extract", json!({"selector": "#split b"}))["ok"], true);
    assert!(call_tool("browse_get_tree", json!({"mode": "full"})).text.contains(PROSE));
    assert!(call_tool("browse_get_tree", json!({"find": "k7"})).text.contains("No line"));

    let tree = opened["tree"].as_str().unwrap();
    let line = tree.lines().find(|line| line.contains("combobox")).unwrap();
    let ref_id = line.rsplit_once("[ref=").unwrap().1.trim_suffix(']');
    for (value, is_selected) in [(SHORT_SID, false), (MASKED, true)] {
        let action = json!({"action": "select", "ref_id": ref_id, "value": format!("Use {value}")});
        assert_eq!(call_tool("browse_action", action)["ok"], is_selected, "{value}");
    }
}

#[test]
fn masks_values_that_a_script_sets_before_conditions_are_evaluated() {
    let lab = Lab::start();
    let abg = lab.abg().patient();
    let service = abg.serve();
    let items = json!([{"name": "token", "value": SHORT_SID}]);
    let state = json!({"cookies": [], "origins": [{"origin": lab.url(""), "localStorage": items}]});
    save(&service, json!({"name": "member", "payload": state.to_string()}));
    let page = lab::page(&format!(
        "{PROSE}<p id=values></p><script>document.cookie = 'own={SCRIPT_COOKIE}';\
         const stored = localStorage.token; localStorage.token = '{REPLACED_TOKEN}';\
         values.textContent = [stored, localStorage.token, document.cookie].join(' ');\
         location.hash = localStorage.token; localStorage.token = 'none'</script>"
    ));
    let fetched = service.fetch(json!({
        "url": lab.serve("/script", page),
        "profile": "member",
        "mode": "dynamic",
        "expected_text": format!("{MASKED} {MASKED} own={MASKED}"),
    }));
    assert!(fetched.ok() && !fetched.to_string().contains(REPLACED_TOKEN), "{fetched}");
}

#[test]
fn tree_masks_number_fields_and_table_cells_and_retains_preferences() {
    let lab = Lab::start();
    let abg = lab.abg().patient();
    let service = abg.serve();
    save(&service, login("member", lab::HOST, "a=48213907; b=qhzatkbe; city=Reykjavik"));
    let page = lab::page(
        "<input type=number aria-label=Code value=48213907>\
         <input type=number aria-label=Order value=123456789>\
         <table><tr><td>qhza<td>tkbe</table><p>Welcome to Reykjavik.",
    );
    let opened = service.tool("browse_url", json!({"url": lab.serve("/numbers", page)}));
    let arguments = json!({"session_id": opened["session_id"], "mode": "full"});
    let result = service.tool("browse_get_tree", arguments);
    let tree = result["tree"].as_str().unwrap();
    assert!(!tree.contains("482139") && !tree.contains("qhza"), "{tree}");
    assert!(tree.contains("123456789") && tree.contains("Reykjavik"), "{tree}");
}

#[test]
fn masks_an_http_only_word_that_the_site_sets_and_deletes() {
    let lab = Lab::start();
    let abg = lab.abg().patient();
    let service = abg.serve();
    save_short_login(&service);
    let page = ([(header::SET_COOKIE, "code=; Max-Age=0")], lab::page("Your code is swordfish."));
    lab.serve("/code", page);
    let url = lab.url(&lab::redirect_path("/code", &["code=swordfish; Path=/; HttpOnly"]));
    for mode in ["http", "dynamic"] {
        let fetched = service.fetch(json!({"url": url, "profile": "member", "mode": mode}));
        assert!(fetched.content().contains(&format!("Your code is {MASKED}.")), "{fetched}");
    }
}

/// `http_orders` checks what the stock provider does with such an order.
#[test]
fn raw_answer_is_read_with_the_login_and_the_reported_values() {
    let lab = Lab::start();
    let scripted = Scripted::new(lab.abg());
    scripted.abg.write("export", format!("sid={SHORT_SID}"));
    login_command(&scripted.abg, &["import", "member", "export", "--domain", "http://site.test"]);
    let raw = json!({
        "answer": {"raw": {"url": "http://site.test/", "status": 200, "body_base64": ""}},
        "session": {"seen_values": [REPLACED_TOKEN]},
    });
    let script = format!(
        r#"echo '{{"answer":"ready"}}'; read -r order
        if [[ $order == *'"fetch"'* ]]; then echo '{raw}'; else report <<<"$order"; fi"#
    );
    let result = scripted.fetch(&[], &script, &["--profile", "member"]);
    let order = result["attempts"][0]["evidence"].as_str().unwrap();
    assert!(order.contains("mask_session :true"), "{result}");
    assert_eq!(order.matches(MASKED).count(), 2, "{result}");
}
