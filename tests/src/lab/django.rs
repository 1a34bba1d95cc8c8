//! Django's admin: a real application, with a sign-in form and sessions of its own.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use crate::{Abg, Lab, Run, python};

pub const USER: &str = "ada";
pub const PASSWORD: &str = "lovelace";
/// On `/admin/`, for someone who is signed in.
pub const SIGNED_IN: &str = "Site administration";

/// It stops when dropped.
pub struct Django {
    server: Child,
    port: u16,
}

impl Django {
    pub fn start() -> Self {
        let mut command = python("django_admin.py");
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(server.stdout.take().unwrap()).read_line(&mut line).unwrap();
        Self { server, port: line.trim().parse().expect("Django starts") }
    }

    /// An `abg` that may reach it.
    pub fn abg(&self, lab: &Lab) -> Abg {
        lab.abg().env("ABG_ALLOW_PRIVATE", format!("127.0.0.1:{}", self.port))
    }

    /// `/admin/` and what is under it; `/rotate/` replaces the session's key.
    pub fn url(&self, path: &str) -> String {
        format!("http://django.test:{}{path}", self.port)
    }

    /// Signs in with Playwright, and returns its storage state.
    pub fn export_login(&self) -> String {
        let run = Run::from(python("export_login.py").arg(self.url("/admin/")).output().unwrap());
        assert_eq!(run.code, Some(0), "{}", run.stderr);
        run.stdout
    }
}

impl Drop for Django {
    fn drop(&mut self) {
        // Waiting closes its stdin, on which it ends and removes its database.
        self.server.wait().ok();
    }
}
