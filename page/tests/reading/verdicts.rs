//! Pages, walls and shells are told apart.

mod consent;
mod dynamic_content;
mod error_pages;
mod login;

use abg_protocol::{Reading, Reason};

use crate::{prose, site};

const ANALYTICS: &str = r#"<script async src="https://www.googletagmanager.com/gtag/js?id=1"></script>
    <script>window.dataLayer = []; function gtag() { dataLayer.push(arguments) }</script>"#;
const APP: &str = r#"<script src="/assets/app.js"></script>"#;
const GATE: &str =
    r#"<script>setTimeout(() => { document.cookie = "pass=1"; location.reload() }, 900)</script>"#;
const MENU: &str =
    r#"<nav><a href="/">Home</a> <a href="/shop">Shop</a> <a href="/us">About us</a></nav>"#;
const CAPTCHA: &str = r#"<script src="https://www.google.com/recaptcha/api.js"></script><div class="g-recaptcha" data-sitekey="k"></div>"#;

/// A page with `content` in its `<main>`, between a site's header and footer.
fn wrap_in_site(title: &str, content: &str) -> String {
    format!(
        "<title>{title}</title><header><a href=/>Acme</a>{MENU}</header><main>{content}</main>\
         <footer>{}<a href=/privacy>Privacy</a></footer>",
        prose(3)
    )
}

/// The same with no semantic elements, so that nothing marks the boilerplate.
fn wrap_in_unmarked_site(title: &str, content: &str) -> String {
    format!(
        "<title>{title}</title><div><a href=/start>Start</a> <a href=/shop>Shop</a></div>\
         <div>{content}</div><div><a href=/privacy>Privacy</a> <a href=/terms>Terms</a></div>"
    )
}

/// Asserts the verdict on each of `pages`, as a response and as a DOM, and lists all mismatches.
#[track_caller]
fn assert_verdicts(pages: impl IntoIterator<Item = String>, expected: Result<bool, Reason>) {
    let mut mismatches = Vec::new();
    for page in pages {
        let actual = [site(page.clone()).verdict(), site(page.clone()).rendered().verdict()];
        if actual != [expected; 2] {
            mismatches.push(format!("{actual:?}: {}", page.replace(&prose(3), "[prose]")));
        }
    }
    assert!(mismatches.is_empty(), "expected {expected:?}:\n{}", mismatches.join("\n"));
}

#[test]
fn real_pages_are_accepted_without_doubt() {
    let article = prose(8);
    for page in [
        "<h1>Hello</h1>".into(),
        "<p>42</p>".into(),
        format!("<title>Shop</title><p>Closed today.</p>{ANALYTICS}"),
        r#"<p>Closed today.</p><script src="/js/analytics.js"></script>"#.into(),
        r#"<p>Closed today.</p><script>navigator.sendBeacon("/hit")</script>"#.into(),
        r#"<p>Closed today.</p><script src="/cdn-cgi/challenge-platform/scripts/jsd/main.js"></script>"#.into(),
        format!("<p>Closed today.</p><noscript>Please enable JavaScript.</noscript>{ANALYTICS}"),
        r#"<h1>Index of /pub</h1><a href="a.tar">a.tar</a>"#.into(),
        format!("<h1>Contact</h1><form><input name=email><textarea></textarea>{CAPTCHA}</form>"),
        format!("<title>How bot checks work</title>{article}<p>They say Checking your browser and set <code>_cf_chl_opt</code>.</p>{APP}"),
        format!("<title>Just a moment: a memoir</title><h1>Just a moment</h1>{article}{APP}{MENU}"),
        "<h1>Why sites say \"Checking your browser\"</h1><p>It is <code>_cf_chl_opt</code> at work.</p>".into(),
        format!("<h1>Comments</h1><p>Just a moment, I will look it up.</p>{ANALYTICS}"),
        format!("<h1>Reset</h1><p>Press and hold the button for ten seconds.</p>{ANALYTICS}"),
        format!("<h1>Loading docks for sale</h1>{}{APP}", prose(1)),
        format!("<h1>Making sure your bread rises</h1>{}{APP}", prose(2)),
format!("<h1>Unusual traffic on the A40</h1>{}{APP}", prose(2)),
format!("<h1>Security check at Terminal 2</h1>{}{APP}", prose(1)),
format!("<title>Are you human?</title><h1>I am not a robot</h1>{}{APP}", prose(4)),
format!("<title>Just a moment...</title><article><h1>Just a moment...</h1>{}</article>{APP}", prose(1)),
"<h1>Access denied errors in MySQL</h1><p>Grant the rights.</p>".into(),
"<title>Just a moment - Poems</title><h1>Just a moment</h1><p>Said the tide.</p>".into(),
format!("<h1>Laden</h1><p>Mo-Fr 9-18 Uhr</p>{ANALYTICS}"),
format!("<title>How to fix Access Denied</title>{}", prose(1)),
        format!("<title>Access denied errors in MySQL</title>{}", prose(3)),
        format!("<title>Airport security check times</title><h1>Security check times</h1>{}{APP}", prose(3)),
        format!("{}<script>window._pxAppId = 'PX'; window.KPSDK = {{}}</script><script src='/_Incapsula_Resource?SWJIYLWA=1'></script>", prose(3)),
        format!("{}<button>OK</button><script>b.onclick = () => {{ document.cookie = 'ok=1'; location.reload() }}</script>", prose(1)),
        format!("{}<script>if (!tz) {{ document.cookie = 'tz=' + zone; location.reload() }}</script>", prose(3)),
    ] {
        assert_eq!(site(page.clone()).verdict(), Ok(false), "{page}");
        assert_eq!(site(page.clone()).rendered().verdict(), Ok(false), "rendered {page}");
    }
    assert_eq!(site("[]").of_type("application/json").text(), "[]");
}

