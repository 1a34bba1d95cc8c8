//! Reading what earlier runs wrote. The output is the only record, so it cannot disagree with one.

use std::io::{BufRead, Read};
use std::ops::Range;

use abg_protocol::{ErrorType, Reason};
use serde::Deserialize;
use sha2::Digest;

use super::stamp::{Difference, Stamp, format_digest};
use crate::batch::tally::Mark;
use crate::batch::{FailureKind, Plan};
use crate::request::InvalidRequest;

/// Twice the largest body that a setting allows. It bounds the memory that a stranger's file takes.
const MAX_LINE_BYTES: u64 = 2 << 30;
/// How every line begins.
const OPENING: &[u8] = b"{\"batch\":\"";

#[derive(Deserialize)]
struct Written {
    batch: String,
}

/// In two passes, which skip all else. Serde's `flatten` would decode the row's `id` too, and fail
/// on one that holds half a surrogate pair, `1e999` or deep nesting.
fn read(line: &[u8]) -> serde_json::Result<(Written, Mark)> {
    Ok((serde_json::from_slice(line)?, serde_json::from_slice(line)?))
}

/// Switches `plan` to its [`Plan::lossy_digest`] if the first line of `file` was written with that.
pub fn select_input_digest(file: impl BufRead, plan: &mut Plan) -> std::io::Result<()> {
    let Some(lossy_digest) = plan.lossy_digest.take() else { return Ok(()) };
    let expected = [OPENING, format_digest(&lossy_digest.clone().finalize()).as_bytes()].concat();
    let mut actual = Vec::new();
    file.take(expected.len() as u64).read_to_end(&mut actual)?;
    if actual == expected {
        plan.digest = lossy_digest;
    }
    Ok(())
}

/// Takes the rows that `file` answers out of the plan, and gives the stretches of the file that
/// must go: what a crash tore, and the answers that are to be made anew.
pub fn scan(
    mut file: impl BufRead,
    plan: &mut Plan,
    stamp: &Stamp,
    redo: &[FailureKind],
) -> anyhow::Result<Vec<Range<u64>>> {
    let refuse = |problem: &str| {
        InvalidRequest(format!(
            "{problem}; it was not changed. Delete it to start over, or choose another --output"
        ))
    };
    let mut gone: Vec<Range<u64>> = Vec::new();
    let (mut line, mut at, mut number) = (Vec::new(), 0, 0);
    let (mut has_lines, mut has_same_effort) = (false, false);
    while file.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? > 0 {
        let stretch = at..at + line.len() as u64;
        (at, number) = (stretch.end, number + 1);
        let is_whole = line.ends_with(b"\n");
        let stays = match read(&line) {
            Ok((Written { batch }, mark)) => {
                match stamp.difference(&batch) {
                    Some(Difference::Input) => Err(refuse("it was written for a different input"))?,
                    Some(Difference::Reading) => Err(refuse(
                        "it was written with different options (format, scope, selector, expected text, wait-for, max age, profile or pages)",
                    ))?,
                    Some(Difference::Effort) => {}
                    None => has_same_effort = true,
                }
                has_lines = true;
                is_whole && !is_redone(&mark, redo) && plan.keep(&mark)?
            }
            Err(_) if line.trim_ascii().is_empty() => false,
            // A killed process leaves a line without its end; a power cut may leave zeros.
            Err(_) if has_lines && (!is_whole || line.contains(&0)) => false,
            // An editor may since have given it one.
            Err(error) if has_lines && line.starts_with(b"{") && !error.is_data() => false,
            Err(_) if !is_whole && line.iter().zip(OPENING).all(|(a, b)| a == b) => false,
            Err(_) => Err(refuse(&format!("its line {number} was not written by abg batch")))?,
        };
        match gone.last_mut() {
            _ if stays => {}
            Some(last) if last.end == stretch.start => last.end = stretch.end,
            _ => gone.push(stretch),
        }
        line.clear();
    }
    if has_lines && !has_same_effort && redo.is_empty() {
        Err(refuse(
            "it was written with different options (budget, mode, browser or robots), which may change only together with --retry-failed",
        ))?;
    }
    Ok(gone)
}

/// A missing browser or image, or a missing or expired login, says nothing about a page, so such a
/// row is never finished.
fn is_redone(mark: &Mark, redo: &[FailureKind]) -> bool {
    use Reason::{LoginAmbiguous, LoginDisabled, LoginUnknown};
    matches!(mark.reason, Some(LoginUnknown | LoginDisabled | LoginAmbiguous))
        || mark.session_expired_suspected
        || mark.error_type == ErrorType::EnvironmentError
        || redo.iter().any(|kind| kind.covers(mark))
}
