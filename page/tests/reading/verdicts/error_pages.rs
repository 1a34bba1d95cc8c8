//! "Not found", error and maintenance pages with status 200, and pages that resemble them.

use abg_protocol::{Reading, Reason};

use super::{APP, assert_verdicts, wrap_in_site, wrap_in_unmarked_site};
use crate::{prose, site};

/// Each `(title, content)` alone, and inside a site with and without semantic elements.
fn build_layouts(pages: &[(&str, &str)]) -> Vec<String> {
    let layouts = pages.iter().flat_map(|(title, content)| {
        let bare = format!("<title>{title}</title>{content}");
        [bare, wrap_in_site(title, content), wrap_in_unmarked_site(title, content)]
    });
    layouts.collect()
}

#[test]
fn detects_soft_not_found() {
    let teasers = format!(
        "<h1>Page not found</h1><p>The page you are looking for has moved.</p><h2>Popular</h2>\
         <article><time>May 3</time><span class=author>Ann</span>{}</article>",
        prose(3)
    );
    let pages = [
        ("Acme", "<h1>404 - Page not found</h1>"),
        ("Acme", &teasers),
        (
            "404 Not Found",
            "<h1>Not Found</h1><p>The requested URL <code>/a.html</code> was not found on this server.</p>",
        ),
        ("Acme", "<h1>404</h1><p>Looks like you have wandered off the map.</p>"),
        (
            "Acme",
            "<article><h1>Oops! That page can’t be found.</h1><p>It looks like nothing was found at this location. Maybe try a search?</p><input name=s></article>",
        ),
        ("Acme", "<h2>Sorry, we couldn't find that page</h2><a href=/>Take me away</a>"),
        (
            "Page not found | Acme",
            "<h1>Lost in space</h1><p>Our astronauts have been all around the galaxy, twice, and have come up with empty hands and full cameras.</p><p><a href=/>Beam me up</a>",
        ),
        ("Acme", "<h1>Product not found</h1><p>This item is no longer available.</p>"),
        (
            "Acme",
            "<h1>Acme Stores</h1><h2>404 - Page not found</h2><p>The link you followed may be broken. Use the search box or the menu above to find what you need, or ask at the front desk of any branch.</p>",
        ),
        ("Acme", "<p>The page you were looking for doesn't exist.</p>"),
        (
            "Acme",
            "<h1>Fehler 404</h1><p>Die angeforderte Seite konnte leider nicht gefunden werden.</p>",
        ),
        ("Acme", "<h1>Page introuvable</h1><p>La page que vous cherchez n’existe pas.</p>"),
        ("Acme", "<h1>Página no encontrada</h1>"),
        ("Acme", "<h1>Página não encontrada</h1>"),
        ("Acme", "<h1>Pagina non trovata</h1>"),
        ("Acme", "<h1>Pagina niet gevonden</h1>"),
        ("Acme", "<h1>Nie znaleziono strony</h1>"),
        ("Acme", "<h1>Страница не найдена</h1>"),
        ("Acme", "<h1>抱歉，您访问的页面不存在</h1>"),
        ("Acme", "<h1>お探しのページは見つかりませんでした</h1>"),
        ("Acme", "<h1>페이지를 찾을 수 없습니다</h1>"),
    ];
    assert_verdicts(build_layouts(&pages), Err(Reason::SoftNotFound));
    let with_script = wrap_in_site("Acme", &format!("<h1>Page not found</h1>{APP}"));
    assert_verdicts([with_script], Err(Reason::SoftNotFound));
    let plain_text = site("404 page not found\n").of_type("text/plain");
    assert_eq!(plain_text.verdict(), Err(Reason::SoftNotFound));
}

