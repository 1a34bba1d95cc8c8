//! The part of a tab's state whose change outdates a look at it.

use crate::tab::TabState;

#[derive(Clone, Copy, PartialEq)]
pub struct Mark {
    /// How many have been shown, the present one included.
    pub documents: usize,
    pub has_ended: bool,
    pub parsed: bool,
    under_way: bool,
    streaming: bool,
    loaded: bool,
    pub deliveries: u64,
}

impl Mark {
    pub fn of(TabState { navigation, traffic, .. }: &TabState) -> Self {
        Self {
            documents: navigation.shown.len(),
            has_ended: navigation.ending.is_some(),
            parsed: navigation.parsed,
            under_way: navigation.under_way,
            streaming: navigation.is_streaming(),
            loaded: navigation.loaded,
            deliveries: traffic.deliveries,
        }
    }

    /// While a navigation is under way, Chromium holds back every command for the page.
    pub fn is_showing(&self) -> bool {
        self.documents > 0 && !self.under_way
    }

    /// Whether a navigation has begun or ended since.
    pub fn is_left(&self, state: &TabState) -> bool {
        let now = Self::of(state);
        now.has_ended || now.under_way != self.under_way || now.documents != self.documents
    }

    /// While other requests are out, one that ends can settle nothing.
    pub fn calls_for_look(&self, state: &TabState) -> bool {
        let now = Self::of(state);
        self.is_left(state) || (now != *self && now.parsed && !state.traffic.has_requests())
    }
}
