//! A private registry with TLS and a password, on the test cluster's own network.

use std::net::TcpStream;

use serde_json::{Value, json};

use crate::support::cluster::testbed;
use crate::support::{BRIEF, Desk, PROGRAM, Running};

const REGISTRY: &str = "10.200.0.1:5000";
const PASSWORD: &str = "PLANTED-password";

fn start(desk: &mut Desk) -> Running {
    let pki = format!("{}/pki", testbed());
    desk.spawn("htpasswd", &["-Bbc", "htpasswd", "me", PASSWORD]).finish().exits(0);
    let config = json!({
        "version": "0.1",
        "storage": {"filesystem": {"rootdirectory": desk.path("store")}},
        "auth": {"htpasswd": {"realm": "test", "path": "htpasswd"}},
        "http": {"addr": REGISTRY, "tls": {"certificate": format!("{pki}/apiserver.crt"), "key": format!("{pki}/apiserver.key")}},
    });
    desk.write("registry.json", config.to_string());
    let mut registry = desk.spawn("docker-registry", &["serve", "registry.json"]);
    registry.until("its port", |_| TcpStream::connect(REGISTRY).ok());
    desk.environment.insert("SSL_CERT_FILE", format!("{pki}/ca.crt"));
    desk.environment.insert("DOCKER_CONFIG", desk.path("docker").display().to_string());
    desk.environment.insert(
        "PATH",
        format!("{}:{}", desk.path("docker").display(), std::env::var("PATH").unwrap()),
    );
    registry
}

/// A copy of a program with some bytes replaced wherever they occur.
fn patched(program: &str, old: &[u8], new: &[u8]) -> Vec<u8> {
    let mut bytes = std::fs::read(program).unwrap();
    for start in 0..bytes.len() - old.len() {
        if bytes[start..].starts_with(old) {
            bytes[start..start + old.len()].copy_from_slice(new);
        }
    }
    bytes
}

#[test]
#[ignore = "needs the test cluster"]
fn the_cluster_pulls_a_pushed_image_with_a_secret_and_a_wrong_one_is_named() {
    let mut desk = Desk::on_testbed();
    let _registry = start(&mut desk);
    let push = |arguments: &str| {
        desk.run(&format!("image --push {REGISTRY}/team/meshcost:{arguments}")).never_says(PASSWORD)
    };
    push("1").exits(5).says("docker login");

    desk.script(
        "docker/docker-credential-test",
        &format!("read -r server; echo '{}'", json!({"Username": "me", "Secret": PASSWORD})),
    );
    desk.write("docker/config.json", json!({"credHelpers": {REGISTRY: "test"}}).to_string());
    let (foreign, machine) =
        if cfg!(target_arch = "aarch64") { ("amd64", 62) } else { ("arm64", 183) };
    let mut program = std::fs::read("/bin/busybox").unwrap();
    program[18] = machine;
    desk.write("foreign", program);
    let image = push(&format!("1 --binary linux/{foreign}=foreign")).exits(0).stdout;

    let login = base64::Engine::encode(&base64::prelude::BASE64_STANDARD, format!("me:{PASSWORD}"));
    desk.write("docker/config.json", json!({"auths": {REGISTRY: {"auth": login}}}).to_string());
    desk.write("older", patched(PROGRAM, &env!("CARGO_PKG_VERSION").as_bytes()[..4], b"9.9."));
    let own = if foreign == "arm64" { "amd64" } else { "arm64" };
    let older = push(&format!("2 --binary linux/{own}=older")).exits(0).stdout;

    let _secret = desk.afterwards("delete -n default secret pull");
    desk.kubectl("create -n default secret docker-registry pull --from-file=.dockerconfigjson=docker/config.json");
    let run = |secrets: &str, image: &str| {
        let scenario = format!("cluster: {{pull_secrets: [{secrets}]}}\n{BRIEF}");
        desk.measure(&scenario, &format!("--mesh none --rounds 1 --image {image}"))
            .finish()
            .never_says(PASSWORD)
    };
    run("", &older).exits(4).says("cannot pull the image").says("pull_secrets");
    run("default/pull", &image).exits(0);
    assert!(![PASSWORD, &login].iter().any(|secret| desk.contents("out").contains(secret)));
    run("default/pull", &older)
        .exits(4)
        .says("the image is the wrong version")
        .says("runs version 9.9.");

    let digest = image.trim().rsplit(':').next().unwrap();
    let index =
        desk.read(&format!("store/docker/registry/v2/blobs/sha256/{}/{digest}/data", &digest[..2]));
    let entry = &serde_json::from_str::<Value>(&index).unwrap()["manifests"][1];
    assert_eq!(entry["platform"]["architecture"], foreign);
    let only_foreign = format!("{REGISTRY}/team/meshcost@{}", entry["digest"].as_str().unwrap());
    run("default/pull", &only_foreign).exits(4).says("built for another architecture");
    desk.assert_nothing_remains();
}
