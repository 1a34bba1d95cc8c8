use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use abg_protocol::Session;
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

use super::*;
use crate::settings::tests::settings;

const KEY: &str = "the key of the version-1 fixture";
const OTHER_KEY: &str = "another key, just as long";

fn open(folder: &Path, key: &str) -> Logins {
    Logins::new(&settings(&[("ABG_DATA_DIR", folder.to_str().unwrap()), ("ENCRYPTION_KEY", key)]))
}

/// With a generated key, and the login `Work` (id 1) for `a.test`.
async fn with_work() -> (TempDir, Logins) {
    let folder = tempdir().unwrap();
    let logins = open(folder.path(), "");
    logins.create(header("Work", "sid=first-value-0123456789")).await.unwrap();
    (folder, logins)
}

fn changes(fields: Value) -> Changes {
    serde_json::from_value(fields).unwrap()
}

fn header(name: &str, payload: &str) -> Changes {
    changes(json!({"name": name, "payload": payload, "domain": "https://a.test"}))
}

async fn hold(logins: &Logins, profile: &str) -> Result<Held, Failure> {
    logins.choose(&profile.parse().unwrap(), &"https://a.test/x".parse().unwrap(), "fetch").await
}

async fn refusal(logins: &Logins, profile: &str) -> (Reason, String) {
    let failure = hold(logins, profile).await.err().unwrap();
    (failure.reason, failure.sentence())
}

async fn stored_value(logins: &Logins) -> String {
    hold(logins, "work").await.unwrap().session().unwrap().cookies[0].value.clone()
}

fn rotated(held: &Held, value: &str) -> Session {
    let mut session = held.session().unwrap();
    session.cookies[0].value = value.to_owned();
    session
}

#[tokio::test]
async fn nothing_is_created_until_a_login_is_saved() {
    let folder = tempdir().unwrap();
    let data = folder.path().join("data");
    let logins = open(&data, "");
    assert!(logins.list().await.unwrap().is_empty());
    assert!(hold(&logins, "auto").await.unwrap().is_empty());
    assert_eq!(refusal(&logins, "work").await.0, Reason::LoginUnknown);
    assert!(matches!(logins.delete(1).await, Err(LoginError::NotFound)));
    assert!(logins.create(header("Work", "junk")).await.is_err());
    assert!(!data.exists());

    logins.create(header("Work", "sid=1")).await.unwrap();
    for (file, mode) in [("", 0o700), ("logins.db", 0o600), ("logins.key", 0o600)] {
        assert_eq!(data.join(file).metadata().unwrap().permissions().mode() & 0o777, mode);
    }
}

#[tokio::test]
async fn a_version_1_database_opens() {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("logins.db"), include_bytes!("store/version-1.db")).unwrap();
    let logins = open(folder.path(), KEY);
    assert_eq!(logins.audit(None, 10).await.unwrap()[0].action, "create");
    assert_eq!(logins.list().await.unwrap()[0].confine_to.as_deref().unwrap(), ["cdn.test"]);
    assert_eq!(
        json!(hold(&logins, "auto").await.unwrap().session()),
        json!({
            "ua": "Fixture/1",
            "cookies": [{"name": "sid", "value": "kept", "domain": ".a.test", "path": "/",
                "expires": 32_503_680_000_i64, "secure": true, "http_only": true, "same_site": "Lax"}],
            "origins": [{"origin": "https://a.test", "local_storage": [{"name": "t", "value": "1"}]}],
        })
    );
}

#[tokio::test]
async fn a_newer_database_is_refused() {
    let (_folder, logins) = with_work().await;
    rusqlite::Connection::open(logins.file())
        .unwrap()
        .pragma_update(None, "user_version", 99)
        .unwrap();
    assert!(logins.list().await.unwrap_err().to_string().contains("newer abg"));
}

#[tokio::test]
async fn a_wrong_or_missing_key_is_named_and_changes_nothing() {
    let (folder, logins) = with_work().await;
    let (key_file, before) = (folder.path().join("logins.key"), fs::read(logins.file()).unwrap());
    fs::remove_file(&key_file).unwrap();
    for (key, cause) in [("", "is missing"), (OTHER_KEY, "does not decrypt"), ("short", "shorter")]
    {
        let logins = open(folder.path(), key);
        for error in [
            logins.list().await.unwrap_err(),
            logins.create(header("Other", "sid=2")).await.unwrap_err(),
            logins.update(1, header("Work", "sid=2")).await.unwrap_err(),
            logins.delete(1).await.unwrap_err(),
            logins.rotate_key(None).await.unwrap_err(),
        ] {
            assert!(error.to_string().contains(cause), "{error}");
        }
        assert_eq!(refusal(&logins, "work").await.0, Reason::LoginsUnreadable);
    }
    assert!(fs::read(logins.file()).unwrap() == before && !key_file.exists());
}

#[tokio::test]
async fn a_row_opens_only_under_its_own_id() {
    let (_folder, logins) = with_work().await;
    logins.create(header("Other", "sid=2")).await.unwrap();
    let swap = "UPDATE logins SET secret = (SELECT secret FROM logins WHERE id = 1) WHERE id = 2";
    rusqlite::Connection::open(logins.file()).unwrap().execute(swap, []).unwrap();
    assert!(refusal(&logins, "other").await.1.contains("damaged"));
    logins.delete(2).await.unwrap();
    assert_eq!(logins.create(header("Other", "sid=3")).await.unwrap().session.id, 3);
}

