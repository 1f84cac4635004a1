//! Whether one arm's figures at one point are about what they seem to be about: the mesh, under
//! mTLS, up to the arm's own limit.

use super::{Caveat, Flag, OUT_OF_PORTS};
use crate::capacity::{self, Outcome};
use crate::figures::{Figures, PointFigures};
use crate::metric::Metric;
use crate::record::Role;
use crate::report::number::{counted, plain};
use crate::scenario::{Arm, Origin, Shape, Test};

pub(super) fn all(arm: &Arm, index: usize, point: &PointFigures) -> Vec<Caveat> {
    let rounds = &point.arms[index];
    if point.test.bypasses(arm) {
        return vec![Caveat::new(
            Flag::BypassesMesh,
            "This mesh does not carry UDP. The packets went around its proxies, unprotected, so no \
             difference is given.",
            "Do not read that as free.",
        )];
    }
    let mut findings = vec![match point.point.http.shape {
        Shape::Capacity(_) => capacity_bound(rounds),
        _ => out_of_ports(rounds),
    }];
    if arm.mesh().is_some() {
        findings.extend([
            unproven(rounds),
            unencrypted(arm, rounds),
            first_leg(point.test, rounds),
        ]);
    }
    findings.into_iter().flatten().collect()
}

fn out_of_ports(rounds: &[Figures]) -> Option<Caveat> {
    let count: u64 = rounds.iter().filter_map(|f| f.record.errors.get(OUT_OF_PORTS)).sum();
    let finding = format!(
        "Requests failed for want of a port to connect from, {} in all. Closed connections hold \
         theirs for a minute: that is a limit of the client's kernel, not a cost of the mesh.",
        plain(count as f64)
    );
    let remedy = "Lower the rate, shorten the test, or add `clients`.";
    (count > 0).then(|| Caveat::new(Flag::OutOfPorts, finding, remedy))
}

fn capacity_bound(rounds: &[Figures]) -> Option<Caveat> {
    let bound = |figures: &Figures| {
        let steps = &figures.record.search;
        match capacity::limit(steps).map(|step| step.outcome) {
            Some(Outcome::GeneratorLimit) => Some((
                "the generator gave out first, so the capacity may be higher",
                "Add `clients`, or free a core on its node.",
            )),
            None => Some(("`max_rate` held, so the capacity is higher", "Raise `max_rate`.")),
            Some(_) => capacity::found(steps).is_none().then_some((
                "not even `min_rate` held, so there is no figure",
                "Lower `min_rate`, or allow a longer `p99`.",
            )),
        }
    };
    let bounds: Vec<_> = rounds.iter().filter_map(bound).collect();
    let (cause, remedy) = *bounds.first()?;
    let alike = bounds.iter().filter(|(other, _)| *other == cause).count();
    let finding = format!("In {alike} of {} {cause}.", counted(rounds.len(), "round"));
    Some(Caveat::new(Flag::CapacityBound, finding, remedy))
}

fn unproven(rounds: &[Figures]) -> Option<Caveat> {
    let count = rounds.iter().filter(|figures| figures.record.proof.is_empty()).count();
    let finding = format!(
        "In {count} of {} no counter shows that the mesh carried the load.",
        counted(rounds.len(), "round")
    );
    let remedy = "A restart resets the counters; remove its cause, and run again.";
    (count > 0).then(|| Caveat::new(Flag::Unproven, finding, remedy))
}

fn unencrypted(arm: &Arm, rounds: &[Figures]) -> Option<Caveat> {
    let mut hops = rounds.iter().flat_map(|figures| &figures.record.proof).peekable();
    let (finding, remedy) = if arm.mesh()?.plaintext {
        ("This profile proves no encryption, which other meshes pay for.", "Allow for that.")
    } else if hops.peek().is_some() && hops.all(|hop| !hop.needs_mtls) {
        (
            "No hop had two meshed ends, so the cost of mTLS is not in the figures.",
            "For that, send from a meshed client to a Service.",
        )
    } else {
        return None;
    };
    Some(Caveat::new(Flag::Unencrypted, finding, remedy))
}

fn first_leg(test: &Test, rounds: &[Figures]) -> Option<Caveat> {
    let mut containers = rounds.iter().flat_map(|figures| &figures.trial.containers);
    let applies = test.traffic.from == Origin::Cluster
        && test.metrics().contains(&Metric::Retransmits)
        && containers.any(|container| container.role == Role::Proxy);
    applies.then(|| Caveat {
        metric: Some(Metric::Retransmits),
        ..Caveat::new(
            Flag::FirstLeg,
            "iperf3 counts retransmits only as far as the proxy on its own node.",
            "Fewer of them would be no gain, so no difference is given.",
        )
    })
}
