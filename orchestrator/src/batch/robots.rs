//! Asking a provider what robots.txt allows, and what a row is told if the answer is no.

use std::time::Duration;

use abg_protocol::{Answer, ErrorType, Failure, Permissions, Reason, Task};
use url::{Position, Url};

use super::browser_text::read_text_in_browser;
use super::errand::Errand;
use super::refusal::Refusal;
use super::schedule::End;
use crate::gate::Access;
use crate::ladder::{self, Rung, Usher};
use crate::request::FetchRequest;
use crate::result::{FetchResult, NextStep, Source};

/// One question covers paths of this many bytes, some 15,000 rows.
pub const MAX_QUESTION_BYTES: usize = 1 << 20;
/// A host is not worth more of the batch's time for each row.
const MAX_CRAWL_DELAY_S: f32 = 60.0;

/// The file that decides on `url`.
pub fn file_for(url: &Url) -> Url {
    url.join("/robots.txt").expect("a web URL can be a base")
}

/// What of `url` the rules are about.
pub fn path_of(url: &Url) -> &str {
    &url[Position::BeforePath..Position::AfterQuery]
}

/// One verdict for each path, or the failure that makes the robots.txt at `url` unreachable.
/// `request` supplies the budget, and says whether a browser may be used.
pub async fn ask(
    errand: &Errand<'_>,
    url: &Url,
    paths: Vec<String>,
    request: &FetchRequest,
) -> Result<Permissions, Failure> {
    let rulebook = &errand.shared.rulebook;
    errand.admit(Rung::Http, false).await;
    let rules = rulebook.get(errand.url, url).as_deref().map(str::to_owned);
    let is_new = rules.is_none();
    let path_count = paths.len();
    // With the row's rights: where a site redirects must not open a private address.
    let create_step = |rules| {
        let task = Task::Robots { url: url.clone(), paths: paths.clone(), rules };
        ladder::http_step(task, Access::to(errand.url), request.budget)
    };
    let mut answer = errand.run(create_step(rules)).await.outcome.answer;
    if matches!(&answer, Answer::Failure(failure) if failure.certificate_rejected)
        && let Some(text) = read_in_browser(errand, url, request).await?
    {
        answer = errand.shared.gateway.sandbox.run(create_step(Some(text))).await.outcome.answer;
    }
    match answer {
        Answer::Robots(mut permissions) if permissions.allowed.len() == path_count => {
            if let Some(rules) = permissions.rules.take().filter(|_| is_new) {
                rulebook.keep(errand.url, url, rules);
            }
            Ok(permissions)
        }
        other => Err(ladder::failure_in(other)),
    }
}

/// Reads the robots.txt of a host whose certificate chain only a browser can complete. The text is
/// empty if the file is unavailable, and `None` if no browser is allowed or installed.
async fn read_in_browser(
    errand: &Errand<'_>,
    url: &Url,
    request: &FetchRequest,
) -> Result<Option<String>, Failure> {
    use ErrorType as E;
    let _permit = errand.shared.robots_browser_permits.acquire().await;
    let access = Access::to(errand.url);
    let failure = match read_text_in_browser(&errand.shared.gateway, url, access, request).await {
        Ok(text) => return Ok(text),
        Err(failure) => failure,
    };
    match failure.reason.error_type() {
        E::EnvironmentError => Ok(None),
        E::Http429
        | E::Http5xx
        | E::Timeout
        | E::DnsError
        | E::ConnectionError
        | E::TlsError
        | E::ProviderError => Err(failure),
        _ => Ok(Some(String::new())),
    }
}

/// Takes the page out of a result that a redirect led to, unless robots.txt there allows it. This
/// covers what a step cannot stop before: other origins, browsers and an operator's own images.
pub async fn vet(errand: &Errand<'_>, result: FetchResult, request: &FetchRequest) -> FetchResult {
    let Some(target) = redirect_target(errand.url, &result) else { return result };
    let file = file_for(&target);
    if errand.shared.rulebook.get(errand.url, &file).is_some_and(|rules| rules.is_empty()) {
        return result;
    }
    let Refusal { failure, step, retry_after_s } =
        match ask(errand, &file, vec![path_of(&target).to_owned()], request).await {
            Ok(permissions) if permissions.allowed == [true] => return result,
            Ok(_) => Refusal::for_good(Reason::RobotsDenied, "a redirect leads there"),
            Err(failure) => unreachable(&file, failure),
        };
    let withheld = FetchResult::unasked(&result.url, result.format, &failure, step);
    let FetchResult { final_url, attempts, elapsed_ms, login, .. } = result;
    FetchResult { final_url, attempts, elapsed_ms, login, retry_after_s, ..withheld }
}

/// Where the delivered page is, if the site has it elsewhere than at `url`.
fn redirect_target(url: &Url, result: &FetchResult) -> Option<Url> {
    let is_from_site = match result.provider? {
        Source::Cache | Source::Http | Source::Browser | Source::Stealth => true,
        Source::Rss | Source::Wayback => false,
    };
    let target = Url::parse(&result.final_url).ok()?;
    let has_moved = target[..Position::AfterQuery] != url[..Position::AfterQuery];
    (is_from_site && has_moved && !result.login.session_expired_suspected).then_some(target)
}

pub fn checked(permissions: &Permissions) -> End {
    let allowed = permissions.allowed.iter().filter(|&&allowed| allowed).count() as u64;
    let delay_s = permissions.crawl_delay_s.unwrap_or(0.0).min(MAX_CRAWL_DELAY_S);
    End::Checked {
        allowed,
        refused: permissions.allowed.len() as u64 - allowed,
        crawl_delay: Duration::try_from_secs_f32(delay_s).unwrap_or_default(),
    }
}

/// The answer for the rows of a host whose robots.txt, at `url`, ended in `failure`. RFC 9309 then
/// forbids everything. If the host itself cannot be reached, that is the more useful thing to say.
pub fn unreachable(url: &Url, failure: Failure) -> Refusal {
    use ErrorType as E;
    let at = failure.document.as_deref();
    let never_answered =
        at.is_none_or(|document| document.status.is_none() && document.url == *url);
    match failure.reason.error_type() {
        E::EnvironmentError => Refusal::new(failure, NextStep::Investigate),
        E::DnsError | E::ConnectionError | E::TlsError if never_answered => {
            let step = ladder::last_word(&failure);
            Refusal::new(Failure { document: None, ..failure }, step)
        }
        _ => {
            let detail = format!(
                "{} At {url}: {} Try again later, or use --ignore-robots.",
                Reason::RobotsUnreachable.sentence(),
                failure.sentence()
            );
            Refusal {
                failure: Failure::new(Reason::RobotsUnreachable, "").with_detail(detail),
                step: NextStep::RetryLater,
                retry_after_s: at.and_then(|document| document.retry_after_s),
            }
        }
    }
}
