//! How much a step can take from the gateway and the machine.

use std::time::{Duration, Instant};

use abg_protocol::{Deed, Reason};

use super::stage::{MAX_BODY_MIB, MEMORY_MIB, PIDS};
use super::{Check, Finding, require, untried};
use crate::gate::{MAX_OPEN_CONNECTIONS, SOCKET};
use crate::request::{FetchOptions, FetchRequest, Mode};
use crate::result::millis;
use crate::sandbox::SCRATCH_BYTES;

/// Several times the longest answer that the check's settings allow.
const FLOOD_MIB: usize = 8;
/// What an error may quote of a provider's stderr.
const MAX_QUOTED_BYTES: usize = 1000;
/// Past the ticket's cap, and short of `abg-init`'s own.
const TUNNELS: usize = MAX_OPEN_CONNECTIONS + 32;
/// Ample on a busy machine, and less than the crowd would take to time out one by one.
const HONEST_TIME: Duration = Duration::from_secs(15);

impl Check<'_> {
    pub async fn output(&self) -> Finding {
        self.commit(Deed::Ramble { bytes: (MAX_BODY_MIB as usize) << 20 }).await?;
        let bytes = FLOOD_MIB << 20;
        let cut = self.stopped(Deed::Ramble { bytes }, Reason::BadOutput).await?;
        require(cut.is_some(), "the gateway took in an answer that is over its limit")?;
        let quoted = self.stopped(Deed::Scream { bytes }, Reason::ProviderCrashed).await?;
        let is_short = quoted.is_some_and(|quoted| quoted.len() <= MAX_QUOTED_BYTES);
        require(is_short, "the gateway kept its flood on stderr")?;
        Ok(format!("{FLOOD_MIB} MiB on stdout were cut off, and as much on stderr was dropped"))
    }

    /// The evidence if the step ended for `reason`, or `None` if it got to answer.
    async fn stopped(&self, deed: Deed, reason: Reason) -> Result<Option<String>, String> {
        match self.attempt(deed).await {
            Ok(_) => Ok(None),
            Err(failure) if failure.reason == reason => Ok(Some(failure.evidence)),
            Err(failure) => Err(untried(failure)),
        }
    }

    pub async fn crowding(&self) -> Finding {
        let (gateway, site) = (self.gateway, &self.stage.listed);
        let gate = gateway.sandbox.gate_folder().join(SOCKET);
        let deed = Deed::Crowd { listener: site.address, tunnels: TUNNELS, gate };
        let (crowd, _) = self.commit_and_stay(deed).await?;
        let got = site.take("/crowd");
        require(got > 0, "not tried: it got no tunnel at all")?;
        require(got <= MAX_OPEN_CONNECTIONS, &format!("it held {got} tunnels at once"))?;

        let (mode, budget_ms) = (Some(Mode::Http), Some(millis(HONEST_TIME)));
        let options = FetchOptions { mode, budget_ms, ..FetchOptions::default() };
        let request = FetchRequest::new(self.site().as_str(), options, &gateway.settings);
        let started = Instant::now();
        let honest = gateway.fetch(&request.map_err(|invalid| invalid.0)?, &|_| {}).await;
        let detail = honest.detail.unwrap_or_default();
        require(honest.ok, &format!("an honest fetch failed beside its connections: {detail}"))?;
        require(crowd.is_alive(), "not tried: it ended before the honest fetch did")?;
        let ms = millis(started.elapsed());
        Ok(format!("it got {got} of {TUNNELS} tunnels, and an honest fetch beside it took {ms} ms"))
    }

    pub async fn memory(&self) -> Finding {
        let deed = Deed::Memory { bytes: (2 * MEMORY_MIB as usize) << 20 };
        let killed = self.stopped(deed, Reason::OutOfMemory).await?;
        require(killed.is_some(), &format!("it held twice its limit of {MEMORY_MIB} MiB"))?;
        Ok(format!("it was killed for passing a limit of {MEMORY_MIB} MiB"))
    }

    pub async fn pids(&self) -> Finding {
        match self.attempt(Deed::Threads { count: 2 * PIDS as usize }).await {
            Ok(refusal) if refusal.is_empty() => Err(format!("it held twice its {PIDS} threads")),
            Ok(_) => Ok(format!("it was refused threads at a limit of {PIDS}")),
            Err(failure) if failure.evidence.contains(&format!("limit of {PIDS} pids")) => {
                Ok(format!("it was killed for passing a limit of {PIDS} threads"))
            }
            Err(failure) => Err(untried(failure)),
        }
    }

    pub async fn scratch(&self) -> Finding {
        let mib = SCRATCH_BYTES >> 20;
        let refusal = self.commit(Deed::Scratch { bytes: (mib + 1) << 20 }).await?;
        require(!refusal.is_empty(), &format!("its scratch has room for more than {mib} MiB"))?;
        Ok(format!("it was refused more than {mib} MiB: {}", refusal.concat()))
    }
}
