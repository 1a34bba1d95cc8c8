//! Infers the scheme of a URL that was typed without one.

use std::net::Ipv4Addr;

use crate::gate::Host;

/// Suffixes of names that no public authority issues certificates for.
const LOCAL_SUFFIXES: [&str; 5] = [".localhost", ".local", ".internal", ".lan", ".home.arpa"];
/// Top-level domains that RFC 6761 reserves, and that the Public Suffix List therefore lacks.
const RESERVED_SUFFIXES: [&str; 3] = [".test", ".example", ".invalid"];
/// URI schemes that a number can follow, as in `tel:112`.
const NUMERIC_SCHEMES: [&str; 8] =
    ["tel", "sms", "fax", "callto", "sip", "javascript", "http", "https"];
/// A lower number after a name is more often a line number or a count than a web server's port.
const MIN_WEB_PORT: u16 = 80;

/// Returns `text` with a scheme if it is only `NAME:PORT`. Labels such as `sku:1234` have that form
/// too, so this applies only to text that was supplied as a URL.
pub fn add_scheme_to_authority(text: &str) -> Option<String> {
    let (name, port) = text.split_once(':')?;
    let is_scheme = NUMERIC_SCHEMES.iter().any(|scheme| scheme.eq_ignore_ascii_case(name));
    if is_scheme || port.parse::<u16>().ok()? < MIN_WEB_PORT {
        return None;
    }
    add_missing_scheme(&format!("{text}/"))
}

/// Returns `text` with a scheme, if it has none and starts with something that can only be a host.
/// Words, numbers, file names, email addresses and other schemes give `None`.
pub fn add_missing_scheme(text: &str) -> Option<String> {
    let text = text.trim_prefix("//");
    let (authority, path) = text.split_at(text.find(['/', '?', '#']).unwrap_or(text.len()));
    let (host, port) = match authority.rsplit_once(':').filter(|_| !authority.ends_with(']')) {
        Some((host, port)) => (host, Some(port.parse::<u16>().ok()?)),
        None => (authority, None),
    };
    let default_scheme = match host.parse().ok()? {
        // A URL parser also reads `7` and `1.5` as addresses.
        Host::Address(_) if !host.starts_with('[') && host.parse::<Ipv4Addr>().is_err() => None,
        Host::Address(_) => Some("http"),
        Host::Name(name) => get_default_scheme(&name, port.is_some() && path.starts_with('/')),
    }?;
    let scheme = match port {
        Some(80) => "http",
        Some(443 | 8443) => "https",
        _ => default_scheme,
    };
    (!text.contains(char::is_whitespace)).then(|| format!("{scheme}://{text}"))
}

/// A name with no known top-level domain needs both a port and a path, which distinguish
/// `grafana:3000/` from `tel:112`, and `wiki.corp:8080/` from `notes.txt:12`.
fn get_default_scheme(name: &str, has_port_and_path: bool) -> Option<&'static str> {
    let is_label = |label: &str| {
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
        !label.is_empty() && !label.starts_with('-') && label.bytes().all(is_allowed)
    };
    let has_suffix = |suffixes: &[&str]| suffixes.iter().any(|suffix| name.ends_with(suffix));
    let is_public = || psl::suffix(name.as_bytes()).is_some_and(|suffix| suffix.is_known());
    if !name.split('.').all(is_label) {
        None
    } else if name == "localhost" || has_suffix(&LOCAL_SUFFIXES) {
        Some("http")
    } else if !name.contains('.') {
        has_port_and_path.then_some("http")
    } else {
        (has_port_and_path || has_suffix(&RESERVED_SUFFIXES) || is_public()).then_some("https")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn infers_https_for_public_names() {
        for text in [
            "example.com",
            "WWW.Example.co.uk./a?next=http://b.test/#c",
            "example.com?mail=a@b.test",
            "example.com:8080",
            "münchen.de/ä",
            "gov.uk",
            "site.test",
            "wiki.corp:8080/",
            "10.0.0.1:443",
        ] {
            assert_eq!(add_missing_scheme(text), Some(format!("https://{text}")));
        }
        assert_eq!(add_missing_scheme("//example.com/a").unwrap(), "https://example.com/a");
    }

    #[test]
    fn infers_http_for_local_names_and_addresses() {
        for text in [
            "localhost",
            "localhost:3000/a",
            "app.localhost",
            "printer.local",
            "host.docker.internal:8000",
            "grafana:3000/",
            "127.0.0.1:8080/a",
            "[::1]",
            "[::1]:8080",
            "example.com:80",
        ] {
            assert_eq!(add_missing_scheme(text), Some(format!("http://{text}")));
        }
    }

    #[test]
    fn infers_a_scheme_for_a_name_and_a_port() {
        assert_eq!(add_scheme_to_authority("grafana:3000").unwrap(), "http://grafana:3000/");
        assert_eq!(add_scheme_to_authority("wiki.corp:8443").unwrap(), "https://wiki.corp:8443/");
        for text in ["tel:112", "http:8080", "notes.txt:12", "12:300", "grafana", "grafana:70000"] {
            assert_eq!(add_scheme_to_authority(text), None, "{text}");
        }
    }

    #[test]
    fn infers_nothing_for_other_text() {
        let texts = "|fetc|com|n/a|N.A.|7|1.5|1.2.3|12:30|12:30/1|urls.txt|notes.txt:12|./a.com|\
            /docs/a.html|ada@example.com|mailto:ada@example.com|tel:112|javascript:1|C:\\a.com|\
            ftp://example.com|htps://example.com|https:/example.com|http//example.com|\
            example.com:x|example.com,Acme|example.com is down|a.com/x b.com/y|*.example.com|\
            .com|-x.com|#N/A";
        for text in texts.split('|') {
            assert_eq!(add_missing_scheme(text), None, "{text}");
        }
    }
}