#[test]
fn detects_error_and_maintenance_pages() {
    let pages = [
        ("Acme", "<h1>Something went wrong</h1><p>Please try again later.</p>"),
        ("Acme", "<h1>We're sorry, but something went wrong.</h1>"),
        (
            "Acme",
            "<h1>We’ll be back soon!</h1><p>Sorry for the inconvenience, but we are performing some maintenance at the moment. If you need to, you can always contact us. We expect to be done at <time>noon</time>.</p>",
        ),
        ("Maintenance", "<h1>Maintenance</h1><p>The shop is currently undergoing maintenance.</p>"),
        ("Acme", "<h1>Down for maintenance</h1>"),
        ("Acme", "<h1>503 Service Temporarily Unavailable</h1>"),
        (
            "Error",
            "<h1>Error</h1><p>An unexpected error has occurred. Request id: <code>9f2c41d07be3</code></p>",
        ),
        ("Database Error", "<h1>Error establishing a database connection</h1>"),
        ("Acme", "<p>There has been a critical error on this website.</p>"),
        (
            "Acme",
            "<h1>Whitelabel Error Page</h1><p>This application has no explicit mapping for /error, so you are seeing this as a fallback.</p><div>There was an unexpected error (type=Internal Server Error, status=500).</div>",
        ),
        (
            "Acme",
            "<h2>Application error: a client-side exception has occurred (see the browser console for more information).</h2>",
        ),
        (
            "Acme",
            "<b>Fatal error</b>: Uncaught PDOException: SQLSTATE[HY000] [2002] Connection refused in /var/www/db.php:12",
        ),
        ("Acme", "<h1>Orders</h1><p role=alert>Failed to load orders.</p><button>Retry</button>"),
        ("Acme", "<div>Failed to load</div>"),
        ("Orders", "<h1>Orders</h1><div>Error: Request failed with status code 500</div>"),
        (
            "Acme",
            "<h1>Acme is down for scheduled maintenance</h1><p>We are upgrading our systems to serve you better. Follow our status page for updates on this incident.</p>",
        ),
        ("Acme", "<h1>Wartungsarbeiten</h1><p>Wir sind bald wieder da.</p>"),
        ("Acme", "<h1>Es ist ein Fehler aufgetreten</h1>"),
        ("Acme", "<h1>Site en maintenance</h1>"),
        ("Acme", "<h1>Une erreur est survenue</h1>"),
        ("Acme", "<h1>Algo salió mal</h1>"),
        ("Acme", "<h1>На сайте ведутся технические работы</h1>"),
        ("Acme", "<h1>系统维护中</h1>"),
        ("Acme", "<h1>ただいまメンテナンス中です</h1>"),
    ];
    assert_verdicts(build_layouts(&pages), Err(Reason::ErrorPage));
}

#[test]
fn detects_debug_pages_of_any_length() {
    let frames =
        "<li><code>app/views.py</code>, line 12<pre>total = compute(order)</pre>".repeat(80);
    let pages = ["KeyError at /orders/", "Server Error in '/' Application."]
        .map(|headline| format!("<h1>{headline}</h1><h2>Stack Trace</h2><ul>{frames}</ul>"));
    assert_verdicts(pages, Err(Reason::ErrorPage));
}

#[test]
fn leaves_an_error_message_beside_a_script_to_the_browser() {
    let page = site(wrap_in_site("Acme", &format!("<p>Failed to load.</p>{APP}")));
    assert_eq!(page.verdict(), Err(Reason::JavascriptShell));
    assert_eq!(page.rendered().verdict(), Err(Reason::ErrorPage));
}