#[test]
fn a_thread_inside_noscript_is_delivered() {
    let forum =
        site(format!("<div id=app></div>{APP}<noscript><h1>Thread</h1>{}</noscript>", prose(3)));
    assert_eq!(forum.verdict(), Ok(false));
    assert!(forum.text().starts_with("Thread\nOn day 1"));
    assert_eq!(forum.rendered().verdict(), Err(Reason::JavascriptShell));
}

#[test]
fn shells_have_no_content() {
    for body in [
        "<div id=root></div>".into(),
        format!("{MENU}<div id=root></div><footer>{}</footer>", prose(4)),
        format!("<header><h1>Shop</h1>{MENU}</header><main>Loading...</main>"),
        "<h1>Dashboard</h1><p>Loading your orders…</p>".into(),
        format!("<div id=root></div><div class=cookie-bar>{}</div>", prose(4)),
        "<h1>Dashboard</h1><app-root></app-root>".into(),
        "<h1>Dashboard</h1><div class='spinner'></div>".into(),
        "<noscript>You need to enable JavaScript to run this app.</noscript>".into(),
        "<p>This site requires JavaScript.</p>".into(),
        "<p>Загрузка…</p>".into(),
        "<p>Laddar...</p>".into(),
        "<h1>Work</h1><div>Loading your projects</div>".into(),
        "<h1>{{ title }}</h1>".into(),
        "<p>The best widgets in the world, brought to your door.</p><div id=root>Loading...</div>"
            .into(),
    ] {
        let page = format!("<title>Shop</title>{body}{APP}");
        assert_eq!(site(page.clone()).verdict(), Err(Reason::JavascriptShell), "{body}");
        assert_eq!(
            site(page).rendered().verdict(),
            Err(Reason::JavascriptShell),
            "rendered {body}"
        );
    }
    let filled_later = "<h1>News</h1><ul id=list></ul><script>list = document.querySelector('#list'); list.innerHTML = x</script>";
    assert_eq!(site(filled_later).verdict(), Err(Reason::JavascriptShell));
    assert_eq!(
        site(format!("{MENU}<main>Loading…</main>")).verdict(),
        Err(Reason::JavascriptShell)
    );
    assert_eq!(site("").verdict(), Err(Reason::BlankPage));
    assert_eq!(site(" \n").of_type("text/plain").verdict(), Err(Reason::BlankPage));
}

#[test]
fn a_page_of_one_picture_is_blank() {
    for page in [site("<img src=denied.png>"), site("<img src=denied.png>").rendered()] {
        assert_eq!(page.verdict(), Err(Reason::BlankPage));
    }
    assert_eq!(site(format!("<img src=logo.png>{APP}")).verdict(), Err(Reason::JavascriptShell));
}

