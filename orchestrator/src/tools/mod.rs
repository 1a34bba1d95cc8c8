//! The tools: one table, from which MCP, `/v1/tools` and the OpenAPI document are all made.

mod action;
mod browse;
mod fetch;
mod reply;
mod schema;

use std::sync::{Arc, LazyLock};

use futures_util::future::BoxFuture;
use futures_util::{FutureExt, Stream, StreamExt, stream};
use schemars::{JsonSchema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;

pub use self::fetch::{FETCH_SCHEMA, FetchArguments, fetch_request};
use self::reply::Extras;
pub use self::reply::{Answer, IMAGE_TYPE, Reply, object};
pub use self::schema::Arguments;
use self::schema::Schema;
use crate::paging::{Paging, Part, Portion, Size};
use crate::request::InvalidRequest;
use crate::service::{ApiError, Service};

pub static TOOLS: LazyLock<Vec<Entry>> = LazyLock::new(|| {
    vec![
        Entry::of::<fetch::FetchPage>(),
        Entry::of::<fetch::BrowseFetch>(),
        Entry::of::<browse::BrowseUrl>(),
        Entry::of::<browse::BrowseGetTree>(),
        Entry::of::<browse::BrowseAction>(),
        Entry::of::<browse::BrowseScroll>(),
        Entry::of::<browse::BrowseExtract>(),
        Entry::of::<browse::BrowseScreenshot>(),
    ]
});

static PAGING: LazyLock<Schema> = LazyLock::new(Schema::of::<Paging>);

pub trait Tool: 'static {
    const NAME: &str;
    const DESCRIPTION: &str;
    const HINTS: Hints;
    /// A second name for `content` in the result.
    const TEXT_KEY: Option<&str> = None;
    /// The tool that gives the later parts of a long text. With none, the text is never divided.
    const CONTINUED_BY: Option<&str> = None;
    /// The usual size of a part: about 8,000 tokens of prose.
    const PART_BYTES: usize = 28_000;

    /// Its fields' comments are what a model reads about each argument.
    type Args: DeserializeOwned + JsonSchema + Send;
    type Output: Serialize + JsonSchema;

    /// Dropping the future cancels the call.
    fn run(
        call: Call,
        args: Self::Args,
    ) -> impl Future<Output = Result<Reply<Self::Output>, ApiError>> + Send;
}

#[derive(Clone, Copy)]
pub struct Hints {
    pub read_only: bool,
    pub destructive: bool,
    pub open_world: bool,
}

pub struct Call {
    pub service: Arc<Service>,
    /// Names the caller's connection, where there is one that lasts from call to call.
    pub connection: Option<String>,
    progress: mpsc::UnboundedSender<String>,
}

impl Call {
    /// Tells a caller that listens what is happening now.
    pub fn report(&self, progress: impl Into<String>) {
        self.progress.send(progress.into()).ok();
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    Progress(String),
    Done(Answer),
}

type Running = BoxFuture<'static, Result<(Portion, Extras), ApiError>>;

/// A [`Tool`] without its types.
pub struct Entry {
    pub name: &'static str,
    pub description: &'static str,
    pub hints: Hints,
    pub text_key: Option<&'static str>,
    pub continued_by: Option<&'static str>,
    part_bytes: usize,
    pub output: fn(&mut SchemaGenerator) -> schemars::Schema,
    pub schema: Schema,
    start: fn(Call, &Schema, Arguments) -> Result<Running, InvalidRequest>,
}

pub fn find(name: &str) -> Option<&'static Entry> {
    TOOLS.iter().find(|tool| tool.name == name)
}

impl Entry {
    fn of<T: Tool>() -> Self {
        let own = Schema::of::<T::Args>();
        let continues = T::CONTINUED_BY == Some(T::NAME);
        Self {
            name: T::NAME,
            description: T::DESCRIPTION,
            hints: T::HINTS,
            text_key: T::TEXT_KEY,
            continued_by: T::CONTINUED_BY,
            part_bytes: T::PART_BYTES,
            output: SchemaGenerator::subschema_for::<T::Output>,
            schema: if continues { own.and(Schema::of::<Paging>()) } else { own },
            start: |call, schema, arguments| {
                let running = T::run(call, schema.read(arguments)?);
                Ok(running.map(|reply| reply.map(Reply::split)).boxed())
            },
        }
    }

    pub async fn call(
        &self,
        service: Arc<Service>,
        connection: Option<String>,
        arguments: Arguments,
    ) -> Result<Answer, ApiError> {
        let (progress, _) = mpsc::unbounded_channel();
        self.answer(Call { service, connection, progress }, arguments).await
    }

    /// The same, told as it happens. An error is an [`Answer`] here.
    pub fn events(
        &'static self,
        service: Arc<Service>,
        connection: Option<String>,
        arguments: Arguments,
    ) -> impl Stream<Item = Event> + Send + use<> {
        let (progress, mut reports) = mpsc::unbounded_channel();
        let answer = self.answer(Call { service, connection, progress }, arguments);
        let done = answer.map(|answer| Event::Done(answer.unwrap_or_else(Answer::from)));
        let reports = stream::poll_fn(move |context| reports.poll_recv(context));
        stream::select(reports.map(Event::Progress), done.into_stream())
    }

    async fn answer(&self, call: Call, mut arguments: Arguments) -> Result<Answer, ApiError> {
        let service = call.service.clone();
        self.schema.forgive(&mut arguments);
        let paging = match self.continued_by {
            Some(_) => {
                PAGING.forgive(&mut arguments);
                take_paging(&mut arguments)?
            }
            None => Paging::default(),
        };
        let (part, extras) = match later_part(&service, &paging, &self.schema, &arguments)? {
            Some(part) => (part, Extras::default()),
            None => {
                let asked = arguments.clone();
                let running = (self.start)(call, &self.schema, arguments)?;
                let _place = service.admit()?;
                let (whole, extras) = running.await?;
                let size = match self.continued_by.filter(|_| whole.fields["ok"] == true) {
                    Some(_) => paging.max_chars.map_or(Size::Bytes(self.part_bytes), Size::Chars),
                    None => Size::Bytes(usize::MAX),
                };
                (service.copies.first(whole, size, asked)?, extras)
            }
        };
        Ok(Answer::new(part, extras, self.text_key, self.continued_by))
    }
}

pub fn take_paging(arguments: &mut Arguments) -> Result<Paging, InvalidRequest> {
    PAGING.read(PAGING.take(arguments))
}

/// The part that a cursor asks for. A blank one is how some callers ask for the first.
pub fn later_part(
    service: &Service,
    paging: &Paging,
    schema: &Schema,
    arguments: &Arguments,
) -> Result<Option<Part>, ApiError> {
    let Some(cursor) = paging.cursor.as_deref().filter(|cursor| !cursor.is_empty()) else {
        return Ok(None);
    };
    schema.check(arguments)?;
    service.copies.next(cursor, paging.max_chars.map(Size::Chars), arguments).map(Some)
}
