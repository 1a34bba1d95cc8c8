//! Hands a target to libFuzzer. A broken property does not end the run: the shortest input for each
//! place of failure is kept, so that one shallow fault hides no other.

#![allow(unsafe_code)]

use std::ffi::{CString, c_char, c_int};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};
use std::{env, fs, panic, ptr, slice};

/// What tells libFuzzer not to build on an input.
const REJECTED: c_int = -1;

struct Target {
    check: fn(&[u8]),
    findings: PathBuf,
}

static TARGET: OnceLock<Target> = OnceLock::new();
/// The place and the message of the last panic.
static PANIC: Mutex<(String, String)> = Mutex::new((String::new(), String::new()));

unsafe extern "C" {
    fn LLVMFuzzerRunDriver(
        count: *mut c_int,
        arguments: *mut *const *const c_char,
        callback: unsafe extern "C" fn(*const u8, usize) -> c_int,
    ) -> c_int;
}

/// Inlined, so that a build which never calls it need not link libFuzzer.
#[inline]
pub fn drive(name: &str, seeds: &Path, check: fn(&[u8])) {
    let variable = |name| env::var(name).expect("scripts/fuzz sets it");
    let work = Path::new(&variable("ABG_FUZZ_WORK")).join(name);
    TARGET.get_or_init(|| Target { check, findings: work.join("findings") });
    panic::set_hook(Box::new(|panic| {
        let place = panic.location().map(|at| format!("{}-{}", at.file(), at.line()));
        let place = place.unwrap_or_default().replace('/', "-");
        *PANIC.lock().expect("nothing panics with it") = (place, panic.to_string());
    }));

    let work = work.display();
    let fixed = [
        name.to_owned(),
        format!("{work}/corpus"),
        seeds.display().to_string(),
        format!("-dict={work}/dictionary"),
        format!("-artifact_prefix={work}/findings/"),
    ];
    let flags = variable("ABG_FUZZ_FLAGS");
    let arguments = fixed.iter().map(String::as_str).chain(flags.split_whitespace());
    let arguments: Vec<_> = arguments.flat_map(CString::new).collect();
    let pointers: Vec<_> = arguments.iter().map(|it| it.as_ptr()).chain([ptr::null()]).collect();
    // SAFETY: the count and the strings are as `main` would get them, and outlive the call.
    unsafe {
        LLVMFuzzerRunDriver(&mut (arguments.len() as c_int), &mut pointers.as_ptr(), try_one)
    };
}

unsafe extern "C" fn try_one(start: *const u8, length: usize) -> c_int {
    // SAFETY: libFuzzer passes a buffer of that length, which is never null and lasts the call.
    let input = unsafe { slice::from_raw_parts(start, length) };
    let target = TARGET.get().expect("it is set before libFuzzer starts");
    if crate::passes(target.check, input) {
        return 0;
    }
    let (place, message) = &*PANIC.lock().expect("nothing panics with it");
    let file = target.findings.join(place);
    if fs::metadata(&file).ok().is_none_or(|known| known.len() > length as u64) {
        let saved = fs::write(file.with_added_extension("txt"), message);
        saved.and(fs::write(file, input)).expect("the findings are writable");
    }
    REJECTED
}
