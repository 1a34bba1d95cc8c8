//! The command line and the environment.

use std::env;
use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use abg_init::{option, variable};

use crate::family::Usage;
use crate::relay::Gate;
use crate::visible_paths::PathRules;

pub struct Options {
    pub program: PathBuf,
    pub arguments: Vec<OsString>,
    pub isolation: Isolation,
    pub paths: PathRules,
    /// Absent in a container, where the kernel keeps the limits.
    pub limits: Option<Usage>,
    /// Absent when someone tries an image by hand; connections are then refused.
    pub gate: Option<Gate>,
    pub expires: Option<SystemTime>,
}

pub enum Isolation {
    Container,
    Namespaces { scratch_bytes: u64 },
    Landlock { scratch: PathBuf, scratch_bytes: u64 },
    None { scratch: PathBuf },
}

impl Options {
    pub fn read() -> io::Result<Self> {
        let usage = || io::Error::other("usage: abg-init [OPTION VALUE]... PROGRAM [ARGUMENT]...");
        let mut words = env::args_os().skip(1);
        let (mut isolation, mut bytes, mut threads) = (Isolation::Container, None, None);
        let mut paths = PathRules::default();
        let program = loop {
            let word = words.next().ok_or_else(usage)?;
            let Some(name) = word.to_str().filter(|word| word.starts_with("--")) else {
                break word;
            };
            let value = words.next().ok_or_else(usage)?;
            match (name, &isolation) {
                (option::CONFINE, _) => {
                    isolation = Isolation::Namespaces { scratch_bytes: number(name, &value)? };
                }
                (option::LANDLOCK, Isolation::None { scratch }) => {
                    let scratch_bytes = number(name, &value)?;
                    isolation = Isolation::Landlock { scratch: scratch.clone(), scratch_bytes };
                }
                (option::SHOW, _) => paths.shown.push(value.into()),
                (option::HIDE, _) => paths.hidden.push(value.into()),
                (option::ALLOW_WRITE, _) => paths.writable.push(value.into()),
                (option::ALLOW_SOCKET, _) => paths.socket = Some(value.into()),
                (option::SCRATCH, _) => isolation = Isolation::None { scratch: value.into() },
                (option::MEMORY, _) => bytes = Some(number(name, &value)?),
                (option::PIDS, _) => threads = Some(number(name, &value)?),
                _ => return Err(usage()),
            }
        };
        let gate = env::var_os(variable::GATE).zip(env::var(variable::TICKET).ok());
        let expires = env::var_os(variable::EXPIRES).map(|at| number(variable::EXPIRES, &at));
        Ok(Self {
            program: program.into(),
            arguments: words.collect(),
            isolation,
            paths,
            limits: bytes.zip(threads).map(|(bytes, threads)| Usage { bytes, threads }),
            gate: gate.map(|(socket, ticket)| Gate { socket: socket.into(), ticket }),
            expires: expires.transpose()?.map(|at| UNIX_EPOCH + Duration::from_secs(at)),
        })
    }
}

fn number(name: &str, value: &OsString) -> io::Result<u64> {
    let number = value.to_str().and_then(|value| value.parse().ok());
    number.ok_or_else(|| io::Error::other(format!("{name} takes a number, not {value:?}")))
}
