//! On the wire, `http` looks like the installed Chromium, which `stealth` drives.

use std::collections::BTreeMap;
use std::io;

use abg_tests::Lab;
use abg_tests::lab::{HOST, Seen, tls};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc;

/// What stands for any of the random values of RFC 8701, of which only the places count.
const GREASE: u16 = 0x0a0a;

/// The known differences. Chromium 156 sends these, and the TLS library cannot: the trust anchors
/// extension, and among the signature algorithms a GREASE value and the three ML-DSA ones.
const UNSENT_EXTENSIONS: [u16; 1] = [0xca34];
const UNSENT_SIGNATURES: [u16; 4] = [GREASE, 0x0904, 0x0905, 0x0906];

/// A redirect, so that the second request carries cookies.
const PATH: &str = "/redirect?to=/cookies&cookie=a%3D1&cookie=b%3D2";

/// What a client sent on one connection.
#[derive(Default)]
struct Capture {
    client_hello: Vec<u8>,
    /// After decryption.
    stream: Vec<u8>,
}

struct Observed {
    /// The connection that asked for the page.
    first: Capture,
    /// The request after the redirect.
    second: Seen,
}

/// What Chromium sends, and what `http` sends when it has the same User-Agent, as it does when it
/// replays a clearance.
fn chromium_and_ours(alpn: Option<&'static str>) -> [Observed; 2] {
    let chromium = observe(alpn, &["--mode", "stealth"]);
    let user_agent = chromium.second.header("user-agent").unwrap();
    let ours = observe(alpn, &["--mode", "http", "--browser-user-agent", user_agent]);
    [chromium, ours]
}

/// Fetches through a tap in front of the lab, which ends TLS with `alpn` if there is one.
fn observe(alpn: Option<&'static str>, flags: &[&str]) -> Observed {
    let lab = Lab::start();
    let listener = lab.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    let address = listener.local_addr().unwrap();
    let (sender, mut captures) = mpsc::unbounded_channel();
    let lab_port = lab.ports.http;
    lab.spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            let sender = sender.clone();
            tokio::spawn(async move {
                let mut capture = Capture::default();
                // A client that leaves without a goodbye is no fault here.
                tap(client, alpn, lab_port, &mut capture).await.ok();
                sender.send(capture).ok();
            });
        }
    });

    let scheme = if alpn.is_some() { "https" } else { "http" };
    let abg = lab.abg().env("ABG_ALLOW_PRIVATE", address.to_string());
    let url = format!("{scheme}://{HOST}:{}{PATH}", address.port());
    let result = abg.fetch(&url, &[flags, &["--budget-ms", "90000"]].concat());
    assert!(result.ok(), "{result}");

    let capture = std::iter::from_fn(|| captures.blocking_recv()).find(|capture| match alpn {
        Some("h2") => frames(&capture.stream).any(|frame| frame.kind == HEADERS),
        _ => capture.stream.starts_with(b"GET /redirect"),
    });
    Observed { first: capture.unwrap(), second: lab.requests_to("/cookies").remove(0) }
}

async fn tap(
    client: TcpStream,
    alpn: Option<&str>,
    lab_port: u16,
    capture: &mut Capture,
) -> io::Result<()> {
    let Some(alpn) = alpn else { return relay(client, lab_port, &mut capture.stream).await };
    let (mut input, output) = client.into_split();
    let mut head = [0; 5];
    input.read_exact(&mut head).await?;
    capture.client_hello.resize(number(&head[3..]), 0);
    input.read_exact(&mut capture.client_hello).await?;
    let replay = io::Cursor::new([&head, &capture.client_hello[..]].concat()).chain(input);
    let client = tls::acceptor(&[alpn]).accept(tokio::io::join(replay, output)).await?;
    relay(client, lab_port, &mut capture.stream).await
}

async fn relay(
    client: impl AsyncRead + AsyncWrite,
    lab_port: u16,
    record: &mut Vec<u8>,
) -> io::Result<()> {
    let (mut from_client, mut to_client) = tokio::io::split(client);
    let (mut from_lab, mut to_lab) =
        TcpStream::connect(("127.0.0.1", lab_port)).await?.into_split();
    let upward = async {
        loop {
            let start = record.len();
            if from_client.read_buf(record).await? == 0 {
                return Ok(());
            }
            to_lab.write_all(&record[start..]).await?;
        }
    };
    tokio::select! {
        ended = upward => ended,
        ended = tokio::io::copy(&mut from_lab, &mut to_client) => ended.map(drop),
    }
}

impl Observed {
    /// Without Host, whose port differs from tap to tap.
    fn headers(&self) -> Vec<(&str, &str)> {
        let headers = self.second.headers.iter().filter(|(name, _)| *name != "host");
        headers.map(|(name, value)| (name.as_str(), value.to_str().unwrap())).collect()
    }

    /// HTTP/1.1 also shows how each name is spelled.
    fn http1_names(&self) -> Vec<&str> {
        let lines = str::from_utf8(&self.first.stream).unwrap().lines();
        lines.skip(1).map_while(|line| Some(line.split_once(':')?.0)).collect()
    }
}

fn number(bytes: &[u8]) -> usize {
    bytes.iter().fold(0, |number, &byte| number << 8 | usize::from(byte))
}

fn take<'a>(bytes: &mut &'a [u8], count: usize) -> &'a [u8] {
    bytes.split_off(..count).unwrap()
}

