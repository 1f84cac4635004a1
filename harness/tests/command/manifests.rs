//! The user's own manifests, as far as they can be judged without a cluster.

use crate::support::{Desk, Outcome};

pub const NGINX: &str = include_str!("../fixtures/nginx.yaml");

fn preview(desk: &Desk, extra: &str, settings: &str, target: &str) -> Outcome {
    desk.write("shop/nginx.yaml", NGINX);
    desk.write("shop/more/extra.yml", extra);
    let tests = format!("tests: [{{http: {{rate: 1}}, requests: [{{{target}}}]}}]");
    desk.measure(&format!("workload: {{manifests: shop, {settings}}}\n{tests}"), "--dry-run")
        .finish()
}

#[test]
fn what_cannot_be_copied_is_refused_by_name_until_the_scenario_says_what_to_do() {
    let desk = Desk::new();
    for (kind, metadata, words, settings) in [
        ("ConfigMap", "namespace: shop", "names the namespace `shop`", "fixed_namespace: replace"),
        ("ClusterRole", "", "belongs to no namespace", "cluster_scoped: skip"),
        ("Ingress", "", "could take real traffic", "skip: [Ingress]"),
        (
            "HorizontalPodAutoscaler",
            "",
            "would change the pods",
            "skip: [horizontalpodautoscaler/x]",
        ),
    ] {
        let extra = format!(
            "{{apiVersion: v1, kind: {kind}, metadata: {{name: x, {metadata}}}, data: {{to: stock.shop.svc}}}}"
        );
        preview(&desk, &extra, "", "target: front")
            .exits(2)
            .says(&format!("shop/more/extra.yml: the {kind} `x` {words}"));
        let shown =
            preview(&desk, &extra, settings, "target: front").exits(0).never_says("stock.shop.svc");
        assert_eq!(shown.has("-1linkerd.svc"), kind == "ConfigMap");
    }
}

#[test]
fn a_copy_is_enrolled_and_private_and_its_secrets_are_not_printed() {
    let shown = preview(&Desk::new(), "", "", "target: 'front:web'").exits(0);
    let shown = shown
        .says("meshcost/containers: nginx,logs")
        .says("linkerd.io/inject: enabled")
        .says("defaultMode: 420");
    shown
        .never_says("LoadBalancer")
        .never_says("nodePort")
        .never_says("token: open-sesame")
        .never_says("name: bff");
}

#[test]
fn a_wrong_name_or_shape_is_named() {
    let desk = Desk::new();
    let pod = |name: &str, rest: &str| {
        format!("{{apiVersion: v1, kind: Pod, metadata: {{name: {name}}}, spec: {{{rest}}}}}")
    };
    for (extra, settings, target, words) in [
        (String::new(), "", "", "one of: front:80, stock:81"),
        (String::new(), "", "target: frond", "did you mean `front:80`?"),
        (String::new(), "idle: [stok]", "target: front", "did you mean `stock`?"),
        (String::new(), "skip: [Jobs]", "target: front", "the manifests have no `Jobs`"),
        (String::new(), "skip: [Deployment]", "target: front", "`front` leads to no pod"),
        (NGINX.into(), "", "target: front", "already"),
        ("replicas: {{ .Values.replicas }".into(), "", "target: front", "extra.yml:1"),
        ("resources: [nginx.yaml]".into(), "", "target: front", "kustomize build"),
        (pod("x", "containers: none"), "", "target: front", "has a wrong `spec.containers`"),
        (pod("generator", "containers: [name: a]"), "", "target: front", "rename it"),
    ] {
        preview(&desk, &extra, settings, target).exits(2).says(words).prints_no_result();
    }
}
