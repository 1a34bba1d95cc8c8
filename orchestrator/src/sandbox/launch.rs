//! What a provider is started with, whatever the runtime. No field of a request is in it but the
//! job itself, as the value of one variable.

use std::path::Path;
use std::time::SystemTime;

use abg_protocol::{Order, ProviderConfig, clock, variable};
use serde::Serialize;

use super::image::Image;
use crate::settings::{ProviderKind, Settings};

/// The size of a provider's `/tmp`, which counts as memory. Chromium keeps its frames there.
pub const SCRATCH_BYTES: u64 = 512 << 20;
/// The kernel takes at most 128 KiB for a variable and its name.
const MAX_VARIABLE_BYTES: usize = 120 << 10;

pub type Variables = Vec<(String, String)>;

pub struct Launch {
    pub kind: ProviderKind,
    pub image: Image,
    pub ticket: String,
    pub expires: SystemTime,
    pub purpose: Purpose,
}

/// What a provider is started for.
pub enum Purpose {
    /// One order, which is in its environment.
    Order(Variables),
    /// Orders on stdin, the first of which is waiting.
    Stdin,
    /// The same, but it has time to get ready.
    Pool,
}

impl Launch {
    /// `socket` and `ca_file` are paths as the provider's side sees them.
    pub fn variables(&self, settings: &Settings, socket: &Path, ca_file: &Path) -> Variables {
        let config = ProviderConfig {
            ca_file: settings.ca_file.as_ref().map(|_| ca_file.to_owned()),
            ..settings.provider_config(self.kind)
        };
        let own = [
            (variable::CONFIG, json(&config)),
            (abg_init::variable::GATE, socket.display().to_string()),
            (abg_init::variable::TICKET, self.ticket.clone()),
            (abg_init::variable::EXPIRES, epoch_seconds(self.expires).to_string()),
        ];
        let mut variables = settings.provider(self.kind).env.clone();
        variables.extend(own.map(|(name, value)| (name.to_owned(), value)));
        match &self.purpose {
            Purpose::Order(order) => variables.extend_from_slice(order),
            Purpose::Stdin => {}
            Purpose::Pool => variables.push((variable::POOLED.to_owned(), "1".to_owned())),
        }
        variables
    }
}

/// The order as a cold start takes it, unless it is too long for that.
pub fn as_variables(order: &Order) -> Option<Variables> {
    let mut variables = vec![(variable::JOB.to_owned(), json(&order.job))];
    variables.extend(order.session.iter().map(|it| (variable::SESSION.to_owned(), json(it))));
    variables.iter().all(|(_, value)| value.len() <= MAX_VARIABLE_BYTES).then_some(variables)
}

pub fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("the protocol's types are plain data")
}

pub fn epoch_seconds(time: SystemTime) -> u64 {
    clock::since_epoch(time).as_secs()
}
