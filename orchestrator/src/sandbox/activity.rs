//! How many steps are in flight, so that a pool can refill in a lull.

use std::time::Duration;

use tokio::sync::watch;
use tokio::time::timeout;

/// Longer than the gap between two steps of one request, and than sending a result.
const QUIET_TIME: Duration = Duration::from_millis(15);

#[derive(Default)]
pub struct Activity(watch::Sender<usize>);

pub struct Busy<'a>(&'a Activity);

impl Activity {
    pub fn begin(&self) -> Busy<'_> {
        self.0.send_modify(|steps| *steps += 1);
        Busy(self)
    }

    pub async fn lull(&self) {
        let mut steps = self.0.subscribe();
        loop {
            let _ = steps.wait_for(|&steps| steps == 0).await;
            if timeout(QUIET_TIME, steps.changed()).await.is_err() {
                return;
            }
        }
    }
}

impl Drop for Busy<'_> {
    fn drop(&mut self) {
        self.0.0.send_modify(|steps| *steps -= 1);
    }
}
