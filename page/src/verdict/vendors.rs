//! The walls of known anti-bot vendors, a row each.
//!
//! Most vendors also leave their name on ordinary pages, so no sign in a page is enough alone.

use abg_protocol::{Failure, Reason};

use super::Signs;
use crate::Response;
use crate::tree::is_tag;

struct Vendor {
    /// Also the name of the row's fixture.
    name: &'static str,
    reason: Reason,
    /// A header, and the start of its value, that is sent only with the wall. It is enough alone.
    header: Option<(&'static str, &'static str)>,
    /// In scripts and attributes, found only on the wall. It needs a thin page or one more sign.
    marks: &'static [&'static str],
    /// In markup or text, found on protected pages too. It needs one of `headlines` or `statuses`.
    hints: &'static [&'static str],
    /// The start of the title or of an opening heading.
    headlines: &'static [&'static str],
    statuses: &'static [u16],
    /// The vendor is known to refuse the headless shell.
    needs_stealth: bool,
}

const ROW: Vendor = Vendor {
    name: "",
    reason: Reason::Challenge,
    header: None,
    marks: &[],
    hints: &[],
    headlines: &[],
    statuses: &[],
    needs_stealth: false,
};

/// The first row that fits wins. All strings are lower case.
const VENDORS: &[Vendor] = &[
    Vendor {
        name: "cloudflare-captcha",
        reason: Reason::Captcha,
        marks: &["__cf_chl_captcha_tk__", "/cdn-cgi/l/chk_captcha"],
        ..ROW
    },
    Vendor {
        name: "cloudflare",
        header: Some(("cf-mitigated", "challenge")),
        marks: &[
            "_cf_chl_opt",
            "__cf_chl_jschl_tk__",
            "cf-browser-verification",
            "/orchestrate/chl_page/",
        ],
        hints: &["/cdn-cgi/challenge-platform/h/", "challenges.cloudflare.com"],
        headlines: &["just a moment"],
        needs_stealth: true,
        ..ROW
    },
    Vendor {
        name: "cloudflare-ban",
        reason: Reason::IpBlocked,
        hints: &[
            "has banned your ip",
            "has banned the autonomous system",
            "has banned the country",
        ],
        headlines: &["access denied"],
        statuses: &[403],
        ..ROW
    },
    Vendor {
        name: "cloudflare-block",
        reason: Reason::Forbidden,
        hints: &["cf-error-details"],
        headlines: &["attention required", "sorry, you have been blocked"],
        statuses: &[403],
        needs_stealth: true,
        ..ROW
    },
    Vendor {
        name: "akamai",
        marks: &["/_sec/cp_challenge/", "/_sec/verify", "sec-if-cpt-container", "bm-verify"],
        headlines: &["challenge validation"],
        statuses: &[403, 428, 429],
        needs_stealth: true,
        ..ROW
    },
    Vendor {
        name: "akamai-denial",
        reason: Reason::IpBlocked,
        hints: &["errors.edgesuite.net", "on this server.\nreference #"],
        headlines: &["access denied"],
        statuses: &[403],
        ..ROW
    },
    Vendor {
        name: "aws-waf-captcha",
        reason: Reason::Captcha,
        header: Some(("x-amzn-waf-action", "captcha")),
        hints: &["captcha.awswaf.com"],
        headlines: &["human verification"],
        statuses: &[405],
        ..ROW
    },
    Vendor {
        name: "aws-waf",
        header: Some(("x-amzn-waf-action", "challenge")),
        marks: &["gokuprops"],
        hints: &["token.awswaf.com"],
        statuses: &[202],
        ..ROW
    },
    Vendor {
        name: "perimeterx",
        marks: &["px-captcha"],
        hints: &["_pxappid", "px-cloud.net"],
        headlines: &["access to this page has been denied"],
        statuses: &[403, 429],
        needs_stealth: true,
        ..ROW
    },
    Vendor {
        name: "datadome",
        marks: &["ct.captcha-delivery.com", "geo.captcha-delivery.com"],
        hints: &["captcha-delivery.com"],
        statuses: &[401, 403],
        needs_stealth: true,
        ..ROW
    },
    Vendor { name: "kasada", hints: &["kpsdk"], statuses: &[429], needs_stealth: true, ..ROW },
    Vendor {
        name: "imperva",
        marks: &[
            "content.incapsula.com/jstest",
            "reeseskipexpirationcheck",
            "_incapsula_resource?cwudnsai",
            "_incapsula_resource?swudnsai",
        ],
        hints: &["_incapsula_resource"],
        headlines: &["pardon our interruption"],
        statuses: &[403],
        ..ROW
    },
    Vendor { name: "qrator", marks: &["/__qrator/"], statuses: &[401], ..ROW },
    Vendor {
        name: "ddos-guard",
        marks: &["/.well-known/ddos-guard/js-challenge", "check.ddos-guard.net"],
        hints: &["/.well-known/ddos-guard/"],
        headlines: &["ddos-guard"],
        statuses: &[403],
        ..ROW
    },
    Vendor {
        name: "vercel",
        header: Some(("x-vercel-mitigated", "challenge")),
        marks: &["/.well-known/vercel/security/"],
        hints: &["vercel"],
        headlines: &["vercel security checkpoint"],
        ..ROW
    },
    Vendor { name: "fastly", hints: &["/_fs-ch-"], headlines: &["client challenge"], ..ROW },
    Vendor {
        name: "sucuri",
        reason: Reason::JavascriptRequired,
        marks: &["sucuri_cloudproxy_js"],
        ..ROW
    },
    Vendor {
        name: "sucuri-block",
        reason: Reason::Forbidden,
        hints: &["sucuri.net"],
        headlines: &["sucuri website firewall - access denied"],
        ..ROW
    },
    Vendor {
        name: "anubis",
        marks: &["anubis_challenge"],
        hints: &["/.within.website/x/"],
        headlines: &["making sure you're not a bot"],
        ..ROW
    },
];

