//! Building from a `build.rs`. Standard output is how a build script talks to Cargo.

use std::{
    collections::HashSet,
    env,
    path::{Path, PathBuf},
};

use crate::{Build, Cache, Emit, Event, Report};

impl Build {
    /// Builds into `$OUT_DIR/ukernels` with [`Emit::RustModule`], and tells Cargo when to do so
    /// again. It shares Cargo's jobs, and turns warnings and errors into Cargo's own, so that a
    /// failure here fails the crate's build.
    pub fn run_in_build_script(self) {
        let Some(out_dir) = env::var_os("OUT_DIR").map(PathBuf::from) else {
            return tell_cargo("error", "OUT_DIR is not set; outside a build.rs, use `Build::run`");
        };
        let build = Self {
            out: self.out.clone().or(Some(out_dir.join("ukernels"))),
            jobs: self.jobs.or_else(|| env::var("NUM_JOBS").ok()?.parse().ok()),
            jobserver: cargo_jobserver(),
            cache: self.cache.clone().or_else(|| Some(Cache::from_env_if_named())),
            ..self
        };
        let build = build.emit(Emit::RustModule);
        let mut shown = HashSet::new();
        let result = build.run_with(|event| match event {
            Event::Warning { message: text } | Event::Finished { log: text, .. }
                if shown.insert(text.to_owned()) =>
            {
                tell_cargo("warning", text);
            }
            _ => {}
        });
        match result {
            Ok(report) => watch(&report, &out_dir),
            Err(error) => tell_cargo("error", &error.to_string()),
        }
    }
}

fn watch(report: &Report, out_dir: &Path) {
    for variable in ["UKFORGE_CLANG"].into_iter().chain(ukforge_llvm::LibrarySearch::VARIABLES) {
        tell_cargo("rerun-if-env-changed", variable);
    }
    for path in report.watched_outside(out_dir) {
        tell_cargo("rerun-if-changed", &path.to_string_lossy());
    }
}

/// One directive per line, so that no text can become a directive of its own.
fn tell_cargo(directive: &str, text: &str) {
    text.lines().for_each(|line| println!("cargo::{directive}={line}"));
}

#[allow(unsafe_code)]
fn cargo_jobserver() -> Option<jobserver::Client> {
    // SAFETY: Cargo keeps the descriptors that it names open for a build script, and the client
    // checks that they are pipes and duplicates them, so it closes nothing that it does not own.
    unsafe { jobserver::Client::from_env_ext(true) }.client.ok()
}
