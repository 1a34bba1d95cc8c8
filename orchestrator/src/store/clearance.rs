//! Clearances: the cookies and User-Agent that a browser earned by passing a host's challenge.

use std::time::{Duration, SystemTime};

use abg_protocol::clock::{now, since_epoch};
use abg_protocol::{Cookie, InferredScope, Session};
use serde::{Deserialize, Serialize};
use url::Url;

use super::clearance_folder::Folder;
use crate::gate::{Destination, Host, Proxy};
use crate::settings::Settings;

const LIFETIME: Duration = Duration::from_secs(30 * 60);
/// As JSON. Servers refuse a Cookie header long before this, and it fits a container's environment.
pub const MAX_BYTES: usize = 64 << 10;
const MAX_MEMORY_BYTES: u64 = 16 << 20;

#[derive(Clone, Serialize, Deserialize)]
pub struct Clearance {
    /// Seconds since the epoch.
    deadline: serde_json::Number,
    session: Session,
    /// The fingerprint of the upstream proxy that it was earned through.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    route: Option<String>,
}

pub struct Clearances {
    place: Place,
    route: Option<String>,
}

enum Place {
    Nowhere,
    Memory(moka::sync::Cache<Host, Clearance>),
    Folder(Folder),
}

impl Clearances {
    /// For a long-lived gateway.
    pub fn in_memory(settings: &Settings) -> Self {
        let memory = moka::sync::Cache::builder()
            .max_capacity(MAX_MEMORY_BYTES)
            .weigher(|_, clearance| size(clearance) as u32)
            .time_to_live(LIFETIME);
        Self::new(Place::Memory(memory.build()), settings)
    }

    /// For a single fetch: in `ABG_SESSION_DIR`, or not at all.
    pub fn on_disk(settings: &Settings) -> Self {
        let folder = settings.session_dir.as_deref().and_then(Folder::open);
        Self::new(folder.map_or(Place::Nowhere, Place::Folder), settings)
    }

    fn new(place: Place, settings: &Settings) -> Self {
        Self { place, route: settings.upstream_proxy.as_ref().map(Proxy::fingerprint) }
    }

    pub fn get(&self, url: &Url) -> Option<Session> {
        let host = https_host(url)?;
        let clearance = match &self.place {
            Place::Nowhere => None,
            Place::Memory(memory) => memory.get(&host),
            Place::Folder(folder) => folder.read(&host),
        }?;
        let left = clearance.deadline.as_f64()? - since_epoch(SystemTime::now()).as_secs_f64();
        if left <= 0.0 || left > LIFETIME.as_secs_f64() {
            self.forget(url);
            return None;
        }
        let mut session =
            narrowed(clearance.session, url).filter(|_| clearance.route == self.route)?;
        // `narrowed` rewrites the domain, so the site rotates the cookie under another key.
        for cookie in &mut session.cookies {
            cookie.inferred_scope = Some(InferredScope::default());
        }
        Some(session)
    }

    /// Keeps `session` for the host of `asked`, unless the step ended on another.
    pub fn earn(&self, asked: &Url, reached: &Url, session: Session) {
        let host = https_host(asked).filter(|host| Some(host) == https_host(reached).as_ref());
        let Some((host, session)) = host.zip(narrowed(session, asked)) else { return };
        let deadline = since_epoch(SystemTime::now() + LIFETIME).as_secs().into();
        let clearance = Clearance { deadline, session, route: self.route.clone() };
        match &self.place {
            _ if size(&clearance) > MAX_BYTES => {}
            Place::Nowhere => {}
            Place::Memory(memory) => memory.insert(host, clearance),
            Place::Folder(folder) => folder.write(&host, &clearance),
        }
    }

    pub fn forget(&self, url: &Url) {
        match (&self.place, https_host(url)) {
            (Place::Nowhere, _) | (_, None) => {}
            (Place::Memory(memory), Some(host)) => memory.invalidate(&host),
            (Place::Folder(folder), Some(host)) => folder.remove(&host),
        }
    }
}

fn https_host(url: &Url) -> Option<Host> {
    Destination::of(url).filter(|_| url.scheme() == "https").map(|to| to.host)
}

/// The live cookies that this host gets, rewritten so that no redirect can carry them to another
/// host or over plain HTTP. `None` if there is none.
fn narrowed(session: Session, url: &Url) -> Option<Session> {
    let host = url.host_str()?;
    let goes_there = |cookie: &Cookie| {
        cookie.covers_host(host)
            && !cookie.has_expired(now())
            && !cookie.identity().is_third_party()
    };
    let cookies = session.cookies.into_iter().filter(goes_there);
    let cookies: Vec<_> =
        cookies.map(|cookie| Cookie { domain: host.to_owned(), secure: true, ..cookie }).collect();
    (!cookies.is_empty()).then_some(Session { ua: session.ua, cookies, ..Session::default() })
}

fn size(clearance: &Clearance) -> usize {
    serde_json::to_vec(clearance).map_or(usize::MAX, |json| json.len())
}

#[cfg(test)]
mod tests {
    use std::fs::{self, Permissions};
    use std::os::unix::fs::{MetadataExt, PermissionsExt};
    use std::path::Path;

    use serde_json::{Value, json};

