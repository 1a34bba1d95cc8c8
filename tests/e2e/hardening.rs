//! What a step is held in, seen from outside and from inside.

use std::process::{Child, Stdio};

use abg_tests::engine::inspect;
use abg_tests::footprint::{Process, containers, processes};
use abg_tests::scripted::Scripted;
use abg_tests::{Abg, Lab, Runtime, on_each_runtime, wait_for, wait_until};
use serde_json::{Value, json};

/// A fetch that stays in its step until it is dropped.
struct Live(Child);

impl Live {
    fn start(lab: &Lab, abg: &Abg, mode: &str) -> Self {
        // A browser waits for the selector. An HTTP step waits only for a response.
        let path = if mode == "http" { "/hostile/silent" } else { "/hello.html" };
        let flags = ["--mode", mode, "--wait-for", "#never", "--budget-ms", "180000"];
        let mut command = abg.command(&["fetch", &lab.url(path)]);
        let live = Self(command.args(flags).stdout(Stdio::null()).spawn().unwrap());
        wait_until(|| !lab.requests_to(path).is_empty());
        live
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[test]
fn a_live_container_is_hardened_and_tuned_as_the_settings_say() {
    if !Runtime::Docker.is_tested() {
        return;
    }
    let lab = Lab::start();
    let abg = lab.abg().on(Runtime::Docker).env("ABG_TOKEN", "the-gateway-s-own-secret").config(
        "[provider.browser]\nmemory_mib = 900\ncpus = 1.5\npids = 400\noci_runtime = 'runc'\n\
         env = { EXTRA = 'given' }\nflags = ['--given-flag']",
    );
    let live = Live::start(&lab, &abg, "dynamic");
    let container = inspect(&containers(live.0.id())[0]);

    for (setting, value) in [
        ("/Config/User", json!("65534:65534")),
        ("/Config/NetworkDisabled", json!(true)),
        ("/HostConfig/NetworkMode", json!("none")),
        ("/HostConfig/ReadonlyRootfs", json!(true)),
        ("/HostConfig/Privileged", json!(false)),
        ("/HostConfig/CapDrop", json!(["ALL"])),
        ("/HostConfig/CapAdd", Value::Null),
        ("/HostConfig/SecurityOpt/0", json!("no-new-privileges")),
        ("/HostConfig/Memory", json!(900 << 20)),
        ("/HostConfig/MemorySwap", json!(900 << 20)),
        ("/HostConfig/CpuPeriod", json!(100_000)),
        ("/HostConfig/CpuQuota", json!(150_000)),
        ("/HostConfig/PidsLimit", json!(400)),
        ("/HostConfig/Runtime", json!("runc")),
        ("/HostConfig/Tmpfs", json!({"/tmp": "mode=1777,noexec,nosuid,nodev,size=536870912"})),
        ("/HostConfig/LogConfig/Type", json!("none")),
        ("/HostConfig/AutoRemove", json!(true)),
        ("/Mounts/0/Destination", json!("/run/abg")),
        ("/Mounts/0/RW", json!(false)),
    ] {
        assert_eq!(container.pointer(setting), Some(&value), "{setting}");
    }
    assert_eq!(container["Mounts"].as_array().unwrap().len(), 1);
    let seccomp = container["HostConfig"]["SecurityOpt"][1].as_str().unwrap();
    let seccomp: Value = serde_json::from_str(seccomp.strip_prefix("seccomp=").unwrap()).unwrap();
    assert_eq!(seccomp["defaultAction"], "SCMP_ACT_ERRNO");

    let environment = container["Config"]["Env"].to_string();
    for expected in ["EXTRA=given", "ABG_EXPIRES=", "ABG_JOB=", "/hello.html"] {
        assert!(environment.contains(expected), "{environment}");
    }
    assert!(!environment.contains("secret"), "{environment}");
    let step = processes(live.0.id(), Runtime::Docker);
    assert!(step.iter().any(|process| process.command_line().contains("--given-flag")));
}

fn chromium_s_sandbox_is_on(mode: &str) {
    on_each_runtime(|lab, abg| {
        let live = Live::start(lab, &abg, mode);
        let filters = |process: Process| process.status("Seccomp_filters")?.parse::<u32>().ok();
        let pid_namespaces = |process: Process| Some(process.status("NSpid")?.split('\t').count());
        // A renderer that is still starting has not installed its filter yet.
        wait_for(|| {
            let step = processes(live.0.id(), abg.runtime);
            let with = |flag| step.iter().copied().find(|it| it.command_line().contains(flag));
            assert_eq!(with("--no-sandbox"), None);
            let (browser, renderer) = (with("--remote-debugging-pipe")?, with("--type=renderer")?);
            let is_deeper = pid_namespaces(renderer)? > pid_namespaces(browser)?;
            (is_deeper && filters(renderer)? > filters(browser)?).then_some(())
        });
    });
}

#[test]
fn chromium_s_sandbox_is_on_in_browser() {
    chromium_s_sandbox_is_on("dynamic");
}

#[test]
fn chromium_s_sandbox_is_on_in_stealth() {
    chromium_s_sandbox_is_on("stealth");
}

#[test]
fn the_seccomp_profile_allows_chromium_s_namespaces_and_no_others() {
    if Runtime::Docker.is_tested() {
        let lab = Lab::start();
        let scripted = Scripted::new(lab.abg().on(Runtime::Docker));
        let script =
            "for kind in net pid mount ipc uts; do unshare --user --$kind true && echo $kind; done";
        assert_eq!(scripted.output_of(&[], script), "net pid");
    }
}

#[test]
fn the_stock_http_provider_has_a_seccomp_profile_without_chromium_s_needs() {
    if Runtime::Docker.is_tested() {
        let lab = Lab::start();
        let abg = lab.abg().on(Runtime::Docker);
        let live = Live::start(&lab, &abg, "http");
        let options = inspect(&containers(live.0.id())[0])["HostConfig"]["SecurityOpt"].to_string();
        assert!(options.contains("SCMP_ACT_ERRNO"));
        assert!(!["unshare", "chroot"].iter().any(|call| options.contains(call)));
    }
}
