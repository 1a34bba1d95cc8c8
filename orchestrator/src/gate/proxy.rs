//! Opening a tunnel through an operator's proxy. Its password goes no further than this file.

use std::io;
use std::str::FromStr;

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use sha2::{Digest, Sha256};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::pki_types::ServerName;
use tokio_socks::TargetAddr;
use tokio_socks::tcp::Socks5Stream;
use url::Url;

use super::host::{Destination, Host};

/// The most that a proxy may say in answer to CONNECT.
const MAX_REPLY_BYTES: usize = 16 << 10;

pub trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Duplex for T {}
pub type Stream = Box<dyn Duplex>;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Scheme {
    Http,
    Https,
    Socks5,
}

#[derive(Clone, PartialEq, Eq)]
pub struct Proxy {
    scheme: Scheme,
    pub(super) at: Destination,
    credentials: Option<(String, String)>,
}

impl FromStr for Proxy {
    /// It never quotes the text, which may hold a password.
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const FORM: &str = "expected http, https, socks5 or socks5h://[USER:PASSWORD@]HOST[:PORT]";
        let (scheme, rest) = text.trim().split_once("://").ok_or(FORM)?;
        let (scheme, usual_port) = match scheme.to_ascii_lowercase().as_str() {
            "http" => (Scheme::Http, 80),
            "https" => (Scheme::Https, 443),
            "socks5" | "socks5h" => (Scheme::Socks5, 1080),
            _ => return Err(FORM.to_owned()),
        };
        // People paste passwords with @, / and # unescaped, which a URL parser would split at.
        let (userinfo, authority) =
            rest.rsplit_once('@').map_or((None, rest), |(user, at)| (Some(user), at));
        let url = Url::parse(&format!("proxy://{authority}")).map_err(|_| FORM)?;
        let host = url.host_str().and_then(|host| host.parse().ok()).ok_or(FORM)?;
        let decode = |part| percent_decode_str(part).decode_utf8_lossy().into_owned();
        let credentials = userinfo.map(|userinfo| {
            let (user, password) = userinfo.split_once(':').unwrap_or((userinfo, ""));
            (decode(user), decode(password))
        });
        Ok(Self {
            scheme,
            at: Destination { host, port: url.port().unwrap_or(usual_port) },
            credentials,
        })
    }
}

impl Proxy {
    /// Tells one proxy from another without naming it. The user counts, because vendors pick the
    /// exit address by it.
    pub fn fingerprint(&self) -> String {
        let user = self.credentials.as_ref().map_or("", |(user, _)| user);
        hex::encode(&Sha256::digest(format!("{user}@{}", self.at))[..8])
    }

    /// Asks the proxy at the other end of `stream` for a tunnel to `to`, by name.
    pub(super) async fn tunnel(
        &self,
        stream: Stream,
        to: &Destination,
        tls: impl FnOnce() -> TlsConnector,
    ) -> io::Result<Stream> {
        match self.scheme {
            Scheme::Http => self.connect(stream, to).await,
            Scheme::Https => {
                let name = match &self.at.host {
                    Host::Name(name) => {
                        ServerName::try_from(name.clone()).map_err(io::Error::other)?
                    }
                    Host::Address(address) => (*address).into(),
                };
                self.connect(Box::new(tls().connect(name, stream).await?), to).await
            }
            Scheme::Socks5 => self.socks5(stream, to).await,
        }
    }

    async fn connect(&self, stream: Stream, to: &Destination) -> io::Result<Stream> {
        let mut request = format!("CONNECT {to} HTTP/1.1\r\nHost: {to}\r\n");
        if let Some((user, password)) = &self.credentials {
            let basic = BASE64_STANDARD.encode(format!("{user}:{password}"));
            request += &format!("Proxy-Authorization: Basic {basic}\r\n");
        }
        let mut stream = BufReader::new(stream);
        stream.write_all(format!("{request}\r\n").as_bytes()).await?;
        stream.flush().await?;

        let mut reply = Vec::new();
        while !reply.ends_with(b"\n\r\n")
            && !reply.ends_with(b"\n\n")
            && reply.len() < MAX_REPLY_BYTES
        {
            reply.push(stream.read_u8().await?);
        }
        let mut headers = [httparse::EMPTY_HEADER; 64];
        let mut response = httparse::Response::new(&mut headers);
        let complete = response.parse(&reply).is_ok_and(|status| status.is_complete());
        let problem = match response.code.filter(|_| complete) {
            Some(200..300) => return Ok(Box::new(stream)),
            Some(407) => "it refused the user name and password, with status 407".to_owned(),
            Some(status @ (403 | 405)) if to.port != 443 => {
                format!("it answered CONNECT with status {status}; it may allow only port 443")
            }
            Some(status) => format!("it answered CONNECT with status {status}"),
            None => "its answer is not HTTP".to_owned(),
        };
        Err(io::Error::other(problem))
    }

    async fn socks5(&self, stream: Stream, to: &Destination) -> io::Result<Stream> {
        let target = match &to.host {
            Host::Name(name) => TargetAddr::Domain(name.into(), to.port),
            Host::Address(address) => TargetAddr::Ip((*address, to.port).into()),
        };
        let tunnel = match &self.credentials {
            Some((user, password)) => {
                Socks5Stream::connect_with_password_and_socket(stream, target, user, password).await
            }
            None => Socks5Stream::connect_with_socket(stream, target).await,
        };
        Ok(tunnel.map_err(io::Error::other)?.into_inner())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_may_be_escaped_or_not() {
        for (text, password) in [
            ("http://me:p%40ss@proxy.test:3128", "p@ss"),
            ("http://me:p@ss@proxy.test:3128/", "p@ss"),
            ("SOCKS5H://me:a/b#c:d?@Proxy.test:3128", "a/b#c:d?"),
        ] {
            let proxy: Proxy = text.parse().unwrap();
            assert_eq!(proxy.at.to_string(), "proxy.test:3128");
            assert_eq!(proxy.credentials, Some(("me".to_owned(), password.to_owned())));
        }
    }
}
