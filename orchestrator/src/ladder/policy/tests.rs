use abg_protocol::Document;

use super::Move::{End, Try};
use super::NextStep::{GiveUp, Human, Investigate, RetryLater};
use super::Rung::*;
use super::*;

const USUAL: &[Rung] = &[Http, Browser, Stealth];
const PROXIED: &[Rung] = &[Http, Browser, Stealth, Egress(0), Egress(1)];
const WHOLE: &[Rung] = &[Http, Rss, Wayback, Browser, Stealth, Egress(0)];

fn failure(reason: Reason) -> Failure {
    Failure::new(reason, "")
}

fn after(rung: Rung, failure: &Failure, ladder: &[Rung]) -> Move {
    Remedy::of(rung, failure).next(rung, ladder)
}

#[test]
fn a_block_or_an_empty_page_climbs_to_browsers_then_proxies_then_a_human() {
    use Reason::*;
    for reason in [
        BlankPage,
        JavascriptShell,
        ExpectedTextMissing,
        JavascriptRequired,
        Challenge,
        Forbidden,
        IpBlocked,
    ] {
        let failure = failure(reason);
        assert_eq!(after(Http, &failure, PROXIED), Try(Browser));
        assert_eq!(after(Browser, &failure, PROXIED), Try(Stealth));
        assert_eq!(after(Stealth, &failure, PROXIED), Try(Egress(0)));
        assert_eq!(after(Egress(0), &failure, PROXIED), Try(Egress(1)));
        assert_eq!(after(Egress(1), &failure, PROXIED), End(Human));
        assert_eq!(after(Stealth, &failure, USUAL), End(Human));
        assert_eq!(after(Http, &failure, &[Http, Egress(0)]), Try(Egress(0)));
    }
}

#[test]
fn a_settled_page_without_the_content_gets_no_proxy() {
    let settled = Failure { settled: true, ..failure(Reason::ExpectedTextMissing) };
    assert_eq!(after(Browser, &settled, PROXIED), Try(Stealth));
    assert_eq!(after(Stealth, &settled, PROXIED), End(GiveUp));
    assert_eq!(after(Browser, &settled, &[Browser]), End(GiveUp));
}

#[test]
fn a_timeout_climbs_from_http_only() {
    let late = failure(Reason::TimedOut);
    assert_eq!(after(Http, &late, PROXIED), Try(Browser));
    assert_eq!(after(Http, &late, &[Http, Egress(0)]), Try(Egress(0)));
    assert_eq!(after(Http, &late, &[Http]), End(RetryLater));
    assert_eq!(after(Browser, &late, PROXIED), End(RetryLater));
}

#[test]
fn a_rate_limit_gets_a_proxy_and_no_browser() {
    assert_eq!(after(Http, &failure(Reason::RateLimited), PROXIED), Try(Egress(0)));
    assert_eq!(after(Http, &failure(Reason::RateLimited), USUAL), End(Human));
}

#[test]
fn the_other_failures_end_the_ladder_on_any_rung() {
    use Reason::*;
    let rows: [(&[Reason], NextStep); 4] = [
        (&[ServerError, DnsFailed, ConnectionFailed, ProxyFailed, TlsFailed], RetryLater),
        (&[Captcha, HumanCheck], Human),
        (
            &[
                NotFound,
                Unauthorized,
                RedirectLoop,
                TooLarge,
                UnsupportedType,
                AddressDenied,
                HostDenied,
            ],
            GiveUp,
        ),
        (
            &[
                ProviderCrashed,
                BadOutput,
                OutOfMemory,
                EngineUnavailable,
                ImageMissing,
                BrowserMissing,
            ],
            Investigate,
        ),
    ];
    for (reasons, step) in rows {
        for (&reason, &rung) in
            reasons.iter().flat_map(|reason| USUAL.iter().map(move |rung| (reason, rung)))
        {
            assert_eq!(after(rung, &failure(reason), PROXIED), End(step), "{reason:?} at {rung:?}");
        }
    }
}

