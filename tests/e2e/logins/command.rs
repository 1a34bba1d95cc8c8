//! `abg login`, by itself and through a service.

use super::*;

#[track_caller]
fn assert_refused(abg: &Abg, arguments: &[&str], code: i32, cause: &str) {
    let run = abg.run(&[&["login"], arguments].concat());
    assert_eq!((run.code, &*run.stdout), (Some(code), ""), "{run:?}");
    let error: Value = serde_json::from_str(&run.stderr).unwrap();
    assert!(error["detail"].as_str().unwrap().contains(cause), "{error}");
}

/// `store` is what the commands must say that they used.
fn manage_a_login(lab: &Lab, abg: &Abg, store: &str) {
    members(lab);
    let url = lab.url("/members");
    let listed =
        || serde_json::from_str::<Value>(&login_command(abg, &["list", "--json"])).unwrap();
    abg.write("stale.txt", "site.test\tFALSE\t/\tFALSE\t0\tsid\tstale\nnot a cookie\n");
    let imported = abg.run(&["login", "import", "Work", "stale.txt", "--confine-to"]);
    assert!(
        imported.stderr.contains(store) && imported.stderr.contains("(line 2)"),
        "{imported:?}"
    );
    assert_refused(abg, &["import", "work", "stale.txt"], 2, "exists");
    assert_refused(abg, &["import", "other", "absent.txt"], 2, "absent.txt");
    assert_refused(abg, &["enable", "other"], 2, "other");
    assert_eq!(abg.run(&["login", "test", "work", &url]).code, Some(1));

    let export = std::fs::File::open(abg.write("export", format!("sid={SID}"))).unwrap();
    let mut replace = abg.command(&["login", "replace", "work", "--domain", "http://site.test"]);
    assert!(replace.stdin(export).output().unwrap().status.success());
    login_command(abg, &["rename", "work", "Club"]);
    login_command(abg, &["rotate-key"]);
    assert!(login_command(abg, &["test", "club", &url]).contains("A lab page"));
    login_command(abg, &["disable", "club"]);
    assert_eq!([&listed()[0]["enabled"], &listed()[0]["confine_to"]], [&json!(false), &json!([])]);
    assert!(login_command(abg, &["list"]).contains("disabled"));
    login_command(abg, &["enable", "club"]);
    login_command(abg, &["set", "club", "--unconfined"]);
    assert_eq!([&listed()[0]["enabled"], &listed()[0]["confine_to"]], [&json!(true), &Value::Null]);
    login_command(abg, &["delete", "club"]);
    assert_eq!(listed(), json!([]));
    assert!(login_command(abg, &["audit"]).contains("rotate_key"));
}

#[test]
fn it_works_by_itself() {
    let lab = Lab::start();
    manage_a_login(&lab, &lab.abg(), "data/logins.db");
}

#[test]
fn it_uses_a_configured_service_and_never_falls_back() {
    let lab = Lab::start();
    let server = lab.abg();
    let service = server.serve();
    let url = service.url("");
    let client = lab.abg().env("ABG_URL", &url).env("ABG_ADMIN_TOKEN", &service.admin_token);
    manage_a_login(&lab, &client, &url);
    drop(service);
    assert_refused(&client, &["import", "Work", "stale.txt"], 3, &url);
    assert!(!client.home().join("data").exists());
}

#[test]
fn it_shares_the_store_with_a_running_service() {
    let lab = Lab::start();
    members(&lab);
    let abg = lab.abg();
    let service = abg.serve();
    abg.write("export", format!("sid={SID}"));
    login_command(&abg, &["import", "member", "export", "--domain", "http://site.test"]);
    login_command(&abg, &["rotate-key"]);
    let fetched = service.fetch(json!({"url": lab.url("/members/rotate"), "profile": "member"}));
    fetched.assert_delivered("http", WELCOME);
    abg.fetch(&lab.url("/members"), &["--profile", "member"]).assert_delivered("http", WELCOME);

    abg.write("own.key", "a key of the operator's own\r\n");
    login_command(&abg, &["rotate-key", "--new-key-file", "own.key"]);
    assert_refused(&abg, &["list"], 3, "does not decrypt");
    let locked_out = service.fetch(json!({"url": lab.url("/members"), "profile": "member"}));
    locked_out.assert_failed("environment_error", "logins_unreadable");
    assert!(service.fetch(json!({"url": lab.url("/hello.html")})).ok());
    for (variable, value) in
        [("ENCRYPTION_KEY_FILE", "own.key"), ("ENCRYPTION_KEY", "a key of the operator's own")]
    {
        let listed = abg.command(&["login", "list"]).env(variable, value).output().unwrap();
        assert!(listed.status.success(), "{variable}: {listed:?}");
    }
}
