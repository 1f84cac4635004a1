//! Bad input is refused before anything is touched, with its place, its cause and a remedy.

use std::fs::{self, File};

use serde_json::json;

use crate::support::{BRIEF, Desk, repository};

#[test]
fn a_mistake_in_a_scenario_is_named_with_its_line() {
    let desk = Desk::new();
    let outcome = desk.measure("name: x\nrounsd: 3\ntests: []", "").finish();
    outcome
        .exits(2)
        .says("scenario.yaml:2:1: unknown key `rounsd`")
        .says("did you mean `rounds`?")
        .prints_no_result();
    assert!(!desk.path("out").exists());
    desk.write("utf16.yaml", [0xff, 0xfe, b'a', 0]);
    desk.run("run utf16.yaml").exits(2).says("save it as UTF-8");
}

#[test]
fn a_mistake_in_the_arguments_is_named() {
    let desk = Desk::new();
    desk.write("taken/notes.txt", "mine");
    for (arguments, words) in [
        ("run quik", "did you mean `quick`?"),
        ("run --mesh linkrd", "did you mean `linkerd`?"),
        ("run --local --mesh linkerd", "needs a cluster"),
        ("run --rounds 1001", "1..=1000"),
        ("run --against linkred", "did you mean `linkerd`?"),
        ("run --budget latency_p99=5", "is not a limit"),
        ("run --budget other:latency_p99=5ms", "there is no test `other`"),
        ("run --emit htlm=x", "did you mean `html`?"),
        ("run --emit html=absent/x.html", "its folder does not exist"),
        ("run --out new --emit json=new/run.json", "part of a result folder"),
        ("run --image NOT:AN:IMAGE", "cannot name an image"),
        ("run --kubeconfig absent", "--kubeconfig"),
        ("run --out taken", "it is not empty"),
        ("run --resume taken", "it has no run.json"),
        ("init taken/notes.txt", "exists already"),
        ("image --archive x.tar --binary linux/amd64=taken/notes.txt", "not a Linux program"),
        ("image --archive x.tar --binary linux/s390x=/bin/sh", "not s390x"),
    ] {
        desk.run(arguments).exits(2).says(words).prints_no_result();
    }
    assert_eq!(fs::read_dir(desk.path("")).unwrap().count(), 1);
    assert_eq!(desk.read("taken/notes.txt"), "mine");
}

#[test]
fn a_file_past_its_limit_is_refused_unread() {
    let desk = Desk::new();
    File::create(desk.path("big.yaml")).unwrap().set_len((1 << 20) + 1).unwrap();
    desk.run("run big.yaml").exits(2).says("larger than the limit of 1MiB");
    desk.run("run /dev/zero").exits(2).says("larger than the limit of 1MiB");
    File::create(desk.path("run.json")).unwrap().set_len((256 << 20) + 1).unwrap();
    for arguments in ["report .", "import --arm a=run.json"] {
        desk.run(arguments).exits(2).says("run.json: it is larger than the limit of 256MiB");
    }
}

#[test]
fn without_a_cluster_a_run_exits_4_and_quotes_no_credential() {
    let desk = Desk::new();
    desk.run("run").exits(4).says("meshcost run --local");
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let plugin = desk.script("plugin", "echo PLANTED; echo PLANTED >&2; exit $1");
    let exec = |code| json!({"exec": {"apiVersion": "client.authentication.k8s.io/v1", "interactiveMode": "Never", "command": plugin, "args": [code, "PLANTED"]}});
    for (user, words) in [
        (json!({"token": "PLANTED"}), "Connection refused"),
        (exec("1"), "credential plugin failed"),
        (exec("0"), "credential plugin gave no credential"),
    ] {
        let config = json!({
            "current-context": "staging",
            "contexts": [{"name": "staging", "context": {"cluster": "c", "user": "u"}}],
            "clusters": [{"name": "c", "cluster": {"server": format!("http://me:PLANTED@{closed}")}}],
            "users": [{"name": "u", "user": user}],
        });
        desk.write("config", config.to_string());
        desk.run("run --kubeconfig config --out out").exits(4).says(words).never_says("PLANTED");
        assert!(!desk.path("out").exists());
    }
    desk.run("run --kubeconfig config --context stagin").exits(2).says("did you mean `staging`?");
    desk.write("config", "users: [{name: u, user: {token: PLANTED");
    desk.run("run --kubeconfig config").exits(2).says("not valid YAML").never_says("PLANTED");
}

#[test]
fn a_dry_run_needs_no_cluster_and_keeps_users_text_as_text() {
    let desk = Desk::new();
    desk.run("init").exits(0);
    desk.run("run meshcost.yaml --dry-run")
        .exits(0)
        .says("round 6:")
        .says("linkerd.io/inject: enabled");
    let note = "a\n---\nkind: Secret # \"b\"";
    desk.write(
        "secret.yaml",
        "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {key: PLANTED}}",
    );
    let mesh =
        json!([{"name": "Ünïcode & co.", "profile": "linkerd", "annotations": {"note": note}}]);
    let outcome = desk
        .measure(
            &format!("meshes: {mesh}\ncluster: {{manifests: [secret.yaml]}}\n{BRIEF}"),
            "--dry-run",
        )
        .finish();
    let text = outcome.exits(0).never_says("PLANTED").stdout;
    let objects: Vec<serde_json::Value> = serde_saphyr::from_multiple(&text).unwrap();
    assert_eq!(
        objects.iter().filter(|object| object["metadata"]["annotations"]["note"] == note).count(),
        2
    );
    assert!(!desk.path("out").exists());
}

#[test]
fn import_writes_a_folder_that_reports_the_same() {
    let desk = Desk::new();
    let fixtures = repository("harness/core/tests/import/fixtures");
    for name in ["iperf3-udp.json", "ab-refused-ignored.txt"] {
        fs::copy(fixtures.join(name), desk.path(name)).unwrap();
    }
    let imported = desk
        .run("import --arm a=iperf3-udp.json --arm b=iperf3-udp.json --out out")
        .exits(0)
        .says("unpaired");
    assert_eq!(desk.run("report out").exits(0).stdout, imported.stdout);
    desk.run("import --arm a=ab-refused-ignored.txt --out failed")
        .exits(2)
        .says("none of 10 requests");
    assert!(!desk.path("failed").exists());
}

#[test]
fn every_shell_gets_completions() {
    for shell in ["bash", "zsh", "fish"] {
        Desk::new().run(&format!("completions {shell}")).exits(0).says("allow-inconclusive");
    }
}
