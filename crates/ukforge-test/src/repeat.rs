//! Describes a failure, with the shell command that repeats it.

use std::path::Path;

use crate::{Failure, Saved, Suite, cases::Job, runner::Stop};

/// The failure of the case of `job` that has this index.
pub(crate) fn failure(
    suite: &Suite,
    job: &Job<'_>,
    index: usize,
    stop: Stop,
    saved: Option<Saved>,
) -> Failure {
    let (message, fault, stored_by) = match stop {
        Stop::Mismatch(message, stored_by) => (message, None, stored_by),
        Stop::Broken(message) => (message, None, None),
        Stop::Fault(fault) => (fault.to_string(), Some((*fault).into()), None),
    };
    let declaration = job.declaration.path.display().to_string();
    let case = job.cases.get(index).map(|case| job.name_of(case)).unwrap_or_default();
    let failure =
        Failure { message, declaration, case, repeat: String::new(), fault, stored_by, saved };
    Failure { repeat: command(suite, job, &failure.case_name()), ..failure }
}

fn command(suite: &Suite, job: &Job<'_>, case: &str) -> String {
    let (ukernel, arch) = (quote(job.variant.ukernel.as_ref()), job.target.arch());
    let mut words = vec![format!("ukforge test {ukernel} --arch={arch}")];
    if suite.manifest.as_os_str() != Suite::DEFAULT_MANIFEST {
        words.push(format!("--manifest={}", quote(&suite.manifest)));
    }
    words.push(format!("--declaration={}", quote(&job.declaration.path)));
    // A case has only identifiers and integers, which need no quotes.
    words.extend((!case.is_empty()).then(|| format!("--case={case}")));
    words.extend(suite.reader.iter().map(|clang| format!("--reader={}", quote(clang))));
    words.push(format!("--seed={}", suite.seed));
    if suite.reference_seconds != Suite::DEFAULT_REFERENCE_SECONDS {
        words.push(format!("--reference-timeout={}", suite.reference_seconds));
    }
    words.extend(check_flags(suite));
    words.join(" ")
}

/// The flags that `ukforge test` and `ukforge run` share.
pub(crate) fn check_flags(suite: &Suite) -> impl Iterator<Item = String> {
    let skipped = suite.skipped.iter().map(|kind| format!("--skip-check={}", kind.name()));
    skipped.chain(suite.keeps_going.then(|| "--keep-going".into()))
}

pub(crate) fn quote(word: &Path) -> String {
    // Quoting fails only for a NUL, which no path or symbol has.
    shlex::try_quote(&word.to_string_lossy()).unwrap_or_default().into_owned()
}
