//! A cluster that grants little, and has policies of its own.

use std::fs::read_to_string;

use crate::support::cluster::PRIVILEGED;
use crate::support::{BRIEF, Desk, eventually, repository};

#[test]
#[ignore = "needs the test cluster"]
fn what_doctor_prints_is_enough_for_namespaces_made_beforehand() {
    let desk = Desk::on_testbed();
    let (token, _guest) = desk.guest();
    let namespace = |name| {
        format!("---\n{{apiVersion: v1, kind: Namespace, metadata: {{name: team-{name}}}}}\n")
    };
    let theirs = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: theirs, namespace: team-a}}
---\n{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: deny, namespace: team-a}, spec: {podSelector: {}}}";
    let _namespaces =
        desk.apply("team.yaml", &(["a", "b", "meter"].map(namespace).concat() + theirs));
    let scenario = format!(
        "cluster: {{namespaces: {{baseline: team-a, reference: team-b, meter: team-meter}}}}\nmeshes: [reference]\n{BRIEF}"
    );
    desk.measure(&scenario, "--kubeconfig guest").finish().exits(4).says("meshcost doctor");

    let advice = desk
        .run("doctor scenario.yaml --kubeconfig guest")
        .exits(4)
        .never_says("meshcost-namespaces")
        .stdout;
    let _rights = desk.apply("rights.yaml", &advice);
    desk.kubectl("label namespace team-b pod-security.kubernetes.io/enforce=baseline");
    let label = "label --overwrite namespace team-b pod-security.kubernetes.io/enforce=privileged";
    desk.run("doctor scenario.yaml --kubeconfig guest").exits(4).says(&format!("kubectl {label}"));
    desk.kubectl(label);
    let advice = desk
        .run("doctor scenario.yaml --kubeconfig guest")
        .exits(0)
        .says("network policies apply to the pods: deny");
    desk.write("policies.yaml", advice.says("reference: a request got through").stdout);
    assert!(
        desk.kubectl("apply -n team-a -f policies.yaml")
            .contains("networkpolicy.networking.k8s.io/meshcost created")
    );

    desk.measure(&scenario, "--kubeconfig guest --rounds 1 --keep")
        .finish()
        .exits(0)
        .never_says(&token);
    assert!(!desk.contents("out").contains(&token));
    desk.run("clean --kubeconfig guest").exits(0).says("in team-b");
    desk.assert_nothing_remains();
    desk.kubectl("get -n team-a configmap theirs");
}

#[test]
#[ignore = "needs the test cluster"]
fn the_shipped_job_runs_with_the_shipped_roles() {
    let desk = Desk::on_testbed();
    let _roles =
        desk.apply("rbac.yaml", &read_to_string(repository("manifests/rbac.yaml")).unwrap());
    let job = read_to_string(repository("manifests/job.yaml")).unwrap();
    let _job = desk
        .apply("job.yaml", &job.replace("[run, quick,", "[run, quick, --mesh=none, --rounds=1,"));
    let condition = eventually("the job to end", || {
        Some(desk.kubectl("get -n meshcost job meshcost -o jsonpath={.status.conditions[*].type}"))
            .filter(|kinds| !kinds.is_empty())
    });
    desk.try_kubectl("logs -n meshcost job/meshcost")
        .says("Cluster in-cluster")
        .says("1 paired round");
    assert!(!condition.contains("Fail"));
    desk.assert_nothing_remains();
}

#[test]
#[ignore = "needs the test cluster"]
fn an_admission_policy_or_a_refused_meter_is_quoted_with_a_remedy() {
    let desk = Desk::on_testbed();
    let restricted = PRIVILEGED.replace("privileged", "restricted") + BRIEF;
    let refused = desk.measure(&restricted, "--mesh none").finish().exits(4);
    refused
        .says("metrics.k8s.io cannot stand in")
        .says("meter_namespace_labels: {pod-security.kubernetes.io/enforce: privileged}");

    let policy = desk.apply("policy.yaml", "
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: owners}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [pods]}]}
  validations: [{expression: 'false', message: every pod needs an owner}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: owners}
spec: {policyName: owners, validationActions: [Deny], matchResources: {objectSelector: {matchLabels: {meshcost/workload: bff}}}}");
    let holds = || {
        desk.try_kubectl("run x --image=x -l meshcost/workload=bff --dry-run=server")
            .has("needs an owner")
    };
    eventually("the policy to hold", || holds().then_some(()));
    desk.measure(BRIEF, "--mesh none")
        .finish()
        .exits(4)
        .says("every pod needs an owner")
        .says("have the namespace exempted");
    drop(policy);
    eventually("the policy to end", || (!holds()).then_some(()));
    desk.assert_nothing_remains();
}

#[test]
#[ignore = "needs the test cluster"]
fn pods_go_only_where_the_selector_and_tolerations_allow() {
    let desk = Desk::on_testbed();
    let _taint = desk.afterwards("taint node node2 bench-");
    desk.kubectl("taint node node2 bench=only:NoSchedule");
    let scenario = |more: &str| {
        format!("cluster: {{node_selector: {{kubernetes.io/hostname: node2}}, {more}}}\n{BRIEF}")
    };
    desk.measure(&scenario(""), "--mesh none").finish().exits(4).says("node2 has the taint bench");
    let tolerant = scenario("tolerations: [{key: bench, value: only}]");
    desk.measure(&tolerant, "--mesh none --rounds 1")
        .finish()
        .exits(0)
        .says("so this run is same-node");
    assert!(!desk.contents("out").contains("node1"));
}

#[test]
#[ignore = "needs the test cluster"]
fn a_run_that_is_refused_midway_takes_its_namespace_away_again() {
    let desk = Desk::on_testbed();
    let _guest = desk.guest();
    let _roles =
        desk.apply("rbac.yaml", &read_to_string(repository("manifests/rbac.yaml")).unwrap());
    let _bindings = desk.afterwards("delete clusterrolebinding guest-read guest-namespaces");
    for role in ["read", "namespaces"] {
        desk.kubectl(&format!("create clusterrolebinding guest-{role} --clusterrole meshcost-{role} --serviceaccount default:meshcost-guest"));
    }
    desk.measure(BRIEF, "--mesh none --kubeconfig guest")
        .finish()
        .exits(4)
        .says("cannot make a Lease");
    desk.assert_nothing_remains();
}
