//! Whatever rows a batch has: through the ledger, into the output, and back into a rerun.

use std::sync::{Arc, LazyLock};

use abg_protocol::{Failure, Format, Reason};

use super::*;
use crate::batch::input::{Hints, Rows};
use crate::batch::ledger::State;
use crate::batch::{Row, Terms};
use crate::request::FetchOptions;
use crate::result::{FetchResult, NextStep};
use crate::settings::Settings;
use crate::settings::tests::settings;

static SETTINGS: LazyLock<Arc<Settings>> = LazyLock::new(|| settings(&[]).into());

fn plan_of(rows: &[Row]) -> Plan {
    let terms = Terms::new(FetchOptions::default(), &[], SETTINGS.clone()).unwrap();
    let mut plan = Plan::new(terms).unwrap();
    rows.iter().for_each(|row| plan.add(row).unwrap());
    plan
}

/// A line for each row, taken from the ledger in the ways that a run takes them.
fn answers(mut plan: Plan) -> Vec<Line> {
    let mut entries = Vec::new();
    plan.ledger.seal().unwrap();
    while let Some(entry) = plan.ledger.take_next(State::Invalid, None).unwrap() {
        assert!(plan.terms.request(&entry.row).is_err());
        entries.push(entry);
    }
    while let Some((host, backlog)) = plan.ledger.next_host().unwrap() {
        assert!(plan.ledger.unchecked(&host, 100).unwrap().is_some());
        for _ in 0..backlog.fresh {
            let entry = plan.ledger.take_next(State::Fresh, Some(&host)).unwrap().unwrap();
            plan.terms.request(&entry.row).unwrap();
            entries.extend(std::iter::from_fn(|| plan.ledger.take_duplicate(entry.line).unwrap()));
            entries.push(entry);
        }
    }
    let failure = Failure::new(Reason::NotFound, "");
    let result =
        |row: &Row| FetchResult::unasked(&row.url, Format::Text, &failure, NextStep::GiveUp);
    entries
        .into_iter()
        .map(|entry| (result(&entry.row), entry))
        .map(|(result, entry)| Line::new(entry, result, 1))
        .collect()
}

#[test]
fn fuzz_batch_resume() {
    abg_fuzz::run("batch_resume", |file| {
        let Ok(rows) = Rows::new(file, &Hints::default()) else { return };
        let rows: Vec<_> = rows.map(Result::unwrap).collect();
        let lines = answers(plan_of(&rows));
        let mut numbers: Vec<_> = lines.iter().map(|line| line.line).collect();
        numbers.sort_unstable();
        assert!(numbers.into_iter().eq(1..=rows.len() as u64), "each row is answered once");

        let mut rerun = plan_of(&rows);
        let stamp = Stamp::new(&rerun, None, false);
        let written = |line| json_line(&Stamped { batch: &stamp.0, line, file: None }).unwrap();
        let output: String = lines.iter().map(written).collect();
        assert_eq!(output.lines().count(), rows.len());

        // The run is killed somewhere in the last line.
        let whole = output.trim_end().rfind('\n').map_or(0, |at| at + 1);
        let end = whole + file.len() % (output.len() - whole).max(1);
        let gone = resume::scan(&output.as_bytes()[..end], &mut rerun, &stamp, &[]).unwrap();
        assert_eq!(gone, Vec::from_iter((whole < end).then_some(whole as u64..end as u64)));
        assert_eq!(rerun.tally.earlier, rerun.rows().saturating_sub(1));
    });
}
