//! Which token opens what, and where the tokens come from.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use abg_tests::{Lab, Service};
use reqwest::Method;
use serde_json::json;

fn status_with(service: &Service, token: &str, path: &str) -> u16 {
    service.send(service.request(Method::GET, path).bearer_auth(token)).status
}

#[test]
fn every_route_but_health_needs_the_token_that_its_description_names() {
    let lab = Lab::start();
    let abg = lab.abg();
    let service = abg.serve();
    let health = service.send(service.request(Method::GET, "/health"));
    assert_eq!((health.status, &*health), (200, &json!({"ok": true})));

    for (path, operations) in service.get("/openapi.json")["paths"].as_object().unwrap() {
        for (method, operation) in
            operations.as_object().unwrap().iter().filter(|_| path != "/health")
        {
            let request = || service.request(method.to_uppercase().parse().unwrap(), path);
            let anonymous = service.send(request().header("origin", "http://site.test"));
            anonymous.assert_error(401, "unauthorized", "Bearer");
            assert!(!anonymous.headers.contains_key("access-control-allow-origin"));
            let cut_short = &service.token[..service.token.len() - 1];
            service.send(request().bearer_auth(cut_short)).assert_error(
                401,
                "unauthorized",
                "wrong",
            );
            let for_admin = operation["security"] == json!([{"admin": []}]);
            assert_eq!(for_admin, path.starts_with("/api/"), "{path}");
            let client = service.send(request().bearer_auth(&service.token));
            assert_eq!(client.status == 401, for_admin, "{method} {path}");
        }
    }
    for path in ["/metrics", "/api/status"] {
        assert_eq!(status_with(&service, &service.admin_token, path), 200);
    }
}

#[test]
fn made_tokens_are_private_and_last_until_rotated() {
    let lab = Lab::start();
    let abg = lab.abg();
    let first = abg.serve().token.clone();
    for name in ["client-token", "admin-token"] {
        let mode = fs::metadata(abg.home().join("data").join(name)).unwrap().permissions().mode();
        assert_eq!(mode & 0o777, 0o600);
    }
    let service = abg.serve();
    assert_eq!(status_with(&service, &first, "/metrics"), 200);

    let rotated = abg.run(&["token", "--rotate"]).stdout;
    assert_eq!(status_with(&service, &first, "/metrics"), 401);
    assert_eq!(status_with(&service, rotated.trim(), "/metrics"), 200);
    assert_eq!(service.status().status, 200);

    let rotated = abg.run(&["token", "--admin", "--rotate"]).stdout;
    assert_eq!(service.status().status, 401);
    assert_eq!(status_with(&service, rotated.trim(), "/api/status"), 200);
}

#[test]
fn an_operators_token_is_read_as_saved_and_never_replaced() {
    let lab = Lab::start();
    let abg = lab.abg().env("ABG_ADMIN_TOKEN", "for-the-admin").env("ABG_TOKEN_FILE", "token.txt");
    abg.write("token.txt", "\u{feff}for-agents\r\n");
    let service = abg.serve();
    assert_eq!(status_with(&service, "for-agents", "/metrics"), 200);
    assert_eq!(status_with(&service, "for-the-admin", "/api/status"), 200);
    assert_eq!(abg.run(&["token", "--rotate"]).code, Some(2));

    abg.write("token.txt", "\n");
    for token in ["for-agents", ""] {
        assert_eq!(status_with(&service, token, "/metrics"), 401);
    }
    for (token, cause) in [("\n", "empty"), ("two words", "one word"), ("for-the-admin", "equals")]
    {
        abg.write("token.txt", token);
        let run = abg.run(&["serve", "--port", "0"]);
        assert!(run.code == Some(2) && run.stderr.contains(cause), "{run:?}");
    }
}
