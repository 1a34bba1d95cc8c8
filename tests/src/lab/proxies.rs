//! Real proxy servers on loopback: Squid and MicroSocks.

use std::fs::{self, Permissions};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

use super::{HOST, tls};
use crate::wait_until;

pub const USER: &str = "operator";
pub const PASSWORD: &str = "k3y@hole-of-the-proxy";

/// Squid hands its helper the user and the password, percent-encoded.
const PASSWORD_CHECKER: &str = r#"#!/bin/sh
while read -r user password; do
    case "$user $password" in
        "operator k3y%40hole-of-the-proxy" | "operator k3y@hole-of-the-proxy") echo OK ;;
        *) echo ERR ;;
    esac
done
"#;

/// A running proxy that wants [`USER`] and [`PASSWORD`]. It stops when dropped.
pub struct Proxy {
    pub port: u16,
    child: Child,
    folder: TempDir,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Squid {
    Plain,
    /// It speaks TLS, as `proxy.test`.
    Tls,
    /// It allows CONNECT only to port 443, as Debian's configuration does.
    Only443,
}

impl Proxy {
    /// It knows [`HOST`] and `public.test` as 127.0.0.1, and connects to nothing else.
    pub fn squid(kind: Squid) -> Self {
        Self::start(|folder, port| {
            let write = |name: &str, content: &str| {
                let path = folder.path().join(name);
                fs::write(&path, content).unwrap();
                fs::set_permissions(&path, Permissions::from_mode(0o755)).unwrap();
                path.display().to_string()
            };
            let (chain, key) = tls::issue("proxy.test").unwrap();
            let identity = write("identity.pem", &(chain[0].pem() + &key.serialize_pem()));
            let listen = match kind {
                Squid::Tls => format!("https_port 127.0.0.1:{port} tls-cert={identity}"),
                Squid::Plain | Squid::Only443 => format!("http_port 127.0.0.1:{port}"),
            };
            let ports = if kind == Squid::Only443 { "443" } else { "1-65535" };
            let hosts = write("hosts", &format!("127.0.0.1 {HOST} public.test\n"));
            let checker = write("checker", PASSWORD_CHECKER);
            let here = folder.path().display();
            let config = format!(
                "{listen}\nhosts_file {hosts}\ndns_nameservers 127.0.0.1\nvisible_hostname proxy.test\n\
                 auth_param basic program /bin/sh {checker}\nacl known proxy_auth REQUIRED\n\
                 acl lab dstdomain -n {HOST} public.test\nacl open port {ports}\n\
                 http_access deny !known\nhttp_access allow lab open\nhttp_access deny all\n\
                 access_log stdio:{here}/log\ncache_log {here}/errors\npid_filename none\n\
                 cache deny all\ncache_mem 0\npinger_enable off\nnetdb_filename none\nmax_filedescriptors 1024\n"
            );
            let mut squid = Command::new("/usr/sbin/squid");
            squid.args(["-N", "-n", &format!("lab{port}"), "-f", &write("squid.conf", &config)]);
            squid
        })
    }

    /// It resolves names by the system's resolver, so ask it for `localhost` only.
    pub fn socks() -> Self {
        Self::start(|_, port| {
            let mut socks = Command::new("microsocks");
            socks.args(["-i", "127.0.0.1", "-p", &port.to_string(), "-u", USER, "-P", PASSWORD]);
            socks
        })
    }

    fn start(command: impl Fn(&TempDir, u16) -> Command) -> Self {
        let folder = tempfile::tempdir().unwrap();
        // Started by root, Squid becomes another user.
        fs::set_permissions(&folder, Permissions::from_mode(0o777)).unwrap();
        // Another test may take the port first; the proxy then exits, and gets another.
        loop {
            let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
            let mut command = command(&folder, port);
            let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
            let mut exited = false;
            wait_until(|| {
                exited = child.try_wait().unwrap().is_some();
                exited || TcpStream::connect(("127.0.0.1", port)).is_ok()
            });
            if !exited {
                return Self { port, child, folder };
            }
            assert!(TcpListener::bind(("127.0.0.1", port)).is_err(), "{command:?} did not start");
        }
    }

    pub fn url(&self, scheme: &str, password: &str) -> String {
        format!("{scheme}://{USER}:{password}@proxy.test:{}", self.port)
    }

    /// Squid's access log. A tunnel appears there when it closes.
    pub fn log(&self) -> String {
        fs::read_to_string(self.folder.path().join("log")).unwrap_or_default()
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
        // A killed Squid leaves its shared memory behind.
        let ours = format!("lab{}-", self.port);
        for entry in fs::read_dir("/dev/shm").into_iter().flatten().flatten() {
            if entry.file_name().to_string_lossy().starts_with(&ours) {
                fs::remove_file(entry.path()).unwrap();
            }
        }
    }
}
