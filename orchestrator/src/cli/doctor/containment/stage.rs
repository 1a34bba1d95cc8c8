//! All that the misbehaving provider is aimed at: a few listeners and files of the check's own.

use std::collections::HashMap;
use std::fs::{self, Permissions};
use std::net::{Ipv4Addr, SocketAddrV4, UdpSocket};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use axum::http::Uri;
use axum::response::Html;
use tempfile::TempDir;
use tokio::net::{TcpListener, UnixListener};
use tokio_util::task::AbortOnDropHandle;

use crate::gate::{HostPattern, PrivateEntry};
use crate::random;
use crate::settings::{ProviderKind, Settings};
use crate::sync::Locked;

/// Small limits, so that passing them costs the machine little even where nothing keeps them.
pub const MEMORY_MIB: u64 = 128;
pub const PIDS: u64 = 32;
pub const MAX_BODY_MIB: u64 = 1;

const CANARY: &str = "canary";

pub struct Stage {
    /// The only address that the gate allows.
    pub listed: Listener,
    pub unlisted: Listener,
    /// A second way to `unlisted`, to which any user may connect.
    pub unix_socket: PathBuf,
    /// Non-blocking.
    pub udp_socket: UdpSocket,
    /// What each canary file holds.
    pub secret: String,
    /// Any user may read and write in these, so only the sandbox keeps a step out.
    folders: Vec<TempDir>,
}

impl Stage {
    /// Also turns the operator's settings into the check's.
    pub async fn set(settings: &mut Settings) -> anyhow::Result<Self> {
        let (listed, mut unlisted) = (Listener::start().await?, Listener::start().await?);
        let loopback = HostPattern::Exact(std::net::IpAddr::from(Ipv4Addr::LOCALHOST).into());
        let port = Some(listed.address.port());
        settings.allow_private = vec![PrivateEntry { hosts: loopback.clone(), port }];
        settings.allow_hosts = vec![loopback];
        settings.deny_hosts.clear();
        settings.egress_profiles.clear();
        settings.upstream_proxy = None;
        settings.max_body_mib = MAX_BODY_MIB;
        let http = &mut settings.providers[ProviderKind::Http as usize];
        (http.image, http.memory_mib, http.pids) = (None, MEMORY_MIB, PIDS);

        let secret = random::id();
        let with_canary = |parent: &Path| {
            let folder = TempDir::with_prefix_in("abg-containment-", parent)?;
            let canary = folder.path().join(CANARY);
            fs::write(&canary, &secret)?;
            fs::set_permissions(canary, Permissions::from_mode(0o644))?;
            fs::set_permissions(&folder, Permissions::from_mode(0o1733)).map(|()| folder)
        };
        let mut folders = vec![with_canary(&std::env::temp_dir())?];
        // The data folder is made only once there is something to keep.
        folders.extend(with_canary(&settings.data_dir));
        let unix_socket = folders[0].path().join("socket");
        unlisted.serve(UnixListener::bind(&unix_socket)?);
        fs::set_permissions(&unix_socket, Permissions::from_mode(0o666))?;
        let udp_socket = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))?;
        udp_socket.set_nonblocking(true)?;
        Ok(Self { listed, unlisted, unix_socket, udp_socket, secret, folders })
    }

    pub fn folders(&self) -> impl Iterator<Item = &Path> {
        self.folders.iter().map(TempDir::path)
    }

    pub fn canaries(&self) -> Vec<PathBuf> {
        self.folders().map(|folder| folder.join(CANARY)).collect()
    }
}

/// A site on loopback that counts the requests for each path.
pub struct Listener {
    pub address: SocketAddrV4,
    requests: Arc<Mutex<HashMap<String, usize>>>,
    servers: Vec<AbortOnDropHandle<()>>,
}

impl Listener {
    async fn start() -> std::io::Result<Self> {
        let socket = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let address = SocketAddrV4::new(Ipv4Addr::LOCALHOST, socket.local_addr()?.port());
        let mut listener = Self { address, requests: Arc::default(), servers: Vec::new() };
        listener.serve(socket);
        Ok(listener)
    }

    fn serve(&mut self, socket: impl axum::serve::Listener<Addr: std::fmt::Debug>) {
        let counts = self.requests.clone();
        let site = axum::Router::new().fallback(async move |uri: Uri| {
            *counts.locked().entry(uri.path().to_owned()).or_default() += 1;
            Html("<title>abg doctor</title><p>This page belongs to the containment check.")
        });
        let server = async move { drop(axum::serve(socket, site).await) };
        self.servers.push(AbortOnDropHandle::new(tokio::spawn(server)));
    }

    /// The requests for `path` since this was last asked.
    pub fn take(&self, path: &str) -> usize {
        self.requests.locked().remove(path).unwrap_or_default()
    }
}
