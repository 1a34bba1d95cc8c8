//! A request's JSON body, bounded in size and time.

use std::time::Duration;

use axum::body::Body;
use axum::extract::{FromRequest, Request};
use futures_util::StreamExt;
use serde::de::DeserializeOwned;

use crate::deadline::Deadline;
use crate::service::ApiError;

pub const USUAL_BODY: usize = 64 << 10;
/// For logins and batches.
pub const LARGE_BODY: usize = 4 << 20;
/// The largest body takes this long at one megabit a second.
const READ_TIME: Duration = Duration::from_secs(35);
/// A client that is cut off while it sends sees a reset in place of the error, so this much more
/// is read and thrown away.
const COURTESY_BYTES: usize = 16 << 20;

/// It does not ask for a content type: with no cookie to ride on, a foreign form gains nothing.
pub struct JsonBody<T, const LIMIT: usize = USUAL_BODY>(pub T);

impl<T: DeserializeOwned, S: Sync, const LIMIT: usize> FromRequest<S> for JsonBody<T, LIMIT> {
    type Rejection = ApiError;

    async fn from_request(request: Request, _: &S) -> Result<Self, ApiError> {
        let bytes = read(request.into_body(), LIMIT).await?;
        // Windows tools write a byte order mark, and some write UTF-16.
        let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
        if malformed {
            return Err(ApiError::invalid("the body is not UTF-8"));
        }
        serde_json::from_str(&text).map(Self).map_err(|error| {
            let problem = if error.is_data() { "does not fit this path" } else { "is not JSON" };
            ApiError::invalid(format!("the body {problem}: {error}"))
        })
    }
}

pub async fn read(body: Body, limit: usize) -> Result<Vec<u8>, ApiError> {
    let (mut chunks, deadline) = (body.into_data_stream(), Deadline::after(READ_TIME));
    let late = || ApiError::invalid("the body did not arrive in time");
    let (mut bytes, mut length) = (Vec::new(), 0);
    while length <= limit + COURTESY_BYTES
        && let Some(chunk) = deadline.within(chunks.next()).await.ok_or_else(late)?
    {
        let chunk = chunk.map_err(|_| ApiError::invalid("the body was cut short"))?;
        length += chunk.len();
        if length <= limit {
            bytes.extend_from_slice(&chunk);
        }
    }
    if length > limit {
        return Err(ApiError::invalid(format!("the body is larger than {} KiB", limit >> 10)));
    }
    Ok(bytes)
}