#[test]
fn a_vendor_that_refuses_the_headless_shell_goes_straight_to_stealth() {
    let picky = Failure { needs_stealth: true, ..failure(Reason::Challenge) };
    assert_eq!(after(Http, &picky, USUAL), Try(Stealth));
}

#[test]
fn copies_follow_a_refusal_and_nothing_else() {
    use Reason::*;
    for reason in [Forbidden, Challenge, RateLimited, Captcha] {
        assert_eq!(after(Http, &failure(reason), WHOLE), Try(Rss));
    }
    assert_eq!(after(Http, &failure(JavascriptShell), WHOLE), Try(Browser));
    assert_eq!(after(Http, &failure(NotFound), WHOLE), End(GiveUp));

    let refused = Remedy::of(Http, &failure(Forbidden));
    assert_eq!(refused.next(Rss, WHOLE), Try(Wayback));
    assert_eq!(refused.next(Wayback, WHOLE), Try(Browser));
}

#[test]
fn only_the_site_gives_verdicts() {
    let document =
        Document { status: Some(403), ..Document::unanswered("http://a.test".parse().unwrap()) };
    let answered = failure(Reason::Forbidden).at(document);
    assert!(is_verdict(Egress(0), &answered));
    assert!(!is_verdict(Wayback, &answered));
    assert!(!is_verdict(Egress(0), &failure(Reason::ProxyFailed)));
    assert!(is_verdict(Http, &failure(Reason::ProxyFailed)));
}

#[test]
fn consent_wall_gets_one_browser_and_no_proxy() {
    let consent_wall = failure(Reason::ConsentRequired);
    assert_eq!(after(Http, &consent_wall, PROXIED), Try(Browser));
    assert_eq!(after(Browser, &consent_wall, PROXIED), End(Human));
}

#[test]
fn rejected_certificate_gets_one_browser() {
    let rejected = Failure { certificate_rejected: true, ..failure(Reason::TlsFailed) };
    assert_eq!(after(Http, &rejected, PROXIED), Try(Browser));
    assert_eq!(after(Browser, &rejected, PROXIED), End(RetryLater));
}

#[test]
fn transient_responses_advise_retry() {
    for (reason, status, expected) in [
        (Reason::HttpStatus, 408, RetryLater),
        (Reason::HttpStatus, 425, RetryLater),
        (Reason::HttpStatus, 400, GiveUp),
        (Reason::ErrorPage, 200, RetryLater),
        (Reason::SoftNotFound, 200, GiveUp),
    ] {
        let document = Document::answered("http://a.test".parse().unwrap(), status);
        assert_eq!(after(Http, &failure(reason).at(document), WHOLE), End(expected), "{status}");
    }
}

#[test]
fn each_rung_leaves_time_for_the_next() {
    let seconds = Duration::from_secs;
    assert_eq!(step_time(Http, seconds(90)), seconds(15));
    assert_eq!(step_time(Http, seconds(2)), seconds(2));
    assert_eq!(step_time(Wayback, seconds(9)), seconds(3));
    assert_eq!(challenge_time(Browser, USUAL, seconds(90)), Some(seconds(15)));
    assert_eq!(challenge_time(Browser, USUAL, seconds(10)), Some(seconds(5)));
    assert_eq!(challenge_time(Stealth, USUAL, seconds(15)), None);
    assert_eq!(challenge_time(Stealth, PROXIED, seconds(15)), Some(seconds(10)));
}

#[test]
fn the_budget_is_blamed_only_if_more_time_would_have_been_used() {
    let (none, plenty) = (Duration::ZERO, Duration::from_secs(5));
    assert!(is_cut_short(Browser, &failure(Reason::Challenge), Try(Stealth), none));
    assert!(is_cut_short(Browser, &failure(Reason::TimedOut), End(RetryLater), none));
    assert!(!is_cut_short(Browser, &failure(Reason::TimedOut), End(RetryLater), plenty));
    assert!(!is_cut_short(Browser, &failure(Reason::Challenge), End(Human), none));
    let (late, second) = (failure(Reason::TimedOut), Duration::from_secs(1));
    assert!(is_cut_short(Stealth, &late, End(RetryLater), second));
    assert!(!is_cut_short(Http, &late, End(RetryLater), second));
}
