//! Bot checks: those that clear by themselves, and those that do not.

use abg_tests::Lab;
use abg_tests::lab::challenge::{CLEARING, CONTENT};

#[test]
fn challenges_of_every_build_are_passed_untold() {
    let lab = Lab::start();
    for kind in CLEARING {
        println!("{kind}");
        let result = lab.abg().fetch(&lab.https_url(&format!("/challenge/{kind}")), &[]);
        result.assert_delivered("browser", CONTENT);
        assert_eq!(result.providers(), ["http", "browser"]);
        assert_eq!([&result["status"], &result["attempts"][1]["status"]], [200, 200], "{result}");
        assert_eq!(result["title"], "A lab page");
    }
}

#[test]
fn a_challenge_that_refuses_the_shell_lets_stealth_in() {
    let lab = Lab::start();
    let result = lab.abg().fetch(&lab.url("/challenge/stealth-only"), &[]);
    result.assert_delivered("stealth", CONTENT);
    assert_eq!(result.providers(), ["http", "browser", "stealth"]);
}

#[test]
fn a_challenge_that_never_clears_leaves_stealth_its_turn() {
    let lab = Lab::start();
    let result = lab.abg().fetch(&lab.url("/challenge/never"), &["--budget-ms", "16000"]);
    assert_eq!(result["attempts"][1]["error_type"], "challenge_suspected", "{result}");
    assert_eq!(result.providers(), ["http", "browser", "stealth"]);
    assert!(!result.ok());
    assert!(result["detail"].as_str().unwrap().contains("budget_ms 90000"), "{result}");
}

#[test]
fn a_check_that_asks_for_a_person_ends_the_ladder_untouched() {
    let lab = Lab::start();
    for (kind, reason) in [("captcha", "captcha"), ("checkbox", "human_check")] {
        let result = lab.abg().fetch(&lab.url(&format!("/challenge/{kind}")), &[]);
        result.assert_failed("interactive_challenge", reason);
        assert_eq!(result["step"], "human");
        assert!(!result.providers().contains(&"stealth"), "{result}");
    }
    assert!(lab.requests_to("/challenge-walls/clicked").is_empty());
}
