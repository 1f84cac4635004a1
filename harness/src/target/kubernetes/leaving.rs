//! Removes one trial's workload, and waits until it takes nothing from the next.

use std::time::{Duration, Instant};

use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use kube::api::{DeleteParams, ListParams};
use tokio::time::sleep;

use super::blueprint::{RUN_LABEL, TRIAL_LABEL};
use super::deployment::Current;
use super::site::Site;
use super::{api, pods, removal};
use crate::failure::{Failure, Trouble};

const LONGEST_FOR_PODS: Duration = Duration::from_secs(30);
/// Volumes can take a while to go.
const LONGEST_FOR_OBJECTS: Duration = Duration::from_mins(3);

impl Site {
    pub fn of_trial(&self, number: usize) -> ListParams {
        ListParams::default()
            .labels(&format!("{RUN_LABEL}={},{TRIAL_LABEL}={number}", self.blueprint.run))
    }

    pub async fn remove_trial(&self, trial: Option<&Current>) -> Result<(), Trouble> {
        let Some(trial) = trial else { return Ok(()) };
        let failure = |error: api::Error| error.failure("delete the last trial's workload");
        let (leases, began) = (self.api::<Lease>(trial.room), Instant::now());
        if let Some(name) = trial.lease.as_ref().map(Lease::name_any) {
            loop {
                match removal::delete(
                    &leases,
                    &name,
                    &self.blueprint.run,
                    DeleteParams::foreground(),
                )
                .await
                {
                    Ok(None) => break,
                    Err(error) if error.is(403) => return Err(failure(error).into()),
                    _ if began.elapsed() > LONGEST_FOR_OBJECTS => {
                        let namespace = self.blueprint.namespace_name(trial.room);
                        return Err(Failure::measurement(format!(
                            "the last trial's objects in {namespace} do not go away"
                        ))
                        .remedy(
                            "look for one with a finalizer, and leave it out with `workload.skip`",
                        )
                        .into());
                    }
                    _ => sleep(pods::POLL).await,
                }
            }
        }
        let (api, own, began) =
            (self.api::<Pod>(trial.room), self.of_trial(trial.number), Instant::now());
        api::call(async || api.delete_collection(&DeleteParams::default(), &own).await)
            .await
            .map_err(failure)?;
        let is_running = |pod: &Pod| {
            pods::statuses(pod)
                .any(|s| s.state.as_ref().is_some_and(|state| state.running.is_some()))
        };
        // Pods on a lost node never go, and take nothing from the nodes in use.
        while began.elapsed() < LONGEST_FOR_PODS
            && api::call(async || api.list(&own).await)
                .await
                .map_err(failure)?
                .iter()
                .any(is_running)
        {
            sleep(pods::POLL * 2).await;
        }
        Ok(())
    }
}
