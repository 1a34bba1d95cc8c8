//! Reads a robots.txt or a sitemap in a browser, for a host that omits its intermediate certificate.

use abg_protocol::{Answer, Content, Failure, Fetch, Reading, Task};
use url::Url;

use crate::deadline::Deadline;
use crate::gate::Access;
use crate::gateway::Gateway;
use crate::ladder;
use crate::request::FetchRequest;
use crate::sandbox::Step;
use crate::settings::ProviderKind;

/// Returns the text of the file at `url`, or `None` if `request` allows no browser.
pub async fn read_text_in_browser(
    gateway: &Gateway,
    url: &Url,
    access: Access,
    request: &FetchRequest,
) -> Result<Option<String>, Failure> {
    let provider = request.mode.provider().unwrap_or(ProviderKind::Browser);
    if request.no_browser.is_some() || !provider.is_browser() {
        return Ok(None);
    }
    let reading = Reading::default();
    let fetch = Fetch { url: url.clone(), reading, challenge_wait_ms: Some(0), robots_rules: None };
    let step = Step {
        provider,
        deadline: Deadline::after(request.budget),
        ..ladder::http_step(Task::Fetch(fetch), access, request.budget)
    };
    let answer = gateway.sandbox.run(step).await.outcome.answer;
    if let Answer::Page(page) = &answer
        && let Content::Text(text) = &page.content
    {
        return Ok(Some(text.clone()));
    }
    Err(ladder::failure_in(answer))
}
