//! An `abg` whose `http` provider is a shell script, to see what a provider can do to it.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::OnceLock;

use crate::engine::{docker, image, succeed};
use crate::{Abg, Fetched, Run, Runtime, binary, checkout};

pub struct Scripted {
    pub abg: Abg,
    program: PathBuf,
}

impl Scripted {
    pub fn new(abg: Abg) -> Self {
        let program = install(
            &abg,
            [
                (checkout().join("tests/scripted-provider"), "abg-provider-http"),
                (binary("abg-init"), "abg-init"),
            ],
        );
        let abg = match abg.runtime {
            Runtime::Process => abg,
            Runtime::Docker => abg.env("ABG_PROVIDER_HTTP_IMAGE", scripted_image()),
        };
        Self { abg, program }
    }

    /// `abg fetch`, with `script` as its provider. `wrapper` is a command to run it under.
    pub fn command(&self, wrapper: &[&str], script: &str, flags: &[&str]) -> Command {
        let script = serde_json::to_string(script).unwrap();
        let config = self.abg.write("abg.toml", format!("provider.http.env.SCRIPT = {script}"));
        let mut command = self.abg.program("env");
        command.args(wrapper).arg(&self.program).env("ABG_CONFIG", config);
        command.args(["fetch", "http://site.test/", "--mode", "http"]).args(flags);
        command
    }

    #[track_caller]
    pub fn fetch(&self, wrapper: &[&str], script: &str, flags: &[&str]) -> Fetched {
        let run = Run::from(self.command(wrapper, script, flags).output().unwrap());
        Fetched(serde_json::from_str(&run.stdout).unwrap_or_else(|_| panic!("{run:?}")))
    }

    /// What `script` prints inside a step, on one line.
    #[track_caller]
    pub fn output_of(&self, wrapper: &[&str], script: &str) -> String {
        let result = self.fetch(wrapper, &format!("{{\n{script}\n}} 2>/dev/null | report"), &[]);
        result.assert_failed("content_mismatch", "not_found");
        result["attempts"][0]["evidence"].as_str().unwrap().trim().to_owned()
    }
}

/// A second `abg` in the home folder, with these programs beside it under these names.
pub fn install(abg: &Abg, programs: impl IntoIterator<Item = (PathBuf, &'static str)>) -> PathBuf {
    let folder = abg.home().join("bin");
    fs::create_dir(&folder).unwrap();
    for (source, name) in programs.into_iter().chain([(binary("abg"), "abg")]) {
        // A file that this process wrote could still be open in another test's child, and would
        // then refuse to run.
        if fs::hard_link(&source, folder.join(name)).is_err() {
            succeed(Command::new("cp").arg(source).arg(folder.join(name)));
        }
    }
    folder.join("abg")
}

fn scripted_image() -> &'static str {
    static BUILT: OnceLock<String> = OnceLock::new();
    BUILT.get_or_init(|| {
        let context = tempfile::tempdir().unwrap();
        fs::copy(checkout().join("tests/scripted-provider"), context.path().join("script"))
            .unwrap();
        let stock = image("provider-http");
        let dockerfile = format!("FROM {stock}\nCOPY script /usr/local/bin/abg-provider-http");
        fs::write(context.path().join("Dockerfile"), dockerfile).unwrap();
        let name = image("scripted");
        docker(&["build", "--quiet", "--tag", &name, context.path().to_str().unwrap()]);
        name
    })
}
