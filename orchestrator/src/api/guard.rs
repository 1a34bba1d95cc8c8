//! Lets a request through if its token opens its route.

use std::collections::HashMap;
use std::sync::Arc;

use axum::extract::{MatchedPath, Request, State};
use axum::http::{HeaderMap, header};
use axum::middleware::Next;
use axum::response::Response;
use secrecy::ExposeSecret;

use crate::service::ApiError;
use crate::settings::Settings;
use crate::token::{Holder, Token};

pub struct Tokens {
    client: Token,
    admin: Token,
}

impl Tokens {
    /// Makes each token that is not set.
    pub fn ensure(settings: &Settings) -> anyhow::Result<Self> {
        let [client, admin] = [Holder::Client, Holder::Admin].map(|who| Token::of(settings, who));
        if client.ensure()?.expose_secret() == admin.ensure()?.expose_secret() {
            let problem = "it equals the client token, so every agent could manage the logins";
            return Err(admin.error(problem).into());
        }
        Ok(Self { client, admin })
    }

    fn holder(&self, headers: &HeaderMap) -> Result<Holder, ApiError> {
        let shown = headers
            .get(header::AUTHORIZATION)
            .and_then(|value| value.to_str().ok()?.split_once(' '))
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        match shown.map(|(_, token)| token.trim()) {
            Some(token) if self.client.accepts(token) => Ok(Holder::Client),
            Some(token) if self.admin.accepts(token) => Ok(Holder::Admin),
            Some(_) => Err(ApiError::unauthorized("the token is wrong; `abg token` prints it")),
            None => Err(ApiError::unauthorized(
                "send `Authorization: Bearer TOKEN`; `abg token` prints the token",
            )),
        }
    }
}

pub struct Guard {
    pub tokens: Tokens,
    /// By route. Whatever is not listed needs the client token.
    pub needs: HashMap<String, Option<Holder>>,
}

pub async fn guard(
    State(guard): State<Arc<Guard>>,
    route: Option<MatchedPath>,
    request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    let listed = route.and_then(|route| guard.needs.get(route.as_str()).copied());
    if let Some(needed) = listed.unwrap_or(Some(Holder::Client))
        && guard.tokens.holder(request.headers())? < needed
    {
        return Err(ApiError::unauthorized(
            "this needs the admin token; `abg token --admin` prints it",
        ));
    }
    Ok(next.run(request).await)
}
