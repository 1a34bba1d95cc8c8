//! A provider's report in the words that an agent reads.

use abg_protocol::browse::{
    Action, Changes, Command, DialogKind, Happening, Line, Ref, Refusal, Report, Shown, View,
};
use abg_protocol::{ErrorType, Failure, Reason};
use schemars::JsonSchema;
use serde::Serialize;

use super::quoting::{Quoter, SENTENCE, SHORT};
use crate::logins::LoginNotes;
use crate::result::STATUSES;
use crate::settings::ProviderKind;

/// Bounds on a message, which is not paged.
const MAX_HAPPENINGS: usize = 12;
const MAX_RANGES: usize = 12;
const MAX_URL_CHARS: usize = 2000;

pub struct Told {
    pub ok: bool,
    pub facts: Facts,
    /// A tree, or the page's text.
    pub text: String,
    pub node_count: usize,
    pub sparse: bool,
    pub jpeg_base64: Option<String>,
}

/// What every browsing tool gives.
#[derive(Default, Serialize, JsonSchema)]
pub struct Facts {
    /// Absent when there is no session to go on with.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_id: Option<String>,
    pub url: String,
    pub title: String,
    /// What happened and, if something did not work, what to do.
    pub message: String,
    /// The page's HTTP status.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    /// The tab shows another document than before.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub navigated: bool,
    /// The kind of the dialog that is open.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dialog: Option<DialogKind>,
    /// Why a page did not arrive or answer, as in a fetch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error_type: Option<ErrorType>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Reason>,
    #[serde(flatten)]
    pub login: LoginNotes,
}

impl Told {
    pub fn new(ok: bool, facts: Facts) -> Self {
        Self { ok, facts, text: String::new(), node_count: 0, sparse: false, jpeg_base64: None }
    }

    /// For a failure before there is a session.
    pub(super) fn of_failure(failure: &Failure, url: &str) -> Self {
        Teller { quoter: Quoter(&|_| {}), provider: ProviderKind::Browser }.failure(failure, url)
    }

    /// Adds a line to the message.
    pub fn add(&mut self, sentence: Option<impl AsRef<str>>) {
        if let Some(sentence) = sentence {
            let message = &mut self.facts.message;
            message.extend((!message.is_empty()).then_some('\n'));
            message.push_str(sentence.as_ref());
        }
    }
}

pub struct Teller<'a> {
    pub quoter: Quoter<'a>,
    pub provider: ProviderKind,
}

