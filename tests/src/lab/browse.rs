//! The server's side of the sites under `/browse/`, which are for clicking and typing in.

use std::collections::HashMap;
use std::time::Duration;

use axum::extract::Query;
use axum::http::header;
use axum::response::Html;
use axum::routing::{get, post};
use axum::{Form, Json, Router};
use serde::Deserialize;

const PRODUCTS: [&str; 3] = ["Kettle", "Teapot", "Toaster"];
const MODELS: usize = 12;
const PER_PAGE: usize = 5;
const POSTS: usize = 50;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Listing {
    q: String,
    page: usize,
}

pub(super) fn router() -> Router {
    let attachment = [(header::CONTENT_DISPOSITION, "attachment; filename=report.csv")];
    Router::new()
        .route("/browse/search", get(search))
        .route("/browse/posts", get(posts))
        .route("/browse/order", post(order))
        .route("/browse/report", get((attachment, "a,b\n1,2\n")))
        .route("/browse/rows", get(rows))
        .route("/browse/links", get(links))
}

fn page(title: &str, body: &str) -> Html<String> {
    Html(format!(
        "<!doctype html><meta charset=utf-8><title>{title}</title><main><h1>{title}</h1>{body}</main>"
    ))
}

async fn search(Query(Listing { q, page: number }): Query<Listing>) -> Html<String> {
    let mut body =
        "<form role=search><label>Product <input name=q></label><button>Search</button></form>"
            .to_owned();
    if let Some(product) = PRODUCTS.iter().find(|product| product.eq_ignore_ascii_case(&q)) {
        body += &format!("<p>{MODELS} results, page {}.</p><ol>", number + 1);
        for model in (1..=MODELS).skip(number * PER_PAGE).take(PER_PAGE) {
            body += &format!(
                "<li><a href=/hello.html?{model}>{product} {model}</a> costs {} euros",
                model * 7
            );
        }
        body += "</ol>";
        if (number + 1) * PER_PAGE < MODELS {
            body += &format!("<a href=\"?q={product}&page={}\">Next page</a>", number + 1);
        }
    }
    page("Shop", &body)
}

async fn posts(Query(Listing { page, .. }): Query<Listing>) -> Json<Vec<String>> {
    tokio::time::sleep(Duration::from_millis(150)).await;
    Json((1..=POSTS).skip(page * 10).take(10).map(|number| format!("Post {number}")).collect())
}

async fn order(Form(fields): Form<HashMap<String, String>>) -> Html<String> {
    let mut fields: Vec<_> = fields.iter().map(|(name, value)| format!("{name}={value}")).collect();
    fields.sort();
    page("Order placed", &format!("<p>{}</p>", fields.join("; ").replace('<', "&lt;")))
}

async fn rows() -> Html<String> {
    let rows: String =
        (1..=5000).map(|row| format!("<tr><td>Row {row}<td>{} kg", row * 3)).collect();
    page(
        "Ledger",
        &format!(
            "<table>{rows}</table><button onclick=\"this.after(' Signed')\">Sign the ledger</button>"
        ),
    )
}

async fn links() -> Html<String> {
    let links: String =
        (1..=2000).map(|link| format!("<li><a href=/hello.html?{link}>Entry {link}</a>")).collect();
    let form = "<form method=post action=/browse/order><label>Note <input name=note></label><button>Send</button></form>";
    page("Index", &format!("<ul>{links}</ul>{form}"))
}
