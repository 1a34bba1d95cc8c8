//! The arguments of `browse_action`, and the action that they name.

use abg_protocol::browse::{Action, Gesture, Ref};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::schema::given;
use crate::result::name;
use crate::service::ApiError;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Verb {
    Click,
    Type,
    Focus,
    Check,
    Uncheck,
    Select,
    Press,
    Hover,
    Back,
    SwitchTab,
    AcceptDialog,
    DismissDialog,
    Close,
}

#[derive(Deserialize, JsonSchema)]
pub struct ActionArguments {
    pub session_id: Option<String>,
    /// type replaces the field's value; close ends the session
    pub action: Verb,
    /// From the tree. back, switch_tab, the dialog actions and close need none
    pub ref_id: Option<Ref>,
    /// The text, the option's label or value, the key (Enter), or the tab's number
    value: Option<String>,
}

impl ActionArguments {
    /// `None` closes the session.
    pub fn action(&self) -> Result<Option<Action>, ApiError> {
        let lacks = |what: &str| ApiError::invalid(format!("{} needs {what}", name(self.action)));
        let value = |what| self.value.clone().ok_or_else(|| lacks(&format!("value: {what}")));
        let tab = |text: String| text.trim().parse().map_err(|_| lacks("value: the tab's number"));
        let gesture = match self.action {
            Verb::Click => Gesture::Click,
            Verb::Hover => Gesture::Hover,
            Verb::Focus => Gesture::Focus,
            Verb::Check | Verb::Uncheck => Gesture::Check(self.action == Verb::Check),
            Verb::Type => Gesture::Type(value("the text, or \"\" to clear the field")?),
            Verb::Select => Gesture::Select(value("the option's label or value")?),
            Verb::Press if self.ref_id.is_some_and(|element| element > 0) => {
                Gesture::Press(value("the key")?)
            }
            Verb::Press => return Ok(Some(Action::Press(value("the key")?))),
            Verb::Back => return Ok(Some(Action::Back)),
            Verb::SwitchTab => {
                return Ok(Some(Action::SwitchTab(tab(value("the tab's number")?)?)));
            }
            Verb::AcceptDialog | Verb::DismissDialog => {
                let accept = self.action == Verb::AcceptDialog;
                return Ok(Some(Action::AnswerDialog { accept, text: self.value.clone() }));
            }
            Verb::Close => {
                return given(self.value.clone())
                    .map(|it| tab(it).map(Action::CloseTab))
                    .transpose();
            }
        };
        let element =
            self.ref_id.ok_or_else(|| lacks("ref_id: the number in a tree line's [ref=N]"))?;
        Ok(Some(Action::On(element, gesture)))
    }
}
