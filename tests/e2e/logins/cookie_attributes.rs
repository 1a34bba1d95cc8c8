//! Partition keys, `SameSite=None` and `Set-Cookie` syntax, in the HTTP jar and in Chromium.

use super::site_changes::{get_sent_cookies, set_cookies};
use super::*;

const PARTITIONED: &str = "Secure; SameSite=None; Partitioned";

#[test]
fn keeps_the_partition_key_through_import_and_rotation() {
    let lab = Lab::start();
    let frame = format!("<iframe src='{}'></iframe>", lab.https_url("/framed"));
    lab.serve("/embedder", lab::page(&frame));
    lab.serve("/framed", lab::page("Framed."));
    let abg = lab.abg().patient();
    let (service, origin) = (abg.serve(), lab.https_url(""));
    let cookies =
        [("third", "https://other.test"), ("first", "https://site.test")].map(|(value, site)| {
            json!({"name": "sid", "value": value, "domain": lab::HOST, "secure": true,
            "sameSite": "None", "partitionKey": site})
        });
    save(&service, json!({"name": "member", "payload": json!({"cookies": cookies}).to_string()}));
    assert_eq!(get_sent_cookies(&lab, &service, "dynamic", &origin), "sid=first");
    for mode in MODES {
        set_cookies(&service, mode, &origin, &[&format!("sid={mode}; {PARTITIONED}")]);
        assert_eq!(lab.requests_to("/cookies").pop().unwrap().cookies(), [format!("sid={mode}")]);
        assert_eq!(get_sent_cookies(&lab, &service, "http", &origin), format!("sid={mode}"));
    }
    let url = lab.https_url_on("other.test", "/embedder");
    service.fetch(json!({"url": url, "profile": "member", "mode": "dynamic"}));
    assert_eq!(lab.requests_to("/framed").pop().unwrap().cookies(), ["sid=third"]);
}

#[test]
fn partitioned_cookie_supersedes_a_stored_unpartitioned_copy() {
    let lab = Lab::start();
    let abg = lab.abg().patient();
    let (service, origin) = (abg.serve(), lab.https_url(""));
    let path = save(&service, member_login());
    let script = "<script>fetch('/delay/200').then(() => fetch('/data'))</script>";
    let headers = [(header::SET_COOKIE, format!("sid=new; {PARTITIONED}"))];
    lab.serve("/rotate", (headers, lab::page(script)));
    for mode in ["http", "dynamic"] {
        patch(&service, &path, json!({"payload": "site.test\tFALSE\t/\tTRUE\t0\tsid\told"}));
        service.fetch(json!({"url": lab.https_url("/rotate"), "profile": "member", "mode": mode}));
        assert_eq!(get_sent_cookies(&lab, &service, "http", &origin), "sid=new", "{mode}");
    }
    assert_eq!(lab.requests_to("/data").pop().unwrap().cookies(), ["sid=new"]);
}

#[test]
fn sends_an_insecure_same_site_none_cookie_over_http_and_repairs_it_over_https() {
    let lab = Lab::start();
    let abg = lab.abg().patient();
    let service = abg.serve();
    let cookie = json!({"name": "sid", "value": "1", "domain": lab::HOST, "secure": false, "sameSite": "None"});
    save(&service, json!({"name": "member", "payload": json!({"cookies": [cookie]}).to_string()}));
    assert_eq!(get_sent_cookies(&lab, &service, "dynamic", &lab.https_url("")), "sid=1");
    for client in ["http", "dynamic", "stealth", "browse"] {
        assert_eq!(get_sent_cookies(&lab, &service, client, &lab.url("")), "sid=1", "{client}");
    }
    let downgrade = lab.https_url(&lab::redirect_path(&lab.url("/cookies"), &[]));
    let result = service.fetch(json!({"url": downgrade, "profile": "member", "mode": "http"}));
    result.assert_delivered("http", "Cookies: []");
}

