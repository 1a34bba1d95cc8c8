//! What each command does.

use std::time::Duration;

use abg_protocol::browse::{
    Action, Command, Gesture, Happening, Ref, Refusal, Shown, View, WaitUntil,
};
use abg_protocol::{Failure, Reading, Reason, is_web};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::timeout;
use url::Url;

use super::handle::{Handle, Point, mouse};
use super::keyboard::Key;
use super::screenshot::{self, Subject};
use super::tree::{Item, Kind, Known, banner, other_context, outline, view};
use super::{Stop, Turn, gesture, has_crashed};
use crate::capture::capture;
use crate::cdp::{CdpError, text};
use crate::settle::parse_masked;
use crate::tab::{Head, Pulse, call_isolated};

/// A tab that takes longer to answer is replaced before a navigation.
const RESPONSE_TIME: Duration = Duration::from_secs(2);
/// How long a step back in history may take to begin.
const DEPARTURE_TIME: Duration = Duration::from_secs(2);

#[derive(Deserialize)]
struct Scroller {
    point: Point,
    top: u32,
    bottom: u32,
    height: u32,
}

impl Turn<'_> {
    pub(super) async fn run(&mut self, command: Command) -> Result<Shown, Stop> {
        self.update_tabs().await?;
        self.tab().start_afresh();
        let leaves = matches!(
            command,
            Command::Open { .. } | Command::Act(Action::SwitchTab(_) | Action::CloseTab(_))
        );
        if has_crashed(&self.tab()) && !leaves {
            return Err(Refusal::Crashed.into());
        }
        let shown = self.carry_out(command).await;
        if std::mem::take(&mut self.tabs.current.lacks_frame) {
            self.journal.note(Happening::FrameUnread);
        }
        let has_login = self.tab().has_login();
        shown.map(|it| Shown { screenshot_masked: has_login && it.jpeg_base64.is_some(), ..it })
    }

    async fn carry_out(&mut self, command: Command) -> Result<Shown, Stop> {
        match command {
            Command::Open { url, wait_until, screenshot, first_ref } => {
                self.refs.skip_to(first_ref);
                let mut shown = self.open(&url, wait_until).await?;
                if screenshot {
                    shown.jpeg_base64 = Some(self.picture(Subject::Window).await?);
                }
                Ok(shown)
            }
            Command::Tree(view) => self.whole_tree(view).await,
            Command::Act(action) => self.act(action).await,
            Command::Scroll { pixels } => self.scroll(pixels).await,
            Command::Extract(reading) => self.extract(&reading).await,
            Command::Screenshot { element, full_page } => {
                self.stay_on_the_web().await?;
                let subject = match element {
                    Some(element) => {
                        Subject::Element(Handle::of(&self.known(element)?.element).await?)
                    }
                    None if full_page => Subject::Page,
                    None => Subject::Window,
                };
                Ok(Shown { jpeg_base64: Some(self.picture(subject).await?), ..Shown::default() })
            }
            Command::Close => Ok(Shown::default()),
        }
    }

    async fn open(&mut self, url: &Url, wait_until: WaitUntil) -> Result<Shown, Stop> {
        if !is_web(url) {
            return Err(Refusal::NotWeb { scheme: url.scheme().to_owned() }.into());
        }
        let tab = self.tab();
        let is_used = self.journal.of(&tab, |own| own.documents > 0);
        if has_crashed(&tab) || is_used && timeout(RESPONSE_TIME, tab.ready()).await.is_err() {
            self.refs.forget(self.tabs.current.number);
            self.tabs.replace_current(self.browser).await?;
        }
        self.browser.authorize_navigation(url).await?;
        self.journal.begin_action();
        // A text directive scrolls to its match in the unmasked page, which would confirm a guess.
        let url = match url.as_str().split_once('#').filter(|_| tab.has_login()) {
            Some((base, fragment)) if let Some((anchor, _)) = fragment.split_once(":~:") => {
                format!("{base}#{anchor}")
            }
            _ => url.to_string(),
        };
        let sent: Value = self.tab().cdp().call("Page.navigate", json!({"url": url})).await?;
        if sent["isDownload"] == true {
            let detail = "The URL is a file to download, not a page. browse_fetch reads the text of a PDF or a data file.";
            return Err(Stop::Failed(
                Failure::new(Reason::UnsupportedType, "a download").with_detail(detail),
            ));
        }
        self.follow(Pulse::default()).await?;
        self.wait_until(wait_until).await;
        self.whole_tree(View::Interactive).await
    }

    async fn whole_tree(&mut self, view: View) -> Result<Shown, Stop> {
        self.tabs.current.items = self.patient_look().await?;
        Ok(view::show(&self.tabs.current.items, view))
    }

    async fn act(&mut self, action: Action) -> Result<Shown, Stop> {
        let usual = match action {
            Action::On(element, gesture) => return self.operate(element, &gesture).await,
            Action::Press(key) => {
                let key = Key::named(&key).ok_or(Refusal::UnknownKey)?;
                let usual = self.begin_action().await;
                self.tabs.current.has_acted = true;
                unless_closed(key.press(self.tab().cdp()).await)?;
                usual
            }
            Action::Back => {
                let usual = self.begin_action().await;
                self.go_back().await?;
                usual
            }
            Action::SwitchTab(number) => {
                self.tabs.switch(number).await?;
                return self.whole_tree(View::Interactive).await;
            }
            Action::CloseTab(number) => {
                self.tabs.close(number, self.journal).await?;
                self.update_tabs().await?;
                Pulse::default()
            }
            // It has been answered by now, since nothing else can be done before that.
            Action::AnswerDialog { .. } => Pulse::default(),
        };
        self.changes(usual, |_| false).await
    }

    async fn operate(&mut self, element: Ref, gesture: &Gesture) -> Result<Shown, Stop> {
        let tab = self.tab();
        self.is_in_its_row(element).await?;
        let known = self.known(element)?;
        // What such a control opens is the agent's business.
        let is_about_cookies =
            banner::speaks_of_cookies(&format!("{} {}", known.name, known.first_words));
        // A hover may set something off as well, but there is no earlier moment that costs no time.
        let (usual, mut ready) = tokio::join!(tab.pulse(), async {
            self.journal.begin_action();
            gesture::prepare(&tab, self.known(element)?, gesture).await
        });
        if matches!(ready, Err(Stop::Refused(Refusal::Covered { .. })))
            && self.tabs.current.awaits_banner
        {
            let page = self.gather().await?;
            if self.dismiss_banner(&page).await {
                ready = gesture::prepare(&tab, self.known(element)?, gesture).await;
            }
        }
        let ready = ready?;
        self.tabs.current.awaits_banner &= !is_about_cookies;
        self.tabs.current.has_acted = true;
        match ready.perform(&tab, gesture).await {
            Err(_) if self.journal.of(&tab, |own| own.is_closed) => {}
            performed => performed?,
        }
        let mut usual = usual.unwrap_or_default();
        if matches!(gesture, Gesture::Hover) {
            usual = Pulse { tick: usual.tick, ..Pulse::default() };
        }
        let shown = self.changes(usual, |_| false).await?;
        if ready.has_resisted(gesture).await && shown.lines.is_empty() {
            return Err(Refusal::StayedAsItWas.into());
        }
        Ok(shown)
    }

    /// A list may keep its buttons and give their rows to other entries.
    async fn is_in_its_row(&mut self, element: Ref) -> Result<(), Stop> {
        let known = self.known(element)?;
        // Taken, so that the agent is told only once.
        let Some(seen) = known.near.take() else { return Ok(()) };
        let element = known.element.clone();
        let page = self.gather().await?;
        let is_it = |item: &Item| {
            let other = &page.elements[item.node];
            other.backend_id == element.backend_id
                && other.place.loader_id == element.place.loader_id
        };
        let item = outline(&page.nodes).into_iter().find(is_it);
        let near = item.and_then(|item| other_context(&page.nodes, &item, &seen));
        near.map_or(Ok(()), |near| Err(Refusal::Moved { near }.into()))
    }

    fn known(&mut self, element: Ref) -> Result<&mut Known, Refusal> {
        match self.refs.get(element)? {
            known if known.tab == self.tabs.current.number => Ok(known),
            known => Err(Refusal::InOtherTab(known.tab)),
        }
    }

    /// Returns how busy the page is by itself.
    async fn begin_action(&self) -> Pulse {
        let usual = self.tab().pulse().await.unwrap_or_default();
        self.journal.begin_action();
        usual
    }

    pub(super) async fn go_back(&self) -> Result<(), Stop> {
        let tab = self.tab();
        let history: Value = tab.cdp().call("Page.getNavigationHistory", json!({})).await?;
        let entries = history["entries"].as_array().into_iter().flatten();
        let earlier = entries.take(history["currentIndex"].as_u64().unwrap_or(0) as usize);
        let on_the_web =
            earlier.filter(|entry| text(&entry["url"]).parse().is_ok_and(|url| is_web(&url)));
        let entry = on_the_web.last().ok_or(Refusal::NoHistory)?;
        let moves = self.journal.of(&tab, |own| own.moves);
        tab.cdp().run("Page.navigateToHistoryEntry", json!({"entryId": entry["id"]})).await?;
        let _ =
            timeout(DEPARTURE_TIME, self.journal.until_tab(&tab, |own| own.moves != moves)).await;
        Ok(())
    }

    async fn scroll(&mut self, pixels: i32) -> Result<Shown, Stop> {
        let tab = self.tab();
        let scroller = async |chooses: bool| {
            let script = include_str!("scripts/scroller.js");
            call_isolated::<Scroller>(tab.cdp(), tab.id(), script, &[json!(chooses)]).await
        };
        let usual = self.begin_action().await;
        let before = scroller(true).await?;
        mouse(&tab, "mouseWheel", before.point, json!({"deltaX": 0, "deltaY": pixels})).await?;
        // One frame scrolls, and only the next tells the page's observers.
        tab.pulse().await?;
        let is_in_sight = |item: &Item| item.in_view && item.kind != Kind::Text;
        let shown = self.changes(usual, is_in_sight).await?;
        if let Ok(Scroller { top, bottom, height, .. }) = scroller(false).await {
            self.journal.note(Happening::Scrolled {
                moved: top != before.top,
                top,
                bottom,
                height,
            });
        }
        Ok(shown)
    }

    async fn extract(&mut self, reading: &Reading) -> Result<Shown, Stop> {
        self.stay_on_the_web().await?;
        self.require_page()?;
        let tab = self.tab();
        let capture = capture(&tab).await?;
        let url = Url::parse(&capture.url).map_err(|_| Refusal::NoPage)?;
        let head = Head { url, status: 200, headers: Vec::new() };
        let parsed = parse_masked(&tab, &head, capture.body(reading));
        let (content, omitted_chars) = parsed.extract(reading).map_err(Stop::Failed)?;
        Ok(Shown { text: content.to_text().into_owned(), omitted_chars, ..Shown::default() })
    }

    async fn picture(&self, subject: Subject) -> Result<String, Stop> {
        screenshot::take(&self.tab(), self.journal, subject, self.browser.config.screenshot_quality)
            .await
    }
}

/// An action may close its own tab before the browser has confirmed it.
fn unless_closed(result: Result<(), CdpError>) -> Result<(), CdpError> {
    result.or_else(|error| if matches!(error, CdpError::Gone) { Ok(()) } else { Err(error) })
}