#[test]
fn delivers_pages_about_errors() {
    let long_article = format!("<h1>Something went wrong</h1>{}", prose(4));
    let essay = format!(
        "<h1>Page not found</h1><p>A good one says sorry and links back to the home page.</p>{}",
        prose(2)
    );
    let warning = format!("<b>Warning</b>: mysqli_connect(): refused<h1>Survey</h1>{}", prose(2));
    let late_section =
        format!("<h1>Views</h1>{}<h2>Page not found</h2><p>Try again.</p>", prose(1));
    let pages = [
        (
            "404 Not Found - HTTP | Reference",
            "<h1>404 Not Found</h1><p>This status code indicates that the server cannot find the requested resource.</p>",
        ),
        (
            "Views",
            "<h1>Page not found</h1><p>Raise <code>Http404</code> to send visitors back to this view.</p>",
        ),
        ("Forum", "<h1>Page not found</h1><p>I get this after the upgrade. Help!</p>"),
        (
            "Issue 12",
            "<h1>Failed to load config</h1><span class=author>ann</span><p>Since 2.1.</p>",
        ),
        (
            "Blog",
            "<article><h1>We'll be back soon</h1><time>May 3</time><p>The band is taking a break.</p></article>",
        ),
        ("Blog", "<h1>How to fix: page not found</h1><p>Check the URL.</p>"),
        (
            "Blog",
            "<h1>Something went wrong with the sourdough</h1><p>Try again with less salt.</p>",
        ),
        ("Memoir", &long_article),
        ("Essay", &essay),
        (
            "HTTP",
            "<h1>503 Service Unavailable</h1><p>A server sends this when it is overloaded. Clients should try again later.</p>",
        ),
        (
            "Tracker",
            "<h1>Something went wrong #12</h1><div class=comment><p>Reload does not help.</p></div>",
        ),
        (
            "News",
            "<h1>The bridge is closed for maintenance</h1><p>Sorry for the inconvenience.</p>",
        ),
        ("Kettle", "<h1>Kettle</h1><p>€29</p><p>This item is currently unavailable.</p>"),
        (
            "Kettle",
            "<h1>Kettle</h1><p>Steel, 1.7 l.</p><p>This product is no longer available.</p>",
        ),
        ("Acme", "<h1>Results for “zzz”</h1><p>Not found.</p>"),
        (
            "Acme",
            "<h1>System status</h1><h2>Scheduled maintenance</h2><p>We will be back at noon.</p>",
        ),
        ("Acme", &warning),
        ("Acme", &late_section),
        ("Acme Status", "<h1>Scheduled maintenance</h1><p>Sunday, 02:00 to 03:00.</p>"),
        ("Systems", "<h1>Systems</h1><ul><li>API: service unavailable<li>Website: running</ul>"),
        ("Search", "<h1>Search</h1><p>No results found for “kettle”.</p>"),
        ("Acme", "<h1>Sorry, we couldn't find any products</h1><p>Try searching again.</p>"),
        ("Suche", "<h1>Nicht gefunden</h1><p>Keine Treffer.</p>"),
        ("Manual", "<h1>Maintenance</h1><p>Oil the chain every month.</p>"),
        ("Error", "<h1>Error</h1><p>The base class of all exceptions.</p>"),
        ("Rooms", "<h1>Room 404</h1><p>Fourth floor, on the left.</p>"),
        (
            "Acme",
            "<h1>Sales</h1><p>Today: 14</p><p>This week: 80</p><p>This month: 301</p><p>Failed to load forecast.</p>",
        ),
        ("Acme", "<h1>Photo</h1><p>The harbour at dawn.</p><p>Failed to load comments.</p>"),
    ];
    assert_verdicts(build_layouts(&pages), Ok(false));
    assert_eq!(site(r#"{"error": "not found"}"#).of_type("application/json").verdict(), Ok(false));
}

#[test]
fn expected_text_overrides_only_from_the_content_area() {
    let page = site(wrap_in_site("Acme", "<h1>Page not found</h1><p>A film by Ann Lee.</p>"));
    let classify = |expected_text: &str| {
        let reading = Reading { expected_text: Some(expected_text.into()), ..Reading::default() };
        page.parsed().verdict(&reading).err().map(|failure| failure.reason)
    };
    assert_eq!(classify("film by Ann"), None);
    assert_eq!(classify("About us"), Some(Reason::SoftNotFound));
    assert_eq!(classify("absent"), Some(Reason::SoftNotFound));
}

#[test]
fn detects_error_pages_with_code_a_quotation_or_an_explanation() {
    let not_found_pages = [
        "<h1>Page not found</h1><p>The page <code>install-guide</code> does not exist.</p>",
        "<h1>Page not found</h1><p>We could not find <code>docs/setup</code>.</p>",
        "<h1>Page not found</h1><p>Code: <code>no_route</code></p><a href=/>Back to home</a>",
        "<h1>Page not found</h1><blockquote>All who wander.</blockquote><a href=/>Go home</a>",
        "<h1>Page not found</h1><p>Sorry. This means that the link is out of date.</p>",
        "<h1>Page not found</h1><p>Go to <a href=/me>My account</a> or use the search box.</p>",
        "<pre>Cannot GET /orders</pre>",
    ];
    assert_verdicts(
        build_layouts(&not_found_pages.map(|it| ("Acme", it))),
        Err(Reason::SoftNotFound),
    );
    let error_pages = [
        "<h1>Down for maintenance</h1><p>We are upgrading our servers.</p>",
        "<h1>We'll be right back</h1><p>Operational again at noon. Thanks for your patience.</p>",
        "<h1>Something went wrong</h1><p>Please try again, or quote <code>db_timeout</code>.</p>",
    ];
    assert_verdicts(build_layouts(&error_pages.map(|it| ("Acme", it))), Err(Reason::ErrorPage));
}

#[test]
fn detects_a_message_beside_unrelated_site_text() {
    let text = prose(3);
    let pages = [
        format!("<div><h1>404 - Page not found</h1></div><div>{text}</div>"),
        format!("<div><h2>Not found</h2><p>Sorry, we looked everywhere.</p></div><div>{text}</div>"),
        format!("<h1>Page not found</h1><p>Sorry about that.</p><h2>About Acme</h2>{text}"),
        format!("<h1>Page not found</h1><div class=page-footer>{text}</div>"),
        "<h1>Page not found</h1><div id=sidebar><p>I have kept bees since 2009.</p></div>".into(),
        "<header><input name=term></header><main><div>404</div><p>We couldn't find the page.</p></main>".into(),
    ];
    assert_verdicts(pages, Err(Reason::SoftNotFound));
}

#[test]
fn delivers_an_article_whose_headline_has_its_own_wrapper() {
    let text = prose(3);
    let pages = [
        format!("<article><div><h1>404 - Page not found</h1></div><div>{text}</div></article>"),
        format!("<header><h1>404 - Page not found</h1></header><div>{text}</div>"),
        format!(
            "<div><h1>404 Not Found</h1></div><div><p>The error of an old link.</p>{text}</div>"
        ),
        format!("<div><h1>Something went wrong</h1></div><div>{text}</div>"),
        "<h1>404 Not Found</h1><p>The resource does not exist. Check <code>tenant</code>.</p>"
            .into(),
    ];
    assert_verdicts(pages.map(|page| wrap_in_site("Acme", &page)), Ok(false));
}
