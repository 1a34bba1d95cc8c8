//! What can be done to an element.

use abg_protocol::browse::{Gesture, Refusal};
use serde_json::json;

use super::Stop;
use super::handle::{Facts, Handle, Nature, Point, click};
use super::keyboard::{self, Key};
use super::tree::{Accessible, Known, letters, one_line};
use crate::tab::Tab;

/// An element that has passed every check for a gesture.
pub struct Ready {
    handle: Handle,
    facts: Facts,
    /// Where the mouse is, for a gesture that needs it on the element.
    point: Option<Point>,
}

pub async fn prepare(tab: &Tab, known: &mut Known, gesture: &Gesture) -> Result<Ready, Stop> {
    let handle = Handle::of(&known.element).await?;
    let facts = handle.facts().await?;
    suits(gesture, &facts, known)?;
    let point = match gesture {
        Gesture::Focus | Gesture::Press(_) => None,
        Gesture::Click
        | Gesture::Hover
        | Gesture::Check(_)
        | Gesture::Type(_)
        | Gesture::Select(_) => Some(handle.approach(tab).await?),
    };
    // Last, since the wait above gives the page time to change.
    let facts = handle.facts().await?;
    is_as_seen(&handle, &facts, known).await?;
    Ok(Ready { handle, facts, point })
}

fn suits(gesture: &Gesture, facts: &Facts, known: &Known) -> Result<(), Refusal> {
    let is_web = matches!(facts.scheme.as_str(), "" | "http" | "https" | "javascript" | "about");
    match (gesture, facts.kind) {
        (Gesture::Click, _) if !is_web => Err(Refusal::NotWeb { scheme: facts.scheme.clone() }),
        (Gesture::Type(_), Nature::Select | Nature::Other) => Err(Refusal::NotEditable),
        (Gesture::Type(text), _)
            if facts.is_number && !text.is_empty() && text.parse::<f64>().is_err() =>
        {
            Err(Refusal::BadValue { input_type: "number".to_owned() })
        }
        // A row of boxes for one character each passes a code along by itself.
        (Gesture::Type(text), _)
            if (2..text.encode_utf16().count() as i64).contains(&facts.max_length) =>
        {
            Err(Refusal::TooLong { limit: facts.max_length })
        }
        (Gesture::Check(_), _) if facts.checked.is_none() => Err(Refusal::NotCheckable),
        (Gesture::Select(_), kind) if kind != Nature::Select && known.role != "option" => {
            Err(Refusal::NotSelect)
        }
        (Gesture::Press(key), _) if Key::named(key).is_none() => Err(Refusal::UnknownKey),
        _ => Ok(()),
    }
}

/// Frameworks reuse an element for something else, so that "Save" becomes "Delete" in place. The
/// agent is told once; if it then asks again, it means it.
async fn is_as_seen(handle: &Handle, facts: &Facts, known: &mut Known) -> Result<(), Stop> {
    if known.is_confirmed {
        return Ok(());
    }
    let (role, name) = if known.name.is_empty() {
        let (now, seen) = (letters(&facts.text), letters(&known.first_words));
        if now.is_empty()
            || now.starts_with(&seen)
            || format!("{now} ").contains(&format!(" {seen} "))
        {
            return Ok(());
        }
        ("clickable".to_owned(), one_line(&facts.text))
    } else {
        let now = Accessible::of(handle.target(), known.element.backend_id).await?;
        let now = now.filter(|now| !now.ignored).ok_or(Refusal::Invisible)?.to_node();
        if (&now.role, &now.name) == (&known.role, &known.name) {
            return Ok(());
        }
        (now.role, now.name)
    };
    known.is_confirmed = true;
    Err(Refusal::Became { role, name }.into())
}

impl Ready {
    pub async fn perform(&self, tab: &Tab, gesture: &Gesture) -> Result<(), Stop> {
        let Self { handle, facts, point } = self;
        match (gesture, facts.kind) {
            (Gesture::Hover, _) => {}
            (Gesture::Check(wanted), _) if facts.checked == Some(*wanted) => {}
            // Its list would open outside the page, where no tree shows it.
            (Gesture::Focus, _) | (Gesture::Click, Nature::Select) => handle.focus(false).await?,
            (Gesture::Select(option), Nature::Select) => {
                handle.focus(false).await?;
                if self.choose_option(tab, option).await? {
                    keyboard::press(tab.cdp(), "ArrowDown").await?;
                }
            }
            (Gesture::Click | Gesture::Check(_) | Gesture::Select(_), _) => {
                click(tab, point.ok_or(Refusal::Invisible)?).await?;
            }
            (Gesture::Type(value), Nature::Picker) => {
                handle.focus(false).await?;
                self.edit::<()>(include_str!("scripts/pick.js"), value).await?;
            }
            (Gesture::Type(text), _) => {
                handle.focus(true).await?;
                keyboard::type_text(tab.cdp(), text).await?;
            }
            (Gesture::Press(key), _) => {
                handle.focus(false).await?;
                Key::named(key).ok_or(Refusal::UnknownKey)?.press(tab.cdp()).await?;
            }
        }
        Ok(())
    }

    /// Whether a checkbox is still there, and not in the state that it was to be put in.
    pub async fn has_resisted(&self, gesture: &Gesture) -> bool {
        let Gesture::Check(wanted) = gesture else { return false };
        self.handle.facts().await.is_ok_and(|facts| facts.checked == Some(!wanted))
    }

    /// Selects `option` by its masked label or value, so that the outcome does not confirm a guess
    /// at a credential. Returns whether the down arrow must still be pressed.
    async fn choose_option(&self, tab: &Tab, option: &str) -> Result<bool, Stop> {
        let mut masked_texts = None;
        if tab.has_login() {
            let mut texts: Vec<[String; 2]> =
                self.handle.call(include_str!("scripts/list_options.js"), &[]).await?;
            tab.refresh_mask().await?;
            tab.read_mask(|mask| texts.iter_mut().flatten().for_each(|it| mask.apply_in_place(it)));
            masked_texts = Some(texts);
        }
        let arguments = [json!(option), json!(masked_texts)];
        let script = include_str!("scripts/choose.js");
        Ok(self.handle.call::<Result<bool, Refusal>>(script, &arguments).await??)
    }

    async fn edit<T: serde::de::DeserializeOwned>(
        &self,
        script: &str,
        value: &str,
    ) -> Result<T, Refusal> {
        self.handle.call::<Result<T, Refusal>>(script, &[json!(value)]).await?
    }
}
