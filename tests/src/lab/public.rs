//! A host that the gate takes for a public one, in a network namespace that has only loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::Command;

use crate::{Abg, Lab};

pub const HOST: &str = "public.test";
/// It is routed to loopback inside the namespace, from which nothing can leave.
const ADDRESS: &str = "192.88.98.1";
const INSIDE: &str = "LAB_INSIDE_NAMESPACE";

/// Runs the test called `name` again in a namespace of its own, where it runs `test`.
pub fn in_own_network(name: &str, test: impl FnOnce()) {
    if std::env::var_os(INSIDE).is_some() {
        return test();
    }
    let set_up = format!("ip link set lo up && ip route add local {ADDRESS} dev lo && exec \"$@\"");
    let as_user: &[&str] =
        if nix::unistd::geteuid().is_root() { &[] } else { &["--map-current-user", "--keep-caps"] };
    let mut again = Command::new("unshare");
    again.arg("--net").args(as_user).args(["sh", "-c", &set_up, "sh"]);
    again.arg(std::env::current_exe().unwrap()).args(["--exact", name]).env(INSIDE, "1");
    let run = crate::Run::from(again.output().unwrap());
    assert!(run.stdout.contains("ok. 1 passed"), "{}{}", run.stdout, run.stderr);
}

/// Serves all of the lab's HTTP sites on [`HOST`] too. Returns an `abg` that knows the host.
pub fn forward_to_lab(lab: &Lab) -> Abg {
    let port = lab.ports.http;
    let listener = lab.block_on(tokio::net::TcpListener::bind((ADDRESS, port))).unwrap();
    lab.spawn(async move {
        while let Ok((mut client, _)) = listener.accept().await {
            tokio::spawn(async move {
                let mut server = tokio::net::TcpStream::connect(("127.0.0.1", port)).await?;
                tokio::io::copy_bidirectional(&mut client, &mut server).await
            });
        }
    });
    create_abg(lab)
}

/// Answers every request to [`HOST`], on the port of the lab's HTTP sites, with `head` (a status
/// line and headers) and a line of text. Returns an `abg` that knows the host.
pub fn answer(lab: &Lab, head: &str) -> Abg {
    let listener = TcpListener::bind((ADDRESS, lab.ports.http)).unwrap();
    let response =
        format!("HTTP/1.1 {head}\r\nContent-Length: 8\r\nConnection: close\r\n\r\nNot you.");
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
            stream.write_all(response.as_bytes()).ok();
        }
    });
    create_abg(lab)
}

fn create_abg(lab: &Lab) -> Abg {
    lab.abg().env("ABG_RESOLVE", format!("*.test=127.0.0.1,{HOST}={ADDRESS}"))
}
