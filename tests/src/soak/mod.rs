//! Mixed work against a gateway whose containers, browsers, engine and own process keep failing.
//!
//! A run is a series of bouts, each some work and one fault. `docs/soak.md` has the method.

mod batches;
mod client;
mod faults;
mod ledger;
mod pages;
mod resources;
mod rig;
mod work;

use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant};

use fastrand::Rng;
use nix::sys::signal::Signal;

use self::client::Client;
use self::faults::{Fault, Strike};
pub use self::ledger::Ledger;
use self::resources::Resources;
use self::rig::Rig;
use self::work::{Job, Work};
use crate::wait_until;

/// With the pools' refills, about what two cores bear.
const WORKERS: usize = 3;
/// Of a timed run, the part that one gateway lives through, so that a slow leak can show.
const LONG_LIVED_SHARE: f64 = 0.7;

pub struct Soak {
    pub seed: u64,
    /// It goes on until every fault has struck and this has passed.
    pub time: Duration,
    pub jobs_per_bout: usize,
    /// How late an answer may be.
    pub slack: Duration,
}

impl Soak {
    pub fn run(&self) -> Ledger {
        let mut run = Run {
            rig: Rig::start(),
            dice: Rng::with_seed(self.seed),
            work: Deck::of(&Work::ALL),
            jobs_per_bout: self.jobs_per_bout,
            ledger: Ledger::new(self.slack),
        };
        // Whatever is set up at first use must be there before the first measurement.
        run.bout(Work::ALL.len(), None);
        let (before, started) = (Resources::at_rest(&run.rig), Instant::now());
        run.ledger.measured("before", before, None);

        run.bouts(&Fault::SURVIVED, started + self.time.mul_f64(LONG_LIVED_SHARE));
        run.ledger.measured("same gateway", before.regained(&run.rig), Some(before));
        // A run of fixed length has met the other faults already.
        let faults = [&Fault::FATAL[..], if self.time.is_zero() { &[] } else { &Fault::SURVIVED }];
        run.bouts(&faults.concat(), started + self.time);
        run.ledger.measured("after restarts", before.regained(&run.rig), Some(before));

        run.ledger.breaches.extend(run.rig.stop_gateway(Signal::SIGTERM));
        let nothing = Resources { disk_bytes: before.disk_bytes, ..Resources::default() };
        run.ledger.measured("stopped", nothing.regained(&run.rig), Some(nothing));
        // The few sessions of a short run could all time out on a busy machine.
        if !self.time.is_zero() {
            run.ledger.require_delivery(Work::SessionEnd);
        }
        run.ledger
    }
}

struct Run {
    rig: Rig,
    dice: Rng,
    work: Deck<Work>,
    jobs_per_bout: usize,
    ledger: Ledger,
}

impl Run {
    fn bouts(&mut self, faults: &[Fault], until: Instant) {
        let mut deck = Deck::of(faults);
        while deck.drawn < faults.len() || Instant::now() < until {
            let fault = deck.draw(&mut self.dice);
            self.bout(self.jobs_per_bout, Some(fault));
        }
    }

    fn bout(&mut self, jobs: usize, fault: Option<Fault>) {
        let Self { rig, dice, work, ledger, .. } = self;
        let deal = |_| Job { work: work.draw(dice), dice: dice.fork() };
        let queue: Mutex<Vec<Job>> = Mutex::new((0..jobs).map(deal).collect());
        let (rig, mut dice) = (&*rig, dice.fork());
        let take = || queue.lock().unwrap().pop();
        let worker = || {
            let mut client = Client::new(rig);
            std::iter::from_fn(take).for_each(|job| job.carry_out(&mut client));
            client.entries
        };
        let (entries, strike) = thread::scope(|threads| {
            let workers = [(); WORKERS].map(|()| threads.spawn(worker));
            let strike = fault.map(|fault| {
                let left = dice.usize(jobs / 2..jobs);
                wait_until(|| queue.lock().unwrap().len() <= left);
                thread::sleep(Duration::from_millis(dice.u64(..400)));
                Strike::make(fault, rig, &mut dice)
            });
            // Begun after the fault, so it has no excuse.
            let mut prober = Client::new(rig);
            work::probe(&mut prober, &mut dice);
            let entries = workers.into_iter().flat_map(|worker| worker.join().unwrap());
            (entries.chain(prober.entries).collect::<Vec<_>>(), strike)
        });
        ledger.judge(entries, strike);
    }
}

/// Deals every card once, in a random order, before any comes again.
struct Deck<T> {
    cards: Vec<T>,
    drawn: usize,
}

impl<T: Copy> Deck<T> {
    fn of(cards: &[T]) -> Self {
        Self { cards: cards.to_vec(), drawn: 0 }
    }

    fn draw(&mut self, dice: &mut Rng) -> T {
        let at = self.drawn % self.cards.len();
        if at == 0 {
            dice.shuffle(&mut self.cards);
        }
        self.drawn += 1;
        self.cards[at]
    }
}
