//! One `tools/call`: its turn, its progress, and its result.

use std::time::{Duration, Instant};

use futures_util::StreamExt;
use rmcp::RoleServer;
use rmcp::model::{CallToolResult, ContentBlock, ProgressNotificationParam};
use rmcp::service::RequestContext;
use tokio::sync::SemaphorePermit;

use super::Server;
use crate::deadline::Deadline;
use crate::request::{DEFAULT_BUDGET_MS, MAX_BUDGET_MS};
use crate::result::millis;
use crate::service::ApiError;
use crate::tools::{Answer, Arguments, Entry, Event, IMAGE_TYPE};

/// For one connection. Further calls wait.
pub const CALLS_AT_ONCE: usize = 8;
/// Clients give up on a call that is silent for too long, some after 30 s.
const HEARTBEAT: Duration = Duration::from_secs(5);

impl Server {
    pub(super) async fn call(
        &self,
        tool: &'static Entry,
        lasting: bool,
        mut arguments: Arguments,
        context: &RequestContext<RoleServer>,
    ) -> Answer {
        let _slot = match self.slot(tool, &mut arguments).await {
            Ok(slot) => slot,
            Err(error) => return error.into(),
        };
        let connection = lasting.then(|| self.connection.clone());
        let mut events = self.backend.call(tool, connection, arguments);
        let (mut doing, mut reports) = ("working".to_owned(), 0.0);
        loop {
            match Deadline::after(HEARTBEAT).within(events.next()).await {
                Some(Some(Event::Done(answer))) => return answer,
                Some(Some(Event::Progress(now))) => doing = now,
                Some(None) => {
                    return ApiError::unavailable("the service stopped before it answered").into();
                }
                None => {}
            }
            if let Some(token) = context.meta.get_progress_token() {
                reports += 1.0;
                let report = ProgressNotificationParam::new(token, reports).with_message(&doing);
                context.peer.notify_progress(report).await.ok();
            }
        }
    }

    /// Waits for a turn, and takes the wait out of the call's budget, which covers queueing too.
    async fn slot(
        &self,
        tool: &Entry,
        arguments: &mut Arguments,
    ) -> Result<SemaphorePermit<'_>, ApiError> {
        const BUDGET: &str = "budget_ms";
        if let Ok(slot) = self.slots.try_acquire() {
            return Ok(slot);
        }
        tool.schema.forgive(arguments);
        let given = arguments.get(BUDGET).filter(|budget| !budget.is_null());
        let budget_ms = given
            .map_or(Some(DEFAULT_BUDGET_MS), |budget| budget.as_u64())
            .filter(|ms| (1..=MAX_BUDGET_MS).contains(ms));
        let patience = Duration::from_millis(budget_ms.unwrap_or(DEFAULT_BUDGET_MS));
        let started = Instant::now();
        let Some(Ok(slot)) = Deadline::after(patience).within(self.slots.acquire()).await else {
            return Err(ApiError::overloaded(format!(
                "the call's time ran out behind {CALLS_AT_ONCE} others; make fewer at once"
            )));
        };
        if let Some(budget_ms) = budget_ms.filter(|_| tool.schema.has(BUDGET)) {
            let left = budget_ms.saturating_sub(millis(started.elapsed())).max(1);
            arguments.insert(BUDGET.into(), left.into());
        }
        Ok(slot)
    }
}

pub fn result(tool: &Entry, mut answer: Answer) -> CallToolResult {
    // Some models' APIs refuse a conversation that holds an empty block.
    let texts = [answer.text().to_owned(), answer.notes.join("\n")];
    let blocks =
        texts.into_iter().filter(|text| !text.is_empty()).map(ContentBlock::text).collect();
    let mut result = if answer.is_ok() {
        CallToolResult::success(blocks)
    } else {
        CallToolResult::error(blocks)
    };
    // Some clients show the model all structured content, so it holds the page only once.
    if tool.text_key.is_some_and(|key| answer.fields.contains_key(key)) {
        answer.fields.shift_remove("content");
    }
    match answer.image {
        // Some clients drop every block of a result that has structured content.
        Some(image) => result.content.push(ContentBlock::image(image, IMAGE_TYPE)),
        None => result.structured_content = Some(answer.fields.into()),
    }
    result
}
