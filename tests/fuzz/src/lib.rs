//! Makes a test a fuzz target, so that it can reach private code and cannot rot.

mod libfuzzer;

use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

/// Set by `scripts/fuzz`, whose build alone has libFuzzer in it.
const IS_INSTRUMENTED: bool = option_env!("ABG_FUZZ_WORK").is_some();
/// Each seed is cut at so many places, and joined to the rest of each other one.
const CUTS: usize = 3;

/// `check` panics if an input breaks a property. Under `cargo test` it gets the files in
/// `seeds/NAME` and splices of them; under `scripts/fuzz`, whatever libFuzzer makes of those.
pub fn run(name: &str, check: fn(&[u8])) {
    let seeds = Path::new(env!("CARGO_MANIFEST_DIR")).join("seeds").join(name);
    if IS_INSTRUMENTED { libfuzzer::drive(name, &seeds, check) } else { replay(&seeds, check) }
}

fn replay(folder: &Path, check: fn(&[u8])) {
    let files = fs::read_dir(folder).expect("a target has a folder of seeds");
    let seeds: Vec<_> = files
        .map(|file| fs::read(file?.path()))
        .collect::<Result<_, _>>()
        .expect("the seeds are readable");
    let splice = |start: &[u8], end: &[u8], cut| {
        [&start[..start.len() * cut / CUTS], &end[end.len() * cut / CUTS..]].concat()
    };
    for start in &seeds {
        let splices = seeds.iter().flat_map(|end| (1..CUTS).map(|cut| splice(start, end, cut)));
        let torn = (1..CUTS).map(|cut| splice(start, b"", cut));
        for input in [start.clone()].into_iter().chain(splices).chain(torn) {
            assert!(passes(check, &input), "the input was b\"{}\"", input.escape_ascii());
        }
    }
}

fn passes(check: fn(&[u8]), input: &[u8]) -> bool {
    catch_unwind(AssertUnwindSafe(|| check(input))).is_ok()
}