impl Teller<'_> {
    pub fn failure(&self, failure: &Failure, url: &str) -> Told {
        let document = failure.document.as_deref();
        let facts = Facts {
            url: self.quoter.plain(document.map_or(url, |it| it.url.as_str()), MAX_URL_CHARS),
            message: self.quoter.plain(&failure.sentence(), SENTENCE),
            status: document.and_then(|document| document.status),
            error_type: Some(failure.reason.error_type()),
            reason: Some(failure.reason),
            ..Facts::default()
        };
        let advice = match failure.reason.error_type() {
            ErrorType::ChallengeSuspected | ErrorType::JavascriptRequired
                if self.provider == ProviderKind::Browser =>
            {
                Some("Call browse_url with mode \"stealth\" and no session_id.")
            }
            ErrorType::ChallengeSuspected
            | ErrorType::InteractiveChallenge
            | ErrorType::IpBlocked => Some("Tell the user, or try another source."),
            ErrorType::ContentMissing => Some("Try another selector, or none."),
            ErrorType::Timeout | ErrorType::Http5xx | ErrorType::Http429 => {
                Some("Try again later.")
            }
            ErrorType::DnsError | ErrorType::ConnectionError | ErrorType::TlsError => {
                Some("Check the URL, or go on with another.")
            }
            ErrorType::JavascriptRequired
            | ErrorType::Http403
            | ErrorType::ContentMismatch
            | ErrorType::ProviderError
            | ErrorType::EnvironmentError
            | ErrorType::NotMeasured
            | ErrorType::None => None,
        };
        let mut told = Told::new(false, facts);
        told.add(advice);
        told
    }

    pub fn report(&self, command: &Command, report: Report, find: Option<&str>) -> Told {
        // The other refusals are about an element or a request, and no fetch knows their like.
        let reason = match &report.result {
            Err(Refusal::OutOfTime | Refusal::Hung) => Some(Reason::TimedOut),
            Err(Refusal::Crashed) => Some(Reason::ProviderCrashed),
            _ => None,
        };
        let facts = Facts {
            url: self.quoter.plain(&report.url, MAX_URL_CHARS),
            title: self.quoter.plain(&report.title, SHORT),
            status: report.status.filter(|status| STATUSES.contains(status)),
            navigated: report.happenings.contains(&Happening::Navigated),
            dialog: report.dialog.as_ref().map(|dialog| dialog.kind),
            error_type: reason.map(Reason::error_type),
            reason,
            ..Facts::default()
        };
        let mut told = Told::new(report.result.is_ok(), facts);
        if let Err(refusal) = &report.result {
            told.add(Some(self.refusal(refusal)));
        }
        if report.happenings.iter().any(Happening::is_move) || says_where(command) && told.ok {
            let status = told.facts.status.filter(|&status| status >= 400);
            let status = status.map(|status| format!(", with status {status}")).unwrap_or_default();
            let verb = if told.facts.navigated && !says_where(command) {
                "Navigated to"
            } else {
                "Now at"
            };
            let title = self.quote(&report.title);
            told.add(Some(format!(
                "{verb} {title} {}{status}",
                self.quoter.plain(&report.url, SHORT)
            )));
        }
        for happening in report.happenings.iter().take(MAX_HAPPENINGS) {
            told.add(self.happening(happening));
        }
        told.add(report.dialog.as_ref().map(|dialog| self.dialog(dialog)));
        if let (Ok(shown), None) = (report.result, report.dialog) {
            self.show(&mut told, command, shown, find);
        }
        told
    }

    fn show(&self, told: &mut Told, command: &Command, mut shown: Shown, find: Option<&str>) {
        if let Some(wanted) = find {
            shown.lines.retain(|line| self.quoter.matches(line, wanted));
            shown.lines.iter_mut().for_each(|line| line.depth = 0);
        }
        let lines: Vec<_> = shown.lines.iter().map(|line| self.quoter.line(line)).collect();
        (told.text, told.node_count, told.sparse) = (lines.join("\n"), lines.len(), shown.sparse);
        told.jpeg_base64 = shown.jpeg_base64.filter(|data| data.bytes().all(is_base64));
        let omitted = Some(shown.omitted_chars).filter(|&chars| chars > 0);
        match command {
            Command::Open { .. } | Command::Tree(_) => {
                told.add(Some(summary(command, &shown.lines, find)))
            }
            Command::Act(_) | Command::Scroll { .. } => {
                told.add(shown.changes.as_ref().map(changes));
                told.add(omitted.map(|chars| {
                    format!("{chars} characters of new text are left out; browse_extract has them.")
                }));
            }
            Command::Extract(_) => {
                told.text = self.quoter.masked(shown.text);
                told.add(Some(format!("{} characters.", told.text.chars().count())));
                told.add(omitted.map(|chars| {
                    format!("{chars} more are outside the main content; scope full has them.")
                }));
            }
            Command::Screenshot { .. } | Command::Close => {}
        }
    }
}

/// Whether the reply names the page even if that has not changed.
fn says_where(command: &Command) -> bool {
    matches!(
        command,
        Command::Open { .. } | Command::Act(Action::SwitchTab(_)) | Command::Screenshot { .. }
    )
}

fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"+/=".contains(&byte)
}

fn summary(command: &Command, lines: &[Line], find: Option<&str>) -> String {
    let refs = lines.iter().filter(|line| line.element.is_some()).count();
    match (find, refs) {
        (Some(_), _) if lines.is_empty() => "No line has those words. Try fewer.".to_owned(),
        (Some(_), _) => format!("Matching lines: {}.", lines.len()),
        (None, 0) if !matches!(command, Command::Tree(View::Full)) => {
            "There is nothing to operate. browse_extract gives the page's text.".to_owned()
        }
        (None, refs) => format!("Elements: {refs}."),
    }
}

fn changes(Changes { new, changed, gone, text_gone }: &Changes) -> String {
    let parts = [
        (*new > 0).then(|| format!("{new} new")),
        (*changed > 0).then(|| format!("{changed} changed")),
        (*text_gone > 0).then(|| format!("{text_gone} of text gone")),
    ];
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    let lines = (!parts.is_empty()).then(|| format!("Lines: {}.", parts.join(", ")));
    let refs = (!gone.is_empty()).then(|| format!("Refs gone: {}.", ranges(gone)));
    match lines.into_iter().chain(refs).collect::<Vec<_>>() {
        sentences if sentences.is_empty() => "Nothing in the tree changed.".to_owned(),
        sentences => sentences.join(" "),
    }
}

/// `3, 7-9`
fn ranges(refs: &[Ref]) -> String {
    let runs = || refs.chunk_by(|a, b| a.checked_add(1) == Some(*b));
    let show = |run: &[Ref]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run.iter().map(Ref::to_string).collect(),
    };
    let shown = runs().take(MAX_RANGES).map(show);
    shown
        .chain(runs().nth(MAX_RANGES).map(|_| "and more".to_owned()))
        .collect::<Vec<_>>()
        .join(", ")
}
