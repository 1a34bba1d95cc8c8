//! One declaration gives a route its handler, its guard and its entry in the OpenAPI document.

use std::collections::HashMap;
use std::sync::Arc;

use axum::handler::Handler;
use axum::http::{Method, StatusCode};
use axum::routing::{MethodFilter, MethodRouter, on};
use axum::{Json, Router, middleware};
use schemars::{JsonSchema, Schema, SchemaGenerator};

use super::guard::{self, Guard, Tokens};
use super::openapi;
use crate::service::{ApiError, Service};
use crate::token::Holder;

pub type Describe = Box<dyn Fn(&mut SchemaGenerator) -> Schema + Send + Sync>;

pub struct Operation {
    pub(super) method: Method,
    pub(super) path: String,
    pub(super) summary: &'static str,
    /// `None` if it needs no token.
    pub(super) needs: Option<Holder>,
    pub(super) takes: Option<Describe>,
    pub(super) status: StatusCode,
    pub(super) media_type: &'static str,
    pub(super) gives: Option<Describe>,
}

macro_rules! methods {
    ($($name:ident => $method:ident),*) => {$(
        pub fn $name(path: &str, summary: &'static str) -> Self {
            Self::new(Method::$method, path, summary)
        }
    )*};
}

impl Operation {
    methods!(get => GET, post => POST, patch => PATCH, delete => DELETE);

    fn new(method: Method, path: &str, summary: &'static str) -> Self {
        Self {
            method,
            path: path.to_owned(),
            summary,
            needs: Some(Holder::Client),
            takes: None,
            status: StatusCode::OK,
            media_type: "application/json",
            gives: None,
        }
    }

    pub fn admin(self) -> Self {
        Self { needs: Some(Holder::Admin), ..self }
    }

    pub fn public(self) -> Self {
        Self { needs: None, ..self }
    }

    pub fn takes<T: JsonSchema + 'static>(self) -> Self {
        Self { takes: Some(Box::new(SchemaGenerator::subschema_for::<T>)), ..self }
    }

    pub fn gives<T: JsonSchema + 'static>(self, status: u16) -> Self {
        let status = StatusCode::from_u16(status).expect("a status has three digits");
        Self { status, gives: Some(Box::new(SchemaGenerator::subschema_for::<T>)), ..self }
    }

    /// For an answer that is not one JSON value.
    pub fn media_type(self, media_type: &'static str) -> Self {
        Self { media_type, ..self }
    }
}

#[derive(Default)]
pub struct Routes {
    router: Router<Arc<Service>>,
    needs: HashMap<String, Option<Holder>>,
    operations: Vec<Operation>,
}

impl Routes {
    pub fn add<T: 'static>(
        &mut self,
        operation: Operation,
        handler: impl Handler<T, Arc<Service>>,
    ) {
        let method = MethodFilter::try_from(operation.method.clone()).expect("a usual method");
        self.route(&operation.path, operation.needs, on(method, handler));
        self.operations.push(operation);
    }

    /// One of the console's static files, which anyone may read.
    pub fn file(&mut self, path: &str, handler: MethodRouter<Arc<Service>>) {
        self.route(path, None, handler);
    }

    fn route(&mut self, path: &str, needs: Option<Holder>, handler: MethodRouter<Arc<Service>>) {
        let strictest = self.needs.entry(path.to_owned()).or_default();
        *strictest = needs.max(*strictest);
        self.router = std::mem::take(&mut self.router).route(path, handler);
    }

    pub(super) fn finish(mut self, tokens: Tokens) -> Router<Arc<Service>> {
        let operations = Arc::new(std::mem::take(&mut self.operations));
        let document = async move || Json(openapi::document(&operations));
        self.add(Operation::get("/openapi.json", "This document"), document);

        let guard = Arc::new(Guard { tokens, needs: self.needs });
        self.router
            .fallback(async || ApiError::not_found("no such path; /openapi.json lists them"))
            .method_not_allowed_fallback(async |method: Method| {
                ApiError::method_not_allowed(format!("this path does not take {method}"))
            })
            .layer(middleware::from_fn_with_state(guard, guard::guard))
    }
}
