//! Where a call runs: in this process, or in a service.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use futures_util::stream::BoxStream;
use futures_util::{FutureExt, StreamExt, TryStreamExt, stream};
use reqwest::Method;
use reqwest::header::ACCEPT;
use tokio_util::codec::{FramedRead, LinesCodec};
use tokio_util::io::StreamReader;

use crate::api::{CONNECTION_HEADER, EVENTS_TYPE};
use crate::client::Client;
use crate::service::Service;
use crate::tools::{Arguments, Entry, Event};

/// A client kills a server that is slow to exit.
const FAREWELL_TIME: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub enum Backend {
    Own(Arc<Service>),
    Remote(Arc<Client>),
}

impl Backend {
    /// For when the process's only connection has ended.
    pub async fn close(&self, connection: &str) {
        match self {
            Self::Own(service) => service.close().await,
            Self::Remote(client) => {
                let request =
                    client.request(Method::DELETE, &format!("/v1/connections/{connection}"));
                client.send(request.timeout(FAREWELL_TIME)).await.ok();
            }
        }
    }

    /// Dropping the stream cancels the call, wherever it runs.
    pub(super) fn call(
        &self,
        tool: &'static Entry,
        connection: Option<String>,
        arguments: Arguments,
    ) -> BoxStream<'static, Event> {
        match self.clone() {
            Self::Own(service) => tool.events(service, connection, arguments).boxed(),
            Self::Remote(client) => {
                forward(client, tool, connection, arguments).flatten_stream().boxed()
            }
        }
    }
}

async fn forward(
    client: Arc<Client>,
    tool: &'static Entry,
    connection: Option<String>,
    arguments: Arguments,
) -> BoxStream<'static, Event> {
    let mut request = client.request(Method::POST, &format!("/v1/tools/{}", tool.name));
    if let Some(connection) = connection {
        request = request.header(CONNECTION_HEADER, connection);
    }
    let response = match client.send(request.header(ACCEPT, EVENTS_TYPE).json(&arguments)).await {
        Ok(response) => response,
        Err(error) => return stream::iter([Event::Done(error.into())]).boxed(),
    };
    let body = StreamReader::new(response.bytes_stream().map_err(io::Error::other));
    FramedRead::new(body, LinesCodec::new())
        .map(|line| anyhow::Ok(serde_json::from_str(&line?)?))
        .map(move |event| event.unwrap_or_else(|error| Event::Done(client.broken(error).into())))
        .boxed()
}
