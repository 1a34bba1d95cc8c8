//! Wall-clock time, as deadlines and cookies count it.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

pub fn since_epoch(time: SystemTime) -> Duration {
    time.duration_since(UNIX_EPOCH).unwrap_or_default()
}

/// The present, in seconds since the epoch.
pub fn now() -> i64 {
    since_epoch(SystemTime::now()).as_secs().cast_signed()
}
