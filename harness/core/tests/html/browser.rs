//! The page in headless Chromium, which must be on the PATH.
//!
//! The pages stay in `target/tmp/html`, to be looked at.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::Command;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Deserialize;

use crate::cases;

const FLAGS: [&str; 8] = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--dump-dom",
];

/// What `probe.js` saw in one page.
#[derive(Deserialize)]
struct Findings {
    errors: Vec<String>,
    references: Vec<String>,
    overflow: i64,
    hacked: bool,
    heading: String,
    figures: usize,
    saved: Vec<String>,
}

/// Opens each page in a frame as wide as a small phone, which is narrower than a window can be.
fn visit(pages: &[(&str, String)]) -> Vec<Findings> {
    let frame = |(_, page): &(&str, String)| {
        let listener = "<head><script>window.errors = []; \
            addEventListener('error', (event) => errors.push(event.message)); \
            addEventListener('securitypolicyviolation', (event) => errors.push(event.blockedURI));\
            </script>";
        let page =
            page.replacen("<head>", listener, 1).replace('&', "&amp;").replace('"', "&quot;");
        format!("<iframe width=\"360\" height=\"700\" srcdoc=\"{page}\"></iframe>")
    };
    let frames: String = pages.iter().map(frame).collect();
    let probe = include_str!("probe.js");
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("frames.html");
    fs::write(&file, format!("<meta charset=\"utf-8\"><script>{probe}</script>{frames}")).unwrap();

    let is_root = fs::metadata(&file).unwrap().uid() == 0;
    let output = Command::new("chromium")
        .args(FLAGS)
        .args(is_root.then_some("--no-sandbox"))
        .arg(format!("--user-data-dir={}", folder.path().join("profile").display()))
        .arg(&file)
        .output()
        .expect("chromium is on the PATH");
    let dom = String::from_utf8(output.stdout).unwrap();
    let Some((_, rest)) = dom.split_once("<body>") else {
        panic!("chromium gave no page: {}", String::from_utf8_lossy(&output.stderr));
    };
    let encoded = rest.split('<').next().unwrap();
    serde_json::from_slice(&STANDARD.decode(encoded).unwrap()).unwrap()
}

#[test]
#[ignore = "needs chromium"]
fn every_page_works_offline_on_a_phone_and_saves_its_figures() {
    let pages = cases::all();
    let gallery = Path::new(env!("CARGO_TARGET_TMPDIR")).join("html");
    fs::create_dir_all(&gallery).unwrap();
    for (name, page) in &pages {
        fs::write(gallery.join(format!("{name}.html")), page).unwrap();
    }
    let findings = visit(&pages);
    assert_eq!(findings.len(), pages.len());
    for ((name, _), found) in pages.iter().zip(findings) {
        assert_eq!(found.errors, [""; 0], "{name}");
        assert_eq!(found.references, [""; 0], "{name}");
        assert_eq!(found.overflow, 0, "{name}");
        assert!(!found.hacked, "{name}");
        if *name == "hostile" {
            assert!(found.heading.starts_with(cases::SCRIPT));
            assert!(found.heading.contains(cases::QUOTES));
        }
        assert!(found.figures > 0 && found.saved.len() == found.figures, "{name}");
        for svg in &found.saved {
            let document = roxmltree::Document::parse(svg).unwrap();
            assert!(document.root_element().has_tag_name(("http://www.w3.org/2000/svg", "svg")));
            // Its paper and its ink are its own, not the page's.
            assert!(svg.contains("fill=\"#FFFFFF\"") && !svg.contains("var("), "{name}");
        }
    }
}
