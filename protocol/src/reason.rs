//! Why a page was not delivered: the fine codes, and the two closed lists that they fall under.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ErrorType {
    None,
    DnsError,
    ConnectionError,
    TlsError,
    Timeout,
    #[serde(rename = "http_403")]
    Http403,
    #[serde(rename = "http_429")]
    Http429,
    #[serde(rename = "http_5xx")]
    Http5xx,
    IpBlocked,
    JavascriptRequired,
    ChallengeSuspected,
    InteractiveChallenge,
    ContentMissing,
    ContentMismatch,
    ProviderError,
    EnvironmentError,
    NotMeasured,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Challenge {
    None,
    Suspected,
    JavascriptRequired,
    Interactive,
    Captcha,
    RateLimited,
    AccessDenied,
    IpBlocked,
}

impl Challenge {
    /// Whether the site keeps this visitor out, and not only asks it to slow down.
    pub fn is_wall(self) -> bool {
        !matches!(self, Self::None | Self::RateLimited)
    }
}

/// Declares each reason once, with its error type, its kind of challenge and its sentence.
macro_rules! reasons {
    ($($name:ident => $error:ident, $challenge:ident, $sentence:literal;)*) => {
        /// A stable code for why a page was not delivered.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
        #[serde(rename_all = "snake_case")]
        pub enum Reason { $($name,)* }

        impl Reason {
            pub const ALL: &[Self] = &[$(Self::$name,)*];

            pub fn error_type(self) -> ErrorType {
                match self { $(Self::$name => ErrorType::$error,)* }
            }

            pub fn challenge(self) -> Challenge {
                match self { $(Self::$name => Challenge::$challenge,)* }
            }

            /// What happened, for a failure that has nothing more exact to say.
            pub fn sentence(self) -> &'static str {
                match self { $(Self::$name => $sentence,)* }
            }
        }
    };
}

reasons! {
    BlankPage => ContentMissing, None, "The page has no content.";
    JavascriptShell => ContentMissing, None, "The page is an empty shell that its scripts did not fill.";
    ExpectedTextMissing => ContentMissing, None, "The page does not contain expected_text.";
    SelectorUnmatched => ContentMissing, None, "Nothing on the page matches selector.";
    WaitForUnmatched => ContentMissing, None, "Nothing on the page matches wait_for.";
    UnverifiedShell => ContentMissing, None, "The page's scripts may change its content, and no browser could verify it.";
    ConsentRequired => ContentMissing, None, "The site shows a consent dialog instead of the page.";

    JavascriptRequired => JavascriptRequired, JavascriptRequired, "The site lets in only visitors that run its script.";
    Challenge => ChallengeSuspected, Suspected, "The site showed a bot check instead of the page.";
    Captcha => InteractiveChallenge, Captcha, "The site asks for a CAPTCHA, and abg solves none.";
    HumanCheck => InteractiveChallenge, Interactive, "The site asks a person to confirm the visit, which abg never does.";
    Forbidden => Http403, AccessDenied, "The site refused the request.";
    IpBlocked => IpBlocked, IpBlocked, "The site refuses this address.";
    RateLimited => Http429, RateLimited, "The site says that there were too many requests.";
    ServerError => Http5xx, None, "The site answered with a server error.";

    NotFound => ContentMismatch, None, "The site says that there is no such page.";
    SoftNotFound => ContentMismatch, None, "The response has a success status, but its text says that there is no such page.";
    ErrorPage => ContentMismatch, None, "The response has a success status, but it is an error or maintenance page.";
    LoginExpired => ContentMismatch, None, "The site asks for a sign-in although a saved login was used.";
    Unauthorized => ContentMismatch, None, "The site wants a login for this page.";
    HttpStatus => ContentMismatch, None, "The site answered with a status that brings no page.";
    RedirectLoop => ContentMismatch, None, "The site redirects without end.";
    BadRedirect => ContentMismatch, None, "The site redirects to something that is not an http or https URL.";
    UnsupportedType => ContentMismatch, None, "The response is of a type that has no text.";
    TooLarge => ContentMismatch, None, "The response is larger than ABG_MAX_BODY_MIB allows.";
    EncryptedPdf => ContentMismatch, None, "The PDF needs a password.";
    PdfWithoutText => ContentMismatch, None, "The PDF has no text layer; it is probably a scan.";
    UnreadableDocument => ContentMismatch, None, "The document is damaged and cannot be read.";
    NoCopy => ContentMismatch, None, "There is no copy of the page that is recent enough.";

    DnsFailed => DnsError, None, "The host name does not resolve.";
    ConnectionFailed => ConnectionError, None, "The connection to the site failed.";
    ProxyFailed => ConnectionError, None, "The proxy did not open a connection to the site.";
    AddressDenied => ConnectionError, None, "The address is not public, and ABG_ALLOW_PRIVATE does not list it.";
    HostDenied => ConnectionError, None, "ABG_ALLOW_HOSTS or ABG_DENY_HOSTS rules out the host.";
    TlsFailed => TlsError, None, "The TLS handshake with the site failed.";
    TimedOut => Timeout, None, "The site did not deliver the page in time.";
    BudgetExhausted => Timeout, None, "The time budget ran out before the ladder was finished.";

    LoginUnknown => NotMeasured, None, "There is no saved login of that name.";
    LoginDisabled => NotMeasured, None, "The saved login is disabled.";
    LoginAmbiguous => NotMeasured, None, "Several saved logins cover the site.";

    ProviderCrashed => ProviderError, None, "The provider ended without an answer.";
    ProviderKilled => ProviderError, None, "The provider was killed from outside abg.";
    OutOfMemory => ProviderError, None, "The provider was killed at its memory limit.";
    BadOutput => ProviderError, None, "The provider's answer does not follow the protocol.";

    EngineUnavailable => EnvironmentError, None, "The Docker engine cannot be reached.";
    ImageMissing => EnvironmentError, None, "The provider's image is not there.";
    ProviderMissing => EnvironmentError, None, "The provider's program is not there.";
    BrowserMissing => EnvironmentError, None, "No Chromium or Chrome was found.";
    BrowserDisabled => EnvironmentError, None, "Browsers are switched off by `enabled` under [browser].";
    SandboxUnavailable => EnvironmentError, None, "The step could not be isolated.";
    LoginsUnreadable => EnvironmentError, None, "The saved logins cannot be read.";
    Unsupported => EnvironmentError, None, "The provider cannot do what this job needs.";

    InvalidRequest => NotMeasured, None, "The row is not a request.";
    RobotsDenied => NotMeasured, None, "The site's robots.txt forbids this URL; --ignore-robots fetches it all the same.";
    RobotsUnreachable => NotMeasured, None, "The site's robots.txt could not be read, so nothing there is known to be allowed.";
    HostPaused => NotMeasured, None, "The site asked for a longer pause than a batch waits.";
}