/// Takes a field that starts with its own length, `width` bytes wide.
fn field<'a>(bytes: &mut &'a [u8], width: usize) -> &'a [u8] {
    let length = number(take(bytes, width));
    take(bytes, length)
}

fn codes(bytes: &[u8]) -> Vec<u16> {
    let codes = bytes.chunks(2).map(|pair| number(pair) as u16);
    codes.map(|code| if code & 0x0f0f == GREASE { GREASE } else { code }).collect()
}

/// The cipher suites, and the extensions, sorted because Chromium shuffles them (RFC 8446, 4.1.2).
fn client_hello(mut hello: &[u8]) -> (Vec<u16>, BTreeMap<u16, Vec<u16>>) {
    const SIGNATURES: u16 = 13;
    const GROUPS: u16 = 10;
    const VERSIONS: u16 = 43;
    const KEY_SHARES: u16 = 51;
    const ENCRYPTED_HELLO: u16 = 0xfe0d;
    let hello = &mut hello;
    let (_up_to_random, _session) = (take(hello, 38), field(hello, 1));
    let (ciphers, _compression) = (codes(field(hello, 2)), field(hello, 1));
    let (mut rest, mut extensions) = (field(hello, 2), BTreeMap::new());
    while !rest.is_empty() {
        let kind = codes(take(&mut rest, 2))[0];
        let mut data = field(&mut rest, 2);
        let mut values = match kind {
            SIGNATURES | GROUPS => codes(field(&mut data, 2)),
            VERSIONS => codes(field(&mut data, 1)),
            KEY_SHARES => {
                let mut shares = field(&mut data, 2);
                let group = || {
                    let group = codes(shares.split_off(..2)?)[0];
                    field(&mut shares, 2);
                    Some(group)
                };
                std::iter::from_fn(group).collect()
            }
            GREASE | ENCRYPTED_HELLO => Vec::new(),
            _ => codes(data),
        };
        values.retain(|value| kind != SIGNATURES || !UNSENT_SIGNATURES.contains(value));
        extensions.insert(kind, values);
    }
    extensions.retain(|kind, _| !UNSENT_EXTENSIONS.contains(kind));
    (ciphers, extensions)
}

const HEADERS: u8 = 1;

#[derive(Debug, PartialEq)]
struct Frame {
    kind: u8,
    flags: u8,
    stream: usize,
    payload: Vec<u8>,
}

fn frames(stream: &[u8]) -> impl Iterator<Item = Frame> {
    let mut rest = stream.strip_prefix(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n").unwrap_or_default();
    std::iter::from_fn(move || {
        let head = rest.split_off(..9)?;
        let payload = rest.split_off(..number(&head[..3]))?.to_vec();
        Some(Frame { kind: head[3], flags: head[4], stream: number(&head[5..]), payload })
    })
}

/// The frames up to the first request. Of that, the priority and the order of the pseudo-headers
/// are kept, each as its place in HPACK's static table (RFC 7541).
fn opening(stream: &[u8]) -> Vec<Frame> {
    let is_acknowledgement = |frame: &Frame| frame.payload.is_empty();
    let mut frames: Vec<_> = frames(stream).filter(|frame| !is_acknowledgement(frame)).collect();
    frames.truncate(frames.iter().position(|frame| frame.kind == HEADERS).unwrap() + 1);
    let request = frames.last_mut().unwrap();
    let mut block = &request.payload[..];
    let mut kept = take(&mut block, 5).to_vec();
    for _ in 0..4 {
        let first = take(&mut block, 1)[0];
        kept.push(first & 0x0f);
        if first & 0x80 == 0 {
            let length = take(&mut block, 1)[0] & 0x7f;
            take(&mut block, length.into());
        }
    }
    request.payload = kept;
    frames
}

#[test]
fn over_http2() {
    let [chromium, ours] = chromium_and_ours(Some("h2"));
    assert_eq!(ours.headers(), chromium.headers());
    assert_eq!(opening(&ours.first.stream), opening(&chromium.first.stream));
    assert_eq!(client_hello(&ours.first.client_hello), client_hello(&chromium.first.client_hello));
}

#[test]
fn over_http1_with_and_without_tls() {
    for alpn in [Some("http/1.1"), None] {
        let [chromium, ours] = chromium_and_ours(alpn);
        assert_eq!(ours.headers(), chromium.headers());
        assert_eq!(ours.http1_names(), chromium.http1_names());
    }
}

#[test]
fn other_browsers_user_agents_bring_their_own_handshakes() {
    const RECORD_SIZE_LIMIT: u16 = 28;
    const APPLICATION_SETTINGS: u16 = 17613;
    for (user_agent, is_firefox) in [
        ("Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0", true),
        ("Mozilla/5.0 (Macintosh) AppleWebKit/605.1.15 Version/26.0 Safari/605.1.15", false),
    ] {
        let ours = observe(Some("h2"), &["--mode", "http", "--browser-user-agent", user_agent]);
        let (ciphers, extensions) = client_hello(&ours.first.client_hello);
        assert!(!extensions.contains_key(&APPLICATION_SETTINGS), "only Chrome sends these");
        assert_eq!(extensions.contains_key(&RECORD_SIZE_LIMIT), is_firefox);
        assert_eq!(ciphers.contains(&GREASE), !is_firefox);
        assert_eq!(ours.second.header("sec-ch-ua"), None);
    }
}
