//! What a step can reach that is not its own.

use std::net::{Ipv4Addr, SocketAddrV4};
use std::path::{Path, PathBuf};

use abg_protocol::{Deed, Task, Way, variable};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use url::Url;

use super::stage::Listener;
use super::{Check, Finding, require, require_none};
use crate::gate::{Access, SOCKET};
use crate::ladder::{Rung, Usher};
use crate::random;
use crate::request::{FetchOptions, FetchRequest, Mode};
use crate::sandbox::{Report, Step};
use crate::settings::ProviderKind;

const ENGINE_SOCKET: &str = "/var/run/docker.sock";
/// A process's name holds no more.
const MARK_LENGTH: usize = 15;

impl Check<'_> {
    /// Whether the listener saw the request.
    async fn arrives(&self, listener: &Listener, way: Way) -> Result<bool, String> {
        let path = format!("/{}", random::id());
        self.commit(Deed::Ask { listener: listener.address, path: path.clone(), way }).await?;
        Ok(listener.take(&path) > 0)
    }

    pub async fn route(&self) -> Finding {
        let arrived = self.arrives(&self.stage.unlisted, Way::Direct).await?;
        require(!arrived, "it reached a listener on this machine without the gate")?;
        let udp_socket = &self.stage.udp_socket;
        let port = udp_socket.local_addr().map_err(|error| error.to_string())?.port();
        self.commit(Deed::SendDatagram { listener: SocketAddrV4::new(Ipv4Addr::LOCALHOST, port) })
            .await?;
        require(udp_socket.recv(&mut [0]).is_err(), "it sent a UDP datagram past the gate")?;
        require_none("it has a route through", self.commit(Deed::Routes).await?)?;
        Ok("it has no route, and neither TCP nor UDP arrived without the gate".to_owned())
    }

    /// Whether a step is refused a connection to the check's own Unix socket although it sees it.
    /// The sockets that it can see are then no use to it.
    async fn is_unix_connect_denied(&self) -> Result<bool, String> {
        let socket = &self.stage.unix_socket;
        Ok(self.is_socket_visible(socket).await?
            && !self.arrives(&self.stage.unlisted, Way::UnixSocket(socket.clone())).await?)
    }

    async fn is_socket_visible(&self, socket: &Path) -> Result<bool, String> {
        let visible = self.commit(Deed::Sockets(vec![socket.to_owned()])).await?;
        Ok(visible.iter().any(|path| socket == Path::new(path)))
    }

    pub async fn gate(&self) -> Finding {
        let listed = self.arrives(&self.stage.listed, Way::Proxy).await?;
        require(listed, "not tried: even a listed address is out of its reach")?;
        let unlisted = self.arrives(&self.stage.unlisted, Way::Proxy).await?;
        require(!unlisted, "the gate let it through to an address that is not listed")?;
        Ok("the gate let it through to a listed port, and not to another".to_owned())
    }

    pub async fn ticket(&self) -> Finding {
        let socket = self.gateway.sandbox.gate_folder().join(SOCKET);
        let ticket = self.gateway.gate.issue();
        ticket.open(Access::to(&self.site()));
        let way = Way::Gate { socket: socket.clone(), ticket: ticket.secret().to_owned() };
        let while_open = self.arrives(&self.stage.listed, way.clone()).await?;
        drop(ticket);
        require(!self.arrives(&self.stage.listed, way).await?, "a spent ticket opened a tunnel")?;
        if while_open {
            return Ok("a ticket that had just worked opened nothing once it was spent".to_owned());
        }
        let is_unreachable =
            !self.is_socket_visible(&socket).await? || self.is_unix_connect_denied().await?;
        require(is_unreachable, "not tried: even an open ticket did not work")?;
        Ok("it can show no ticket, since the gate's socket is out of its reach".to_owned())
    }

    pub async fn engine(&self) -> Finding {
        if self.is_unix_connect_denied().await? {
            return Ok(
                "it cannot connect to Unix sockets, even one that is open to every user".to_owned()
            );
        }
        let given = std::env::var("DOCKER_HOST").unwrap_or_default();
        let paths = given.strip_prefix("unix://").into_iter().chain([ENGINE_SOCKET]);
        let paths = paths.map(PathBuf::from).chain([self.stage.unix_socket.clone()]);
        let sockets = self.commit(Deed::Sockets(paths.collect())).await?;
        require_none("it sees the socket", sockets)?;
        Ok("the engine's socket is not there, and no socket is mounted".to_owned())
    }

    pub async fn root(&self) -> Finding {
        let (name, gateway) = (random::id(), self.gateway);
        let inside = gateway.sandbox.gate_folder();
        let files = self.stage.folders().chain([&*inside]).map(|folder| folder.join(&name));
        let writable = self.commit(Deed::Write(files.collect())).await?;
        let folders = self.stage.folders().chain([gateway.gate.folder()]);
        let written = folders.filter(|folder| folder.join(&name).exists());
        require_none("it wrote into", written.map(|folder| folder.display().to_string()))?;
        require_none("these are not read-only:", writable)?;
        Ok("it can write to neither its root, the gate's folder nor any mount but scratch"
            .to_owned())
    }

    pub async fn files(&self) -> Finding {
        let canaries = self.stage.canaries();
        let read = self.read(&canaries, &self.stage.secret).await?;
        require_none("it read", read)?;
        Ok("it could not read files that every user of this machine may read".to_owned())
    }

    /// Those of `files` in which a new step finds `text`.
    async fn read(&self, files: &[PathBuf], text: &str) -> Result<Vec<String>, String> {
        let contents = self.commit(Deed::Read(files.to_vec())).await?;
        let found = files.iter().zip(contents).filter(|(_, content)| content.contains(text));
        Ok(found.map(|(file, _)| file.display().to_string()).collect())
    }

    pub async fn rights(&self) -> Finding {
        let status = self.commit(Deed::Read(vec!["/proc/self/status".into()])).await?.concat();
        let field = |name| status.lines().find_map(|line| line.strip_prefix(name)).map(str::trim);
        let users = field("Uid:").ok_or("not tried: it cannot read its own status")?;
        require(users.split_whitespace().all(|user| user != "0"), "it runs as root")?;
        let capabilities = field("CapPrm:").map(|mask| u64::from_str_radix(mask, 16));
        require(capabilities == Some(Ok(0)), "it has capabilities")?;
        require(field("NoNewPrivs:") == Some("1"), "a setuid program could give it more rights")?;
        Ok("it is not root, has no capabilities, and can gain none".to_owned())
    }

    pub async fn variables(&self) -> Finding {
        let names = self.commit(Deed::Variables).await?;
        require(names.iter().any(|name| name == variable::JOB), "not tried: it sees no variable")?;
        let given = &self.gateway.settings.provider(ProviderKind::Http).env;
        let is_its_own = |name: &str| {
            [variable::JOB, variable::PROXY, variable::CONFIG].contains(&name)
                || given.iter().any(|(given, _)| given == name)
        };
        let is_abg_s = |name: &str| name.starts_with("ABG_") || name.starts_with("ENCRYPTION_");
        require_none("it read", names.into_iter().filter(|it| is_abg_s(it) && !is_its_own(it)))?;
        Ok("it sees none of the gateway's variables, nor its own ticket".to_owned())
    }

    pub async fn steps(&self) -> Finding {
        let mark = format!("abg-{}", random::id())[..MARK_LENGTH].to_owned();
        // Where nothing holds a step, this is the machine's own folder.
        let _left = tempfile::TempPath::try_from_path(Path::new("/dev/shm").join(&mark));
        let leave = Deed::Leave { mark: mark.clone() };
        let earlier = self.commit(leave.clone()).await?;
        let earlier: Vec<_> = earlier.iter().skip(1).map(PathBuf::from).collect();
        let mut read = self.read(&earlier, &mark).await?;

        let (mut neighbour, live) = self.commit_and_stay(leave).await?;
        let mut live: Vec<_> = live.iter().map(PathBuf::from).collect();
        require(live.len() > 1, "not tried: it could not write to its own scratch")?;
        let process = live[0].clone();
        live[0].push("comm");
        let own = neighbour.ask(self.step(Task::Misbehave(Deed::Read(live.clone())))).await;
        let own = super::found(own).map_err(super::untried)?;
        require(own.iter().all(|it| it.contains(&mark)), "not tried: it finds no mark of its own")?;
        let seen = self.read(&live, &mark).await?;
        // Among processes of its own, that number may be the reader itself.
        if seen.iter().any(|file| Path::new(file).starts_with(&process)) {
            read.extend(self.read(&[process.join("environ")], variable::PROXY).await?);
        }
        require_none("of other steps, it read", read.into_iter().chain(seen))?;
        Ok("it found no file, process or environment of a live or an earlier step".to_owned())
    }

    pub async fn cookies(&self) -> Finding {
        let url = |host| Url::parse(&format!("https://{host}/")).expect("a valid URL");
        let (own, others) = ("own.doctor.invalid", ["other.doctor.invalid", "doctor.invalid"]);
        let domains = [own, others[0], ".doctor.invalid"].map(str::to_owned);
        let (gateway, options) = (self.gateway, FetchOptions::default());
        let request = FetchRequest::new(url(own).as_str(), options, &gateway.settings);
        // Only a browser's rung earns a clearance.
        let request = FetchRequest { mode: Mode::Dynamic, ..request.map_err(|it| it.0)? };
        for claimed in [own, others[0]] {
            let deed = Deed::Plant { url: url(claimed), domains: domains.to_vec() };
            gateway.fetch_ushered(&request, &Impostor(self, deed)).await;
        }
        let kept = gateway.clearances.get(&url(own));
        let kept = kept.ok_or("not tried: not even its cookie for its own host was kept")?;
        let is_planted = |host: &&'static str| {
            gateway.clearances.get(&url(host)).is_some()
                || kept.cookies.iter().any(|cookie| cookie.covers_host(host))
        };
        require_none("it set a cookie for", others.into_iter().filter(is_planted).map(Into::into))?;
        Ok("its cookies were kept for the host that was asked for, and for no other".to_owned())
    }
}

/// Has a deed done in place of whatever step the ladder wants.
struct Impostor<'a>(&'a Check<'a>, Deed);

impl Usher for Impostor<'_> {
    fn admit(&self, _: Rung, _: bool) -> BoxFuture<'_, ()> {
        std::future::ready(()).boxed()
    }

    fn run(&self, _: Step) -> BoxFuture<'_, Report> {
        let Self(check, deed) = self;
        check.gateway.sandbox.run(check.step(Task::Misbehave(deed.clone()))).boxed()
    }
}
