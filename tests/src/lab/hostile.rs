//! Servers that never finish, or send far more than they seem to.
//!
//! | Path under `/hostile/` | Answer |
//! |---|---|
//! | `silent` | none |
//! | `drip` | one byte a second, for ever |
//! | `endless` | as much as the client takes |
//! | `cut` | half of a page, then the connection breaks |
//! | `bomb/gzip`, `bomb/br` | at most 2 MB that inflate to 2 GiB |

use std::io::{self, Write};
use std::sync::LazyLock;
use std::time::Duration;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::http::header;
use axum::response::{Html, IntoResponse};
use axum::routing::get;
use flate2::{Compression, Crc, write::GzEncoder};
use futures_util::{Stream, StreamExt, stream};

use super::page;

/// A bomb is one block, compressed once and repeated, which takes no time to build.
const BLOCK_BYTES: usize = 1 << 20;
const BLOCKS: usize = 2048;

pub(super) fn router() -> Router {
    let bomb = |coding: &'static str, body: &'static LazyLock<Bytes>| {
        get(move || async move { ([(header::CONTENT_ENCODING, coding)], Html(Bytes::clone(body))) })
    };
    Router::new()
        .route("/hostile/silent", get(std::future::pending::<()>))
        .route("/hostile/drip", get(drip))
        .route("/hostile/endless", get(endless))
        .route("/hostile/cut", get(cut))
        .route("/hostile/bomb/gzip", bomb("gzip", &GZIP_BOMB))
        .route("/hostile/bomb/br", bomb("br", &BROTLI_BOMB))
}

fn html(chunks: impl Stream<Item = io::Result<Bytes>> + Send + 'static) -> Html<Body> {
    Html(Body::from_stream(chunks))
}

async fn drip() -> impl IntoResponse {
    html(stream::repeat(()).then(|()| async {
        tokio::time::sleep(Duration::from_secs(1)).await;
        Ok(Bytes::from_static(b" "))
    }))
}

async fn endless() -> impl IntoResponse {
    let chunk = Bytes::from("<p>There is always more.</p>\n".repeat(2000));
    html(stream::repeat(chunk).map(Ok))
}

async fn cut() -> impl IntoResponse {
    let half = stream::iter([Ok(Bytes::from(page("The first half.").0))]);
    html(half.chain(stream::once(async {
        // Otherwise the break overtakes the first half, which is still in the server's buffer.
        tokio::time::sleep(Duration::from_millis(50)).await;
        Err(io::ErrorKind::ConnectionReset.into())
    })))
}

/// The start of a compressed stream of [`BLOCKS`] blocks. A flush ends on a byte boundary, and the
/// second block only copies from the first, so its bytes are valid any number of times.
fn repeated<W: Write>(mut encoder: W, output: impl Fn(&W) -> &Vec<u8>) -> Vec<u8> {
    let mut add_block = || {
        encoder.write_all(&vec![b'A'; BLOCK_BYTES]).and_then(|()| encoder.flush()).unwrap();
        output(&encoder).clone()
    };
    let (first, both) = (add_block(), add_block());
    let rest = both[first.len()..].repeat(BLOCKS - 1);
    [first, rest].concat()
}

static GZIP_BOMB: LazyLock<Bytes> = LazyLock::new(|| {
    const LAST_BLOCK: [u8; 2] = [3, 0];
    let (mut block, mut all) = (Crc::new(), Crc::new());
    block.update(&vec![b'A'; BLOCK_BYTES]);
    (0..BLOCKS).for_each(|_| all.combine(&block));
    let start = repeated(GzEncoder::new(Vec::new(), Compression::best()), GzEncoder::get_ref);
    [&start[..], &LAST_BLOCK, &all.sum().to_le_bytes(), &all.amount().to_le_bytes()].concat().into()
});

static BROTLI_BOMB: LazyLock<Bytes> = LazyLock::new(|| {
    const LAST_BLOCK: [u8; 1] = [3];
    let encoder = brotli::CompressorWriter::new(Vec::new(), 4096, 2, 22);
    [&repeated(encoder, brotli::CompressorWriter::get_ref)[..], &LAST_BLOCK].concat().into()
});
