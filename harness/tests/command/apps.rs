//! The apps, one by one.

use std::io::{Read, Write};
use std::net::TcpStream;

use nix::sys::signal::Signal;

use crate::support::{Desk, address};

/// The status and the body.
fn ask(address: &str, request: &str) -> (u16, String) {
    let mut stream = TcpStream::connect(address).unwrap();
    write!(stream, "{request} HTTP/1.1\r\nHost: test\r\nConnection: close\r\n\r\n").unwrap();
    let mut reply = String::new();
    stream.read_to_string(&mut reply).unwrap();
    (reply[9..12].parse().unwrap(), reply.split_once("\r\n\r\n").unwrap().1.into())
}

#[test]
fn the_bff_enriches_the_backends_reply_and_never_hides_its_failure() {
    for version in ["1.0", "2.0"] {
        let desk = Desk::new();
        let mut backend =
            desk.start(&format!("app backend --listen 127.0.0.1:0 --app-version {version}"));
        let upstream = address(&mut backend, "app");
        let mut bff = desk.start(&format!(
            "app bff --listen 127.0.0.1:0 --ready 127.0.0.1:0 --backend {upstream}"
        ));
        let front = address(&mut bff, "app");
        let reply = format!(
            r#"{{"id":"mytest","response":"Congratulations! Version {version} of your application is running on Kubernetes."}}"#
        );
        assert_eq!(ask(&front, "GET /kungfutest/mytest"), (200, reply));
        assert!(ask(&front, "GET /kungfutest/mytest?payload=5000").1.contains(&"x".repeat(5000)));
        assert_eq!(ask(&front, "GET /kungfutest/mytest?payload=many").0, 502);
        assert_eq!(ask(&address(&mut bff, "ready"), "GET /").0, 200);

        backend.signal(Signal::SIGTERM);
        backend.finish().exits(0);
        assert_eq!(ask(&front, "GET /kungfutest/mytest").0, 502);
        bff.signal(Signal::SIGTERM);
        bff.finish().exits(0);
    }
}

#[test]
fn the_backend_answers_requests_however_they_are_split_and_refuses_others() {
    let desk = Desk::new();
    let mut backend = desk.start("app backend --listen 127.0.0.1:0");
    let address = address(&mut backend, "app");
    let requests = b"GET /version HTTP/1.1\r\n\r\nGET /version?payload=2 HTTP/1.0\r\n\r\n";
    for step in [1, 7, requests.len()] {
        let (mut stream, mut replies) = (TcpStream::connect(&address).unwrap(), String::new());
        stream.set_nodelay(true).unwrap();
        requests.chunks(step).for_each(|piece| stream.write_all(piece).unwrap());
        stream.read_to_string(&mut replies).unwrap();
        assert!(replies.contains(r#"{"version":"1.0"}HTTP/1.1 200 OK"#), "{replies}");
        assert!(replies.ends_with(r#"{"version":"1.0","payload":"xx"}"#), "{replies}");
    }
    assert_eq!(ask(&address, "GET /other").0, 404);
    assert_eq!(ask(&address, "GET /version?payload=99999999").0, 400);
}

#[test]
fn the_generator_and_the_meter_obey_nobody_without_the_token() {
    for app in ["generator", "meter"] {
        let desk = Desk::new();
        let mut app = desk.start(&format!("app {app} --control-port 0 --token secret"));
        let control = address(&mut app, "control");
        assert!(control.starts_with("127.0.0.1:"));
        assert_eq!(ask(&control, "POST /hello").0, 403);
    }
}
