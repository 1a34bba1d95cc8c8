use abg_protocol::{Document, Failure};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, UnixStream};
use tokio_socks::tcp::Socks5Stream;
use url::Url;

use super::*;
use crate::settings::tests::settings;

/// A server that echoes, and a gate that allows it alone.
async fn gate_and_site() -> (Gate, Url) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(async move {
        while let Ok((mut stream, _)) = listener.accept().await {
            tokio::spawn(async move {
                let (mut from, mut to) = stream.split();
                tokio::io::copy(&mut from, &mut to).await
            });
        }
    });
    let settings = settings(&[
        ("ABG_ALLOW_PRIVATE", &address.to_string()),
        ("ABG_ALLOW_HOSTS", "*.test"),
        ("ABG_RESOLVE", "*.test=127.0.0.1"),
    ]);
    (Gate::open(&settings).unwrap(), format!("http://a.test:{}/", address.port()).parse().unwrap())
}

async fn tunnel(gate: &Gate, secret: &str, url: &Url) -> Option<UnixStream> {
    let mut socket = UnixStream::connect(gate.folder().join(SOCKET)).await.unwrap();
    socket.write_all(secret.as_bytes()).await.unwrap();
    let target = (url.host_str().unwrap(), url.port().unwrap());
    Socks5Stream::connect_with_socket(socket, target).await.ok().map(Socks5Stream::into_inner)
}

async fn echoes(stream: &mut UnixStream) -> bool {
    stream.write_u8(7).await.is_ok() && stream.read_u8().await.is_ok_and(|byte| byte == 7)
}

#[tokio::test]
async fn a_ticket_works_from_its_opening_to_its_end() {
    let (gate, url) = gate_and_site().await;
    let ticket = gate.issue();
    let secret = ticket.secret().to_owned();
    assert!(tunnel(&gate, &secret, &url).await.is_none());

    ticket.open(Access::to(&url));
    assert!(tunnel(&gate, &crate::random::id(), &url).await.is_none());
    let mut stream = tunnel(&gate, &secret, &url).await.unwrap();
    assert!(echoes(&mut stream).await);

    drop(ticket);
    assert!(!echoes(&mut stream).await);
    assert!(tunnel(&gate, &secret, &url).await.is_none());
}

#[tokio::test]
async fn a_ticket_may_come_late() {
    let (gate, url) = gate_and_site().await;
    let ticket = gate.issue();
    ticket.open(Access::to(&url));
    let (first, rest) = ticket.secret().split_at(1);
    let mut socket = UnixStream::connect(gate.folder().join(SOCKET)).await.unwrap();
    socket.write_all(first.as_bytes()).await.unwrap();
    tokio::time::sleep(2 * door::NEW_TIME).await;
    socket.write_all(rest.as_bytes()).await.unwrap();
    Socks5Stream::connect_with_socket(socket, ("a.test", url.port().unwrap())).await.unwrap();
}

#[tokio::test]
async fn a_tunnel_outlives_its_job_only_under_the_same_rights() {
    let (gate, url) = gate_and_site().await;
    let ticket = gate.issue();
    ticket.open(Access::to(&url));
    let mut stream = tunnel(&gate, ticket.secret(), &url).await.unwrap();
    ticket.open(Access::to(&url.join("/next").unwrap()));
    assert!(echoes(&mut stream).await);

    ticket.open(Access::to(&"http://elsewhere.invalid/".parse().unwrap()));
    assert!(!echoes(&mut stream).await);
    assert!(tunnel(&gate, ticket.secret(), &url).await.is_none());
    assert_eq!(gate.refusals().address_denied, 1);
}

#[tokio::test]
async fn a_confined_ticket_reaches_its_hosts_alone_and_says_so() {
    let (gate, url) = gate_and_site().await;
    let mut other = url.clone();
    other.set_host(Some("b.test")).unwrap();
    let ticket = gate.issue();
    ticket.open(Access::to(&url).confined_to(vec!["a.test".parse().unwrap()]));
    assert!(tunnel(&gate, ticket.secret(), &url).await.is_some());
    assert!(tunnel(&gate, ticket.secret(), &other).await.is_none());

    let seen = |url: &Url| {
        Failure::new(Reason::ConnectionFailed, "").at(Document::unanswered(url.clone()))
    };
    assert_eq!(ticket.explain(seen(&other)).reason, Reason::HostDenied);
    assert_eq!(ticket.explain(seen(&url)).reason, Reason::ConnectionFailed);
}

#[tokio::test]
async fn a_job_cannot_move_more_than_its_bytes() {
    let (gate, url) = gate_and_site().await;
    let ticket = gate.issue();
    ticket.open(Access::to(&url));
    let mut stream = tunnel(&gate, ticket.secret(), &url).await.unwrap();
    gate.shared
        .grant(ticket.secret().as_bytes())
        .unwrap()
        .spend(gate.shared.bytes_per_job as usize - 3);
    assert!(echoes(&mut stream).await);
    assert!(!echoes(&mut stream).await);
    assert_eq!(ticket.explain(Failure::new(Reason::ConnectionFailed, "")).reason, Reason::TooLarge);

    ticket.open(Access::to(&url));
    assert!(echoes(&mut tunnel(&gate, ticket.secret(), &url).await.unwrap()).await);
}

#[tokio::test]
async fn the_requested_host_keeps_its_first_answer() {
    let (gate, url) = gate_and_site().await;
    let access = Access::to(&url);
    // The resolver would now say 127.0.0.1, which is listed; it first said its neighbour.
    access.site.addresses.set(Ok(vec!["127.0.0.2".parse().unwrap()])).unwrap();
    let ticket = gate.issue();
    ticket.open(access);
    assert!(tunnel(&gate, ticket.secret(), &url).await.is_none());
    assert!(
        ticket.explain(Failure::new(Reason::ConnectionFailed, "")).evidence.contains("127.0.0.2")
    );
}

#[tokio::test]
async fn a_lookup_that_failed_is_made_again_for_the_next_job() {
    let (gate, url) = gate_and_site().await;
    let (ticket, unlucky) = (gate.issue(), Access::to(&url));
    unlucky.site.addresses.set(Err(Failure::new(Reason::DnsFailed, ""))).unwrap();
    ticket.open(unlucky);
    assert!(tunnel(&gate, ticket.secret(), &url).await.is_none());
    ticket.open(Access::to(&url));
    assert!(tunnel(&gate, ticket.secret(), &url).await.is_some());
}

#[tokio::test]
async fn the_folder_is_private_and_goes_with_the_gate() {
    use std::os::unix::fs::MetadataExt;
    let (gate, _) = gate_and_site().await;
    let parent = gate.folder().parent().unwrap().to_owned();
    assert_eq!(parent.metadata().unwrap().mode() & 0o777, 0o700);
    drop(gate);
    assert!(!parent.exists());
}
