//! Keeps a public server from redirecting a fetch of a private site to another private address.

use abg_protocol::{
    Failure, GateClient, ReturnPolicy, SignOnRequest, Zone, create_crossing_failure,
};
use url::Url;

#[derive(Default)]
pub struct RedirectGuard(ReturnPolicy);

impl RedirectGuard {
    /// Checks one redirect or refresh of a chain, in order.
    pub async fn check_redirect(
        &mut self,
        gate: &GateClient,
        from: &Url,
        to: &Url,
    ) -> Result<(), Failure> {
        if from.origin() == to.origin() {
            return Ok(());
        }
        if gate.is_private(from).await {
            self.0.record_visit(from);
            if let Some(request) = SignOnRequest::parse(to, "") {
                self.0.record_sign_on(from, request);
            }
            return Ok(());
        }
        let zone = gate.get_zone(to).await;
        (zone == Some(Zone::Public) || self.0.allows_get(to))
            .ok_or_else(|| create_crossing_failure(to.clone(), zone))
    }
}