/// Each date is in the past, so the cookie is sent only if the date is rejected.
const DATES: [&str; 20] = [
    "Wed, 21 Oct 2015 07:28:00 UTC",
    "Wed, 21 Oct 2015 07:28:00 +0000",
    "Wed, 21 Oct 2015 07:28:00",
    "Thu, 1 Oct 2015 7:8:0 GMT",
    "Monday, 21-Oct-15 07:28:00 GMT",
    "Thu Oct  1 07:28:00 2015",
    "Thu, 01-Jan-70 00:00:00 GMT",
    "Mon, 01 Jan 0001 00:00:00 GMT",
    "Mon, 01 Jan 1500 00:00:00 GMT",
    "\"21 OCTOBER 2015 07:28:00Z\"",
    "Wed Oct 21 2015 07:28:00 GMT+0200 (CEST)",
    "Wed, 21 Oct 2015 07:28",
    "Wed, 21 Oct 2015",
    "Wed, 21 Oct 2015 24:00:00 GMT",
    "Wed, 31 Feb 2015 07:28:00 GMT",
    "Wed, 32 Oct 2015 07:28:00 GMT",
    "2015-10-21T07:28:00Z",
    "0",
    "-1",
    "",
];
const ATTRIBUTES: [&str; 22] = [
    "Expires=Fri, 31 Dec 9999 23:59:59 GMT",
    "Expires=Thu, 1 Jan 69 00:00:00 UTC",
    "Max-Age=60; Expires=Wed, 21 Oct 2015 07:28:00 GMT",
    "Max-Age=soon; Expires=Wed, 21 Oct 2015 07:28:00 GMT",
    "Max-Age=0; Max-Age=60",
    "Max-Age=0; Max-Age=soon",
    "Max-Age=+0",
    "Max-Age=0.5",
    "Max-Age=99999999999999999999",
    "Max-Age=-99999999999999999999",
    "Path=/other; Path=cookies",
    "Path=/other",
    "Domain=",
    "Domain=.SITE.test",
    "Domain=site.test.",
    "Domain=other.test",
    "Domain=test",
    "SameSite=None",
    "SameSite=None; SameSite=other",
    "Partitioned",
    "Partitioned; Secure",
    " secure = no ; ; unknown",
];
/// Each is set under a path of its own, since nameless cookies would replace one another.
const PAIRS: [&str; 12] = [
    "token",
    "=token",
    " two words ",
    "=",
    "",
    "=a=b",
    "__Host-token",
    "=__Secure-token",
    "name=",
    "a b = \"c d\" ",
    "a=b\tc",
    "__Http-a=1; Secure",
];

#[test]
fn http_jar_accepts_the_same_set_cookie_headers_as_chromium() {
    let lab = Lab::start();
    let attributes =
        DATES.map(|date| format!("Expires={date}")).into_iter().chain(ATTRIBUTES.map(String::from));
    let mut headers: Vec<_> = attributes
        .enumerate()
        .map(|(index, attribute)| format!("c{index}=1; {attribute}"))
        .collect();
    let get_path = |depth: usize| "/p".repeat(depth + 1);
    headers.extend(
        PAIRS.iter().enumerate().map(|(depth, pair)| format!("{pair}; Path={}", get_path(depth))),
    );
    let target = get_path(PAIRS.len());
    lab.serve(&target, lab::page(WELCOME));
    // The server's clock is years behind, so this cookie has an hour to live.
    let skewed_headers = [
        (header::DATE, "Wed, 21 Oct 2015 07:00:00 GMT"),
        (header::SET_COOKIE, "skewed=1; Expires=Wed, 21 Oct 2015 08:00:00 GMT"),
    ];
    lab.serve("/skewed", (skewed_headers, Redirect::to(&target)));
    let headers: Vec<_> = headers.iter().map(String::as_str).collect();
    let url = lab.https_url(&lab::redirect_path("/skewed", &headers));

    let abg = lab.abg().patient();
    let [http_cookies, chromium_cookies] = ["http", "dynamic"].map(|mode| {
        let result = abg.fetch(&url, &["--mode", mode]);
        assert!(result.ok(), "{result}");
        let request = lab.requests_to(&target).pop().unwrap();
        let mut cookies: Vec<_> = request.cookies().into_iter().map(String::from).collect();
        cookies.sort();
        cookies
    });
    assert_eq!(http_cookies, chromium_cookies);
    let is_sent = |pair: &str| http_cookies.iter().any(|cookie| cookie == pair);
    assert!(is_sent("token") && is_sent("skewed=1") && !is_sent("c0=1"), "{http_cookies:?}");
}
