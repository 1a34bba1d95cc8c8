//! The commands of a browsing session, and their reports.
//!
//! A report holds a page's words whole and as data. The orchestrator masks, clips and quotes them,
//! in that order, so that no part of a secret is left and no page can write a line of its own.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::Reading;

/// Names one element for as long as that lives, and never another.
pub type Ref = u32;

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Command {
    /// Loads a URL in the current tab. New refs start at `first_ref` or above.
    Open {
        url: Url,
        wait_until: WaitUntil,
        screenshot: bool,
        first_ref: Ref,
    },
    Tree(View),
    Act(Action),
    /// Down, or up if negative.
    Scroll {
        pixels: i32,
    },
    Extract(Reading),
    Screenshot {
        element: Option<Ref>,
        full_page: bool,
    },
    /// Does nothing; the outcome carries the session's last cookies.
    Close,
}

/// The least to wait for. A page that is still filling itself in is always given more.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum WaitUntil {
    #[default]
    DomContentLoaded,
    Load,
    NetworkIdle,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum View {
    #[default]
    Interactive,
    Forms,
    Full,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    On(Ref, Gesture),
    /// A key for whatever has the focus.
    Press(String),
    Back,
    SwitchTab(u32),
    CloseTab(u32),
    /// `text` answers a prompt.
    AnswerDialog {
        accept: bool,
        text: Option<String>,
    },
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Gesture {
    Click,
    Hover,
    Focus,
    Check(bool),
    Type(String),
    Select(String),
    Press(String),
}

/// Where a command left the session.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    /// Of the current tab; it may be `about:blank`.
    pub url: String,
    pub title: String,
    pub status: Option<u16>,
    /// The last document that arrived is a sign-in form and little else.
    pub login_wall: bool,
    /// No ref so far is as high.
    pub next_ref: Ref,
    /// Since the last report.
    pub happenings: Vec<Happening>,
    /// It stops the page until it is answered.
    pub dialog: Option<Dialog>,
    pub result: Result<Shown, Refusal>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Shown {
    pub lines: Vec<Line>,
    /// Present if `lines` are only a part of the tree.
    pub changes: Option<Changes>,
    /// The page has next to nothing in it.
    pub sparse: bool,
    pub text: String,
    /// Characters that are not in `text` or `lines`, though the page shows them.
    pub omitted_chars: u64,
    pub jpeg_base64: Option<String>,
    /// The values of the saved login are covered in `jpeg_base64`. In a session with a login, the
    /// orchestrator rejects a screenshot without this flag.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub screenshot_masked: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Changes {
    pub new: usize,
    pub changed: usize,
    pub gone: Vec<Ref>,
    /// Lines without a ref that are gone.
    pub text_gone: usize,
}

/// One line of a tree.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Line {
    pub depth: u8,
    pub role: String,
    pub name: String,
    /// Such as `value`, with a text, or `checked`, with none.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub states: Vec<(String, Option<String>)>,
    #[serde(rename = "ref", skip_serializing_if = "Option::is_none")]
    pub element: Option<Ref>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Dialog {
    pub kind: DialogKind,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum DialogKind {
    Alert,
    Confirm,
    Prompt,
    BeforeUnload,
}

/// Something that an agent should hear of, whether its command set it off or not.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Happening {
    /// The tab shows another document.
    Navigated,
    /// It shows the same document under another URL.
    UrlChanged,
    /// The page was still busy when its time was up.
    StillBusy,
    /// A frame did not answer, and the tree lacks its content.
    FrameUnread,
    TabOpened {
        number: u32,
        url: String,
    },
    TabClosed {
        number: u32,
    },
    /// The current tab closed, and this one took its place.
    NowInTab {
        number: u32,
    },
    TooManyTabs {
        limit: usize,
    },
    Download {
        name: String,
        url: String,
    },
    FileChooser,
    /// The page tried to open something other than http or https.
    NotWeb {
        scheme: String,
    },
    PageError {
        message: String,
    },
    RequestFailed {
        url: String,
        cause: String,
    },
    BannerRefused {
        button: String,
    },
    /// It offered no refusal.
    BannerHidden,
    BannerStays,
    Scrolled {
        moved: bool,
        top: u32,
        bottom: u32,
        height: u32,
    },
    ScreenshotCut {
        shown: u32,
        height: u32,
    },
}

impl Happening {
    /// Whether the session is at another URL for it.
    pub fn is_move(&self) -> bool {
        matches!(self, Self::Navigated | Self::UrlChanged | Self::NowInTab { .. })
    }
}

/// Why a command was not carried out. The session lives on.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Refusal {
    UnknownRef,
    Gone,
    InOtherTab(u32),
    /// The element no longer says what the agent last saw.
    Became {
        role: String,
        name: String,
    },
    /// It is one of several alike, and now stands beside other words.
    Moved {
        near: String,
    },
    Invisible,
    Disabled,
    Moving,
    Covered {
        by: String,
    },
    /// It is a link to something other than http or https.
    NotWeb {
        scheme: String,
    },
    NotEditable,
    NotFocusable,
    NotCheckable,
    /// It was clicked, and kept its state.
    StayedAsItWas,
    NotSelect,
    NoSuchOption {
        options: Vec<String>,
    },
    /// An input of this `type` did not take the value.
    BadValue {
        input_type: String,
    },
    TooLong {
        limit: i64,
    },
    UnknownKey,
    NoHistory,
    NoSuchTab {
        open: Vec<(u32, String)>,
    },
    LastTab,
    NoDialog,
    DialogOpen,
    /// A script held the page, and was stopped.
    Hung,
    Crashed,
    /// The tab shows the browser's own error page.
    NoPage,
    OutOfTime,
    TooManyNodes {
        limit: usize,
    },
}
