//! The processes that a command under test has started.

use std::fs;
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

/// It may have ended already.
pub fn signal(process: u32, signal: Signal) {
    let _ = kill(Pid::from_raw(process.cast_signed()), signal);
}

/// Holds a process still for a while.
pub fn freeze(process: u32, time: Duration) {
    signal(process, Signal::SIGSTOP);
    std::thread::sleep(time);
    signal(process, Signal::SIGCONT);
}

/// The fields of `/proc/ID/stat` after the name; none once the process has ended.
fn status(process: u32) -> Option<Vec<String>> {
    let stat = fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
    let fields: Vec<String> = stat.rsplit_once(") ")?.1.split(' ').map(String::from).collect();
    (fields[0] != "Z").then_some(fields)
}

pub fn is_alive(process: u32) -> bool {
    status(process).is_some()
}

pub fn children(parent: u32) -> Vec<u32> {
    let all = fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    all.filter(|process| status(*process).is_some_and(|fields| fields[1] == parent.to_string()))
        .collect()
}

/// The child that runs this app.
pub fn app(parent: u32, name: &str) -> Option<u32> {
    children(parent).into_iter().find(|child| {
        let words = fs::read_to_string(format!("/proc/{child}/cmdline")).unwrap_or_default();
        words.split('\0').nth(3) == Some(name)
    })
}
