//! What a site's robots.txt allows (RFC 9309).

use abg_protocol::{Failure, Permissions, Reason};
use texting_robots::Robot;
use url::Url;

use crate::response::refusal;
use crate::visit::Visit;

/// The group that applies. Without one, `*` does.
const AGENT: &str = "abg";
/// The RFC asks for at least 500 KiB.
const MAX_BYTES: usize = 512 << 10;
/// The rest of a longer file is not downloaded. A content coding can make [`MAX_BYTES`] longer.
pub const MAX_DOWNLOAD_BYTES: u64 = 2 * MAX_BYTES as u64;

/// A failure means that the file is "unreachable", so that nothing is known to be allowed.
pub async fn permissions(
    visit: &mut Visit<'_>,
    url: Url,
    paths: &[String],
    known_rules: Option<String>,
) -> Result<Permissions, Failure> {
    let rules = match known_rules {
        // They may also be the text of the file, as a browser has read it.
        Some(rules) => rules_in(rules.as_bytes()),
        None => rules_in(&download(visit, url.clone()).await?),
    };
    judge(rules, &url, paths)
}

/// `rules` are those of the URL's origin.
pub fn forbids(rules: &str, url: &Url) -> bool {
    Robot::new(AGENT, rules.as_bytes()).is_ok_and(|robot| !allows(&robot, url.as_str()))
}

async fn download(visit: &mut Visit<'_>, url: Url) -> Result<Vec<u8>, Failure> {
    let fetched = visit.get(url).await;
    match fetched.and_then(|got| refusal(&got).map_or(Ok(got.body), Err)) {
        Err(failure) if !is_unreachable(failure.reason) => Ok(Vec::new()),
        file => file,
    }
}

/// The other failures make the file "unavailable", which allows everything. A bot check is among
/// them whatever its status, which is the wall's and says nothing about the server's health.
fn is_unreachable(reason: Reason) -> bool {
    use Reason::*;
    matches!(reason, ServerError | RateLimited | ConnectionFailed | TlsFailed | UnreadableDocument)
}

fn rules_in(file: &[u8]) -> String {
    // Half a rule would say something other than the whole.
    let end = match file.get(..MAX_BYTES) {
        Some(start) => start.iter().rposition(is_line_end).unwrap_or(0),
        None => file.len(),
    };
    // The library fails the whole file for one pattern that is too long to compile.
    let usable = |line: &String| !line.contains('$') || Robot::new(AGENT, line.as_bytes()).is_ok();
    let lines = file[..end].split(is_line_end).filter(|line| !line.is_empty());
    let lines = lines.map(normalized).map(without_empty_disallow).map(strip_agent_version);
    lines.filter(usable).collect::<Vec<_>>().join("\n")
}

/// Reduces `User-agent: abg/0.1` to the product token, which is all that a group is matched by
/// (RFC 9309, section 2.2.1). The library compares the whole value.
fn strip_agent_version(line: String) -> String {
    let is_token_character = |it: char| it.is_ascii_alphanumeric() || matches!(it, '-' | '_');
    let names_agent = line.split_once(':').is_some_and(|(key, value)| {
        let key = key.chars().filter(|it| !it.is_whitespace() && !matches!(it, '-' | '\u{feff}'));
        let token = value.trim_start().split(|it| !is_token_character(it)).next();
        token.is_some_and(|token| token.eq_ignore_ascii_case(AGENT))
            && key.collect::<String>().eq_ignore_ascii_case("useragent")
    });
    if names_agent { format!("User-agent: {AGENT}") } else { line }
}

/// An empty `Disallow` matches nothing, but the library reads it as `Allow: /`, which would cancel
/// a `Disallow: /`. It still ends its group's list of agents, as an empty `Allow` does.
fn without_empty_disallow(line: String) -> String {
    let rule = line.split('#').next().unwrap_or_default().trim();
    let rule = rule.trim_suffix(':').trim_end();
    if rule.eq_ignore_ascii_case("disallow") { "Allow:".to_owned() } else { line }
}

fn judge(rules: String, url: &Url, paths: &[String]) -> Result<Permissions, Failure> {
    let robot = Robot::new(AGENT, rules.as_bytes())
        .map_err(|error| Failure::new(Reason::UnreadableDocument, error.to_string()))?;
    let origin = url.origin().ascii_serialization();
    Ok(Permissions {
        allowed: paths.iter().map(|path| allows(&robot, &format!("{origin}{path}"))).collect(),
        crawl_delay_s: robot.delay.filter(|delay| delay.is_finite()),
        rules: Some(rules),
    })
}

fn allows(robot: &Robot, url: &str) -> bool {
    let (requested, _fragment) = url.split_once('#').unwrap_or((url, ""));
    robot.allowed(&normalized(requested.as_bytes()))
}