    use super::*;
    use crate::settings::tests::settings;

    const SITE: &str = "https://www.a.test/page";

    fn url(text: &str) -> Url {
        text.parse().unwrap()
    }

    fn session() -> Value {
        json!({"ua": "Agent", "cookies": [
            {"name": "pass", "value": "1", "domain": ".a.test"},
            {"name": "planted", "value": "1", "domain": "bank.test"},
            {"name": "stale", "value": "1", "domain": "www.a.test", "expires": 1},
        ]})
    }

    fn earn(clearances: &Clearances, asked: &str, reached: &str) {
        clearances.earn(&url(asked), &url(reached), serde_json::from_value(session()).unwrap());
    }

    fn on_disk(folder: &Path, upstream: &str) -> Clearances {
        Clearances::on_disk(&settings(&[
            ("ABG_SESSION_DIR", folder.to_str().unwrap()),
            ("ABG_UPSTREAM_PROXY", upstream),
        ]))
    }

    #[test]
    fn a_clearance_is_for_one_host_over_https() {
        let clearances = Clearances::in_memory(&settings(&[]));
        earn(&clearances, SITE, SITE);
        let kept = clearances.get(&url("https://www.a.test/other")).unwrap();
        let cookies: Vec<_> =
            kept.cookies.iter().map(|c| (&*c.name, &*c.domain, c.secure)).collect();
        assert_eq!(cookies, [("pass", "www.a.test", true)]);
        for other in
            ["http://www.a.test/", "https://a.test/", "https://x.www.a.test/", "https://bank.test/"]
        {
            assert!(clearances.get(&url(other)).is_none(), "{other}");
        }
    }

    #[test]
    fn keeps_the_first_party_partition_key_and_drops_other_partitions() {
        let directory = tempfile::tempdir().unwrap();
        let cookies = [("https://b.test", true), ("https://a.test", false)].map(|(site, is_cross_site)| {
            let key = json!({"top_level_site": site, "has_cross_site_ancestor": is_cross_site});
            json!({"name": "cf_clearance", "value": site, "domain": ".a.test", "partition_key": key})
        });
        let session = serde_json::from_value(json!({"cookies": cookies})).unwrap();
        on_disk(directory.path(), "").earn(&url(SITE), &url(SITE), session);
        let stored = on_disk(directory.path(), "").get(&url(SITE)).unwrap().cookies;
        assert_eq!(stored.len(), 1);
        assert_eq!(json!(stored[0].partition_key), cookies[1]["partition_key"]);
    }

    #[test]
    fn plain_http_and_redirects_to_other_hosts_earn_none() {
        let clearances = Clearances::in_memory(&settings(&[]));
        earn(&clearances, "http://www.a.test/", "http://www.a.test/");
        earn(&clearances, SITE, "http://www.a.test/");
        earn(&clearances, SITE, "https://b.a.test/");
        assert!(clearances.get(&url(SITE)).is_none());
        assert!(clearances.get(&url("https://b.a.test/")).is_none());
    }

    #[test]
    fn a_clearance_is_for_the_route_that_earned_it() {
        let folder = tempfile::tempdir().unwrap();
        let routes = ["", "http://one@proxy.test", "http://two@proxy.test"];
        for earned_on in routes {
            earn(&on_disk(folder.path(), earned_on), SITE, SITE);
            for route in routes {
                assert_eq!(
                    on_disk(folder.path(), route).get(&url(SITE)).is_some(),
                    route == earned_on
                );
            }
        }
    }

    #[test]
    fn a_clearance_lasts_thirty_minutes_at_most() {
        let folder = tempfile::tempdir().unwrap();
        for (minutes, usable) in [(-1.0, false), (29.0, true), (31.0, false)] {
            let file = json!({"deadline": now() as f64 + minutes * 60.0, "session": session()});
            fs::write(folder.path().join("www.a.test.json"), file.to_string()).unwrap();
            assert_eq!(on_disk(folder.path(), "").get(&url(SITE)).is_some(), usable, "{minutes}");
        }
    }

    #[test]
    fn the_file_is_private_and_so_must_its_folder_be() {
        let parent = tempfile::tempdir().unwrap();
        let folder = parent.path().join("made/on/demand");
        earn(&on_disk(&folder, ""), SITE, SITE);
        assert_eq!(folder.join("www.a.test.json").metadata().unwrap().mode() & 0o777, 0o600);

        for (mode, usable) in [(0o755, true), (0o775, false), (0o757, false)] {
            fs::set_permissions(&folder, Permissions::from_mode(mode)).unwrap();
            assert_eq!(on_disk(&folder, "").get(&url(SITE)).is_some(), usable, "{mode:o}");
        }
        fs::set_permissions(&folder, Permissions::from_mode(0o755)).unwrap();
        // Only root can give a folder away.
        if std::os::unix::fs::chown(&folder, Some(65534), None).is_ok() {
            assert!(on_disk(&folder, "").get(&url(SITE)).is_none());
        }
    }

    #[test]
    fn a_damaged_file_is_no_clearance() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("www.a.test.json"), "{\"deadline\": ").unwrap();
        assert!(on_disk(folder.path(), "").get(&url(SITE)).is_none());
    }
}
