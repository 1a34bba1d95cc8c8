//! The tree of a page that has arrived, with its cookie banner out of the way.

use std::collections::HashSet;
use std::time::Duration;

use abg_protocol::browse::{Happening, Shown};
use tokio::time::{Instant, sleep, sleep_until};

use super::consent::click_refusal;
use super::handle::Handle;
use super::tabs::whereabouts;
use super::tree::banner::{self, Banner};
use super::tree::{Gathered, Item, Kind, gather, mask_items, outline, view};
use super::{Stop, Turn};
use crate::capture::says_wait;
use crate::tab::Pulse;

/// Given once to a page that has next to nothing in it, and is still doing something.
const SECOND_CHANCE: Duration = Duration::from_millis(1500);
/// For a page that says "Loading…" after an action.
const PLACEHOLDER_WAIT: Duration = Duration::from_secs(5);
const PLACEHOLDER_POLL: Duration = Duration::from_millis(150);

impl Turn<'_> {
    /// Waits for what an action set off, and gives what it changed and what `also` asks for.
    pub(super) async fn changes(
        &mut self,
        usual: Pulse,
        also: impl Fn(&Item) -> bool,
    ) -> Result<Shown, Stop> {
        let limit = self.limit(PLACEHOLDER_WAIT);
        let items = loop {
            let may_change = self.follow(usual).await?;
            let items = self.look().await?;
            let waits = may_change && has_new_placeholder(&self.tabs.current.items, &items);
            if !(waits || self.has_new_document()) || Instant::now() > limit {
                break items;
            }
            sleep(PLACEHOLDER_POLL).await;
        };
        self.update_tabs().await?;
        let window = &mut self.tabs.current;
        let is_new_document = window.items.is_empty();
        if !is_new_document && whereabouts(&window.tab).await.0 != window.url {
            self.journal.note(Happening::UrlChanged);
        }
        let mut shown = view::difference(&window.items, &items, also);
        shown.changes.take_if(|_| is_new_document);
        window.items = items;
        Ok(shown)
    }

    /// The tree, with more time and one retry if it is sparse and the page is not plainly finished.
    pub(super) async fn patient_look(&mut self) -> Result<Vec<Item>, Stop> {
        self.catch_up().await?;
        let is_first = self.tabs.current.items.is_empty();
        let items = self.look().await?;
        if !(is_first && view::is_sparse(&items)) {
            return Ok(items);
        }
        if self.follow(Pulse::default()).await? {
            sleep_until(self.limit(SECOND_CHANCE)).await;
        }
        self.catch_up().await?;
        self.look().await
    }

    async fn look(&mut self) -> Result<Vec<Item>, Stop> {
        let mut page = self.gather().await?;
        if self.tabs.current.awaits_banner && self.dismiss_banner(&page).await {
            // A refusal may reload the page, which then has had its turn.
            self.follow(Pulse::default()).await?;
            self.tabs.current.awaits_banner = false;
            page = self.gather().await?;
        }
        self.tabs.current.lacks_frame = page.lacks_frame;
        let mut items = outline(&page.nodes);
        self.refs.assign(self.tabs.current.number, &page, &mut items);
        let tab = self.tab();
        tab.refresh_mask().await?;
        tab.read_mask(|mask| mask_items(mask, &mut items));
        Ok(items)
    }

    pub(super) async fn gather(&mut self) -> Result<Gathered, Stop> {
        let height = self.browser.config.viewport_height;
        gather(&self.tab(), height, &mut self.tabs.current.exposed).await
    }

    /// True if there was a cookie banner, and it has been dealt with.
    pub(super) async fn dismiss_banner(&mut self, page: &Gathered) -> bool {
        let banner = banner::find(&page.nodes, self.tabs.current.has_acted);
        let Some(banner) = banner else { return false };
        self.tabs.current.awaits_banner = false;
        let tab = self.tab();
        let dismissal = async {
            Ok::<_, Stop>(match banner {
                Banner::Refusable(button) => {
                    click_refusal(&tab, &page.elements[button]).await?;
                    let label =
                        Some(page.nodes[button].name.clone()).filter(|name| !name.is_empty());
                    Happening::BannerRefused {
                        button: label.unwrap_or_else(|| page.nodes.text(button)),
                    }
                }
                Banner::Hideable(overlay) => {
                    let handle = Handle::of(&page.elements[overlay]).await?;
                    handle.call::<()>(include_str!("scripts/hide.js"), &[]).await?;
                    Happening::BannerHidden
                }
                Banner::Blocking => Happening::BannerStays,
            })
        };
        let happening = dismissal.await.unwrap_or(Happening::BannerStays);
        let is_gone = happening != Happening::BannerStays;
        self.journal.note(happening);
        is_gone
    }
}

fn has_new_placeholder(before: &[Item], after: &[Item]) -> bool {
    let earlier: HashSet<_> = placeholders(before).collect();
    placeholders(after).any(|name| !earlier.contains(name))
}

fn placeholders(items: &[Item]) -> impl Iterator<Item = &str> {
    // Such as "Saving…".
    let is_at_work = |name: &str| name.ends_with("ing…") || name.ends_with("ing...");
    let names = items.iter().filter(|item| item.kind != Kind::Field).map(|item| &*item.line.name);
    names.filter(move |name| says_wait(name) || is_at_work(name) && !name.contains(' '))
}
