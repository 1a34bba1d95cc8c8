//! Whether a copy of a page is young enough to stand in for it.

use abg_protocol::{Failure, Reason};
use jiff::Timestamp;

/// The age in hours of a copy that was made at `made`.
pub fn acceptable_age(made: Timestamp, max_age_hours: f64) -> Result<f64, Failure> {
    let hours = (Timestamp::now().duration_since(made).as_secs_f64() / 3600.0).max(0.0);
    if hours > max_age_hours {
        return Err(Failure::new(Reason::NoCopy, format!("the latest is {hours:.1} hours old")));
    }
    Ok(hours)
}
