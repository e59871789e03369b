use std::{
    collections::BTreeSet,
    num::{NonZeroU32, NonZeroUsize},
    path::PathBuf,
};

use clap::Args;
use serde_json::{Value, json};
use ukforge_build::{Build, Toolchain, progress};
use ukforge_test::{Error, FailureKind, Suite, Verdict};
use ukforge_toc::{Arch, Target};

use crate::{
    arguments::cores,
    failure::{Failure, Outcome},
    fault, output,
    table::table,
};

const DEFAULT_MANIFEST: &str = "arch.toml";
const DEFAULT_REFERENCE_SECONDS: NonZeroU32 = NonZeroU32::new(10).unwrap();

const AFTER_HELP: &str = "\
A test is NAME.test.toml beside a ukernel's source, with a C function `reference` in NAME.test.c:
  ukernel = \"axpy\"
  [sweep]
  n = [0, 1, 63, 64, 65, 1000]
  [arguments]
  a = { in = \"f32\" }
  x = { in = \"f32\", count = \"n\" }
  y = { inout = \"f32\", count = \"n\" }
  n = { type = \"i32\" }

Example:
  ukforge test --manifest kernels/arch.toml --arch gfx942 axpy";

/// Compare a folder's ukernels with their C references, on the simulator
#[derive(Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Arguments {
    /// Only the ukernel of this name, or else those with it in their names
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// The manifest
    #[arg(long, value_name = "FILE", default_value = DEFAULT_MANIFEST)]
    manifest: PathBuf,
    /// Only this arch of the manifest; may be repeated
    #[arg(long, value_name = "ARCH", value_delimiter = ',')]
    arch: Vec<Target>,
    /// Only the tests in this .test.toml file
    #[arg(long, value_name = "FILE")]
    declaration: Option<PathBuf>,
    /// Only the cases with these parameters, such as n=65,TILE=4
    #[arg(long, value_name = "NAME=N", value_delimiter = ',', value_parser = parse_parameter)]
    case: Vec<(String, i64)>,
    /// Link with this clang's LLVM, to see that a consumer with it can use the bitcode
    #[arg(long, value_name = "CLANG")]
    reader: Option<PathBuf>,
    /// Another seed gives other inputs
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Exit with 1 if a ukernel is untested on an arch
    #[arg(long)]
    deny_untested: bool,
    /// How long a reference may take for one case
    #[arg(long, value_name = "SECONDS", default_value_t = DEFAULT_REFERENCE_SECONDS)]
    reference_timeout: NonZeroU32,
    /// How many kernels to compile or run at once [default: the number of cores]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Print an array with an object for each ukernel and arch
    #[arg(long)]
    json: bool,
}

fn parse_parameter(text: &str) -> Result<(String, i64), &'static str> {
    let parts = text.split_once('=');
    let parsed =
        parts.and_then(|(name, value)| Some((name.trim().into(), value.trim().parse().ok()?)));
    parsed.ok_or("expected a name and an integer, such as n=65")
}

pub(crate) fn run(arguments: &Arguments) -> Outcome {
    let suite = Suite {
        build: Build::new(&arguments.manifest).archs(arguments.arch.iter().map(|t| t.arch())),
        skips_archs: !arguments.arch.is_empty(),
        names: arguments.names.clone(),
        declaration: arguments.declaration.clone(),
        case: arguments.case.clone(),
        reader: arguments.reader.as_ref().map(Toolchain::named).transpose()?,
        seed: arguments.seed,
        jobs: arguments.jobs.unwrap_or_else(cores),
        reference_seconds: arguments.reference_timeout,
    };
    let report = suite.run(progress(true)).map_err(|error| match error {
        Error::Build(error) => error.into(),
        other => Failure::Broken(other.to_string()),
    })?;
    report.warnings.iter().for_each(|warning| output::note(&format!("warning: {warning}")));
    let verdicts = &report.verdicts;
    if arguments.json {
        output::print_json(&verdicts.iter().map(|verdict| arguments.json(verdict)).collect())?;
    } else {
        output::print(format_args!(
            "{}\n\n{}{}",
            matrix(verdicts),
            arguments.failures(verdicts),
            totals(verdicts)
        ))?;
    }
    let any = |wanted| verdicts.iter().any(|verdict| Status::of(verdict) == wanted);
    if any(Status::Error) {
        Err(Failure::Broken("some tests could not be run".into()))
    } else if any(Status::Failed) || (arguments.deny_untested && any(Status::Untested)) {
        Err(Failure::AnsweredNo)
    } else if !any(Status::Passed) {
        Err(Failure::No(
            "nothing was tested; `ukforge test --help` shows how to declare a test".into(),
        ))
    } else {
        Ok(())
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Status {
    Passed,
    Failed,
    Error,
    Untested,
}

impl Status {
    fn of(verdict: &Verdict) -> Self {
        match verdict.failure.as_ref().map(|failure| &failure.kind) {
            Some(FailureKind::Error) => Self::Error,
            Some(_) => Self::Failed,
            None if verdict.passed == 0 => Self::Untested,
            None => Self::Passed,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Failed => "failed",
            Self::Error => "error",
            Self::Untested => "untested",
        }
    }
}

fn by_ukernel(verdicts: &[Verdict]) -> impl Iterator<Item = &[Verdict]> {
    verdicts.chunk_by(|left, right| left.ukernel == right.ukernel)
}

fn matrix(verdicts: &[Verdict]) -> String {
    let archs: BTreeSet<Arch> = verdicts.iter().map(|verdict| verdict.arch).collect();
    let cell = |verdict: &Verdict| match Status::of(verdict) {
        Status::Passed => format!("{} ok", verdict.passed),
        Status::Untested => Status::Untested.name().into(),
        bad => bad.name().to_uppercase(),
    };
    let mut rows =
        vec![["ukernel".into()].into_iter().chain(archs.iter().map(Arch::to_string)).collect()];
    for row in by_ukernel(verdicts) {
        let cells =
            archs.iter().map(|&arch| row.iter().find(|v| v.arch == arch).map_or("-".into(), cell));
        rows.push([row[0].ukernel.clone()].into_iter().chain(cells).collect());
    }
    table(&rows, true)
}

fn totals(verdicts: &[Verdict]) -> String {
    let counts = [Status::Passed, Status::Failed, Status::Error, Status::Untested].map(|status| {
        (verdicts.iter().filter(|verdict| Status::of(verdict) == status).count(), status.name())
    });
    let counts = counts.iter().filter(|(count, _)| *count > 0);
    let counts: String = counts.map(|(count, name)| format!(", {count} {name}")).collect();
    let cases: usize = verdicts.iter().map(|verdict| verdict.passed).sum();
    format!("Ukernels by arch: {} in all{counts}. Cases that passed: {cases}.", verdicts.len())
}

impl Arguments {
    /// Each ukernel's first, and each cause once: it is usually the same on the other archs.
    fn failures(&self, verdicts: &[Verdict]) -> String {
        let mut shown = BTreeSet::new();
        let firsts = by_ukernel(verdicts)
            .filter_map(|row| row.iter().find_map(|v| Some((v, v.failure.as_ref()?))));
        firsts
            .filter(|(verdict, failure)| {
                Status::of(verdict) == Status::Failed || shown.insert(&failure.message)
            })
            .map(|(verdict @ Verdict { ukernel, arch, .. }, failure)| {
                let case = if failure.case.is_empty() {
                    String::new()
                } else {
                    format!(", {}", case(failure))
                };
                let command = self.repeat(verdict, failure);
                format!("{ukernel} on {arch}{case}\n{}\nTo repeat: {command}\n\n", failure.message)
            })
            .collect()
    }

    fn json(&self, verdict: &Verdict) -> Value {
        let failure = verdict.failure.as_ref().map(|failure| {
            json!({
                "message": failure.message,
                "declaration": failure.declaration.to_string_lossy(),
                "case": failure.case.iter().cloned().collect::<Value>(),
                "repeat": self.repeat(verdict, failure),
                "fault": match &failure.kind {
                    FailureKind::Fault(fault) => fault::json(fault),
                    _ => Value::Null,
                },
            })
        });
        json!({
            "name": verdict.ukernel,
            "arch": verdict.arch.name(),
            "status": Status::of(verdict).name(),
            "cases_passed": verdict.passed,
            "failure": failure,
        })
    }

    /// A shell command that runs only the case that failed.
    fn repeat(&self, verdict: &Verdict, failure: &ukforge_test::Failure) -> String {
        let mut words = vec![verdict.ukernel.clone(), format!("--arch={}", verdict.arch)];
        if self.manifest.as_os_str() != DEFAULT_MANIFEST {
            words.push(format!("--manifest={}", self.manifest.display()));
        }
        words.push(format!("--declaration={}", failure.declaration.display()));
        if !failure.case.is_empty() {
            words.push(format!("--case={}", case(failure)));
        }
        words.extend(self.reader.iter().map(|clang| format!("--reader={}", clang.display())));
        words.push(format!("--seed={}", self.seed));
        if self.reference_timeout != DEFAULT_REFERENCE_SECONDS {
            words.push(format!("--reference-timeout={}", self.reference_timeout));
        }
        words.iter().fold("ukforge test".into(), |command, word| command + " " + &quoted(word))
    }
}

fn case(failure: &ukforge_test::Failure) -> String {
    let parameters = failure.case.iter().map(|(name, value)| format!("{name}={value}"));
    parameters.collect::<Vec<_>>().join(",")
}

fn quoted(word: &str) -> String {
    let is_plain = word.chars().all(|c| c.is_ascii_alphanumeric() || "_-=,./".contains(c));
    if is_plain { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}
