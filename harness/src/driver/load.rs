//! What a trial asks of its load, whether that is requests or iperf3's streams.

use std::time::Duration;

use meshcost_core::scenario::HttpLoad;

use super::proof::Sent;
use super::sampling::Measured;
use crate::failure::{Failure, Trouble};
use crate::target::{Hop, Target};

/// kube-proxy and the mesh learn of new pods a little after those are ready.
pub const ROUTING_TIME: Duration = Duration::from_secs(15);

pub trait Load {
    /// Waits until the real path works. The inner error is why it never did.
    async fn await_path(&mut self) -> Result<Result<(), Failure>, Trouble>;

    /// Reads usage for `idle`, and then runs one point.
    async fn measure(
        &mut self,
        target: &mut impl Target,
        load: &HttpLoad,
        idle: Duration,
        is_last: bool,
    ) -> Result<Measured, Trouble>;

    /// Voids a point whose load cannot be trusted.
    fn judge(&self, _: &Measured) -> Result<(), Trouble> {
        Ok(())
    }

    fn sent(&self, hops: &[Hop]) -> Sent;

    /// The reply to the test's `verify`, if it has one. The inner error is why that failed.
    async fn verify(&mut self) -> Result<Result<Option<String>, String>, Trouble> {
        Ok(Ok(None))
    }
}
