//! Consent walls, and pages with a cookie banner.

use abg_protocol::Reason;

use super::{APP, MENU, assert_verdicts, wrap_in_site, wrap_in_unmarked_site};
use crate::{prose, site};

const NOTICE: &str = "<p>We and our partners use cookies to measure audiences and show advertising.</p>\
    <button>Accept all</button><button>Reject all</button>";

#[test]
fn detects_a_page_that_only_asks_for_consent() {
    let purposes = "<li>Measure how the services are used, and protect against fraud".repeat(6);
    let walls = [
format!("<h1>Before you continue to Acme</h1><ul>{purposes}</ul>{NOTICE}"),
"<h1>How we use cookies</h1><p>You must accept cookies before you can see this page.</p><a href=/consent/yes>I agree</a>".into(),
        format!("<h1>Before you continue</h1>{NOTICE}"),
        format!("<h1>We value your privacy</h1>{NOTICE}{APP}"),
        format!("<div class=consent-wall><h2>Your choices</h2>{NOTICE}</div>"),
        "<h1>Bevor Sie fortfahren</h1><p>Wir verwenden Cookies und Daten, um Dienste anzubieten.</p>\
         <form method=post><input type=submit value='Alle akzeptieren'></form>".into(),
        "<h1>Vos choix</h1><p>Nous utilisons des cookies pour mesurer l’audience.</p><a href='?ok=1'>Tout accepter</a>".into(),
        "<h1>Tu privacidad</h1><p>Usamos cookies para personalizar los anuncios.</p><button>Aceptar</button>".into(),
        "<h1>プライバシー</h1><p>当サイトはクッキーを使用しています。</p><button>同意する</button>".into(),
    ];
    let layouts = walls.iter().flat_map(|wall| {
        [wall.clone(), wrap_in_site("Acme", wall), wrap_in_unmarked_site("Acme", wall)]
    });
    assert_verdicts(layouts, Err(Reason::ConsentRequired));
}

#[test]
fn detects_a_dialog_over_withheld_content() {
    let teaser =
        "<h1>River survey</h1><p>The river ran high this spring, and the crew went out.</p>";
    let required = format!("<div role=dialog><h2>To continue reading</h2>{NOTICE}</div>");
    let pages = [
        format!("{MENU}<main></main><div role=dialog aria-modal=true>{NOTICE}</div>{APP}"),
        format!("{}<dialog open>{NOTICE}</dialog>", wrap_in_site("Acme", "<h1>River survey</h1>")),
        format!("{}{required}", wrap_in_site("Acme", teaser)),
        wrap_in_site(
            "Acme",
            &format!("{teaser}<div id=consent><p>To read on, choose below.</p>{NOTICE}</div>"),
        ),
    ];
    assert_verdicts(pages, Err(Reason::ConsentRequired));
    let framed = format!("{MENU}<div data-abg-frame=https://cmp.test/>{NOTICE}</div>{APP}");
    assert_eq!(site(framed).rendered().verdict(), Err(Reason::ConsentRequired));
}

#[test]
fn delivers_a_page_with_a_cookie_banner() {
    let banners = [
        format!("<div class=cookie-banner>{NOTICE}</div>"),
        format!("<div role=dialog aria-modal=true>{NOTICE}</div>"),
        format!("<div>{NOTICE}</div>"),
    ];
    let contents = [
        format!("<h1>Survey</h1>{}", prose(3)),
        "<h1>Contact</h1><p>Call 555 0100.</p>".into(),
        format!("<h1>Index</h1>{}", "<p><a href=/a>A department of the shop</a>".repeat(20)),
        "<h1>Sign in</h1><input name=user><input type=password>".into(),
    ];
    let pages = contents.iter().flat_map(|content| {
        banners.iter().flat_map(move |banner| {
            [format!("{content}{banner}"), wrap_in_site("Acme", content) + banner]
        })
    });
    assert_verdicts(pages, Ok(false));
}

#[test]
fn delivers_documents_about_consent() {
    let pages = [
        format!("<h1>Cookie policy</h1>{NOTICE}"),
        format!("<h1>How consent walls work</h1><p>They look like this.</p>{NOTICE}"),
        format!("<h1>Banner</h1>{}{NOTICE}", prose(2)),
        "<h1>Oat cookies</h1><p>Bake the cookies for twelve minutes, then let them cool.</p>"
            .into(),
        "<h1>Invitation</h1><p>Ann has invited you to her team.</p><button>Accept</button>".into(),
    ];
    assert_verdicts(pages.map(|page| wrap_in_site("Acme", &page)), Ok(false));
}
