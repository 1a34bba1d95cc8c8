//! The pauses that hold up one host's rows: its own, and those of other sites that they lead to.
//!
//! Another site's pause is kept with the host that led there. A link shortener thus goes on with
//! its other links, and what one site's container answers has no bearing on another site's rows.

use std::time::{Duration, Instant};

use crate::batch::pause::Pause;
use crate::gate::Host;

/// Every step is told them all. Beyond these, the pause that ends first is forgotten.
const MAX_OTHER_SITES: usize = 256;

pub(super) struct Pauses {
    pub own: Pause,
    elsewhere: Vec<(Host, Pause)>,
}

impl Pauses {
    pub fn new(now: Instant) -> Self {
        Self { own: Pause::none(now), elsewhere: Vec::new() }
    }

    /// That of the host `elsewhere`, or the host's own.
    pub fn at(&mut self, elsewhere: Option<&Host>, now: Instant) -> &mut Pause {
        let Some(host) = elsewhere else { return &mut self.own };
        let list = &mut self.elsewhere;
        let index = list.iter().position(|(known, _)| known == host).unwrap_or_else(|| {
            if list.len() == MAX_OTHER_SITES {
                list.sort_by_key(|(_, pause)| pause.until);
                list.remove(0);
            }
            list.push((host.clone(), Pause::none(now)));
            list.len() - 1
        });
        &mut list[index].1
    }

    pub fn forgive(&mut self, host: &Host) {
        let known = self.elsewhere.iter_mut().find(|(known, _)| known == host);
        known.into_iter().for_each(|(_, pause)| pause.forgive());
    }

    /// The other sites' hosts that take no request now.
    pub fn avoided(&self, now: Instant) -> Vec<Host> {
        let paused = self.elsewhere.iter().filter(|(_, pause)| pause.holds(now));
        paused.map(|(host, _)| host.clone()).collect()
    }

    /// How long a row waits that was last stopped `elsewhere`, or `None` if it would wait in vain.
    pub fn wait(&mut self, elsewhere: Option<&Host>, now: Instant) -> Option<Duration> {
        let pause = *self.at(elsewhere, now);
        (!self.own.is_final && !pause.is_final).then(|| pause.time_left(now))
    }

    pub fn are_over(&self, now: Instant) -> bool {
        !self.own.holds(now) && self.avoided(now).is_empty()
    }
}
