//! What the tabs of a session do, during commands and between them.

use std::collections::HashMap;

use abg_protocol::browse::{Dialog, DialogKind, Happening};
use serde_json::{Value, json};
use tokio::sync::watch;

use super::activity::Activity;
use crate::cdp::{Cdp, Event, SESSION_ENDED, text};
use crate::tab::{Interception, Onlooker, Tab};

/// Starts a console message of `errors.js`.
const ERROR_MARK: &str = "\u{1}";
/// For one report. A broken page makes errors without end, and the first ones tell the story.
const MAX_PROBLEMS: usize = 3;
const MAX_HAPPENINGS: usize = 30;

#[derive(Default)]
pub struct Journal(watch::Sender<Entries>);

#[derive(Default)]
pub struct Entries {
    pub dialog: Option<OpenDialog>,
    pub tabs: HashMap<String, Activity>,
    happenings: Vec<Happening>,
    problems: usize,
    /// Requests are taken for an action's doing only while its command runs.
    is_acting: bool,
}

pub struct OpenDialog {
    pub shown: Dialog,
    /// What a prompt has in its field.
    suggestion: String,
    asker: Cdp,
}

impl Journal {
    pub fn read(&self) -> watch::Ref<'_, Entries> {
        self.0.borrow()
    }

    /// What `look` makes of a tab's activity.
    pub fn of<T>(&self, tab: &Tab, look: impl FnOnce(&Activity) -> T) -> T {
        look(self.read().tabs.get(tab.id()).unwrap_or(&Activity::default()))
    }

    pub async fn until(&self, holds: impl FnMut(&Entries) -> bool) {
        drop(self.0.subscribe().wait_for(holds).await);
    }

    pub async fn until_tab(&self, tab: &Tab, holds: impl Fn(&Activity) -> bool) {
        self.until(|entries| entries.tabs.get(tab.id()).is_some_and(&holds)).await;
    }

    pub fn note(&self, happening: Happening) {
        self.0.send_modify(|entries| entries.note(happening));
    }

    /// From here on, a new request may be the action's doing.
    pub fn begin_action(&self) {
        self.0.send_modify(|entries| {
            entries.is_acting = true;
            entries.tabs.values_mut().for_each(Activity::begin_action);
        });
    }

    pub fn end_action(&self) {
        self.0.send_modify(|entries| entries.is_acting = false);
    }

    pub fn take_happenings(&self) -> Vec<Happening> {
        let mut taken = Vec::new();
        self.0.send_modify(|entries| {
            taken = std::mem::take(&mut entries.happenings);
            entries.problems = 0;
        });
        taken
    }

    /// Answers the dialog that is open; false if there is none.
    pub fn answer_dialog(&self, accept: bool, text: Option<String>) -> bool {
        self.0.send_if_modified(|entries| {
            let Some(OpenDialog { suggestion, asker, .. }) = entries.dialog.take() else {
                return false;
            };
            let answer = json!({"accept": accept, "promptText": text.unwrap_or(suggestion)});
            asker.tell("Page.handleJavaScriptDialog", answer);
            true
        })
    }
}

impl Onlooker for Journal {
    fn prepare(&self, tab: &Tab, target: &Cdp) {
        if target.id() == tab.cdp().id() {
            tab.intercept(Interception::Redirects);
            // Otherwise a tab stops drawing when another opens in front of it.
            target.tell("Emulation.setFocusEmulationEnabled", json!({"enabled": true}));
        }
        // Unlike the Runtime domain, this one does not look into what a page logs.
        target.tell("Console.enable", json!({}));
        let source = format!("({})({})", include_str!("scripts/errors.js"), json!(ERROR_MARK));
        target.tell("Page.addScriptToEvaluateOnNewDocument", json!({"source": source}));
        target.tell("Page.setInterceptFileChooserDialog", json!({"enabled": true}));
    }

    fn on_event(&self, tab: &Tab, target: &Cdp, event: &Event) {
        self.0.send_modify(|entries| {
            let is_acting = entries.is_acting;
            let own = entries.tabs.entry(tab.id().to_owned()).or_default();
            own.is_closed |= event.method == SESSION_ENDED && target.id() == tab.cdp().id();
            let happening = own.record(tab.id(), event, is_acting).or_else(|| happening(event));
            happening.into_iter().for_each(|happening| entries.note(happening));
            match event.method {
                "Page.javascriptDialogOpening" => {
                    entries.dialog = Some(dialog(event.params, target));
                }
                "Page.javascriptDialogClosed" | SESSION_ENDED => {
                    entries.dialog.take_if(|dialog| dialog.asker.id() == target.id());
                }
                _ => {}
            }
        });
    }
}

impl Entries {
    fn note(&mut self, happening: Happening) {
        let is_problem =
            matches!(happening, Happening::PageError { .. } | Happening::RequestFailed { .. });
        let has_room = self.happenings.len() < MAX_HAPPENINGS
            && !(is_problem && self.problems == MAX_PROBLEMS);
        if has_room && !self.happenings.contains(&happening) {
            self.problems += usize::from(is_problem);
            self.happenings.push(happening);
        }
    }
}

fn happening(Event { method, params }: &Event) -> Option<Happening> {
    let field = |name: &str| text(&params[name]).to_owned();
    match *method {
        "Console.messageAdded" => {
            let message = text(&params["message"]["text"]).strip_prefix(ERROR_MARK)?;
            // All that a script from another site lets on.
            (message != "Script error.").then(|| Happening::PageError { message: message.into() })
        }
        "Page.downloadWillBegin" => {
            Some(Happening::Download { name: field("suggestedFilename"), url: field("url") })
        }
        "Page.fileChooserOpened" => Some(Happening::FileChooser),
        "Page.frameRequestedNavigation" => {
            let (scheme, _) = text(&params["url"]).split_once(':')?;
            let is_inner =
                matches!(scheme, "http" | "https" | "about" | "javascript" | "blob" | "data");
            (!is_inner).then(|| Happening::NotWeb { scheme: scheme.to_owned() })
        }
        _ => None,
    }
}

fn dialog(params: &Value, asker: &Cdp) -> OpenDialog {
    let kind = serde_json::from_value(params["type"].clone()).unwrap_or(DialogKind::Confirm);
    OpenDialog {
        shown: Dialog { kind, message: text(&params["message"]).to_owned() },
        suggestion: text(&params["defaultPrompt"]).to_owned(),
        asker: asker.clone(),
    }
}
