//! Data that version 0.1.0 stored: a login database, a clearance file and interrupted batches.
//!
//! The data names URLs without a port, so these tests reach the lab through a proxy.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use abg_tests::lab::challenge::CONTENT;
use abg_tests::{Abg, Lab, lab, wait_until};
use axum::Extension;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

use super::{assert_matches_golden, read_golden};

const OUTPUT: &str = "out.jsonl";
const SITEMAP_LIST: &str = "out.jsonl.abg-sitemap";
const ROW_PATHS: [&str; 4] = ["/first", "/missing", "/third", "/fourth"];
/// The rows that were finished when the batch was interrupted.
const FINISHED_ROW_COUNT: usize = 2;
/// Every option that the resume digest covers has a value other than its default.
const BATCH_FLAGS: &str = "--output out.jsonl --pages pages --format markdown --scope full \
    --selector main --expected-text Row --wait-for h1 --max-age-hours 1 --profile auto \
    --mode http --no-browser --budget-ms 60000 --ignore-robots --per-host 1 --per-host-rps 0";

/// Returns an `abg` whose every connection ends at the lab's HTTP port.
fn create_proxied_abg(lab: &Lab) -> Abg {
    let listener = lab.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    let (proxy_address, lab_port) = (listener.local_addr().unwrap(), lab.ports.http);
    let open_tunnel = async move |client: TcpStream| {
        let mut client = BufReader::new(client);
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") && client.read_line(&mut head).await? > 0 {}
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
        let mut server = TcpStream::connect(("127.0.0.1", lab_port)).await?;
        tokio::io::copy_bidirectional(&mut client, &mut server).await
    };
    lab.spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            tokio::spawn(async move { open_tunnel(client).await });
        }
    });
    lab.abg().env("ABG_UPSTREAM_PROXY", format!("http://{proxy_address}"))
}

/// Copies the golden file `name` to `path` in the home directory of `abg`. While recording,
/// `create_file` first makes `abg` write that path.
fn install_golden(abg: &Abg, name: &str, path: &str, create_file: impl FnOnce()) {
    let path = abg.home().join(path);
    let content = read_golden(name, || {
        create_file();
        fs::read(&path).unwrap()
    });
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::set_permissions(path.parent().unwrap(), PermissionsExt::from_mode(0o700)).unwrap();
    fs::write(&path, content).unwrap();
    fs::set_permissions(&path, PermissionsExt::from_mode(0o600)).unwrap();
}

#[test]
fn opens_login_database_with_local_storage() {
    let lab = Lab::start();
    let abg = create_proxied_abg(&lab);
    install_golden(&abg, "logins.db", "data/logins.db", || {
        let export = json!({
            "cookies": [
                {"name": "sid", "value": "golden-session", "domain": "site.test", "path": "/",
                    "httpOnly": true, "sameSite": "Strict", "expires": 4_000_000_000_u64},
                {"name": "theme", "value": "dark", "domain": ".site.test", "path": "/app"},
                {"name": "tls", "value": "only", "domain": "site.test", "secure": true},
            ],
            "origins": [{"origin": "http://site.test",
                "localStorage": [{"name": "visits", "value": "41"}]}],
        });
        abg.write("export.json", export.to_string());
        let flags = "--user-agent Golden/1.0 --confine-to=cdn.test --keep-refreshed false";
        let command = format!("login import member export.json {flags}");
        assert_eq!(abg.run(&command.split(' ').collect::<Vec<_>>()).code, Some(0));
    });
    install_golden(&abg, "logins.key", "data/logins.key", || {});
    let read_json = |command| abg.run(&["login", command, "--json"]).stdout.parse::<Value>();
    let metadata =
        json!({"list": read_json("list").unwrap(), "audit": read_json("audit").unwrap()});
    assert_matches_golden("logins.json", &metadata);

    // The page reports to the lab, because a result would mask the stored values.
    lab.serve("/report", "");
    lab.serve("/app", async |Extension(request): Extension<lab::Seen>| {
        let script = "<script>const request = new XMLHttpRequest();\
            request.open('GET', '/report', false);\
            request.setRequestHeader('x-visits', localStorage.visits);\
            request.setRequestHeader('x-script-cookies', document.cookie); request.send()</script>";
        lab::page(&format!("Signed in with {} cookies.{script}", request.cookies().len()))
    });
    abg.fetch("http://site.test/app", &["--profile", "member", "--mode", "dynamic"])
        .assert_delivered("browser", "Signed in with 2 cookies.");
    let report = lab.requests_to("/report").pop().unwrap();
    assert_eq!(
        ["cookie", "x-script-cookies", "x-visits", "user-agent"].map(|name| report.header(name)),
        ["sid=golden-session", "theme=dark", "41", "Golden/1.0"].map(Some)
    );
}

