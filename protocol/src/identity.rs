//! The client hints that go with a User-Agent.
//!
//! Every provider derives them here, so that a clearance replayed over HTTP looks like the browser
//! that earned it.

/// What Chrome says of itself besides its User-Agent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Identity {
    pub major: usize,
    /// In the order in which Chrome lists them.
    pub brands: Vec<Brand>,
    pub platform: &'static str,
    pub mobile: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Brand {
    pub name: String,
    pub version: String,
}

/// Android's User-Agent also says "Linux", so order matters.
const PLATFORMS: [(&str, &str); 4] =
    [("Android", "Android"), ("Windows", "Windows"), ("Macintosh", "macOS"), ("CrOS", "Chrome OS")];

impl Identity {
    /// The version of Chrome to claim where there is no installed one to ask.
    pub const CURRENT_MAJOR: usize = 156;

    /// The User-Agent of desktop Chrome on Linux.
    pub fn user_agent(major: usize) -> String {
        format!(
            "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) \
             Chrome/{major}.0.0.0 Safari/537.36"
        )
    }

    /// `None` for a User-Agent that is not Chrome's: other browsers send no client hints.
    pub fn from_user_agent(user_agent: &str) -> Option<Self> {
        let (_, version) = user_agent.split_once("Chrome/")?;
        let major = version.split('.').next()?.parse::<u16>().ok()?.into();
        let platform = PLATFORMS.iter().find(|(sign, _)| user_agent.contains(sign));
        let product = if user_agent.contains(" Edg") { "Microsoft Edge" } else { "Google Chrome" };
        Some(Self {
            major,
            brands: brands(major, product),
            platform: platform.map_or("Linux", |(_, name)| name),
            mobile: user_agent.contains(" Mobile"),
        })
    }

    /// The value of the `Sec-CH-UA` header.
    pub fn sec_ch_ua(&self) -> String {
        let quoted = |brand: &Brand| format!("\"{}\";v=\"{}\"", brand.name, brand.version);
        self.brands.iter().map(quoted).collect::<Vec<_>>().join(", ")
    }
}

/// Chrome makes up one brand and shuffles the list, both seeded by its major version.
fn brands(major: usize, product: &str) -> Vec<Brand> {
    const MARKS: [char; 11] = [' ', '(', ':', '-', '.', '/', ')', ';', '=', '?', '_'];
    const VERSIONS: [&str; 3] = ["8", "99", "24"];
    const PLACES: [[usize; 3]; 6] =
        [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]];

    let made_up = Brand {
        name: format!("Not{}A{}Brand", MARKS[major % 11], MARKS[(major + 1) % 11]),
        version: VERSIONS[major % 3].to_owned(),
    };
    let real = |name: &str| Brand { name: name.to_owned(), version: major.to_string() };
    let listed = [made_up, real("Chromium"), real(product)];
    let mut placed: Vec<_> = PLACES[major % 6].into_iter().zip(listed).collect();
    placed.sort_by_key(|(place, _)| *place);
    placed.into_iter().map(|(_, brand)| brand).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brands_are_those_that_released_versions_sent() {
        let header =
            |major| Identity::from_user_agent(&Identity::user_agent(major)).unwrap().sec_ch_ua();
        assert_eq!(
            header(120),
            r#""Not_A Brand";v="8", "Chromium";v="120", "Google Chrome";v="120""#
        );
        assert_eq!(
            header(124),
            r#""Chromium";v="124", "Google Chrome";v="124", "Not-A.Brand";v="99""#
        );
        assert_eq!(
            header(131),
            r#""Google Chrome";v="131", "Chromium";v="131", "Not_A Brand";v="24""#
        );
    }

    #[test]
    fn edge_names_itself() {
        let edge = Identity::from_user_agent(&(Identity::user_agent(148) + " Edg/148.0.0.0"));
        assert_eq!(
            edge.unwrap().sec_ch_ua(),
            r#""Chromium";v="148", "Microsoft Edge";v="148", "Not/A)Brand";v="99""#
        );
    }

    #[test]
    fn firefox_has_no_client_hints() {
        let firefox = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0";
        assert_eq!(Identity::from_user_agent(firefox), None);
    }
}
