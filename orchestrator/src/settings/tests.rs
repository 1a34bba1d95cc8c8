use super::*;

fn load(flags: &[&str], variables: &[(&str, &str)], file: &str) -> Result<Settings, SettingError> {
    let home = tempfile::tempdir().unwrap();
    std::fs::create_dir_all(home.path().join(".config/abg")).unwrap();
    std::fs::write(home.path().join(".config/abg/abg.toml"), file).unwrap();
    load_in(home.path(), flags, variables)
}

fn load_in(
    home: &Path,
    flags: &[&str],
    variables: &[(&str, &str)],
) -> Result<Settings, SettingError> {
    let flags = clap::Command::new("abg")
        .no_binary_name(true)
        .args(Settings::flags())
        .get_matches_from(flags);
    Settings::load_with(&flags, &|name| match name {
        "HOME" => Some(home.display().to_string()),
        _ => variables.iter().find(|(key, _)| *key == name).map(|(_, value)| value.to_string()),
    })
}

/// The defaults, with these variables set.
pub fn settings(variables: &[(&str, &str)]) -> Settings {
    load(&[], variables, "").unwrap()
}

fn error(variables: &[(&str, &str)], file: &str) -> String {
    load(&[], variables, file).err().unwrap().to_string()
}

#[test]
fn a_broken_link_in_place_of_the_file_is_an_error() {
    let home = tempfile::tempdir().unwrap();
    std::fs::create_dir_all(home.path().join(".config/abg")).unwrap();
    std::os::unix::fs::symlink("gone", home.path().join(".config/abg/abg.toml")).unwrap();
    let error = load_in(home.path(), &[], &[]).err().unwrap();
    assert!(error.to_string().contains("abg.toml"), "{error}");
}

#[test]
fn a_flag_beats_its_variable_which_beats_the_file() {
    let port = |flags, variables| load(flags, variables, "port = 3").unwrap().port;
    assert_eq!(port(&["--port", "1"], &[("ABG_PORT", "2")]), 1);
    assert_eq!(port(&[], &[("ABG_PORT", "2")]), 2);
    assert_eq!(port(&[], &[("ABG_PORT", "")]), 3);
    assert_eq!(settings(&[]).port, 8765);
}

#[test]
fn sections_lists_and_tables_are_read() {
    let file = "\u{feff}allow_hosts = ['a.test', '*.b.test']\r\n[feeds]\r\n'a.test' = 'https://a.test/f?a=1,2'\r\n\
        [provider.stealth]\r\nflags = ['--disable-features=A,B']\r\nenv = { A = 1 }\r\n[browser]\r\nenabled = false";
    let settings = load(&[], &[("ABG_PROVIDER_HTTP_WARM", "0")], file).unwrap();
    assert_eq!(settings.allow_hosts.len(), 2);
    assert_eq!(settings.feeds[0].1.as_str(), "https://a.test/f?a=1,2");
    assert_eq!(settings.provider(ProviderKind::Stealth).flags, ["--disable-features=A,B"]);
    assert_eq!(settings.provider(ProviderKind::Stealth).env, [("A".to_owned(), "1".to_owned())]);
    assert_eq!(settings.provider(ProviderKind::Http).warm, 0);
    assert!(!settings.browser.enabled);
}

#[test]
fn errors_name_the_place() {
    assert!(
        error(&[], "[browser]\nviewport = 3").ends_with("abg.toml: unknown key `browser.viewport`")
    );
    assert!(error(&[], "[provider.firefox]").ends_with("unknown key `provider.firefox`"));
    assert!(error(&[], "port = [1]").starts_with("`port` in "));
    assert!(
        error(&[("ABG_RUNTIME", "podman")], "").starts_with("ABG_RUNTIME: unknown value `podman`")
    );
    assert!(
        error(&[("ABG_CONFIG", "/no/such.toml")], "").starts_with("/no/such.toml: No such file")
    );
    assert!(error(&[("ABG_BROWSER_TIMEOUT", "0")], "").ends_with("0 is not between 1 and 180"));
}

#[test]
fn errors_quote_no_password() {
    for message in [
        error(&[("ABG_EGRESS_PROXY", "ftp://me:hunter2@proxy.test")], ""),
        error(&[("ABG_EGRESS_PROXY", "me:hunter2@proxy.test")], ""),
        error(&[], "\nupstream_proxy = \"http://me:hunter2@proxy.test"),
    ] {
        assert!(!message.contains("hunter2"), "{message}");
    }
}

#[test]
fn egress_profiles_keep_their_order() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(
        &file,
        "[profile.z]\nurl = 'http://z.test'\n[profile.a]\nurl = 'socks5://a.test'",
    )
    .unwrap();
    let settings = settings(&[
        ("ABG_EGRESS_PROXY", "https://p.test"),
        ("ABG_PROFILES_FILE", file.path().to_str().unwrap()),
    ]);
    let names: Vec<_> = settings.egress_profiles.iter().map(|profile| &profile.name).collect();
    assert_eq!(names, ["proxy", "z", "a"]);
}

const MANUAL: &str = include_str!("../../../docs/settings.md");

#[test]
fn the_manual_lists_every_setting() {
    for Key { name, .. } in keys() {
        let listed = name
            .rsplit_once('.')
            .map_or_else(|| source::variable(&name), |(_, key)| key.to_owned());
        assert!(MANUAL.contains(&format!("`{listed}`")), "docs/settings.md lacks {listed}");
    }
}

#[test]
fn the_manual_gives_the_true_defaults() {
    let usual = settings(&[]);
    let browser = &usual.browser;
    let each = |value: fn(&ProviderSettings) -> String| {
        ProviderKind::ALL.map(|kind| value(usual.provider(kind))).join(" | ")
    };
    let viewport = format!("{}, {}", browser.viewport_width, browser.viewport_height);
    let defaults: &[(&str, &dyn std::fmt::Display)] = &[
        ("ABG_MAX_BODY_MIB", &usual.max_body_mib),
        ("ABG_WAYBACK", &u8::from(usual.wayback)),
        ("ABG_CACHE_MIB", &usual.cache_mib),
        ("ABG_HOST_MEMORY_S", &usual.host_memory_s),
        ("ABG_HTTP_LIMIT", &format!("{} a core", usual.http_limit.get() / cores())),
        ("ABG_IMAGE_TAG", &usual.image_tag),
        ("ABG_UNCONFINED_LOGINS", &u8::from(usual.unconfined_logins)),
        ("ABG_BIND", &usual.bind),
        ("ABG_PORT", &usual.port),
        ("ABG_REQUEST_LIMIT", &format!("{} a core", usual.request_limit / cores())),
        ("enabled", &browser.enabled),
        ("headless", &browser.headless),
        ("sandbox", &browser.sandbox),
        ("viewport_width, viewport_height", &viewport),
        ("screenshot_quality", &browser.screenshot_quality),
        ("locale", &browser.locale),
        ("time_zone", &browser.time_zone),
        ("default_mode", &format!("{:?}", browser.default_mode).to_lowercase()),
        ("timeout", &browser.timeout),
        ("max_sessions", &browser.max_sessions),
        ("idle_timeout", &browser.idle_timeout),
        ("memory_mib", &each(|it| it.memory_mib.to_string())),
        ("cpus", &each(|it| it.cpus.to_string())),
        ("pids", &each(|it| it.pids.to_string())),
        ("warm", &each(|it| it.warm.to_string())),
    ];
    let manual = MANUAL.replace('`', "");
    for (name, default) in defaults {
        let row = format!("| {name} | {default} |");
        assert!(manual.contains(&row), "docs/settings.md lacks {row}");
    }
}
