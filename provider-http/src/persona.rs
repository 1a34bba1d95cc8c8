//! Which browser the provider passes for. The User-Agent decides, and the rest follows from it.

use abg_protocol::{BrowserConfig, Identity};
use wreq::http2::{StreamDependency, StreamId};
use wreq::{Emulation, IntoEmulation};
use wreq_util::Profile;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Family {
    Chrome,
    Firefox,
    Safari,
}

/// From which version on a browser's TLS and HTTP/2 look like a profile; the newest comes first.
const PROFILES: [(Family, u32, Profile); 10] = [
    (Family::Chrome, 132, Profile::Chrome149),
    (Family::Chrome, 131, Profile::Chrome131),
    (Family::Chrome, 124, Profile::Chrome130),
    (Family::Chrome, 0, Profile::Chrome123),
    (Family::Firefox, 135, Profile::Firefox151),
    (Family::Firefox, 133, Profile::Firefox133),
    (Family::Firefox, 0, Profile::Firefox128),
    (Family::Safari, 26, Profile::Safari26_4),
    (Family::Safari, 18, Profile::Safari18_5),
    (Family::Safari, 0, Profile::Safari17_6),
];

/// What names each family in a User-Agent, and what stands before its version. Chrome's also says
/// "Safari", and every browser on iOS is Safari underneath.
const SIGNS: [(Family, &str, &str); 3] = [
    (Family::Firefox, "Firefox/", "Firefox/"),
    (Family::Chrome, "Chrome/", "Chrome/"),
    (Family::Safari, "Safari/", "Version/"),
];

pub struct Persona {
    pub user_agent: String,
    pub family: Family,
    pub profile: Profile,
    /// Only Chrome has client hints.
    pub hints: Option<Identity>,
    pub accept_language: String,
}

impl Persona {
    pub fn new(user_agent: Option<String>, browser: &BrowserConfig) -> Self {
        let user_agent = user_agent
            .or_else(|| browser.user_agent.clone())
            .unwrap_or_else(|| Identity::user_agent(Identity::CURRENT_MAJOR));
        let (family, _, before_version) =
            SIGNS.into_iter().find(|(_, sign, _)| user_agent.contains(sign)).unwrap_or(SIGNS[1]);
        let version = user_agent
            .split_once(before_version)
            .and_then(|(_, rest)| rest.split(['.', ' ']).next()?.parse().ok())
            .unwrap_or(u32::MAX);
        let (.., profile) = PROFILES
            .into_iter()
            .find(|&(of, since, _)| of == family && since <= version)
            .expect("each family has a profile since version 0");
        Self {
            hints: Identity::from_user_agent(&user_agent),
            accept_language: match browser.languages()[..] {
                [locale, base] => format!("{locale},{base};q=0.9"),
                _ => browser.locale.clone(),
            },
            user_agent,
            family,
            profile,
        }
    }

    /// The TLS and HTTP/2 settings.
    pub fn emulation(&self) -> Emulation {
        let profile = wreq_util::Emulation::builder().profile(self.profile).headers(false);
        let mut emulation = profile.build().into_emulation();
        if let (Family::Chrome, Some(http2)) = (self.family, &mut emulation.http2_options) {
            // The profile has the weight of a script's request; a navigation has the highest.
            http2.headers_stream_dependency =
                Some(StreamDependency::new(StreamId::zero(), 255, true));
        }
        emulation
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_profile_follows_the_user_agent() {
        for (user_agent, profile, has_hints) in [
            (Identity::user_agent(156).as_str(), Profile::Chrome149, true),
            (&Identity::user_agent(126), Profile::Chrome130, true),
            (
                "Mozilla/5.0 (X11; rv:140.0) Gecko/20100101 Firefox/140.0",
                Profile::Firefox151,
                false,
            ),
            ("Mozilla/5.0 (Macintosh) Version/18.3 Safari/605.1.15", Profile::Safari18_5, false),
            (
                "Mozilla/5.0 (iPhone) CriOS/150.0 Mobile/15E148 Safari/604.1",
                Profile::Safari26_4,
                false,
            ),
            ("our-crawler/1.0", Profile::Chrome149, false),
        ] {
            let persona = Persona::new(Some(user_agent.to_owned()), &BrowserConfig::default());
            assert_eq!((persona.profile, persona.hints.is_some()), (profile, has_hints));
        }
    }

    #[test]
    fn a_session_s_user_agent_beats_the_configured_one() {
        let browser = BrowserConfig { user_agent: Some("configured".into()), ..Default::default() };
        assert_eq!(Persona::new(None, &browser).user_agent, "configured");
        assert_eq!(Persona::new(Some("saved".into()), &browser).user_agent, "saved");
    }

    #[test]
    fn languages_follow_the_locale() {
        for (locale, header) in [("de-CH", "de-CH,de;q=0.9"), ("fr", "fr")] {
            let browser = BrowserConfig { locale: locale.into(), ..Default::default() };
            assert_eq!(Persona::new(None, &browser).accept_language, header);
        }
    }
}
