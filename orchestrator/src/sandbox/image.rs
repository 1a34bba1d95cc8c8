//! What a provider is started from, and what it can do.

use abg_protocol::{Failure, Reason, Task};

use super::Sandbox;
use crate::settings::ProviderKind;

/// What an image can do beyond one fetch, as its `abg.features` label names it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Feature {
    /// Takes orders on stdin.
    Stdin,
    /// Judges and formats responses, feeds and the like.
    Read,
    /// Keeps a browsing session.
    Browse,
}

impl Feature {
    pub fn needed_for(task: &Task) -> Option<Self> {
        match task {
            Task::Fetch(_) => None,
            Task::Read { .. }
            | Task::Feed { .. }
            | Task::Wayback { .. }
            | Task::Robots { .. }
            | Task::Sitemap { .. }
            | Task::Misbehave(_) => Some(Self::Read),
            Task::Browse(_) => Some(Self::Browse),
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Stdin => "stdin",
            Self::Read => "read",
            Self::Browse => "browse",
        }
    }
}

/// An image or, under `process`, a program.
#[derive(Clone, PartialEq, Eq)]
pub struct Image {
    pub name: String,
    /// Changes whenever the content does.
    pub id: String,
    /// `None` for a program of our own, which has them all.
    pub features: Option<Vec<String>>,
}

impl Image {
    pub fn has(&self, feature: Feature) -> bool {
        self.features.as_ref().is_none_or(|features| features.iter().any(|it| it == feature.name()))
    }

    pub fn require(&self, feature: Option<Feature>) -> Result<(), Failure> {
        match feature.filter(|&feature| !self.has(feature)).map(Feature::name) {
            None => Ok(()),
            Some(missing) => Err(Failure::new(
                Reason::Unsupported,
                format!("the abg.features label of {} does not list `{missing}`", self.name),
            )),
        }
    }
}

impl Sandbox {
    /// The operator's image, unless it leaves the reading that is needed to the stock one.
    pub(super) async fn image(
        &self,
        kind: ProviderKind,
        needed: Option<Feature>,
    ) -> Result<Image, Failure> {
        let (runtime, settings) = (&self.0.runtime, &self.0.settings);
        if kind.is_browser() && !settings.browser.enabled {
            return Err(Failure::new(Reason::BrowserDisabled, ""));
        }
        let mut image = runtime.image(kind, settings.image(kind)).await?;
        if needed == Some(Feature::Read) && !image.has(Feature::Read) {
            image = runtime.image(kind, settings.stock_image(kind)).await?;
        }
        image.require(needed).map(|()| image)
    }
}
