//! Compiles the seccomp filters of the `process` runtime into BPF, which `src/seccomp.rs` embeds.

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;
use std::path::Path;
use std::{env, fs};

use seccompiler::SeccompCmpOp::{self, Eq, MaskedEq, Ne};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCondition, SeccompFilter, SeccompRule,
    TargetArch, sock_filter,
};
use serde_json::Value;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// The Docker runtime's profile, so that both runtimes allow the same system calls. A call that
/// is added there and can affect the host also belongs in [`list_brokered_calls`].
const PROFILE: &str = "../seccomp.json";
/// seccompiler has no action for user notification, so `compile` replaces this one with it.
const NOTIFY: SeccompAction = SeccompAction::Trace(0);
/// seccompiler's architecture check, and its load of the system call number.
const PROLOGUE_LENGTH: usize = 4;

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed={PROFILE}");
    let arch = TargetArch::try_from(env::var("CARGO_CFG_TARGET_ARCH")?.as_str()).ok();
    // Unlike EPERM, ENOSYS makes libc fall back to an older system call.
    let not_implemented = SeccompAction::Errno(libc::ENOSYS.cast_unsigned());
    for (file_name, rules, on_match, on_mismatch) in [
        ("allow_list.bpf", read_allow_list()?, SeccompAction::Allow, not_implemented),
        ("brokered.bpf", list_brokered_calls()?, NOTIFY, SeccompAction::Allow),
    ] {
        // The program is empty for an architecture that seccompiler does not support.
        let program = arch.map(|arch| compile(arch, rules, on_match, on_mismatch)).transpose()?;
        let bytes = program.iter().flatten().flat_map(|sock_filter { code, jt, jf, k }| {
            [&code.to_le_bytes()[..], &[*jt, *jf], &k.to_le_bytes()].concat()
        });
        fs::write(Path::new(&env::var("OUT_DIR")?).join(file_name), Vec::from_iter(bytes))?;
    }
    Ok(())
}

/// Matches a system call if all `conditions` hold.
struct Rule {
    syscall_name: String,
    conditions: Vec<SeccompCondition>,
}

fn compare_argument(index: u8, operator: SeccompCmpOp, value: u64) -> Result<SeccompCondition> {
    Ok(SeccompCondition::new(index, SeccompCmpArgLen::Dword, operator, value)?)
}

fn read_allow_list() -> Result<Vec<Rule>> {
    let profile: Value = serde_json::from_slice(&fs::read(PROFILE)?)?;
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let parse_condition = |argument: &Value| {
        let number = |key| argument[key].as_u64().ok_or_else(|| format!("no {key} in {argument}"));
        let (operator, value) = match argument["op"].as_str() {
            Some("SCMP_CMP_EQ") => (Eq, number("value")?),
            Some("SCMP_CMP_MASKED_EQ") => (MaskedEq(number("value")?), number("valueTwo")?),
            _ => return Err(format!("unsupported op in {argument}").into()),
        };
        compare_argument(number("index")?.try_into()?, operator, value)
    };
    let mut rules = Vec::new();
    for group in list(&profile["syscalls"]).iter().filter(|it| it["action"] == "SCMP_ACT_ALLOW") {
        let conditions: Vec<_> =
            list(&group["args"]).iter().map(parse_condition).collect::<Result<_>>()?;
        for name in list(&group["names"]).iter().filter_map(Value::as_str) {
            rules.push(Rule { syscall_name: name.to_owned(), conditions: conditions.clone() });
        }
    }
    Ok(rules)
}

