use std::{
    collections::BTreeSet,
    fs,
    num::{NonZeroU32, NonZeroUsize},
    path::PathBuf,
};

use clap::Args;
use ukforge_build::progress;
use ukforge_test::{Report, Saved, Suite, TestStatus, Verdict};
use ukforge_toc::{Arch, Target};

use crate::{
    arguments::{CheckArguments, cores},
    failure::{Failure, Outcome},
    output,
    table::table,
};

const AFTER_HELP: &str = "\
A test is NAME.test.toml beside a ukernel's source, with a C function `reference` in NAME.test.c:
  ukernel = \"axpy\"
  [sweep]
  n = [0, 1, 63, 64, 65, 1000]
  [arguments]
  a = { in = \"f32\", range = [0.5, 2.0] }
  x = { in = \"f32\", count = \"n\", range = [0.0, 1.0], specials = [\"inf\", \"nan\"] }
  y = { inout = \"f32\", count = \"n\", range = [0.0, 1.0], ulps = 2 }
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
    #[arg(long, value_name = "FILE", default_value = Suite::DEFAULT_MANIFEST)]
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
    #[command(flatten)]
    checks: CheckArguments,
    /// Save each failure's kernel and buffers below this folder, with the `run` command for them
    #[arg(long, value_name = "FOLDER")]
    save: Option<PathBuf>,
    /// How long a reference may take for one case
    #[arg(long, value_name = "SECONDS", default_value_t = Suite::DEFAULT_REFERENCE_SECONDS)]
    reference_timeout: NonZeroU32,
    /// How many kernels to compile or run at once [default: the number of cores]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Print an array with an object for each ukernel and arch
    #[arg(long)]
    json: bool,
}

pub(super) fn parse_parameter(text: &str) -> Result<(String, i64), &'static str> {
    let parts = text.split_once('=');
    let parsed =
        parts.and_then(|(name, value)| Some((name.trim().into(), value.trim().parse().ok()?)));
    parsed.ok_or("expected a name and an integer, such as n=65")
}

pub(crate) fn run(arguments: &Arguments) -> Outcome {
    let suite = Suite {
        manifest: arguments.manifest.clone(),
        archs: arguments.arch.iter().map(|target| target.arch()).collect(),
        names: arguments.names.clone(),
        declaration: arguments.declaration.clone(),
        case: arguments.case.clone(),
        reader: arguments.reader.clone(),
        seed: arguments.seed,
        jobs: arguments.jobs.unwrap_or_else(cores),
        reference_seconds: arguments.reference_timeout,
        skipped: arguments.checks.skipped.clone(),
        keeps_going: arguments.checks.keep_going,
        save: arguments.save.clone(),
    };
    let found = suite.run(progress(true), output::warn)?;
    found
        .0
        .iter()
        .filter_map(|verdict| verdict.failure.as_ref()?.saved.as_ref())
        .try_for_each(save)?;
    let text =
        format!("{}{}\n\n{}{}", printed(&found), matrix(&found), failures(&found), totals(&found));
    output::print_either(arguments.json, &found, text)?;
    match found.status(arguments.deny_untested) {
        TestStatus::Passed => Ok(()),
        TestStatus::Failed => Err(Failure::AnsweredNo),
        TestStatus::Error => Err(Failure::Broken("some tests could not be run".into())),
        TestStatus::Untested => Err(Failure::No(
            "nothing was tested; `ukforge test --help` shows how to declare a test".into(),
        )),
    }
}

fn save(saved: &Saved) -> Outcome {
    fs::create_dir_all(&saved.folder).map_err(|error| {
        Failure::Broken(format!("cannot create {}: {error}", saved.folder.display()))
    })?;
    let paths: Vec<_> = saved.files.iter().map(|(name, _)| saved.folder.join(name)).collect();
    let files = paths.iter().zip(&saved.files).map(|(path, (_, bytes))| (path.as_path(), bytes));
    output::write_files(&files.collect::<Vec<_>>())
}

/// What the ukernels gave `printf`.
fn printed(found: &Report) -> String {
    let loud = found.0.iter().filter(|verdict| !verdict.printed.is_empty());
    loud.map(|it| format!("{} on {} printed:\n{}\n\n", it.name, it.arch, it.printed.trim_end()))
        .collect()
}

fn by_ukernel(found: &Report) -> impl Iterator<Item = &[Verdict]> {
    found.0.chunk_by(|left, right| left.name == right.name)
}

fn matrix(found: &Report) -> String {
    let archs: BTreeSet<Arch> = found.0.iter().map(|verdict| verdict.arch).collect();
    let cell = |verdict: &Verdict| match verdict.status {
        TestStatus::Passed => format!("{} ok", verdict.cases_passed),
        TestStatus::Failed => "FAILED".into(),
        TestStatus::Error => "ERROR".into(),
        TestStatus::Untested => "untested".into(),
    };
    let mut rows =
        vec![["ukernel".into()].into_iter().chain(archs.iter().map(Arch::to_string)).collect()];
    for row in by_ukernel(found) {
        let cells =
            archs.iter().map(|&arch| row.iter().find(|v| v.arch == arch).map_or("-".into(), cell));
        rows.push([row[0].name.clone()].into_iter().chain(cells).collect());
    }
    table(&rows, true)
}

/// Shows each ukernel's first failure, and each error once: the other archs usually have the same.
fn failures(found: &Report) -> String {
    let (mut text, mut shown) = (String::new(), BTreeSet::new());
    for row in by_ukernel(found) {
        if let Some((verdict, failure)) = row.iter().find_map(|v| Some((v, v.failure.as_ref()?)))
            && (verdict.status == TestStatus::Failed || shown.insert(&failure.message))
        {
            let comma = if failure.case.is_empty() { "" } else { ", " };
            text +=
                &format!("{} on {}{comma}{}\n", verdict.name, verdict.arch, failure.case_name());
            text += &format!("{}\nTo repeat: {}\n", failure.message, failure.repeat);
            text.extend(
                failure
                    .saved
                    .iter()
                    .map(|saved| format!("To run what was saved: {}\n", saved.command)),
            );
            text += "\n";
        }
    }
    text
}

fn totals(found: &Report) -> String {
    use TestStatus::{Error, Failed, Passed, Untested};
    let names = [(Passed, "passed"), (Failed, "failed"), (Error, "error"), (Untested, "untested")];
    let counts = names.into_iter().filter(|&(status, _)| found.count(status) > 0);
    let counts: String =
        counts.map(|(status, name)| format!(", {} {name}", found.count(status))).collect();
    let cases: usize = found.0.iter().map(|verdict| verdict.cases_passed).sum();
    format!("Ukernels by arch: {} in all{counts}. Cases that passed: {cases}.", found.0.len())
}
