//! Whatever a container sends as its handshake.

use futures_util::FutureExt;

use super::host::Host;
use super::http_request;
use super::socks::read_request;

#[test]
fn fuzz_gate_handshake() {
    abg_fuzz::run("gate_handshake", |sent| {
        let mut unread = sent;
        let http = http_request::read_request(&mut unread).now_or_never().expect("no byte is late");
        if let Ok((_, to)) = http {
            assert!(sent[..sent.len() - unread.len()].ends_with(b"\r\n\r\n"));
            assert_eq!(to.host.to_string().parse(), Ok(to.host));
        }

        let mut client = tokio::io::join(sent, Vec::new());
        let request = read_request(&mut client).now_or_never().expect("all bytes are there");
        let (unread, answered) = client.into_inner();
        assert!(matches!(answered[..], [] | [5, 0]), "only the choice of method is sent");
        let Ok(to) = request else { return };

        let request = &sent[2 + usize::from(sent[1])..];
        let address_bytes = match request[3] {
            1 => 4,
            4 => 16,
            _ => 1 + usize::from(request[4]),
        };
        let (port, tunnelled) = request[4 + address_bytes..].split_first_chunk().unwrap();
        assert_eq!((to.port, unread), (u16::from_be_bytes(*port), tunnelled));

        // A resolver or a proxy gets this spelling, and must read it as the policy did.
        assert_eq!(to.host.to_string().parse().as_ref(), Ok(&to.host));
        if let Host::Name(name) = &to.host {
            let is_plain = |it: char| it.is_ascii_graphic() && !":/@%".contains(it);
            assert!(name.chars().all(is_plain) && *name == name.to_lowercase(), "{name:?}");
        }
    });
}

#[test]
fn the_full_stops_of_other_scripts_make_no_name_of_an_address() {
    assert_eq!("192.0.2.1。。".parse(), Ok(Host::Address([192, 0, 2, 1].into())));
    assert_eq!("A．test。".parse(), Ok(Host::Name("a.test".to_owned())));
    assert!("。".parse::<Host>().is_err());
}
