//! The short form of the soak: each fault once.

use std::time::Duration;

use abg_tests::Runtime;
use abg_tests::soak::Soak;

#[test]
fn under_every_fault_each_request_ends_typed_and_in_time_and_nothing_is_left() {
    if !Runtime::Docker.is_tested() {
        return;
    }
    let slack = Duration::from_secs(2);
    let ledger = Soak { seed: 1, time: Duration::ZERO, jobs_per_bout: 3, slack }.run();
    println!("{ledger}");
    assert!(ledger.breaches.is_empty());
}
