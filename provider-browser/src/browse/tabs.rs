//! The numbered tabs of a session.

use std::time::Duration;

use abg_protocol::browse::{Happening, Refusal};
use serde_json::{Value, json};
use tokio::time::timeout;

use super::journal::Journal;
use super::tree::{Exposed, Item};
use crate::browser::Browser;
use crate::cdp::{CdpError, text};
use crate::tab::Tab;

/// Each may have a process of its own, and all share one container's memory.
const MAX_TABS: usize = 8;
/// How long a new tab may take to show where it is going.
const POPUP_TIME: Duration = Duration::from_secs(1);

pub struct Window {
    pub tab: Tab,
    pub number: u32,
    /// Which of the tab's documents was last waited for.
    pub document: u64,
    /// The tree and the URL as they were last seen.
    pub items: Vec<Item>,
    pub url: String,
    pub exposed: Exposed,
    pub login_wall: bool,
    /// A cookie banner may yet appear in this document.
    pub awaits_banner: bool,
    /// The agent has done something in this document, so a dialog may be the answer to that.
    pub has_acted: bool,
    /// The last look missed a frame's content.
    pub lacks_frame: bool,
}

pub struct Tabs {
    pub current: Window,
    /// The one that was current last is at the end.
    others: Vec<Window>,
    last_number: u32,
}

impl Window {
    fn new(tab: Tab, number: u32) -> Self {
        Self {
            tab,
            number,
            document: 0,
            items: Vec::new(),
            url: String::new(),
            exposed: Exposed::default(),
            login_wall: false,
            awaits_banner: false,
            has_acted: false,
            lacks_frame: false,
        }
    }
}

/// A tab's URL and title. The browser itself answers, whatever state the page is in.
pub async fn whereabouts(tab: &Tab) -> (String, String) {
    let asked = json!({"targetId": tab.id()});
    let info = tab.cdp().session("").call::<Value>("Target.getTargetInfo", asked).await;
    let info = &info.unwrap_or_default()["targetInfo"];
    let url = Some(text(&info["url"])).filter(|url| !url.is_empty()).unwrap_or("about:blank");
    // For want of a title, the browser shows the URL.
    let title = Some(text(&info["title"]))
        .filter(|title| !(url.contains(title) && title.contains(['/', ':'])));
    (url.to_owned(), title.unwrap_or_default().to_owned())
}

impl Tabs {
    pub fn new(tab: Tab) -> Self {
        Self { current: Window::new(tab, 1), others: Vec::new(), last_number: 1 }
    }

    /// Takes in the tabs that have opened, and returns the numbers of those that have closed.
    pub async fn update(
        &mut self,
        browser: &mut Browser,
        journal: &Journal,
    ) -> Result<Vec<u32>, CdpError> {
        let known = self.others.len();
        for tab in browser.take_popups() {
            if self.others.len() + 1 >= MAX_TABS {
                tab.close();
                journal.note(Happening::TooManyTabs { limit: MAX_TABS });
            } else {
                self.last_number += 1;
                self.others.insert(0, Window::new(tab, self.last_number));
            }
        }
        for Window { tab, number, .. } in self.others[..self.others.len() - known].iter().rev() {
            let arrived = journal.until_tab(tab, |own| own.documents > 0 || own.is_closed);
            let _ = timeout(POPUP_TIME, arrived).await;
            let asked = tab.state().navigation.url.as_ref().map(ToString::to_string);
            let url = asked.unwrap_or(whereabouts(tab).await.0);
            journal.note(Happening::TabOpened { number: *number, url });
        }

        let is_closed = |window: &Window| journal.of(&window.tab, |own| own.is_closed);
        let mut closed: Vec<_> =
            self.others.extract_if(.., |it| is_closed(it)).map(|it| it.number).collect();
        let loses_current = is_closed(&self.current);
        if loses_current {
            closed.push(self.current.number);
        }
        closed.iter().for_each(|&number| journal.note(Happening::TabClosed { number }));
        if loses_current {
            match self.others.pop() {
                Some(window) => self.current = window,
                None => self.replace_current(browser).await?,
            }
            journal.note(Happening::NowInTab { number: self.current.number });
        }
        Ok(closed)
    }

    /// Puts a blank tab in the place of one that is of no more use.
    pub async fn replace_current(&mut self, browser: &mut Browser) -> Result<(), CdpError> {
        self.current.tab.close();
        self.current = Window::new(browser.open_tab().await?, self.current.number);
        Ok(())
    }

    pub async fn switch(&mut self, number: u32) -> Result<(), Refusal> {
        if number != self.current.number {
            let index = self.index(number).await?;
            let window = self.others.remove(index);
            self.others.push(std::mem::replace(&mut self.current, window));
        }
        self.current.tab.cdp().tell("Page.bringToFront", json!({}));
        Ok(())
    }

    pub async fn close(&mut self, number: u32, journal: &Journal) -> Result<(), Refusal> {
        let tab = if number == self.current.number {
            (!self.others.is_empty()).then_some(&self.current.tab).ok_or(Refusal::LastTab)?
        } else {
            &self.others[self.index(number).await?].tab
        };
        tab.close();
        journal.until_tab(tab, |own| own.is_closed).await;
        Ok(())
    }

    async fn index(&self, number: u32) -> Result<usize, Refusal> {
        if let Some(index) = self.others.iter().position(|window| window.number == number) {
            return Ok(index);
        }
        let mut open = Vec::new();
        for window in self.others.iter().chain([&self.current]) {
            open.push((window.number, whereabouts(&window.tab).await.0));
        }
        open.sort();
        Err(Refusal::NoSuchTab { open })
    }
}
