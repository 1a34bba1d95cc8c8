//! A sitemap as a batch's input. Providers read it; only addresses come here.

use std::collections::{HashSet, VecDeque};
use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::Path;
use std::time::Instant;

use abg_protocol::{Answer, ErrorType, Failure, Sitemap, Task};
use anyhow::Context;
use url::Url;

use super::browser_text::read_text_in_browser;
use super::options::Policy;
use super::pause::{Pause, whole_seconds};
use super::retry::{Setback, Tries};
use super::{Plan, Row};
use crate::deadline::Deadline;
use crate::gate::{Access, Destination};
use crate::gateway::Gateway;
use crate::ladder;
use crate::request::{FetchRequest, InvalidRequest, web_url};

/// What the format allows one index, here for all together.
const MAX_SITEMAPS: usize = 50_000;

/// Adds a row for each page that the sitemap at `url` lists, itself or through others. One of those
/// that cannot be read becomes an invalid row, so that its absence shows.
pub async fn list(
    plan: &mut Plan,
    url: &Url,
    gateway: &Gateway,
    policy: Policy,
) -> anyhow::Result<()> {
    // Every further sitemap is reached with the rights of the one that was asked for.
    let mut reader = Reader {
        gateway,
        policy,
        access: Access::to(url),
        request: plan.terms.usual().clone(),
        pause: Pause::none(Instant::now()),
        next_request: Instant::now(),
        last_host: None,
    };
    let (mut queue, mut seen) = (VecDeque::from([url.clone()]), HashSet::from([url.clone()]));
    while let Some(next) = queue.pop_front() {
        let sitemap = match reader.read(&next).await {
            Ok(sitemap) => sitemap,
            Err(failure) => {
                let problem = format!(
                    "this sitemap could not be read: {}",
                    failure.sentence().trim_end_matches('.')
                );
                anyhow::ensure!(
                    failure.reason.error_type() != ErrorType::EnvironmentError,
                    problem
                );
                anyhow::ensure!(
                    !reader.pause.is_final,
                    "{} asked to be left alone for longer than --max-wait-s allows; try again in {} s",
                    next.authority(),
                    whole_seconds(reader.pause.time_left(Instant::now()))
                );
                anyhow::ensure!(next != *url, InvalidRequest(problem));
                let problem = format!("{problem}; to get its pages, run a batch on its URL");
                plan.add(&Row::invalid(next.as_str(), problem))?;
                continue;
            }
        };
        for page in &sitemap.pages {
            plan.add(&reader.row(page).await)?;
        }
        for further in &sitemap.sitemaps {
            match web_url(further) {
                Ok(further) => queue.extend(seen.insert(further.clone()).then_some(further)),
                Err(problem) => plan.add(&Row::invalid(further, problem.0))?,
            }
            let too_many =
                || InvalidRequest(format!("the index leads to over {MAX_SITEMAPS} sitemaps"));
            anyhow::ensure!(seen.len() <= MAX_SITEMAPS, too_many());
        }
    }
    Ok(())
}

struct Reader<'a> {
    gateway: &'a Gateway,
    policy: Policy,
    access: Access,
    /// Supplies the budget, and says whether a browser may be used.
    request: FetchRequest,
    pause: Pause,
    next_request: Instant,
    /// The host of the last page, and whether it is out of bounds. Most sitemaps name only one.
    last_host: Option<(Destination, bool)>,
}

impl Reader<'_> {
    async fn read(&mut self, url: &Url) -> Result<Sitemap, Failure> {
        let (mut tries, rules) = (Tries::default(), self.policy.rules);
        loop {
            tokio::time::sleep_until(self.next_request.max(self.pause.until).into()).await;
            let (answer, now) = (self.download(url).await, Instant::now());
            self.next_request = now + rules.interval;
            if let Answer::Sitemap(sitemap) = answer {
                self.pause.forgive();
                return Ok(sitemap);
            }
            let failure = ladder::failure_in(answer);
            // It stands for many rows.
            let setback = Setback::from(&failure).for_rows(usize::MAX);
            self.pause.extend(setback.pause(tries).unwrap_or_default(), rules.max_wait, now);
            let backoff = setback.retry_after(&mut tries, self.policy.retries);
            let backoff = backoff.filter(|_| !self.pause.is_final).ok_or(failure)?;
            self.next_request = now + backoff.max(rules.interval);
            tries.made += 1;
            // Only the first sitemap's can be, and it would give the same answer again.
            if self.access.is_unresolved() {
                self.access = Access::to(url);
            }
        }
    }

    /// Requests `url` over HTTP, and then in a browser if only that can complete the certificate chain.
    async fn download(&self, url: &Url) -> Answer {
        let answer = self.run_sitemap_step(url, None).await;
        if !matches!(&answer, Answer::Failure(failure) if failure.certificate_rejected) {
            return answer;
        }
        match read_text_in_browser(self.gateway, url, self.access.clone(), &self.request).await {
            Ok(Some(text)) => self.run_sitemap_step(url, Some(text)).await,
            Err(failure) if failure.reason.error_type() != ErrorType::EnvironmentError => {
                Answer::Failure(failure)
            }
            Ok(None) | Err(_) => answer,
        }
    }

    async fn run_sitemap_step(&self, url: &Url, text: Option<String>) -> Answer {
        let task = Task::Sitemap { url: url.clone(), text };
        let mut step = ladder::http_step(task, self.access.clone(), self.request.budget);
        // A large sitemap may use the whole budget.
        step.deadline = Deadline::after(self.request.budget);
        self.gateway.sandbox.run(step).await.outcome.answer
    }

    /// A row may ask for a listed private address, but a public site must not write such a row.
    async fn row(&mut self, page: &str) -> Row {
        let url = match web_url(page) {
            Ok(url) => url,
            Err(problem) => return Row::invalid(page, problem.0),
        };
        let (gate, host) = (&self.gateway.gate, Destination::of(&url));
        let out_of_bounds =
            match self.last_host.take().filter(|(last, _)| Some(last) == host.as_ref()) {
                Some((_, known)) => known,
                None if self.gateway.settings.allow_private.is_empty() => false,
                None => {
                    !gate.is_private(&self.access).await && gate.is_private(&Access::to(&url)).await
                }
            };
        self.last_host = host.map(|host| (host, out_of_bounds));
        if out_of_bounds {
            return Row::invalid(page, "a public sitemap lists this private address");
        }
        Row::of_url(page)
    }
}

/// Keeps the rows for a resumed run, by when the site may list others.
pub fn save(plan: &Plan, url: &Url, path: &Path) -> anyhow::Result<()> {
    let save = || {
        let mut file = BufWriter::new(File::create(path)?);
        writeln!(file, "{url}")?;
        plan.ledger.for_each_json(|json| anyhow::Ok(writeln!(file, "{json}")?))?;
        anyhow::Ok(file.into_inner()?.sync_all()?)
    };
    save().with_context(|| format!("cannot write {}", path.display()))
}

/// Adds the rows that were saved for `url`. False if there are none.
pub fn load(plan: &mut Plan, url: &Url, path: &Path) -> anyhow::Result<bool> {
    let Ok(file) = File::open(path) else { return Ok(false) };
    let mut lines = BufReader::new(file).lines();
    if !lines.next().is_some_and(|first| first.is_ok_and(|first| first == url.as_str())) {
        return Ok(false);
    }
    lines
        .try_for_each(|line| plan.add(&serde_json::from_str(&line?)?))
        .with_context(|| format!("cannot read {}", path.display()))?;
    Ok(true)
}