#[test]
fn reuses_clearance_file() {
    const PATH: &str = "sessions/site.test.json";
    let lab = Lab::start();
    let abg = lab.abg().env("ABG_SESSION_DIR", "sessions");
    let url = lab.https_url("/challenge/cookie");
    install_golden(&abg, "clearance.json", PATH, || {
        abg.fetch(&url, &[]).assert_delivered("browser", CONTENT);
    });
    // A clearance lasts 30 minutes, so its times are moved to the present.
    let mut clearance: Value = fs::read_to_string(abg.home().join(PATH)).unwrap().parse().unwrap();
    let deadline = json!(abg_protocol::clock::now() + 600);
    for cookie in clearance["session"]["cookies"].as_array_mut().unwrap() {
        cookie.get_mut("expires").into_iter().for_each(|expires| *expires = deadline.clone());
    }
    clearance["deadline"] = deadline;
    abg.write(PATH, clearance.to_string());

    let result = abg.fetch(&url, &["--no-browser"]);
    result.assert_delivered("http", CONTENT);
    assert_eq!(result["attempts"][0]["session_reused"], true);
    let user_agent = lab.requests().pop().unwrap().header("user-agent").map(Value::from);
    assert_eq!(user_agent.unwrap(), clearance["session"]["ua"]);
}

fn get_batch_arguments(input: &str) -> Vec<&str> {
    ["batch", input].into_iter().chain(BATCH_FLAGS.split_whitespace()).collect()
}

/// Runs the batch, and interrupts it while its first unfinished row waits for a response.
fn interrupt_batch(lab: &Lab, abg: &Abg, input: &str) {
    let blocked_path = ROW_PATHS[FINISHED_ROW_COUNT];
    lab.serve(ROW_PATHS[0], lab::page("Row one."));
    lab.serve(blocked_path, std::future::pending::<()>);
    let mut command = abg.command(&get_batch_arguments(input));
    let mut batch = command.stderr(Stdio::null()).spawn().unwrap();
    wait_until(|| !lab.requests_to(blocked_path).is_empty());
    kill(Pid::from_raw(batch.id() as i32), Signal::SIGINT).unwrap();
    assert_eq!(batch.wait().unwrap().code(), Some(4));
}

/// Resumes the batch, and asserts that it keeps the finished lines and fetches only the rest.
fn assert_resumes(lab: &Lab, abg: &Abg, input: &str, row_count: usize) {
    let interrupted_output = fs::read_to_string(abg.home().join(OUTPUT)).unwrap();
    let earlier_request_count = lab.requests().len();
    ROW_PATHS.iter().for_each(|path| drop(lab.serve(path, lab::page("Row resumed."))));
    let run = abg.run(&get_batch_arguments(input));
    assert_eq!(run.code, Some(1), "{run:?}");

    let output = fs::read_to_string(abg.home().join(OUTPUT)).unwrap();
    let appended = output.strip_prefix(&interrupted_output).unwrap();
    assert_eq!(output.lines().count(), row_count, "{output}");
    assert_eq!(appended.lines().filter(|line| line.contains("Row resumed.")).count(), 2);
    let requests = lab.requests().split_off(earlier_request_count);
    let paths: Vec<_> = requests.iter().map(|request| request.path.as_str()).collect();
    assert_eq!(paths, ROW_PATHS[FINISHED_ROW_COUNT..]);
}

#[test]
fn resumes_batch_of_url_list() {
    let lab = Lab::start();
    let abg = create_proxied_abg(&lab);
    let [first, missing, third, fourth] = ROW_PATHS.map(|path| format!("http://site.test{path}"));
    let first = json!({"url": first, "id": 7, "format": "text"});
    // Version 0.1.0 refused the row that has no scheme.
    abg.write("rows.jsonl", format!("{first}\nsite.test/first\n{missing}\n{third}\n{fourth}\n"));
    install_golden(&abg, "list-batch.jsonl", OUTPUT, || interrupt_batch(&lab, &abg, "rows.jsonl"));
    assert_resumes(&lab, &abg, "rows.jsonl", 5);
}

#[test]
fn resumes_batch_from_stored_sitemap_list() {
    const SITEMAP_URL: &str = "http://site.test/sitemap.xml";
    let lab = Lab::start();
    let abg = create_proxied_abg(&lab);
    install_golden(&abg, "sitemap-batch.jsonl", OUTPUT, || {
        let entries = ROW_PATHS.map(|path| format!("<url><loc>http://site.test{path}</loc></url>"));
        lab.serve("/sitemap.xml", format!("<urlset>{}</urlset>", entries.concat()));
        interrupt_batch(&lab, &abg, SITEMAP_URL);
    });
    install_golden(&abg, "sitemap-batch.jsonl.abg-sitemap", SITEMAP_LIST, || {});
    assert_resumes(&lab, &abg, SITEMAP_URL, 4);
}
