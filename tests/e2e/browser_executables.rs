//! Which browser the `process` runtime starts.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use abg_tests::Lab;
use abg_tests::lab::dynamic;

/// The essence of Ubuntu's `/usr/bin/chromium-browser`.
const SNAP_WRAPPER: &str = r#"[ -x /snap/bin/chromium ] || exit 1
exec /snap/bin/chromium "$@""#;

fn write_script(directory: &Path, name: &str, script: &str) -> PathBuf {
    let path = directory.join(name);
    fs::write(&path, format!("#!/bin/sh\n{script}\n")).unwrap();
    // Providers may run as another user.
    for path in [directory, &path] {
        fs::set_permissions(path, Permissions::from_mode(0o755)).unwrap();
    }
    path
}

pub fn write_chromium_wrapper(directory: &Path, name: &str) -> PathBuf {
    write_script(directory, name, r#"PATH=/usr/bin:/bin exec chromium "$@""#)
}

#[test]
fn working_chrome_is_used_beside_a_snap_wrapper_and_a_broken_browser() {
    let (lab, directory) = (Lab::start(), tempfile::tempdir().unwrap());
    let abg = lab.abg().env("PATH", directory.path()).without_env("ABG_CA_FILE");
    let url = lab.url(dynamic::APP.path);
    write_script(directory.path(), "chromium-browser", SNAP_WRAPPER);
    let only_snap = abg.fetch(&url, &["--mode", "dynamic"]);
    only_snap.assert_failed("environment_error", "browser_missing");
    assert!(only_snap["detail"].as_str().unwrap().contains("is a snap"), "{only_snap}");

    write_script(directory.path(), "chromium", "exit 127");
    write_chromium_wrapper(directory.path(), "google-chrome");
    abg.fetch(&url, &["--mode", "dynamic"]).assert_delivered("browser", dynamic::APP.text);
}

#[test]
fn executable_setting_replaces_the_search_of_path() {
    let (lab, directory) = (Lab::start(), tempfile::tempdir().unwrap());
    let executable = directory.path().join("my-browser");
    let abg = lab.abg().config(&format!("[browser]\nexecutable = {executable:?}"));
    let fetch = || abg.fetch(&lab.url(dynamic::APP.path), &["--mode", "dynamic"]);
    let missing = fetch();
    missing.assert_failed("environment_error", "browser_missing");
    assert!(missing["detail"].as_str().unwrap().contains("my-browser"), "{missing}");

    write_chromium_wrapper(directory.path(), "my-browser");
    fetch().assert_delivered("browser", dynamic::APP.text);
}
