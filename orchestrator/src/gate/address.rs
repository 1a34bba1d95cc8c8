//! Which addresses and ports belong to the public web.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::path::Path;

use ipnet::{Ipv4Net, Ipv6Net};

const fn v4(a: u8, b: u8, c: u8, bits: u8) -> Ipv4Net {
    Ipv4Net::new_assert(Ipv4Addr::new(a, b, c, 0), bits)
}

const fn v6(a: u16, b: u16, bits: u8) -> Ipv6Net {
    Ipv6Net::new_assert(Ipv6Addr::new(a, b, 0, 0, 0, 0, 0, 0), bits)
}

/// IANA's special-purpose registry, multicast, and one public address that is not the web.
const SPECIAL_V4: [(Ipv4Net, &str); 16] = [
    (v4(0, 0, 0, 8), "an unspecified"),
    (v4(10, 0, 0, 8), "a private"),
    (v4(100, 64, 0, 10), "a carrier-grade NAT"),
    (v4(127, 0, 0, 8), "a loopback"),
    (Ipv4Net::new_assert(Ipv4Addr::new(168, 63, 129, 16), 32), "a cloud platform's internal"),
    (v4(169, 254, 0, 16), "a link-local"),
    (v4(172, 16, 0, 12), "a private"),
    (v4(192, 0, 0, 24), "a reserved"),
    (v4(192, 0, 2, 24), "a documentation"),
    (v4(192, 88, 99, 24), "a 6to4 relay"),
    (v4(192, 168, 0, 16), "a private"),
    (v4(198, 18, 0, 15), "a benchmarking (fake-IP)"),
    (v4(198, 51, 100, 24), "a documentation"),
    (v4(203, 0, 113, 24), "a documentation"),
    (v4(224, 0, 0, 4), "a multicast"),
    (v4(240, 0, 0, 4), "a reserved"),
];

/// Anything outside [`GLOBAL_V6`] is special too; the last rows only give it a better name.
const SPECIAL_V6: [(Ipv6Net, &str); 8] = [
    (v6(0x2001, 0, 23), "a Teredo or reserved"),
    (v6(0x2001, 0xdb8, 32), "a documentation"),
    (v6(0x2002, 0, 16), "a 6to4"),
    (v6(0x3fff, 0, 20), "a documentation"),
    (Ipv6Net::new_assert(Ipv6Addr::LOCALHOST, 128), "a loopback"),
    (v6(0xfc00, 0, 7), "a private"),
    (v6(0xfe80, 0, 10), "a link-local"),
    (v6(0xff00, 0, 8), "a multicast"),
];
const GLOBAL_V6: Ipv6Net = v6(0x2000, 0, 3);

/// On an IPv6-only network every IPv4 site is in here, so it is judged by the address inside.
const NAT64: Ipv6Net = v6(0x64, 0xff9b, 96);

/// The Fetch standard's bad ports: other protocols, whose servers might take a request for orders.
const BAD_PORTS: [u16; 83] = [
    0, 1, 7, 9, 11, 13, 15, 17, 19, 20, 21, 22, 23, 25, 37, 42, 43, 53, 69, 77, 79, 87, 95, 101,
    102, 103, 104, 109, 110, 111, 113, 115, 117, 119, 123, 135, 137, 139, 143, 161, 179, 389, 427,
    465, 512, 513, 514, 515, 526, 530, 531, 532, 540, 548, 554, 556, 563, 587, 601, 636, 989, 990,
    993, 995, 1719, 1720, 1723, 2049, 3659, 4045, 4190, 5060, 5061, 6000, 6566, 6665, 6666, 6667,
    6668, 6669, 6679, 6697, 10080,
];

/// Where `compose.yaml` mounts the host's `/proc/1/net`. The kernel keeps its files current.
const HOST_NET_DIRECTORY: &str = "/run/abg-host-net";

/// What kind of address this is, with its article, unless it is a public one.
pub fn special_kind(address: IpAddr) -> Option<&'static str> {
    match address.to_canonical() {
        IpAddr::V4(v4) => SPECIAL_V4.iter().find(|(net, _)| net.contains(&v4)).map(|row| row.1),
        IpAddr::V6(v6) if NAT64.contains(&v6) => {
            special_kind(Ipv4Addr::from_bits(v6.to_bits() as u32).into())
        }
        IpAddr::V6(v6) => {
            let named = SPECIAL_V6.iter().find(|(net, _)| net.contains(&v6)).map(|row| row.1);
            named.or((!GLOBAL_V6.contains(&v6)).then_some("a reserved"))
        }
    }
}

pub fn is_bad_port(port: u16) -> bool {
    BAD_PORTS.contains(&port)
}

/// The addresses of this machine's interfaces, which may be public ones. In a container, they include
/// those of its host.
pub fn own_addresses() -> io::Result<Vec<IpAddr>> {
    let addresses = nix::ifaddrs::getifaddrs()?.filter_map(|interface| {
        let address = interface.address?;
        let v4 = address.as_sockaddr_in().map(|v4| v4.ip().into());
        v4.or_else(|| address.as_sockaddr_in6().map(|v6| v6.ip().into()))
    });
    let (routes, ipv6_interfaces) = (read_host_table("fib_trie")?, read_host_table("if_inet6")?);
    let host_ipv4 = parse_local_routes(&routes).map(IpAddr::from);
    let host_ipv6 = parse_ipv6_interfaces(&ipv6_interfaces).map(IpAddr::from);
    Ok(addresses.chain(host_ipv4).chain(host_ipv6).collect())
}

