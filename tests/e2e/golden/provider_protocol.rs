//! Provider protocol 1, as JSON text: what a custom provider receives, and what it may answer.

use abg_tests::scripted::Scripted;
use abg_tests::{Fetched, Lab};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::{assert_matches_golden, replace_values};

/// A mock provider that answers with its own input, as the base64 content of a page.
const ECHO_SCRIPT: &str = r#"
order='null'
if [ -z "${ABG_JOB:-}" ]; then echo '{"answer": "ready"}'; read -r order; fi
input="{\"ABG_JOB\": ${ABG_JOB:-null}, \"ABG_PROVIDER_CONFIG\": $ABG_PROVIDER_CONFIG,
    \"ABG_PROXY\": \"${ABG_PROXY%:*}\", \"stdin\": $order}"
printf '{"answer": {"page": {"document": {"url": "http://site.test/"}, "content": "%s"}}}\n' \
    "$(printf %s "$input" | base64 --wrap 0)"
"#;

fn decode_input(result: &Fetched) -> Value {
    assert!(result.ok(), "{result}");
    let input = BASE64_STANDARD.decode(result.content()).unwrap();
    let mut input = serde_json::from_slice(&input).unwrap();
    replace_values(&mut input, &["deadline_ms", "ca_file"]);
    input
}

#[test]
fn sends_version_1_jobs() {
    let lab = Lab::start();
    let mock = Scripted::new(lab.abg().env("ABG_PROVIDER_HTTP_FLAGS", "--mute-audio"));
    let export = json!({
        "cookies": [{"name": "sid", "value": "a", "domain": "site.test", "httpOnly": true,
            "sameSite": "Lax", "expires": 4_000_000_000_u64, "path": "/"}],
        "origins": [{"origin": "http://site.test", "localStorage": [{"name": "b", "value": "c"}]}],
    });
    mock.abg.write("export.json", export.to_string());
    assert_eq!(mock.abg.run(&["login", "import", "member", "export.json"]).code, Some(0));
    let flags = ["--format=markdown", "--selector=p", "--expected-text=Tide", "--wait-for=main"];
    let inputs = json!({
        "anonymous": decode_input(&mock.fetch(&[], ECHO_SCRIPT, &flags)),
        "with_login": decode_input(&mock.fetch(&[], ECHO_SCRIPT, &["--profile=member"])),
    });
    assert_matches_golden("provider-input.json", &inputs);
}

#[test]
fn accepts_version_1_outcomes() {
    let lab = Lab::start();
    let mock = Scripted::new(lab.abg());
    let fetch = |outcome: Value| mock.fetch(&[], &format!("echo '{outcome}'"), &[]);

    let document = json!({"url": "http://site.test/a", "status": 200, "title": "Tides"});
    let cookie = json!({"name": "a", "value": "b", "domain": "site.test"});
    let page = fetch(json!({
        "answer": {"page": {"document": document, "content": "High water."}},
        "session": {"ua": "Golden/1.0", "cookies": [cookie], "seen_values": ["b"]},
    }));
    page.assert_delivered("http", "High water.");
    assert_eq!([&page["final_url"], &page["title"]], ["http://site.test/a", "Tides"]);

    let failure = fetch(json!({"answer": {"failure": {"reason": "captcha", "evidence": "a box"}}}));
    failure.assert_failed("interactive_challenge", "captcha");
    assert_eq!(failure["attempts"][0]["evidence"], "a box");
}
