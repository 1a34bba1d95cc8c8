//! What a page's scripts have planned, which no event tells.

use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;
use std::time::Duration;

use futures_util::future::{join_all, try_join};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::{Instant, timeout};

use super::{Tab, call_isolated};
use crate::cdp::{Cdp, CdpError};

/// The event by which the two scripts talk; a page cannot guess it.
static CHANNEL: LazyLock<String> =
    LazyLock::new(|| format!("{:x}", RandomState::new().hash_one(0)));

/// The timers of further frames, mostly advertisements, are not worth the calls.
const MAX_FRAMES: usize = 12;
/// A frame in another process may hang, and must not hold up the page.
const FRAME_TIMEOUT: Duration = Duration::from_millis(250);
const ANIMATION_FRAME: Duration = Duration::from_millis(17);

#[derive(Clone, Copy, Default)]
pub struct Pulse {
    /// When the next timer that runs once is due.
    pub timer: Option<Instant>,
    /// When the next interval, self-renewing timer or animation frame is due.
    pub tick: Option<Instant>,
    /// When the next of those ticks is due whose code can end the series or leave the page.
    pub countdown: Option<Instant>,
    /// The page has set timers, but they are not watched.
    pub unknown_timers: bool,
    /// How long the main thread has spent on the page's tasks so far.
    pub work: Duration,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    animating: bool,
    timers: Option<Timers>,
    set_timers: bool,
}

/// Milliseconds from now.
#[derive(Deserialize)]
struct Timers {
    once: Option<f64>,
    repeating: Option<f64>,
    countdown: Option<f64>,
}

pub(super) fn watch_timers(target: &Cdp) {
    let source = format!("({})('{}')", include_str!("timers.js"), *CHANNEL);
    target.tell("Page.addScriptToEvaluateOnNewDocument", json!({"source": source}));
}

impl Tab {
    /// Waits for the main thread to run out of work, and asks every frame.
    pub async fn pulse(&self) -> Result<Pulse, CdpError> {
        let ask = async |target: &Cdp, frame: &str| {
            let arguments = [json!(*CHANNEL), json!(frame == self.id())];
            call_isolated::<Report>(target, frame, include_str!("pulse.js"), &arguments).await
        };
        let main = ask(self.cdp(), self.id()).await?;
        let mut pulse = Pulse::default();
        pulse.add(&main);

        let frames = self.state().frames.clone();
        let asked = frames.iter().take(MAX_FRAMES);
        let asked = asked.map(|(id, frame)| timeout(FRAME_TIMEOUT, ask(&frame.cdp, id)));
        let metrics = self.cdp().call::<Value>("Performance.getMetrics", json!({}));
        let (reports, metrics) = try_join(async { Ok(join_all(asked).await) }, metrics).await?;
        reports.iter().flatten().flatten().for_each(|report| pulse.add(report));
        pulse.work = metric(&metrics, "TaskDuration")
            .saturating_sub(metric(&metrics, "DevToolsCommandDuration"));
        Ok(pulse)
    }
}

impl Pulse {
    fn add(&mut self, report: &Report) {
        let now = Instant::now();
        let due = |ms: Option<f64>| now.checked_add(Duration::try_from_secs_f64(ms? / 1e3).ok()?);
        let earlier = |a: Option<Instant>, b| a.into_iter().chain(b).min();
        self.tick = earlier(self.tick, report.animating.then(|| now + ANIMATION_FRAME));
        match &report.timers {
            Some(timers) => {
                self.timer = earlier(self.timer, due(timers.once));
                self.tick = earlier(self.tick, due(timers.repeating));
                self.countdown = earlier(self.countdown, due(timers.countdown));
            }
            None => self.unknown_timers |= report.set_timers,
        }
    }
}

fn metric(metrics: &Value, name: &str) -> Duration {
    let found = metrics["metrics"].as_array().into_iter().flatten().find(|it| it["name"] == name);
    let seconds = found.and_then(|it| it["value"].as_f64());
    seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).unwrap_or_default()
}