/// Rules and paths are compared in one spelling: no needless escapes, and the rest in capitals.
fn normalized(mut text: &[u8]) -> String {
    let mut normal = Vec::with_capacity(text.len());
    while let [first, rest @ ..] = text {
        let digit = |at: usize| char::from(*rest.get(at)?).to_digit(16);
        let escaped = digit(0).zip(digit(1)).filter(|_| *first == b'%');
        match escaped.map(|(high, low)| (16 * high + low) as u8) {
            Some(byte) if byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) => {
                normal.push(byte)
            }
            Some(byte) => normal.extend(format!("%{byte:02X}").bytes()),
            None => normal.push(*first),
        }
        text = if escaped.is_some() { &rest[2..] } else { rest };
    }
    String::from_utf8_lossy_owned(normal)
}

fn is_line_end(byte: &u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allowed<const N: usize>(text: &str, paths: [&str; N]) -> Vec<bool> {
        let url = "https://a.test/robots.txt".parse().unwrap();
        judge(rules_in(text.as_bytes()), &url, &paths.map(String::from)).unwrap().allowed
    }

    #[test]
    fn our_own_group_replaces_the_general_one() {
        let text = "\u{feff}User-agent: *\rDisallow: /\r\nUser-agent: ABG\nDisallow: /a\n\
            Allow: /a/open\nDisallow: /*.pdf$\nDisallow: /*?sort=\nDisallow: /ä\n";
        let paths = ["/", "/a/b", "/a/open", "/b.pdf", "/b.pdfx", "/b?sort=1", "/%C3%A4"];
        assert_eq!(allowed(text, paths), [true, false, true, false, true, false, false]);
    }

    #[test]
    fn matches_a_group_by_its_product_token() {
        for (line, is_match) in [
            ("User-agent: abg/0.1", true),
            ("\u{feff}user agent : ABG/1 (+https://a.test/) # ours", true),
            ("User-agent: abg*", true),
            ("User-agent: abg-news/1", false),
            ("User-agent: abgx", false),
            ("User-agent: other/abg", false),
            ("User-agent: other\n# User-agent: abg/0.1", false),
        ] {
            let text = format!("{line}\nDisallow: /a\nUser-agent: *\nDisallow: /b");
            assert_eq!(allowed(&text, ["/a", "/b"]), [!is_match, is_match], "{line}");
        }
    }

    #[test]
    fn an_empty_rule_ends_a_group_s_agents_and_means_nothing_else() {
        for rules in ["Disallow: /\nDisallow:", "disallow : # none\n\nUser-agent: *\nDisallow: /"] {
            assert_eq!(allowed(&format!("User-agent: *\n{rules}"), ["/a"]), [false], "{rules}");
        }
        assert_eq!(allowed("User-agent: *\nDisallow:\nUser-agent: b\nDisallow: /", ["/a"]), [true]);
    }

    #[test]
    fn escapes_change_nothing_unless_they_hide_a_separator() {
        let text = "User-agent: *\nDisallow: /priv\nDisallow: /%7ea\nDisallow: /ä\nDisallow: /x/y";
        let paths = ["/%70riv/y", "/~a", "/%c3%a4", "/x%2Fy", "/%"];
        assert_eq!(allowed(text, paths), [false, false, false, true, true]);
    }

    #[test]
    fn one_unusable_rule_leaves_the_others_standing() {
        let text = format!("User-agent: *\nDisallow: /{}$\nDisallow: /a\n", "x*".repeat(5000));
        assert_eq!(allowed(&text, ["/a", "/b"]), [false, true]);
    }

    #[test]
    fn a_rule_that_the_size_limit_would_cut_is_left_out() {
        let start = format!("User-agent: *\nDisallow: /a\n#{}", "x".repeat(MAX_BYTES));
        let text = format!("{}\nDisallow: /private\n", &start[..MAX_BYTES - 12]);
        assert_eq!(allowed(&text, ["/a", "/b"]), [false, true]);
    }

    #[test]
    fn fuzz_robots() {
        abg_fuzz::run("robots", |file| {
            let url: Url = "https://a.test/robots.txt".parse().unwrap();
            let paths = ["/robots.txt", "/a/b.pdf?c=1", "/%61/b%2Epdf?c=%31"].map(String::from);
            let read = judge(rules_in(file), &url, &paths).expect("no file shuts a host out");
            assert!(read.allowed[0] && read.allowed[1] == read.allowed[2], "{:?}", read.allowed);
            assert!(read.crawl_delay_s.is_none_or(|delay| delay >= 0.0));
            let redirect = url.join("/a/b.pdf?c=1#part").unwrap();
            assert_eq!(forbids(&read.rules.unwrap(), &redirect), !read.allowed[1]);
        });
    }
}