#[test]
fn a_page_that_may_be_either_is_doubtful_until_a_browser_or_the_caller_says() {
    let tiny = site(format!("<h1>Status</h1><p>All systems are running.</p>{APP}"));
    assert_eq!(tiny.verdict(), Ok(true));
    let told = Reading { expected_text: Some("running".into()), ..Reading::default() };
    assert!(!tiny.parsed().verdict(&told).unwrap().doubtful);
    assert_eq!(tiny.rendered().verdict(), Ok(false));
    for page in [
        "<h1>Parcel</h1><div id=x></div><script src=/js/tracker.js></script>".into(),
        format!("{}<div class=list></div>{APP}", prose(1)),
        format!("{}<div>Loading...</div>{APP}", prose(4)),
        format!("{}<iframe src=/table></iframe>", prose(4)),
    ] {
        assert_eq!(site(page.clone()).verdict(), Ok(true), "{page}");
    }
    let links = "<li><a href=/a>A department of the shop</a>".repeat(40);
    assert_eq!(site(format!("<ul>{links}</ul>{APP}")).verdict(), Ok(false));
    assert_eq!(site(format!("<ul>{links}</ul><p>Loading...</p>{APP}")).verdict(), Ok(true));
    assert_eq!(
        site(format!("<header><h1>Ann</h1><p>I paint boats.</p></header>{APP}")).verdict(),
        Ok(true)
    );
    assert_eq!(site(format!("{}<div id=app></div>{APP}", prose(1))).verdict(), Ok(true));
    assert_eq!(site("<h1>Report</h1><iframe src=/report></iframe>").verdict(), Ok(true));
    assert_eq!(site("<frameset><frame src=/a></frameset>").verdict(), Err(Reason::JavascriptShell));
}

#[test]
fn interstitials_of_unknown_make_are_challenges_with_any_status() {
    let work = "<script>crypto.subtle.digest('SHA-256', n).then(() => { location.href = '/pass?n=' + n })</script>";
    let packed = "<script src='/guard/3f9a.js'></script>";
    let posts =
        "<script>fetch('/answer', { method: 'POST' }).then(() => location.reload())</script>";
    for page in [
        GATE.into(),
        format!("<p>Hetkinen, tarkistamme selaimesi.</p>{GATE}"),
        format!("<p>Working on it.</p>{work}"),
        format!("<p>Working on it.</p>{posts}"),
        format!("<h1>shop.test</h1><p>Checking your browser before you continue.</p>{packed}"),
        format!("<title>Проверка браузера</title><p>Это займёт пару секунд.</p>{packed}"),
        format!(
            "<title>One moment, please</title><h1>One moment, please</h1><p>We are making certain that this visit is safe. You will be sent on shortly.</p>{packed}"
        ),
        "<title>Just a moment...</title><h1>shop.test</h1><p>This may take a few seconds.</p>"
            .into(),
        "<meta http-equiv=refresh content=5><title>Waiting room</title><p>You are in line.</p>"
            .into(),
        format!("<p>Please wait while we verify your request.</p>{packed}"),
        format!(
            "<h1>One more step</h1><p>Please complete the security check to go on.</p>{packed}"
        ),
        format!(
            "<h1>One moment, please</h1><p>We are checking your browser.</p>{}{packed}",
            prose(30)
        ),
        format!("<h1>Site protection</h1>{}{GATE}", prose(30)),
        "<meta http-equiv=refresh content=2><p>Verifying your browser.</p>".into(),
        format!("<h1>Checking your browser</h1>{}{packed}", prose(30)),
        format!("<title>Shop</title><h1>Please wait</h1>{}{GATE}", prose(30)),
        format!("<title>Shop</title><div>Verifying your browser…</div>{}{GATE}", prose(30)),
        format!(
            "<p>Checking your browser</p><main hidden><h1>Survey</h1>{}</main>{packed}",
            prose(30)
        ),
    ] {
        for status in [200, 202, 401, 403, 429, 503] {
            let wall = site(page.clone()).status(status);
            assert_eq!(wall.verdict(), Err(Reason::Challenge), "{status} {page}");
            assert_eq!(
                wall.rendered().verdict(),
                Err(Reason::Challenge),
                "rendered {status} {page}"
            );
        }
    }
    for status in [202, 401, 429, 503] {
        assert_eq!(site(packed).status(status).verdict(), Err(Reason::Challenge), "{status}");
    }
}

#[test]
fn checks_that_need_a_person_are_named() {
    let checkbox = "<label><input type=checkbox> Verify you are human</label>";
    for (page, reason) in [
        (format!("<h1>Are you a robot?</h1><form>{CAPTCHA}</form>"), Reason::Captcha),
        (
            "<p>Type the letters</p><img src=/captcha.png><input name=answer>".into(),
            Reason::Captcha,
        ),
        (format!("{checkbox}{APP}"), Reason::HumanCheck),
        (
            "<h1>First</h1><label><input type=checkbox> I am human</label>".into(),
            Reason::HumanCheck,
        ),
        (format!("<p>Press &amp; Hold to confirm you are a human.</p>{APP}"), Reason::HumanCheck),
    ] {
        assert_eq!(site(page.clone()).verdict(), Err(reason), "{page}");
    }
    let managed = |widget: &str| {
        site(format!("<title>Just a moment...</title><script>_cf_chl_opt = {{}}</script>{widget}"))
            .status(403)
    };
    let frame = "<div data-abg-frame='https://newassets.hcaptcha.com/captcha/v1/'></div>";
    assert_eq!(managed(checkbox).verdict(), Err(Reason::Challenge));
    assert_eq!(managed("").rendered().verdict(), Err(Reason::Challenge));
    assert_eq!(managed(checkbox).rendered().verdict(), Err(Reason::HumanCheck));
    assert_eq!(managed(frame).rendered().verdict(), Err(Reason::Captcha));
    let unshown = format!("<div data-abg-hidden>{checkbox}</div>");
    assert_eq!(managed(&unshown).rendered().verdict(), Err(Reason::Challenge));
}

