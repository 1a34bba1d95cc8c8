//! `abg serve` and `abg mcp`.

mod api;
mod lifecycle;
mod mcp;
mod mcp_wire;
mod memory;
mod paging;
mod scripts;
mod tokens;

use std::sync::Arc;

use abg_tests::{Lab, lab, wait_until};
use tokio::sync::Semaphore;

/// So long that nothing can end because its time is up.
const LONG_BUDGET_MS: u64 = 180_000;
const HELD_TEXT: &str = "This answer was held back.";

/// A page that the lab holds back until the test lets it go.
struct HeldPage<'a> {
    lab: &'a Lab,
    url: String,
    released: Arc<Semaphore>,
}

impl<'a> HeldPage<'a> {
    fn new(lab: &'a Lab) -> Self {
        let released = Arc::new(Semaphore::new(0));
        let waiting = released.clone();
        let url = lab.serve("/held", async move || {
            let _ = waiting.acquire().await;
            lab::page(HELD_TEXT)
        });
        Self { lab, url, released }
    }

    fn requests(&self) -> usize {
        self.lab.requests_to("/held").len()
    }

    fn wait_for_requests(&self, count: usize) {
        wait_until(|| self.requests() >= count);
    }

    fn release(&self) {
        self.released.close();
    }
}
