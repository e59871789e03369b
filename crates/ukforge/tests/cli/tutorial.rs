//! Follows `docs/tutorial.md`: it writes each file there, and runs each command.

use std::path::Path;

use super::*;

/// In `shown`, each `...` stands for any text.
fn matches(shown: &str, mut printed: &str) -> bool {
    let mut parts = shown.split("...").map(str::trim);
    parts.all(|part| printed.split_once(part).map(|(_, rest)| printed = rest).is_some())
}

#[test]
fn every_command_prints_what_the_page_shows() {
    let programs = Path::new(UKFORGE).parent().unwrap().display();
    let folder =
        Folder::new().env("PATH", &format!("{programs}:{}", std::env::var("PATH").unwrap()));
    let pieces: Vec<&str> = include_str!("../../../../docs/tutorial.md").split("```").collect();
    let (mut failures, mut estimates) = (0, Vec::new());
    for [before, block] in pieces.as_chunks().0 {
        let (language, text) = block.split_once('\n').unwrap();
        if language != "console" {
            let name = before.rsplit("<!-- ").next().unwrap().strip_suffix(" -->\n").unwrap();
            folder.write(name, text);
            continue;
        }
        for step in format!("\n{text}").split("\n$ ").skip(1) {
            let (command, shown) = step.split_once('\n').unwrap_or((step, ""));
            folder.write(".script", command);
            let run = folder.tool("bash", ".script");
            assert!(matches(shown, &run.stdout), "{command}\n{}{}", run.stdout, run.stderr);
            failures += i32::from(run.status != 0);
            if command.starts_with("ukforge compare") {
                let ranking = folder.ukforge("compare --arch gfx942 --json").exits(0).stdout;
                let ranking: Value = serde_json::from_str(&ranking).unwrap();
                estimates.push(ranking[0]["variants"][0]["cycles"].as_u64().unwrap());
            }
        }
    }
    // That one is the test that catches the bug.
    assert_eq!(failures, 1);
    assert!((7..15).contains(&(estimates[0] / estimates[1])), "{estimates:?}");
}