#[test]
fn plain_refusals_follow_their_status() {
    for (status, text, reason) in [
        (404, "Not found", Reason::NotFound),
        (410, "", Reason::NotFound),
        (401, "Unauthorized", Reason::Unauthorized),
        (403, "Forbidden", Reason::Forbidden),
        (429, "Too many requests", Reason::RateLimited),
        (500, "Oops", Reason::ServerError),
        (503, "Down for maintenance", Reason::ServerError),
        (451, "Not allowed here", Reason::HttpStatus),
        (999, "", Reason::Forbidden),
        (200, "Access denied", Reason::Forbidden),
        (200, "Too many requests", Reason::RateLimited),
        (401, "Members only", Reason::Unauthorized),
        (503, "See you at noon", Reason::ServerError),
    ] {
        assert_eq!(
            site(format!("<h1>{text}</h1>{APP}")).status(status).verdict(),
            Err(reason),
            "{status}"
        );
    }
    let told = Reading { expected_text: Some("survey".into()), ..Reading::default() };
    assert_eq!(
        site(prose(9)).status(403).parsed().read(&told).unwrap_err().reason,
        Reason::Forbidden
    );
    let flagged = site("{}").of_type("application/json").header("CF-Mitigated", "challenge");
    assert_eq!(flagged.verdict(), Err(Reason::Challenge));
}

#[test]
fn retry_after_is_seconds_or_a_date() {
    let limited = site("").status(429).header("Date", "Sat, 02 Jan 2027 10:00:00 GMT");
    for (value, seconds) in [
        ("120", Some(120)),
        ("Sat, 02 Jan 2027 10:01:30 GMT", Some(90)),
        ("Fri, 01 Jan 2027 10:00:00 GMT", Some(0)),
        ("soon", None),
    ] {
        assert_eq!(
            limited.clone().header("Retry-After", value).parsed().document().retry_after_s,
            seconds
        );
    }
}

#[test]
fn a_refresh_is_followed_only_where_it_is_a_redirect() {
    let target = |content: &str, body: &str| {
        let page = site(format!("<meta http-equiv=Refresh content=\"{content}\">{body}"));
        page.parsed().refresh().map(String::from)
    };
    let next = Some("https://site.test/docs/next?a=b".to_owned());
    assert_eq!(target("0; URL='next?a=b'", &prose(20)), next);
    assert_eq!(target("5,next?a=b", "Moved."), next);
    assert_eq!(
        site("Moved.").header("Refresh", "0;url=next?a=b").parsed().refresh().map(String::from),
        next
    );
    assert_eq!(target("5; url=next", &prose(20)), None);
    assert_eq!(target("600; url=/logout", "Hello"), None);
    assert_eq!(target("0", "Hello"), None);
    assert_eq!(target("0; url=javascript:go()", "Hello"), None);
    assert_eq!(target("0; url=next", GATE), None);
    assert_eq!(
        site("<noscript><meta http-equiv=refresh content='0;url=/nojs'></noscript>")
            .parsed()
            .refresh(),
        None
    );
}

#[test]
fn a_login_wall_is_a_sign_in_form_and_little_else() {
    let form = "<form><input name=user><input type=password><button>Go</button></form>";
    for (page, wall) in [
        (format!("<title>Log in | Admin</title>{MENU}{form}"), true),
        (form.into(), true),
        ("<h1>Sign in</h1><form><input type=email><button>Next</button></form>".into(), true),
        (format!("<header>{form}</header><p>Welcome to the club.</p>"), false),
        (format!("<h1>Survey</h1>{}{form}", prose(2)), false),
        (format!("<h1>Login and authentication</h1>{}{form}", prose(8)), false),
        ("<h1>How to sign in</h1><p>Send a token.</p>".into(), false),
        (format!("<a href=/out>Log out</a><h1>Confirm</h1>{form}"), false),
    ] {
        assert_eq!(site(page.clone()).parsed().document().login_wall, wall, "{page}");
    }
}
