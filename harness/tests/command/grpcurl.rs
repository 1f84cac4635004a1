//! The apps' gRPC, by another implementation.

use crate::support::{Desk, address, repository};

#[test]
#[ignore = "needs grpcurl"]
fn grpcurl_gets_answers_and_statuses() {
    let desk = Desk::new();
    let mut backend = desk.start("app backend --listen 127.0.0.1:0 --app-version 2.0");
    let back = address(&mut backend, "app");
    let mut bff = desk.start(&format!("app bff --listen 127.0.0.1:0 --backend {back}"));
    let front = address(&mut bff, "app");
    std::fs::copy(repository("apps/demo.proto"), desk.path("demo.proto")).unwrap();
    let call = |address: &str, method: &str, message: &str| {
        desk.spawn(
            "grpcurl",
            &["-plaintext", "-proto", "demo.proto", "-d", message, address, method],
        )
        .finish()
    };
    call(&back, "meshcost.Backend/Version", "{}").exits(0).says(r#""version": "2.0""#);
    let greet = |message| call(&front, "meshcost.Bff/Greet", message);
    greet(r#"{"id": "é", "payload": 100000}"#)
        .exits(0)
        .says(r#""id": "é""#)
        .says("Version 2.0")
        .says(&"x".repeat(100_000));
    call(&back, "meshcost.Bff/Greet", "{}").says("Code: Unimplemented");
    drop(backend);
    greet("{}").says("Code: Unavailable");
}
