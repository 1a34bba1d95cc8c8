//! The console, in a real Chromium. The flows are in `tests/python/console.py`.

use abg_tests::{Run, python};

use super::*;

#[test]
fn a_person_can_do_everything_in_the_console() {
    let lab = Lab::start();
    members(&lab);
    let markup = "&lt;img src=x onerror=alert(1)&gt;&lt;script&gt;alert(2)&lt;/script&gt;";
    lab.serve("/markup", Html(format!("<title>{markup}</title>{}", lab::page(markup).0)));
    let abg = lab.abg();
    let service = abg.serve();
    let facts = json!({
        "console": service.url("/").replace("127.0.0.1", "console.test"),
        "admin_token": service.admin_token,
        "client_token": service.token,
        "site": lab.url(""),
        "denied": lab.denied_url("/"),
        "sid": SID,
    });
    let run = Run::from(python("console.py").arg(facts.to_string()).output().unwrap());
    assert_eq!(run.code, Some(0), "{}{}", run.stdout, run.stderr);
}

#[test]
fn its_files_are_public_and_carry_a_strict_policy() {
    let lab = Lab::start();
    let abg = lab.abg();
    let service = abg.serve();
    for path in ["/", "/console/main.js"] {
        let answer = service.send(service.request(Method::GET, path));
        let policy = answer.headers["content-security-policy"].to_str().unwrap();
        assert_eq!(answer.status, 200);
        assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe"), "{policy}");
    }
}
