//! Port-forwards. They carry commands and metrics, never load: they pass by the proxy.

use std::sync::Arc;

use futures::FutureExt;
use k8s_openapi::api::core::v1::Pod;
use kube::client::UpgradeConnectionError::ProtocolSwitch;
use kube::{Api, Client, ResourceExt};

use super::api;
use crate::failure::{Failure, Trouble};
use crate::target::{Endpoint, Stream, Unreachable};

pub fn endpoint(client: &Client, pod: &Pod, port: u16) -> Endpoint {
    let pods = Api::<Pod>::namespaced(client.clone(), &pod.namespace().unwrap_or_default());
    let name = pod.name_any();
    let dial = move || {
        let (pods, name) = (pods.clone(), name.clone());
        let forward = async move {
            let mut forward =
                pods.portforward(&name, &[port]).await.map_err(|error| explain(error, &name))?;
            Ok(Box::new(forward.take_stream(port).expect("that port was asked for"))
                as Box<dyn Stream>)
        };
        forward.boxed()
    };
    Endpoint { name: format!("the pod {}", pod.name_any()), dial: Arc::new(dial) }
}

fn explain(error: kube::Error, pod: &str) -> Unreachable {
    match error {
        kube::Error::UpgradeConnection(ProtocolSwitch(status)) if status == 404 => {
            Unreachable::ForGood(Trouble::void(format!("the pod {pod} was evicted or deleted")))
        }
        kube::Error::UpgradeConnection(ProtocolSwitch(status)) if status == 403 => {
            Unreachable::ForGood(
                Failure::measurement(format!("cannot forward a port of the pod {pod}: {status}"))
                    .remedy("`meshcost doctor` prints the RBAC to apply")
                    .into(),
            )
        }
        other => Unreachable::ForNow(api::Error::from(other).to_string()),
    }
}
