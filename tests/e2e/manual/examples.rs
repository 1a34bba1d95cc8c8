//! The manual's examples run, with the lab in place of the example sites.

use std::fs;
use std::os::unix::fs::symlink;

use abg_tests::engine::succeed;
use abg_tests::lab::page;
use abg_tests::{Abg, Lab, Mcp, Run, binary, checkout};
use serde_json::{Value, json};

use super::{Page, pages};

/// The pages whose commands need no engine, image or site of the reader's own.
const RUN: [&str; 7] = ["README", "api", "batch", "install", "logins", "migrating", "network"];
const SERVICE: &str = "127.0.0.1:8765";

/// A folder that stands for the reader's checkout, with this build as `scripts/abg` and on `PATH`.
fn reader(lab: &Lab) -> Abg {
    // Pools would cost browsers that no example uses.
    let without_pool = |abg: Abg, name: &str| abg.env(&format!("ABG_PROVIDER_{name}_WARM"), "0");
    let abg = ["HTTP", "BROWSER", "STEALTH"].into_iter().fold(lab.abg(), without_pool);
    let scripts = abg.home().join("scripts");
    fs::create_dir(&scripts).unwrap();
    symlink(binary("abg"), scripts.join("abg")).unwrap();
    for script in ["abg-fetch", "abg-mcp"] {
        fs::copy(checkout().join("scripts").join(script), scripts.join(script)).unwrap();
    }
    abg.env("PATH", format!("{}:{}", scripts.display(), std::env::var("PATH").unwrap()))
}

/// The page's shell commands that start one of `programs`, less their comments.
fn commands(page: &Page, programs: &[&str]) -> Vec<String> {
    let script = page.blocks("sh").collect::<String>().replace("\\\n", "");
    let lines = script.lines().filter_map(|line| line.split(" # ").next());
    let starts_one = |command: &&str| {
        let program = command.split_whitespace().find(|word| !word.contains('='));
        program.is_some_and(|program| programs.contains(&program))
    };
    lines.flat_map(|line| line.split(" && ")).filter(starts_one).map(str::to_owned).collect()
}

#[test]
fn every_command_line_parses() {
    let lab = Lab::start();
    let abg = reader(&lab);
    // Help is given only if all before it is understood.
    let parse_only = r#"abg() { command abg "$@" --help; }; scripts/abg() { abg "$@"; };"#;
    let all: Vec<_> = pages().iter().flat_map(|it| commands(it, &["abg", "scripts/abg"])).collect();
    assert!(all.len() > RUN.len(), "{all:?}");
    for command in all {
        succeed(abg.program("bash").args(["-c", &format!("{parse_only} {command}")]));
    }
}

#[test]
fn the_commands_run() {
    let lab = Lab::start();
    let site = lab.https_url("/");
    lab.serve("/", page("Example Domain"));
    lab.serve("/inbox", page("Your inbox"));
    lab.serve("/sitemap.xml", format!("<urlset><url><loc>{site}</loc></url></urlset>"));
    let local = format!("127.0.0.1:{}", lab.ports.http);

    for name in RUN {
        let file = if name == "README" { "README.md".into() } else { format!("docs/{name}.md") };
        let page = Page::read(&checkout().join(file));
        let mut abg = reader(&lab);
        abg.write("urls.txt", &site);
        abg.write("cookies.txt", "site.test\tFALSE\t/\tTRUE\t0\tid\tmember\n");
        let mut changes = vec![("localhost:3000", local.clone())];
        for host in ["https://example.com/", "https://example.org/", "https://wiki.example.com/"] {
            changes.push((host, site.clone()));
        }
        let mut commands = commands(&page, &["abg", "scripts/abg", "scripts/abg-fetch", "curl"]);
        commands.retain(|command| !command.starts_with("curl") || command.contains(SERVICE));
        assert!(!commands.is_empty(), "{name}");

        let service = commands.iter().any(|it| it.contains(SERVICE)).then(|| abg.serve());
        if let Some(service) = &service {
            fs::create_dir_all(abg.home().join(".config/abg")).unwrap();
            abg.write(".config/abg/client-token", &service.token);
            abg = abg.env("ABG_URL", service.url("/v1/fetch"));
            changes.push((SERVICE, service.address.clone()));
        }
        for command in commands {
            let command = changes.iter().fold(command, |text, (old, new)| text.replace(old, new));
            let printed = succeed(abg.program("bash").args(["-c", &command]));
            // curl exits with 0 whatever the answer.
            let is_delivered = |line: &str| line.parse::<Value>().unwrap()["ok"] == true;
            let has_failed = command.starts_with("curl")
                && (printed.is_empty() || !printed.lines().all(is_delivered));
            assert!(!has_failed, "{command}: {printed}");
        }
    }
}

#[test]
fn every_settings_file_loads() {
    let lab = Lab::start();
    for page in pages() {
        for block in page.blocks("toml") {
            let abg = lab.abg();
            let path = abg.write("example.toml", block);
            let name =
                if block.starts_with("[profile.") { "ABG_PROFILES_FILE" } else { "ABG_CONFIG" };
            let Run { code, stderr, .. } = abg.env(name, path).run(&["completions", "bash"]);
            assert_eq!(code, Some(0), "{}: {stderr}", page.name);
        }
    }
}

#[test]
fn every_mcp_configuration_reads_a_page() {
    let lab = Lab::start();
    let url = lab.serve("/page", page("Words."));
    let abg = reader(&lab);
    let mut service = abg.serve();
    let manual = Page::read(&checkout().join("docs/mcp.md"));
    assert_ne!(manual.blocks("json").count(), 0);
    for block in manual.blocks("json") {
        let block = block.replace("/path/to/abg", abg.home().to_str().unwrap());
        let file: Value = block.replace("TOKEN", &service.token).parse().unwrap();
        let entry = &file.get("mcpServers").unwrap_or(&file["servers"])["abg"];
        let client = match entry["command"].as_str() {
            Some(program) => Mcp::launch(&abg.program(program), "auto"),
            None => {
                assert_eq!(entry["url"], format!("http://{SERVICE}/mcp"));
                let header = entry["headers"]["Authorization"].as_str().unwrap();
                service.token = header.strip_prefix("Bearer ").unwrap().to_owned();
                Mcp::http(&service)
            }
        };
        assert!(
            client.call("fetch_page", json!({"url": url})).text().contains("Words."),
            "{block}"
        );
    }
}