/// Bytes of a body that is not HTML in which a vendor's name is looked for.
const MAX_TEXT_BYTES: usize = 8192;

impl Vendor {
    fn by_header(&self, response: &Response) -> Option<Failure> {
        let (name, start) = self.header?;
        let sent = response.header(name)?.to_ascii_lowercase().starts_with(start);
        sent.then(|| self.wall(&format!("header {name}")))
    }

    fn by_page(&self, signs: &Signs, markup: &str) -> Option<Failure> {
        let status = signs.response.status;
        let second = match self.headline(signs) {
            Some(headline) => Some(format!("headline \"{headline}\"")),
            None => self.statuses.contains(&status).then(|| format!("status {status}")),
        };
        if let Some(mark) = self.marks.iter().find(|mark| markup.contains(**mark)) {
            let bare = signs.is_refusal() || signs.is_thin() && !signs.has_form();
            let second = second.or_else(|| bare.then(|| "little else".into()))?;
            return Some(self.wall(&format!("{mark} and {second}")));
        }
        let second = second.filter(|_| signs.is_thin() || signs.is_refusal())?;
        let hint =
            self.hints.iter().find(|h| markup.contains(**h) || signs.text().contains(**h))?;
        Some(self.wall(&format!("{} and {second}", hint.replace('\n', " "))))
    }

    fn headline(&self, signs: &Signs) -> Option<&str> {
        let mut headlines = self.headlines.iter().copied();
        headlines.find(|start| signs.headlines.iter().any(|line| line.starts_with(start)))
    }

    fn wall(&self, evidence: &str) -> Failure {
        let failure = Failure::new(self.reason, format!("{}: {evidence}", self.name));
        Failure { needs_stealth: self.needs_stealth, ..failure }
    }
}

pub fn by_page(signs: &Signs) -> Option<Failure> {
    let mut wall = by_text(signs.response, "");
    let suspect = || {
        signs.is_thin() || signs.is_refusal() || VENDORS.iter().any(|v| v.headline(signs).is_some())
    };
    if wall.is_none() && !matches!(signs.response.status, 404 | 410) && suspect() {
        let markup = markup(signs);
        wall = VENDORS.iter().find_map(|vendor| vendor.by_page(signs, &markup));
    }
    let mut wall = wall?;
    // Over HTTP a vendor's page holds everything that it might show; only a browser sees which.
    if signs.tree.rendered
        && let Some((reason, demand)) = signs.demand()
    {
        wall.reason = reason;
        wall.evidence += &format!(", showing {demand}");
    }
    Some(wall)
}

/// Walls that a header gives away, and those that answer an API call with JSON.
pub fn by_text(response: &Response, text: &str) -> Option<Failure> {
    VENDORS.iter().find_map(|vendor| vendor.by_header(response)).or_else(|| {
        let mut refusing = VENDORS.iter().filter(|v| v.statuses.contains(&response.status));
        refusing.find_map(|vendor| {
            let text = text[..text.floor_char_boundary(MAX_TEXT_BYTES)].to_ascii_lowercase();
            let hint = vendor.hints.iter().find(|hint| text.contains(**hint))?;
            Some(vendor.wall(&format!("{hint} and status {}", response.status)))
        })
    })
}

/// Scripts, styles and attribute values, in lower case. An article that quotes a mark has it in
/// its text, and a protected page in its links and its content security policy: all are left out.
fn markup(signs: &Signs) -> String {
    let tree = signs.tree;
    let mut markup = String::new();
    let only_refers = |id: usize| {
        is_tag!(tree[id].name, "a" | "link" | "meta")
            && !tree.attribute_is(id, "http-equiv", &["refresh"])
    };
    for id in (0..tree.len()).filter(|&id| !only_refers(id)) {
        if is_tag!(tree[id].name, "script" | "style") {
            markup += tree.raw_text(id);
        }
        for attribute in tree.attributes(id) {
            markup.extend([" ", &attribute.value]);
        }
    }
    markup.make_ascii_lowercase();
    markup
}

#[cfg(test)]
mod tests {
    use abg_protocol::Reading;

    use super::VENDORS;
    use crate::{Body, Parsed, Response};

    /// A fixture's first line is a comment with its status.
    #[test]
    fn each_row_recognises_its_own_fixture() {
        let url = "https://site.test/".parse().unwrap();
        for vendor in VENDORS {
            let path = format!("{}/tests/walls/{}.html", env!("CARGO_MANIFEST_DIR"), vendor.name);
            let html = std::fs::read_to_string(path).unwrap();
            let (status, body) = (html[5..8].parse().unwrap(), Body::Bytes(html.as_bytes()));
            let parsed = Parsed::new(Response { url: &url, status, headers: &[], body });
            let wall = parsed.verdict(&Reading::default()).unwrap_err();
            assert!(wall.evidence.starts_with(&format!("{}:", vendor.name)), "{wall:?}");
            assert_eq!((wall.reason, wall.needs_stealth), (vendor.reason, vendor.needs_stealth));
            assert_eq!(parsed.refresh(), None, "{}", vendor.name);
        }
    }
}
