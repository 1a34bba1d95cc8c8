//! Long content in parts. Every part comes from one frozen copy, so the parts always fit together.

mod cut;
mod frozen;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use abg_protocol::Content;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

pub use self::cut::Size;
use self::frozen::{Frozen, Position, parse};
use crate::sandbox::Budget;
use crate::service::ApiError;
use crate::sync::Locked;

/// An agent may think for minutes between two parts.
const IDLE_TIME: Duration = Duration::from_secs(15 * 60);
const SWEEP_INTERVAL: Duration = Duration::from_secs(60);
/// Arguments that say what the content is, and so cannot change from part to part.
const SHAPING: [&str; 3] = ["url", "format", "selector"];

/// The arguments that ask for a part.
#[derive(Default, Deserialize, JsonSchema)]
pub struct Paging {
    /// Most characters in a part
    #[schemars(range(min = 1))]
    pub max_chars: Option<usize>,
    /// A reply's next_cursor, for its next part
    pub cursor: Option<String>,
}

/// What a part says about the whole.
#[derive(Serialize, JsonSchema)]
pub struct Continuation {
    /// Null in the last part.
    pub next_cursor: Option<String>,
}

/// A result, or one part of it. Every part repeats `fields`.
pub struct Portion {
    pub fields: Map<String, Value>,
    pub content: Content,
    pub matches: Option<Vec<String>>,
}

pub struct Part {
    pub portion: Portion,
    pub next_cursor: Option<String>,
    /// How much of the whole has been given, this part included.
    pub percent: usize,
}

struct Kept {
    copy: Arc<Frozen>,
    used: Instant,
    _room: OwnedSemaphorePermit,
}

pub struct Copies {
    kept: Arc<Mutex<HashMap<String, Kept>>>,
    budget: Budget,
    _sweeping: AbortOnDropHandle<()>,
}

impl Copies {
    pub fn new(budget: Budget) -> Self {
        let kept = Arc::<Mutex<HashMap<String, Kept>>>::default();
        let swept = kept.clone();
        let sweeping = tokio::spawn(async move {
            loop {
                tokio::time::sleep(SWEEP_INTERVAL).await;
                swept.locked().retain(|_, kept| kept.used.elapsed() < IDLE_TIME);
            }
        });
        Self { kept, budget, _sweeping: AbortOnDropHandle::new(sweeping) }
    }

    /// The first part. A copy is kept only if there is a second.
    pub fn first(
        &self,
        whole: Portion,
        size: Size,
        mut asked: Map<String, Value>,
    ) -> Result<Part, ApiError> {
        asked.retain(|name, _| SHAPING.contains(&name.as_str()));
        let copy = Frozen::new(whole, size, asked);
        let part = copy.part(Position::default(), size);
        if part.next_cursor.is_some() {
            self.keep(copy)?;
        }
        Ok(part)
    }

    /// The part that `cursor` names, as large as the first unless `size` says otherwise.
    pub fn next(
        &self,
        cursor: &str,
        size: Option<Size>,
        asked: &Map<String, Value>,
    ) -> Result<Part, ApiError> {
        let unknown = || ApiError::invalid("cursor is not a next_cursor that abg gave");
        let (id, at) = parse(cursor.trim()).ok_or_else(unknown)?;
        let copy = self.kept.locked().get_mut(id).map(|kept| {
            kept.used = Instant::now();
            kept.copy.clone()
        });
        let copy = copy.ok_or_else(|| {
            ApiError::invalid("cursor has expired; ask again without it, for a new copy")
        })?;
        if let Some(name) = SHAPING.into_iter().find(|name| !copy.fits(name, asked.get(*name))) {
            let problem = format!("cursor belongs to another {name}; leave out one of them");
            return Err(ApiError::invalid(problem));
        }
        copy.has(at).then(|| copy.part(at, size.unwrap_or(copy.size))).ok_or_else(unknown)
    }

    fn keep(&self, copy: Frozen) -> Result<(), ApiError> {
        let bytes = copy.bytes();
        let mut kept = self.kept.locked();
        let room = loop {
            if let Some(room) = self.budget.try_keep(bytes) {
                break room;
            }
            let oldest =
                kept.values().min_by_key(|kept| kept.used).map(|kept| kept.copy.id.clone());
            kept.remove(&oldest.ok_or_else(|| {
                ApiError::invalid("the content is too large to keep; narrow it with selector")
            })?);
        };
        let copy = Arc::new(copy);
        kept.insert(copy.id.clone(), Kept { copy, used: Instant::now(), _room: room });
        Ok(())
    }
}
