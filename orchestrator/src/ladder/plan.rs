//! Which rungs one request may use.

use url::Url;

use super::policy::Rung;
use crate::gate::Destination;
use crate::request::FetchRequest;
use crate::settings::Settings;

/// The rungs in order. `worked` is the rung that last got a page from this host: the ladder starts
/// there, except that a clearance is worth a try over HTTP first.
pub fn rungs(
    request: &FetchRequest,
    settings: &Settings,
    worked: Option<Rung>,
    cleared: bool,
) -> Vec<Rung> {
    if let Some(provider) = request.mode.provider() {
        return vec![provider.into()];
    }
    let browsers = request.no_browser.is_none();
    let start = worked.filter(|_| browsers).unwrap_or(Rung::Http);
    let copies = request.max_age_hours.is_some();
    let offered = [
        (Rung::Http, start == Rung::Http || cleared),
        (Rung::Rss, copies && feed(settings, &request.url).is_some()),
        (Rung::Wayback, copies && settings.wayback),
        (Rung::Browser, browsers && start <= Rung::Browser),
        (Rung::Stealth, browsers),
    ];
    let direct = offered.into_iter().filter_map(|(rung, offered)| offered.then_some(rung));
    let rungs = direct.chain((0..settings.egress_profiles.len()).map(Rung::Egress));
    // Copies follow a refusal over HTTP, so they cannot come first.
    rungs.skip_while(|rung| rung.is_copy()).collect()
}

pub fn feed<'a>(settings: &'a Settings, url: &Url) -> Option<&'a Url> {
    let host = Destination::of(url)?.host;
    settings.feeds.iter().find(|(hosts, _)| hosts.matches(&host)).map(|(_, feed)| feed)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::Rung::*;
    use super::*;
    use crate::settings::tests::settings;

    fn plan(options: Value, worked: Option<Rung>, cleared: bool) -> Vec<Rung> {
        let settings = settings(&[
            ("ABG_FEEDS", "a.test=https://a.test/feed"),
            ("ABG_WAYBACK", "1"),
            ("ABG_EGRESS_PROXY", "http://proxy.test"),
        ]);
        let request = FetchRequest::new(
            "https://a.test/",
            serde_json::from_value(options).unwrap(),
            &settings,
        );
        rungs(&request.unwrap(), &settings, worked, cleared)
    }

    #[test]
    fn the_request_chooses_the_rungs() {
        assert_eq!(plan(json!({}), None, false), [Http, Browser, Stealth, Egress(0)]);
        assert_eq!(
            plan(json!({"max_age_hours": 1}), None, false),
            [Http, Rss, Wayback, Browser, Stealth, Egress(0)]
        );
        assert_eq!(plan(json!({"allow_browser": false}), Some(Stealth), false), [Http, Egress(0)]);
        assert_eq!(
            plan(json!({"mode": "dynamic", "max_age_hours": 1}), Some(Stealth), true),
            [Browser]
        );
    }

    #[test]
    fn the_ladder_starts_where_it_last_ended() {
        assert_eq!(
            plan(json!({"max_age_hours": 1}), Some(Browser), false),
            [Browser, Stealth, Egress(0)]
        );
        assert_eq!(plan(json!({}), Some(Stealth), false), [Stealth, Egress(0)]);
        assert_eq!(plan(json!({}), Some(Stealth), true), [Http, Stealth, Egress(0)]);
    }
}
