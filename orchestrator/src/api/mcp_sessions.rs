//! The sessions of `/mcp`, bounded in number: many clients begin one and never end it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::http::HeaderMap;
use rmcp::transport::common::http_header::HEADER_SESSION_ID;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::session::{SessionId, SessionManager};

use crate::sync::Locked;

/// For a session with no open stream. Many clients do not recover when theirs has ended.
const IDLE_TIME: Duration = Duration::from_secs(2 * 3600);
/// Each takes about 60 KB.
const MAX_SESSIONS: usize = 500;

pub struct Sessions {
    pub manager: Arc<LocalSessionManager>,
    last_used: Mutex<HashMap<SessionId, Instant>>,
}

impl Default for Sessions {
    fn default() -> Self {
        let mut manager = LocalSessionManager::default();
        manager.session_config.keep_alive = Some(IDLE_TIME);
        // A call ends with its stream, so there is nothing to come back for.
        manager.session_config.sse_retry = None;
        manager.session_config.completed_cache_ttl = Duration::ZERO;
        Self { manager: Arc::new(manager), last_used: Mutex::default() }
    }
}

impl Sessions {
    /// Notes a use of the session that `headers` name, if any, and says whether it is open. One too
    /// many ends the longest unused.
    pub async fn note_use(&self, headers: &HeaderMap) -> Option<bool> {
        let id = headers.get(HEADER_SESSION_ID)?.to_str().ok()?;
        let surplus = {
            let open = self.manager.sessions.read().await;
            let mut last_used = self.last_used.locked();
            last_used.insert(id.into(), Instant::now());
            last_used.retain(|id, _| open.contains_key(id));
            let oldest = last_used.iter().min_by_key(|(_, used)| **used).map(|(id, _)| id.clone());
            oldest.filter(|id| last_used.len() > MAX_SESSIONS && last_used.remove(id).is_some())
        };
        if let Some(id) = surplus {
            self.manager.close_session(&id).await.ok();
        }
        Some(self.last_used.locked().contains_key(id))
    }
}
