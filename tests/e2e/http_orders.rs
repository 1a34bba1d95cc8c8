//! `provider-http` by itself, taking several orders on stdin.

use std::io::{Seek, Write};
use std::process::Command;
use std::time::Duration;

use abg_protocol::{Answer, Content, Fetch, Job, Order, Outcome, RawResponse, Reading, Task};
use abg_tests::lab::{page, redirect_path};
use abg_tests::{Lab, Run, binary};
use serde_json::{Value, json};

fn order(task: Task, session: Value) -> Order {
    let session = serde_json::from_value(session).unwrap();
    Order { job: Job::new(task, Duration::from_secs(60)), session }
}

fn fetch(url: &str, session: Value) -> Order {
    let (url, reading) = (url.parse().unwrap(), Reading::default());
    order(Task::Fetch(Fetch { url, reading, challenge_wait_ms: None, robots_rules: None }), session)
}

/// There is no gate here; the lab, which answers for any host, stands in as an HTTP proxy.
fn answers<const N: usize>(lab: &Lab, orders: [Order; N]) -> [Outcome; N] {
    let mut input = tempfile::tempfile().unwrap();
    for order in orders {
        writeln!(input, "{}", json!(order)).unwrap();
    }
    input.rewind().unwrap();
    let mut provider = Command::new(binary("abg-provider-http"));
    provider.env_clear().env("ABG_PROXY", lab.url_on("127.0.0.1", "")).stdin(input);
    let run = Run::from(provider.output().unwrap());
    let mut outcomes =
        run.stdout.lines().map(|line| serde_json::from_str::<Outcome>(line).unwrap());
    assert!(matches!(outcomes.next().unwrap().answer, Answer::Ready), "{run:?}");
    std::array::from_fn(|_| outcomes.next().unwrap())
}

#[track_caller]
fn assert_says(outcome: &Outcome, expected: &str) {
    let Answer::Page(page) = &outcome.answer else { panic!("{:?}", outcome.answer) };
    assert!(matches!(&page.content, Content::Text(text) if text.contains(expected)), "{page:?}");
}

#[test]
fn orders_share_a_connection_and_no_cookies() {
    let lab = Lab::start();
    let session = json!({"cookies": [{"name": "given", "value": "1", "domain": "site.test"}]});
    let setting = lab.url(&redirect_path("/cookies", &["set=2; HttpOnly"]));
    let [first, second] =
        answers(&lab, [fetch(&setting, session), fetch(&lab.url("/cookies"), Value::Null)]);
    assert_says(&first, "[given=1; set=2]");
    assert_says(&second, "[]");

    let requests = lab.requests();
    assert!(requests.iter().all(|seen| seen.connection == requests[0].connection));
    let left = first.session.unwrap();
    assert_eq!(left.ua.as_deref(), requests[0].header("user-agent"));
    let set = json!({"name": "set", "value": "2", "domain": "site.test", "path": "/",
        "secure": false, "http_only": true});
    assert_eq!(json!(left.cookies[1]), set);
}

#[test]
fn client_hints_agree_with_the_session_s_user_agent() {
    const CHROME: &str = "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 \
                          (KHTML, like Gecko) Chrome/141.0.0.0 Safari/537.36";
    const FIREFOX: &str = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0";
    let lab = Lab::start();
    let url = lab.url_on("127.0.0.1", "/hello.html");
    answers(&lab, [CHROME, FIREFOX].map(|ua| fetch(&url, json!({"ua": ua}))));
    let [chrome, firefox] = lab.requests().try_into().unwrap();
    assert_eq!(chrome.header("user-agent"), Some(CHROME));
    assert!(chrome.header("sec-ch-ua").unwrap().contains(r#""Google Chrome";v="141""#));
    assert_eq!(chrome.header("sec-ch-ua-platform"), Some("\"Windows\""));
    assert_eq!(firefox.header("user-agent"), Some(FIREFOX));
    assert_eq!(firefox.header("sec-ch-ua"), None);
}

#[test]
fn another_provider_s_response_is_read_with_no_request() {
    let lab = Lab::start();
    let response = RawResponse {
        url: lab.url("/raw").parse().unwrap(),
        status: 200,
        headers: vec![("Content-Type".into(), "text/html".into())],
        body: page("Handed over.").0.into(),
    };
    let read = order(Task::Read { response, reading: Reading::default() }, Value::Null);
    assert_says(&answers(&lab, [read])[0], "Handed over.");
    assert!(lab.requests().is_empty());
}

#[test]
fn read_masks_the_login_before_evaluating_conditions() {
    let lab = Lab::start();
    let response = RawResponse {
        url: lab.url("/raw").parse().unwrap(),
        status: 200,
        headers: vec![("Set-Cookie".into(), "state=swordfish; HttpOnly".into())],
        body: page("Keys k7qp2xw9m4 swordfish.").0.into(),
    };
    let expected = "Keys ***MASKED*** ***MASKED***.";
    let reading = Reading { expected_text: Some(expected.to_owned()), ..Reading::default() };
    let cookie = json!({"name": "sid", "value": "k7qp2xw9m4", "domain": "site.test"});
    let mut read = order(Task::Read { response, reading }, json!({"cookies": [cookie]}));
    let with_clearance = read.clone();
    read.job.mask_session = true;
    let [masked, unmasked] = answers(&lab, [read, with_clearance]);
    assert_says(&masked, expected);
    assert!(matches!(unmasked.answer, Answer::Failure(_)), "{:?}", unmasked.answer);
}