#[tokio::test]
async fn rotation_retires_the_old_key_and_survives_a_crash_at_either_end() {
    let (folder, logins) = with_work().await;
    let key_file = folder.path().join("logins.key");
    let (old_key, old_database) =
        (fs::read_to_string(&key_file).unwrap(), fs::read(logins.file()).unwrap());
    assert_eq!(logins.rotate_key(None).await.unwrap().logins, 1);
    let new_key = fs::read_to_string(&key_file).unwrap();
    assert_eq!(new_key.lines().count(), 1);
    assert!(open(folder.path(), &old_key).list().await.is_err());

    fs::write(&key_file, new_key + &old_key).unwrap();
    assert!(stored_value(&logins).await.starts_with("first"));
    fs::write(logins.file(), old_database).unwrap();
    assert!(stored_value(&logins).await.starts_with("first"));

    logins.rotate_key(Some(OTHER_KEY)).await.unwrap();
    let own = open(folder.path(), OTHER_KEY);
    assert!(own.rotate_key(None).await.unwrap_err().to_string().contains("--new-key-file"));
    assert!(stored_value(&own).await.starts_with("first"));
}

#[tokio::test]
async fn a_call_gets_only_what_it_may_have() {
    let (_folder, logins) = with_work().await;
    let elsewhere = json!({"name": "Élan", "payload": "sid=1", "domain": "nota.test"});
    logins.create(changes(elsewhere)).await.unwrap();
    assert!(matches!(logins.create(header("éLAN", "a=1")).await, Err(LoginError::Exists(_))));
    assert!(hold(&logins, "none").await.unwrap().is_empty());
    assert_eq!(hold(&logins, "auto").await.unwrap().names(), ["Work"]);
    assert_eq!(hold(&logins, "élan, WORK,work").await.unwrap().names(), ["Work", "Élan"]);

    logins.create(header("Home", "sid=2")).await.unwrap();
    for profile in ["auto", "home,work"] {
        let (reason, detail) = refusal(&logins, profile).await;
        assert!(
            reason == Reason::LoginAmbiguous && detail.contains("\"Home\" and \"Work\""),
            "{detail}"
        );
    }
    let held = hold(&logins, "work").await.unwrap();
    logins.update(1, changes(json!({"enabled": false}))).await.unwrap();
    assert_eq!(refusal(&logins, "work").await.0, Reason::LoginDisabled);
    assert_eq!(hold(&logins, "auto").await.unwrap().names(), ["Home"]);
    let later = held.visit(&"https://a.test/y".parse().unwrap(), "browse_url").await;
    assert_eq!(later.unwrap_err().reason, Reason::LoginDisabled);
}

#[tokio::test]
async fn new_values_are_saved_only_while_the_login_is_the_same_and_wants_them() {
    let (_folder, logins) = with_work().await;
    let held = hold(&logins, "work").await.unwrap();
    held.absorb(Some(&rotated(&held, "second"))).await;
    assert_eq!(stored_value(&logins).await, "second");

    logins.update(1, header("Work", "sid=replaced")).await.unwrap();
    held.absorb(Some(&rotated(&held, "stale"))).await;
    assert_eq!(stored_value(&logins).await, "replaced");

    let held = hold(&logins, "work").await.unwrap();
    logins.update(1, changes(json!({"persist_updates": false}))).await.unwrap();
    held.absorb(Some(&rotated(&held, "unsaved-value-0123456789"))).await;
    assert_eq!(stored_value(&logins).await, "replaced");
    let mut text = "it is unsaved-value-0123456789".to_owned();
    held.mask(&mut text);
    assert_eq!(text, "it is ***MASKED***");

    logins.delete(1).await.unwrap();
    held.absorb(Some(&rotated(&held, "ghost"))).await;
    assert!(logins.list().await.unwrap().is_empty());
}

#[tokio::test]
async fn a_page_that_keeps_rewriting_its_storage_is_not_remembered_for_ever() {
    let (_folder, logins) = with_work().await;
    let held = hold(&logins, "work").await.unwrap();
    let value = |round: usize| format!("{round:02}-").repeat(1 << 20);
    for round in 0..7 {
        let items = [json!({"name": "state", "value": value(round)})];
        let report = json!({"origins": [{"origin": "https://a.test", "local_storage": items}]});
        held.absorb(Some(&serde_json::from_value(report).unwrap())).await;
    }
    let is_masked = |value: &str| {
        let mut text = value[..22].to_owned();
        held.mask(&mut text);
        text == abg_mask::MASKED
    };
    assert!(is_masked(&value(6)) && is_masked("first-value-0123456789"));
    assert!(!is_masked(&value(0)));
}

#[tokio::test]
async fn a_cookie_that_was_kept_for_one_host_is_not_saved_again_by_the_next_step() {
    let (_folder, logins) = with_work().await;
    let slow = hold(&logins, "work").await.unwrap();
    let mut wider = rotated(&slow, "second");
    wider.cookies[0].domain = ".a.test".to_owned();
    slow.absorb(Some(&wider)).await;
    let given = slow.hand_out();

    let quick = hold(&logins, "work").await.unwrap();
    quick.absorb(Some(&rotated(&quick, "third"))).await;
    slow.absorb(given.as_ref()).await;
    assert_eq!(stored_value(&logins).await, "third");
}
