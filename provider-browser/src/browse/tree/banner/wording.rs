//! What cookie banners and their buttons say, in the languages of the larger markets.

/// The last is how the advertising industry's standard notice puts it.
const COOKIE_WORDS: &[&str] = &[
    "cookie",
    "ciasteczk",
    "eväste",
    "kakor",
    "çerez",
    "куки",
    "クッキー",
    "쿠키",
    "information on a device",
];
/// In an element's id, class or label.
const MARKS: &[&str] = &["cookie", "consent", "gdpr", "onetrust", "didomi", "usercentrics"];
/// What tells a site's notice that it uses cookies from a recipe, or from a link to its policy.
const NOTICE_WORDS: &[&str] = &[
    "use cookies",
    "uses cookies",
    "use of cookies",
    "using cookies",
    "accept cookies",
    "agree to cookies",
    "we use",
    "site uses",
    "cookies and similar",
    "cookies to improve",
    "information on a device",
    "verwend",
    "nutzen",
    "nutzt",
    "utilis",
    "utiliz",
    "usamos",
    "gebruik",
    "använd",
    "używa",
    "wykorzyst",
    "использ",
    "使用",
];

/// Words that an answer may add without changing its sense.
const FILLERS: &[&str] = &[
    "i",
    "all",
    "the",
    "only",
    "just",
    "use",
    "and",
    "cookies",
    "cookie",
    "optional",
    "additional",
    "non",
    "nonessential",
    "analytics",
    "tracking",
    "strictly",
    "close",
    "alle",
    "alles",
    "nur",
    "tout",
    "tous",
    "les",
    "todo",
    "todas",
    "las",
    "todos",
    "tutto",
    "tutti",
    "solo",
    "alleen",
    "alla",
    "wszystkie",
    "все",
    "только",
    "すべて",
];
const REFUSALS: &[&str] = &[
    "reject",
    "decline",
    "deny",
    "refuse",
    "disagree",
    "disallow",
    "do not accept",
    "don t accept",
    "do not agree",
    "do not consent",
    "no thanks",
    "no thank you",
    "opt out",
    "reject essential",
    "decline essential",
    "reject unnecessary",
    "continue without accepting",
    "continue without agreeing",
    "ablehnen",
    "weiter ohne einwilligung",
    "refuser",
    "je refuse",
    "rejeter",
    "continuer sans accepter",
    "rechazar",
    "rifiuta",
    "continua senza accettare",
    "rejeitar",
    "recusar",
    "weigeren",
    "afwijzen",
    "avvisa",
    "neka",
    "afvis",
    "odrzuć",
    "hylkää",
    "reddet",
    "отклонить",
    "拒否",
    "すべて拒否",
    "拒绝",
    "全部拒绝",
    "거부",
];
/// With a word for "only", or without one for "all", these refuse the rest.
const NECESSARY: &[&str] = &[
    "necessary",
    "essential",
    "essentials",
    "required",
    "notwendige",
    "essenzielle",
    "erforderliche",
    "nécessaires",
    "necesarias",
    "necessari",
    "noodzakelijke",
    "nödvändiga",
    "niezbędne",
    "необходимые",
];
const ACCEPTANCES: &[&str] = &[
    "accept",
    "allow",
    "agree",
    "consent",
    "ok",
    "okay",
    "got it",
    "ok got it",
    "understand",
    "understood",
    "dismiss",
    "continue",
    "accept continue",
    "agree continue",
    "yes",
    "yes agree",
    "akzeptieren",
    "zustimmen",
    "verstanden",
    "einverstanden",
    "accepter",
    "j accepte",
    "aceptar",
    "accetta",
    "aceitar",
    "accepteren",
    "akkoord",
    "godkänn",
    "akceptuję",
    "принять",
    "同意する",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Answer {
    Refuse,
    Accept,
}

pub fn speaks_of_cookies(text: &str) -> bool {
    mentions(text, COOKIE_WORDS) || mentions(text, &["consent", "privacy"])
}

pub fn mentions_cookies(text: &str) -> bool {
    mentions(text, COOKIE_WORDS)
}

/// Whether a sentence says that the site uses cookies.
pub fn is_notice(sentence: &str) -> bool {
    mentions_cookies(sentence) && mentions(sentence, NOTICE_WORDS)
}

/// Whether an element's id, class or label is that of a banner.
pub fn is_mark(hint: &str) -> bool {
    mentions(hint, MARKS)
}

pub fn answer(name: &str) -> Option<Answer> {
    let name = name.to_lowercase();
    let words = name.split(|c: char| !c.is_alphanumeric());
    let words: Vec<_> = words.filter(|word| !word.is_empty() && !FILLERS.contains(word)).collect();
    let is_acceptance = |words: &[&str]| ACCEPTANCES.contains(&words.join(" ").as_str());
    let (necessary, rest): (Vec<&str>, Vec<&str>) =
        words.iter().partition(|it| NECESSARY.contains(it));
    // "Accept essential and analytics cookies" is no refusal.
    let adds_more =
        mentions(&name, &[" and ", "non", "optional", "additional", "analytics", "all "]);
    if REFUSALS.contains(&words.join(" ").as_str())
        || (!necessary.is_empty()
            && !adds_more
            && (is_acceptance(&rest) || rest.is_empty() && says_only(&name)))
    {
        Some(Answer::Refuse)
    } else {
        (is_acceptance(&words) || name == "close").then_some(Answer::Accept)
    }
}

/// A bare "Necessary" heads a list of cookies, and answers nothing.
fn says_only(name: &str) -> bool {
    mentions(name, &["only", "just", "use", "nur", "solo", "alleen", "только"])
}

fn mentions(text: &str, words: &[&str]) -> bool {
    let text = text.to_lowercase();
    words.iter().any(|word| text.contains(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_name_is_a_refusal() {
        for name in [
            "Reject all",
            "Decline optional cookies",
            "Reject non-essential",
            "Only necessary",
            "Accept only essential cookies",
            "Use necessary cookies only",
            "I do not accept",
            "No, thanks",
            "Alle ablehnen",
            "Nur notwendige Cookies",
            "Continuer sans accepter →",
        ] {
            assert!(answer(name) == Some(Answer::Refuse), "{name}");
        }
        for name in [
            "Accept all",
            "Reject and subscribe",
            "Decline invitation",
            "Necessary",
            "Accept essential and analytics cookies",
            "Allow non-essential cookies",
            "Manage options",
            "",
        ] {
            assert!(answer(name) != Some(Answer::Refuse), "{name}");
        }
    }
}