/// Returns an empty table outside Compose, and for `if_inet6` on a host without IPv6.
fn read_host_table(file_name: &str) -> io::Result<String> {
    match std::fs::read(Path::new(HOST_NET_DIRECTORY).join(file_name)) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(String::new()),
        bytes => bytes.map(String::from_utf8_lossy_owned),
    }
}

/// In `fib_trie`, a line `|-- ADDRESS` is followed by a line for each route to that address.
fn parse_local_routes(fib_trie: &str) -> impl Iterator<Item = Ipv4Addr> {
    let mut address = None;
    fib_trie.lines().map(str::trim).filter_map(move |line| {
        if let Some(text) = line.strip_prefix("|-- ") {
            address = text.parse().ok();
        }
        address.filter(|_| line.ends_with(" LOCAL"))
    })
}

/// Each line of `if_inet6` starts with an address as 32 hexadecimal digits.
fn parse_ipv6_interfaces(if_inet6: &str) -> impl Iterator<Item = Ipv6Addr> {
    let addresses = if_inet6.lines().filter_map(|line| line.split(' ').next());
    addresses.filter_map(|digits| u128::from_str_radix(digits, 16).ok()).map(Ipv6Addr::from_bits)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_only_local_routes() {
        let fib_trie = "Main:\n  +-- 0.0.0.0/0 3 0 4\n     |-- 0.0.0.0\n        /0 universe UNICAST\n\
            |-- 198.51.100.0\n  /24 link UNICAST\n  |-- 198.51.100.7\n  /32 link UNICAST\n  \
            /32 host LOCAL\n  |-- 198.51.100.255\n  /32 link BROADCAST\n";
        assert_eq!(Vec::from_iter(parse_local_routes(fib_trie)), [Ipv4Addr::new(198, 51, 100, 7)]);
    }

    #[test]
    fn parses_ipv6_interfaces() {
        let if_inet6 = "20010db8000000000000000000000007 02 40 00 80     eth0\n";
        let expected: Ipv6Addr = "2001:db8::7".parse().unwrap();
        assert_eq!(Vec::from_iter(parse_ipv6_interfaces(if_inet6)), [expected]);
    }

    /// The input is arbitrary text around valid entries, and its first bytes are their addresses.
    #[test]
    fn fuzz_host_addresses() {
        abg_fuzz::run("host_addresses", |input| {
            let text = String::from_utf8_lossy(input);
            let bits = input.iter().take(16).fold(0, |bits, &byte| bits << 8 | u128::from(byte));

            let ipv4 = Ipv4Addr::from_bits(bits as u32);
            let parse = |table: &str| Vec::from_iter(parse_local_routes(table));
            let (local, unicast) = ("/32 host LOCAL", "/32 link UNICAST");
            let expected = parse(&text);
            assert_eq!(parse(&format!("{text}\n  |-- {ipv4}\n     {unicast}\n")), expected);
            let table = format!("{text}\n  |-- {ipv4}\n     {unicast}\n     {local}\n");
            assert_eq!(parse(&table), [expected, vec![ipv4]].concat());

            let parse = |table: &str| Vec::from_iter(parse_ipv6_interfaces(table));
            let expected = [vec![Ipv6Addr::from_bits(bits)], parse(&text)].concat();
            assert_eq!(parse(&format!("{bits:032x} 02 40 00 80     eth0\n{text}")), expected);
        });
    }

    #[test]
    fn each_edge_has_a_public_and_a_special_side() {
        let edges = [
            ("1.0.0.0", "0.255.255.255"),
            ("9.255.255.255", "10.0.0.0"),
            ("11.0.0.0", "10.255.255.255"),
            ("100.63.255.255", "100.64.0.0"),
            ("100.128.0.0", "100.127.255.255"),
            ("128.0.0.0", "127.255.255.255"),
            ("169.253.255.255", "169.254.0.0"),
            ("172.15.255.255", "172.16.0.0"),
            ("172.32.0.0", "172.31.255.255"),
            ("192.169.0.0", "192.168.255.255"),
            ("198.17.255.255", "198.18.0.0"),
            ("198.20.0.0", "198.19.255.255"),
            ("223.255.255.255", "224.0.0.0"),
            ("2000::", "1fff::"),
            ("2001:200::", "2001:1ff::"),
            ("2003::", "2002:7f00:1::"),
            ("3ffe::", "4000::"),
            ("::ffff:8.8.8.8", "::ffff:10.0.0.1"),
            ("64:ff9b::8.8.8.8", "64:ff9b::127.0.0.1"),
            ("64:ff9b::8.8.8.8", "64:ff9b:1::8.8.8.8"),
        ];
        for (public, special) in edges {
            assert_eq!(special_kind(public.parse().unwrap()), None, "{public}");
            assert!(special_kind(special.parse().unwrap()).is_some(), "{special}");
        }
    }
}
