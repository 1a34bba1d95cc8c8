//! Reads a page over HTTP, looking on the wire like the browser that its User-Agent names.

mod age;
mod certificate;
mod content_coding;
mod feed;
mod headers;
mod jar;
mod persona;
mod response;
mod robots;
mod rogue;
mod sitemap;
mod transport;
mod visit;
mod wayback;

use std::fs::File;
use std::io;
use std::process::ExitCode;

use abg_page::mask::Mask;
use abg_protocol::{
    Answer, BrowserConfig, Environment, Failure, Order, Outcome, Provider, Reason, Task,
};

use crate::persona::Persona;
use crate::transport::Transport;
use crate::visit::Visit;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    abg_protocol::serve::<Http>()
}

/// Connections outlive an order; cookies do not.
struct Http {
    transport: Transport,
    browser: BrowserConfig,
}

impl Provider for Http {
    async fn start(Environment { proxy, config, pooled }: Environment) -> Result<Self, Failure> {
        let mut transport = Transport::new(proxy, &config);
        if pooled {
            transport.prepare(&Persona::new(None, &config.browser))?;
            // Its code for the network cannot be rehearsed, but can be brought into memory.
            let _ =
                File::open("/proc/self/exe").and_then(|mut it| io::copy(&mut it, &mut io::sink()));
            response::rehearse();
        }
        Ok(Self { transport, browser: config.browser })
    }

    async fn work(&mut self, order: Order) -> Outcome {
        let mask = order.get_login().map(Mask::from_session);
        let Order { job, session } = order;
        self.transport.select_body_limit(&job.task);
        let mut visit = Visit::new(&mut self.transport, &self.browser, session.unwrap_or_default());
        let time_left = job.time_left();
        match job.task {
            Task::Fetch(fetch) => {
                visit.obey(&fetch.url, fetch.robots_rules);
                visit.set_mask(mask);
                // The cookies of the hops so far are handed in even if the last never answers.
                let read = tokio::time::timeout(time_left, visit.read(fetch.url, &fetch.reading));
                let answer = read.await.unwrap_or_else(|_| Err(Failure::too_late())).into();
                Outcome { answer, session: Some(visit.into_session()) }
            }
            Task::Browse(_) => Failure::new(Reason::Unsupported, "browsing takes a browser").into(),
            Task::Misbehave(deed) => rogue::commit(deed),
            Task::Read { response, reading } => {
                response::read_raw(&response, &reading, mask).into()
            }
            Task::Feed { feed, url, reading, max_age_hours } => {
                feed::entry(&mut visit, feed, url, reading, max_age_hours).await.into()
            }
            Task::Wayback { api, url, reading, max_age_hours } => {
                wayback::copy(&mut visit, api, url, &reading, max_age_hours).await.into()
            }
            Task::Robots { url, paths, rules } => {
                let permissions = robots::permissions(&mut visit, url, &paths, rules).await;
                permissions.map_or_else(Answer::Failure, Answer::Robots).into()
            }
            Task::Sitemap { url, text } => {
                let sitemap = sitemap::entries(&mut visit, url, text).await;
                sitemap.map_or_else(Answer::Failure, Answer::Sitemap).into()
            }
        }
    }
}
