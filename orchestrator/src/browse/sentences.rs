//! The sentence for each thing that can happen or go wrong. Every refusal says what to do next.

use abg_protocol::browse::{Dialog, DialogKind, Happening, Line, Refusal};

use super::quoting::{SENTENCE, SHORT};
use super::telling::Teller;

const MAX_OPTIONS: usize = 40;

impl Teller<'_> {
    pub(super) fn quote(&self, text: &str) -> String {
        self.quoter.quoted(text, SHORT)
    }

    pub(super) fn dialog(&self, Dialog { kind, message }: &Dialog) -> String {
        let message = self.quoter.quoted(message, SENTENCE);
        match kind {
            DialogKind::Alert => format!("An alert says {message}. Close it with accept_dialog."),
            DialogKind::Confirm => {
                format!("A dialog asks {message}. Answer with accept_dialog or dismiss_dialog.")
            }
            DialogKind::Prompt => format!(
                "A prompt asks {message}. Answer with accept_dialog and a value, or dismiss_dialog."
            ),
            DialogKind::BeforeUnload => {
                "A beforeunload dialog asks whether to leave the page; changes may not be saved. \
                 accept_dialog leaves, and dismiss_dialog stays."
                    .to_owned()
            }
        }
    }

    pub(super) fn happening(&self, happening: &Happening) -> Option<String> {
        Some(match happening {
            Happening::Navigated | Happening::UrlChanged => return None,
            Happening::StillBusy => {
                "The page is still loading; browse_get_tree shows what comes later.".into()
            }
            Happening::TabOpened { number, url } => {
                format!(
                    "A new tab opened at {}; switch_tab with value {number} goes there.",
                    self.quote(url)
                )
            }
            Happening::TabClosed { number } => format!("Tab {number} closed."),
            Happening::NowInTab { number } => format!("Tab {number} is the current one."),
            Happening::TooManyTabs { limit } => {
                format!(
                    "A new tab was refused, since {limit} are open; close with a tab's number as value closes one."
                )
            }
            Happening::Download { name, url } => format!(
                "A download of {} from {} began, and was not saved. browse_fetch reads a PDF or a text file.",
                self.quote(name),
                self.quote(url)
            ),
            Happening::FileChooser => "The page asks for a file, and abg uploads none.".into(),
            Happening::NotWeb { scheme } => self.not_web(scheme),
            Happening::PageError { message } => format!("Page error: {}", self.quote(message)),
            Happening::RequestFailed { url, cause } => {
                format!(
                    "Failed request: {} ({})",
                    self.quoter.quoted(url, SHORT / 2),
                    self.quoter.plain(cause, SHORT)
                )
            }
            Happening::BannerRefused { button } => {
                format!("A cookie banner was refused with {}.", self.quote(button))
            }
            Happening::BannerHidden => {
                "A cookie banner offered no refusal, and was hidden unanswered.".into()
            }
            Happening::FrameUnread => {
                "A frame did not answer in time, so its lines are missing. Look again later.".into()
            }
            Happening::BannerStays => {
                "A cookie banner could not be refused, and is left for you.".into()
            }
            Happening::Scrolled { moved, top, bottom, height } => {
                let edge = match (*top == 0, bottom.saturating_add(1) >= *height) {
                    (true, true) => "",
                    (true, false) => ", the top",
                    (false, true) => ", the bottom",
                    (false, false) => "",
                };
                let verb = if *moved { "Scrolled to" } else { "Still at" };
                format!("{verb} {top}-{bottom} of {height} px{edge}.")
            }
            Happening::ScreenshotCut { shown, height } => {
                format!("The picture has the first {shown} of {height} px; scroll for the rest.")
            }
        })
    }

    fn not_web(&self, scheme: &str) -> String {
        format!(
            "A {} URL was not opened: only http and https can be.",
            self.quote(&format!("{scheme}:"))
        )
    }

    pub(super) fn refusal(&self, refusal: &Refusal) -> String {
        const LOOK: &str = "browse_get_tree gives the current refs.";
        match refusal {
            Refusal::UnknownRef => format!("No element has that ref. {LOOK}"),
            Refusal::Gone => format!("That ref is stale: its element is no longer on the page. Nothing was done. {LOOK}"),
            Refusal::InOtherTab(number) => format!("That ref is in tab {number}; switch_tab with value {number} first."),
            Refusal::Became { role, name } => {
                let now = self.quoter.line(&Line { role: role.clone(), name: name.clone(), ..Line::default() });
                format!("That element has changed, and is now {now}. Nothing was done. If you still mean it, call again.")
            }
            Refusal::Invisible => "The element is hidden or out of reach. Open what holds it, or try focus or press.".into(),
            Refusal::Disabled => "The element is disabled. Nothing was done; something else may have to be filled in first.".into(),
            Refusal::Moving => "The element does not hold still under the mouse. Try again, or press Enter on it.".into(),
            Refusal::Covered { by } => {
                format!("The element is covered by {}. Nothing was done. Close that first, perhaps by pressing Escape.", self.quote(by))
            }
            Refusal::NotWeb { scheme } => self.not_web(scheme),
            Refusal::NotEditable => "The element takes no text, or is read-only. Use click, check or select.".into(),
            Refusal::NotFocusable => "The element does not take the focus. Use click.".into(),
            Refusal::NotCheckable => "The element is not a checkbox, radio button or switch. Use click.".into(),
            Refusal::StayedAsItWas => "The element was clicked, but kept its state. A radio button is unchecked by checking another.".into(),
            Refusal::NotSelect => "The element is not a native select. Click it, then click the option that appears.".into(),
            Refusal::NoSuchOption { options } => {
                let listed: Vec<_> = options.iter().take(MAX_OPTIONS).map(|it| self.quoter.quoted(it, SHORT / 4)).collect();
                let more = options.len().checked_sub(MAX_OPTIONS + 1).map(|more| format!(" and {} more", more + 1));
                format!("There is no such option. Choose from {}{}.", listed.join(", "), more.unwrap_or_default())
            }
            Refusal::BadValue { input_type } => {
                let example = match input_type.as_str() {
                    "date" => "2027-01-31",
                    "time" => "13:45",
                    "datetime-local" => "2027-01-31T13:45",
                    "month" => "2027-01",
                    "week" => "2027-W05",
                    "color" => "#ff8800",
                    _ => "a number within its range and steps",
                };
                format!("The field did not take that value. It takes one like this: {example}.")
            }
            Refusal::TooLong { limit } => format!("The field takes at most {limit} characters. Nothing was typed."),
            Refusal::Moved { near } => {
                format!("That element is now near {}. Nothing was done. {LOOK}", self.quote(near))
            }
            Refusal::UnknownKey => "value is not a key. Give one such as Enter, Escape, Tab, ArrowDown, a or Control+a.".into(),
            Refusal::NoHistory => "This tab has no earlier page. Use browse_url or switch_tab.".into(),
            Refusal::NoSuchTab { open } => {
                let tabs = open.iter().take(MAX_OPTIONS).map(|(number, url)| format!("{number} {}", self.quote(url)));
                format!("There is no such tab. These are open: {}.", tabs.collect::<Vec<_>>().join(", "))
            }
            Refusal::LastTab => "That is the only tab. close without a value ends the session.".into(),
            Refusal::NoDialog => "No alert, confirm or prompt is open. A dialog in the tree has buttons to click.".into(),
            Refusal::DialogOpen => "Nothing was done, since a dialog holds the page.".into(),
            Refusal::Hung => "The page is not responding: a script ran for 5 s, and was stopped. Load it or another with browse_url.".into(),
            Refusal::NoPage => "The last page did not load, so the tab is empty. Use back or browse_url.".into(),
            Refusal::Crashed => "The tab has crashed, perhaps for lack of memory. browse_url gives a new one.".into(),
            Refusal::OutOfTime => "The page did not answer in time. An action may have taken effect, so look with browse_get_tree before you repeat it.".into(),
            Refusal::TooManyNodes { limit } => {
                format!("The page has more than {limit} nodes, too many for a tree. fetch_page reads its text.")
            }
        }
    }
}
