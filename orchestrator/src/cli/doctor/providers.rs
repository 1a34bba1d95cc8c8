//! Tries every provider, and says what is missing and how to get it.

use std::path::Path;
use std::time::{Duration, Instant};

use abg_protocol::{Answer, Reason};
use url::Url;

use super::Finding;
use crate::deadline::Deadline;
use crate::gateway::Gateway;
use crate::sandbox::{self, Sandbox, Step};
use crate::settings::ProviderKind;

/// The gate refuses the trial's connection, so nothing leaves the machine.
const TRIAL_URL: &str = "http://doctor.invalid/";
/// A first start of Chromium on a slow disk takes seconds.
const TRIAL_TIME: Duration = Duration::from_secs(60);

/// Kernel settings that forbid namespaces: the name, the value that does, and one that does not.
const SYSCTLS: [(&str, &str, &str); 3] = [
    ("kernel.apparmor_restrict_unprivileged_userns", "1", "0"),
    ("kernel.unprivileged_userns_clone", "0", "1"),
    ("user.max_user_namespaces", "0", "16384"),
];

pub async fn examine(gateway: &Gateway) -> Vec<(&'static str, Finding)> {
    let mut findings = Vec::new();
    for kind in sandbox::enabled(&gateway.settings) {
        let started = Instant::now();
        let tried = try_provider(&gateway.sandbox, kind).await;
        let took = |()| format!("reached the gate in {} ms", started.elapsed().as_millis());
        findings.push((kind.name(), tried.map(took)));
    }
    findings
}

/// What weakens the isolation, once a step has run.
pub fn warnings(gateway: &Gateway) -> Vec<(&'static str, String)> {
    let mut warnings = Vec::new();
    if let Some(refusal) = gateway.sandbox.unconfined_because() {
        let text = format!("Steps are not isolated ({refusal}). {}", namespace_advice());
        warnings.push(("namespaces", text));
    }
    if gateway.settings.browser.enabled && !gateway.settings.browser.sandbox {
        let text = "Its own sandbox is switched off by ABG_BROWSER_SANDBOX.";
        warnings.push(("Chromium", text.to_owned()));
    }
    warnings
}

/// A real step, which has gone all the way if the gate's refusal comes back.
async fn try_provider(sandbox: &Sandbox, provider: ProviderKind) -> Result<(), String> {
    let url = Url::parse(TRIAL_URL).map_err(|error| error.to_string())?;
    let step = Step::trial(provider, url, Deadline::after(TRIAL_TIME));
    let Answer::Failure(failure) = sandbox.run(step).await.outcome.answer else {
        return Err("It answered with a page that it cannot have fetched.".to_owned());
    };
    match failure.reason {
        Reason::HostDenied => Ok(()),
        Reason::ConnectionFailed => Err(format!(
            "The provider cannot connect to the gate's socket ({}). Set ABG_GATE_DIR to a directory \
             on a local file system, and check that no security module or OCI runtime blocks it.",
            failure.evidence
        )),
        Reason::SandboxUnavailable if failure.sentence().starts_with("Chromium") => Err(format!(
            "Chromium's sandbox failed ({}). {} ABG_BROWSER_SANDBOX=0 runs Chromium in the \
                 step's sandbox alone.",
            failure.evidence,
            namespace_advice()
        )),
        _ => Err(failure.sentence()),
    }
}

fn namespace_advice() -> String {
    let forbids = |(name, value, _): &(&str, &str, &str)| {
        let path = Path::new("/proc/sys").join(name.replace('.', "/"));
        std::fs::read_to_string(path).is_ok_and(|set| set.trim() == *value)
    };
    match SYSCTLS.into_iter().find(forbids) {
        Some((name, _, allows)) if name.contains("apparmor") => format!(
            "AppArmor restricts namespaces. The Debian package of abg has a profile that allows \
             them, as does `sysctl {name}={allows}` for every program."
        ),
        Some((name, _, allows)) => format!("As root, `sysctl {name}={allows}` allows namespaces."),
        None => "A seccomp profile or a security module forbids namespaces here, as in most \
                 containers; the docker runtime needs none from abg's own user."
            .to_owned(),
    }
}
