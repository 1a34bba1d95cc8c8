//! Finds an image, and checks that it is a provider's.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use abg_protocol::{Failure, Reason, VERSION};
use bollard::errors::Error;
use bollard::query_parameters::InspectImageOptions;

use super::client::{connect, convert_error};
use crate::sandbox::image::Image;
use crate::sync::Locked;

const PROTOCOL_LABEL: &str = "abg.protocol";
const FEATURES_LABEL: &str = "abg.features";
/// How long steps go by an earlier look-up. A rebuilt image is noticed that much later.
const FRESH_TIME: Duration = Duration::from_secs(1);

/// The latest look-up of each name, if it succeeded.
#[derive(Default)]
pub struct Images(Mutex<HashMap<String, (Instant, Image)>>);

impl Images {
    pub async fn find(&self, name: String) -> Result<Image, Failure> {
        let known = self.0.locked().get(&name).cloned();
        if let Some((_, image)) = known.filter(|(asked, _)| asked.elapsed() < FRESH_TIME) {
            return Ok(image);
        }
        let asked = Instant::now();
        let image = inspect(name.clone()).await?;
        self.0.locked().insert(name, (asked, image.clone()));
        Ok(image)
    }

    pub fn forget(&self) {
        self.0.locked().clear();
    }
}

async fn inspect(name: String) -> Result<Image, Failure> {
    let about = connect()?.inspect_image(&name, None::<InspectImageOptions>).await;
    let about = about.map_err(|error| match error {
        Error::DockerResponseServerError { status_code: 404, .. } => {
            Failure::new(Reason::ImageMissing, &name).with_detail(format!(
                "The engine has no image {name}. The stock ones are made by `abg-images` from the \
                 Debian package, and by `images/build` in a checkout. ABG_RUNTIME=process needs none."
            ))
        }
        error => convert_error(error),
    })?;
    let config = about.config.unwrap_or_default();
    let labels = config.labels.unwrap_or_default();
    let unfit = |fault: String| Err(Failure::new(Reason::Unsupported, format!("{name} {fault}")));
    if labels.get(PROTOCOL_LABEL) != Some(&VERSION.to_string()) {
        return unfit(format!("lacks the label {PROTOCOL_LABEL}={VERSION}"));
    }
    if !config.entrypoint.iter().flatten().next().is_some_and(|first| first.ends_with("abg-init")) {
        return unfit("does not start with abg-init".to_owned());
    }
    if let Some(path) = config.volumes.iter().flatten().next() {
        return unfit(format!("has the VOLUME {path}, through which a step could fill the disk"));
    }
    let features = labels.get(FEATURES_LABEL).into_iter().flat_map(|list| list.split(','));
    let features = features.map(|feature| feature.trim().to_owned()).collect();
    Ok(Image { id: about.id.unwrap_or_else(|| name.clone()), name, features: Some(features) })
}
