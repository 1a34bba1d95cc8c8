//! Tracks the browser's live documents, and which of them may have started each request.

use std::collections::HashMap;

use serde_json::Value;
use url::Url;

use super::{parse_origin, remove_fragment};
use crate::cdp::{Event, SESSION_ENDED, text};

/// Records that nothing has consumed are dropped at this count, which bounds a session's memory.
pub const MAX_RECORD_COUNT: usize = 10_000;

struct Target {
    id: String,
    /// Shared by the tabs and frames that can navigate each other; empty for a worker.
    group: String,
    /// The origin of each document, by frame id, or that of the worker. A frame keeps its origin
    /// when it navigates to `about:blank` or to a `data:` URL.
    origins: HashMap<String, Url>,
}

struct NavigationRecord {
    group: String,
    origins: Vec<Url>,
}

#[derive(Default)]
pub struct Initiators {
    /// By session id.
    targets: HashMap<String, Target>,
    /// The origin of the document or worker behind each subresource request, by network id.
    subresources: HashMap<String, Option<Url>>,
    /// Navigations that pages have asked for, by URL.
    navigations: HashMap<String, NavigationRecord>,
}

impl Initiators {
    /// Returns whether `event` added the record of a request.
    pub fn record(&mut self, session: &str, event: &Event, records_requests: bool) -> bool {
        let params = event.params;
        match event.method {
            "Target.attachedToTarget" => self.add_target(session, params),
            "Page.frameNavigated" => self.commit_document(session, &params["frame"]),
            "Page.frameDetached" => {
                if let Some(target) = self.targets.get_mut(session) {
                    target.origins.remove(text(&params["frameId"]));
                }
            }
            SESSION_ENDED => drop(self.targets.remove(session)),
            "Network.requestWillBeSent" if records_requests => {
                self.add_subresource(params);
                return true;
            }
            "Page.frameRequestedNavigation" | "Page.windowOpen" if records_requests => {
                self.add_navigation(session, text(&params["url"]));
                return true;
            }
            _ => {}
        }
        false
    }

    /// Returns the origins of the documents, or of the worker, in `session`.
    pub fn get_session_origins(&self, session: &str) -> Vec<Url> {
        self.targets.get(session).map_or_default(|it| it.origins.values().cloned().collect())
    }

    /// Returns the origin of the outermost document in `session`.
    pub fn get_root_origin(&self, session: &str) -> Option<Url> {
        let target = self.targets.get(session)?;
        target.origins.get(&target.id).cloned()
    }

    /// Returns the possible initiators of a subresource request, once they are known.
    pub fn find_subresource_origins(&self, network_id: &str) -> Option<Vec<Url>> {
        Some(self.subresources.get(network_id)?.iter().cloned().collect())
    }

    /// Returns the possible initiators of a navigation, once they are known. The event does not name
    /// the initiator, so these are all documents that could script or target the frame.
    pub fn find_navigation_origins(&self, url: &Url) -> Option<Vec<Url>> {
        let record = self.navigations.get(remove_fragment(url.as_str()))?;
        // The record may be of an earlier navigation to `url`, so the current documents count too.
        Some([record.origins.clone(), self.get_group_origins(&record.group)].concat())
    }

    pub fn remove_navigation(&mut self, url: &Url) {
        self.navigations.remove(remove_fragment(url.as_str()));
    }

    fn get_group_origins(&self, group: &str) -> Vec<Url> {
        let members = self.targets.values().filter(|target| target.group == group);
        members.flat_map(|target| target.origins.values().cloned()).collect()
    }

    fn add_target(&mut self, parent_session: &str, params: &Value) {
        let info = &params["targetInfo"];
        let id = text(&info["targetId"]).to_owned();
        let opener = self.targets.values().find(|target| info["openerId"] == target.id);
        let group = match (text(&info["type"]), opener) {
            ("page", Some(opener)) if info["canAccessOpener"] == true => opener.group.clone(),
            ("page", _) => id.clone(),
            ("iframe", _) => self.targets.get(parent_session).map_or_default(|it| it.group.clone()),
            _ => String::new(),
        };
        let origin = parse_origin(text(&info["url"]));
        let origins = origin.map(|origin| (id.clone(), origin)).into_iter().collect();
        self.targets.insert(text(&params["sessionId"]).to_owned(), Target { id, group, origins });
    }

    fn commit_document(&mut self, session: &str, frame: &Value) {
        let origin = parse_origin(text(&frame["url"]));
        let (Some(target), Some(origin)) = (self.targets.get_mut(session), origin) else { return };
        if frame["id"] == target.id {
            target.origins.clear();
        }
        target.origins.insert(text(&frame["id"]).to_owned(), origin);
    }

    fn add_subresource(&mut self, params: &Value) {
        if self.subresources.len() >= MAX_RECORD_COUNT {
            self.subresources.clear();
        }
        let document_url = text(&params["documentURL"]);
        // For a request that the browser process makes, such as a preflight, this is the target.
        let names_initiator = document_url != text(&params["request"]["url"])
            || matches!(text(&params["type"]), "Script" | "XHR" | "Fetch");
        let origin = parse_origin(document_url).filter(|_| names_initiator);
        self.subresources.insert(text(&params["requestId"]).to_owned(), origin);
    }

    fn add_navigation(&mut self, session: &str, url: &str) {
        if self.navigations.len() >= MAX_RECORD_COUNT {
            self.navigations.clear();
        }
        let group = self.targets.get(session).map_or_default(|target| target.group.clone());
        let record = NavigationRecord { origins: self.get_group_origins(&group), group };
        self.navigations.insert(remove_fragment(url).to_owned(), record);
    }
}