/// The allowed calls that reach past Landlock without namespaces. `src/broker` answers them.
fn list_brokered_calls() -> Result<Vec<Rule>> {
    // From the kernel's asm-generic headers; the libc crate lacks them.
    const F_SETOWN_EX: i32 = 15;
    const FIOSETOWN: i32 = 0x8901;
    const SIOCSPGRP: i32 = 0x8902;
    let sockets = "socket bind listen connect";
    let processes = "kill tkill tgkill rt_tgsigqueueinfo pidfd_send_signal setpriority";
    let file_metadata = "chmod fchmod fchmodat fchown fchownat utimensat truncate getxattr \
                         lgetxattr inotify_add_watch openat2";
    let mut rules = Vec::from_iter(
        [sockets, processes, file_metadata]
            .iter()
            .flat_map(|names| names.split(' '))
            .map(|name| Rule { syscall_name: name.to_owned(), conditions: Vec::new() }),
    );

    let masked = |mask: i32| MaskedEq(mask.cast_unsigned().into());
    let new_listener = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER as i32;
    let mut conditional = vec![
        // The newest filter's listener answers a call. The kernel allows a second listener once
        // the first is closed, so a process that outlived `abg-init` could allow its own calls.
        ("seccomp", 1, masked(new_listener), new_listener),
        // TIPC has socket pairs too, and they can send to other addresses.
        ("socketpair", 0, Ne, libc::AF_UNIX),
        // A datagram socket can send to any path. The mask also matches SOCK_RAW, its alias.
        ("socketpair", 1, masked(libc::SOCK_DGRAM), libc::SOCK_DGRAM),
        // These make the kernel send SIGIO to another process.
        ("fcntl", 1, Eq, libc::F_SETOWN),
        ("fcntl", 1, Eq, F_SETOWN_EX),
        ("ioctl", 1, Eq, FIOSETOWN),
        ("ioctl", 1, Eq, SIOCSPGRP),
    ];
    // TCP Fast Open connects without connect(2).
    for (name, flags_index) in [("sendto", 3), ("sendmsg", 2), ("sendmmsg", 3)] {
        conditional.push((name, flags_index, masked(libc::MSG_FASTOPEN), libc::MSG_FASTOPEN));
    }
    // Landlock does not check access mode 3, nor O_TRUNC before ABI 3.
    for (name, flags_index) in [("open", 1), ("openat", 2)] {
        conditional.extend([
            (name, flags_index, masked(libc::O_ACCMODE), libc::O_ACCMODE),
            (name, flags_index, masked(libc::O_ACCMODE | libc::O_TRUNC), libc::O_TRUNC),
        ]);
    }
    // Pid 0 is the caller itself.
    for name in ["prlimit64", "sched_setaffinity", "sched_setattr", "sched_setscheduler"] {
        conditional.push((name, 0, Ne, 0));
    }
    for (name, index, operator, value) in conditional {
        let conditions = vec![compare_argument(index, operator, value.cast_unsigned().into())?];
        rules.push(Rule { syscall_name: name.to_owned(), conditions });
    }
    Ok(rules)
}

/// `None` if `arch` lacks the call, as aarch64 lacks `open`.
fn get_syscall_number(arch: TargetArch, name: &str) -> Option<u32> {
    let number = match arch {
        TargetArch::x86_64 => name.parse::<syscalls::x86_64::Sysno>().ok()?.id(),
        TargetArch::aarch64 => {
            // The crate uses the kernel's generic name for this one.
            let name = if name == "newfstatat" { "fstatat" } else { name };
            name.parse::<syscalls::aarch64::Sysno>().ok()?.id()
        }
        TargetArch::riscv64 => return get_syscall_number(TargetArch::aarch64, name),
    };
    Some(number.cast_unsigned())
}

/// Rules with no condition become range checks. seccompiler would emit five instructions for each,
/// and the kernel then takes four times as long to load the filter, at every step's start.
fn compile(
    arch: TargetArch,
    rules: Vec<Rule>,
    on_match: SeccompAction,
    on_mismatch: SeccompAction,
) -> Result<BpfProgram> {
    let mut unconditional = BTreeSet::new();
    let mut conditional: BTreeMap<i64, Vec<SeccompRule>> = BTreeMap::new();
    for Rule { syscall_name, conditions } in rules {
        let Some(number) = get_syscall_number(arch, &syscall_name) else { continue };
        if conditions.is_empty() {
            unconditional.insert(number);
        } else {
            conditional.entry(number.into()).or_default().push(SeccompRule::new(conditions)?);
        }
    }
    let instruction = |code: u32, jt, jf, k| sock_filter { code: code as u16, jt, jf, k };
    let return_action = |action: SeccompAction| instruction(libc::BPF_RET, 0, 0, action.into());
    let unconditional = Vec::from_iter(unconditional);
    let range_checks = unconditional.chunk_by(|low, high| low + 1 == *high).flat_map(|range| {
        [
            instruction(libc::BPF_JMP | libc::BPF_JGT, 2, 0, range[range.len() - 1]),
            instruction(libc::BPF_JMP | libc::BPF_JGE, 0, 1, range[0]),
            return_action(on_match.clone()),
        ]
    });

    let filter = SeccompFilter::new(conditional, on_mismatch, on_match.clone(), arch)?;
    let mut program = BpfProgram::try_from(filter)?;
    let load_number = instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0, 0);
    assert_eq!(program[PROLOGUE_LENGTH - 1], load_number, "seccompiler's prologue has changed");
    program.splice(PROLOGUE_LENGTH..PROLOGUE_LENGTH, range_checks);
    for placeholder in program.iter_mut().filter(|it| **it == return_action(NOTIFY)) {
        placeholder.k = libc::SECCOMP_RET_USER_NOTIF;
    }
    Ok(program)
}
