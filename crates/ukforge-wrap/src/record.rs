//! What each wrapped file took the last time: for the next run's share of memory, and for a ranking.

use std::{
    fs, io,
    path::{Path, PathBuf},
    time::Duration,
};

use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;
use ukforge_engine::{
    Hash,
    diagnosis::{Cause, Code, Finding, MANY_SPILLS, SLOW_SECONDS, finding, front_end, remedies},
};
use ukforge_llvm::user_folder;

use crate::{Cost, Invocation, job::Work};

/// Rises when a field is removed or changes its meaning. The folder's name has it too.
const FORMAT_VERSION: u32 = 1;
const MAX_AGE: Duration = Duration::from_secs(60 * 24 * 60 * 60);

/// Files by their CPU time, the slowest first.
#[derive(Debug, Serialize)]
pub struct Ranking {
    version: u32,
    pub runs: Vec<Record>,
}

/// One source's command.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    pub source: PathBuf,
    pub directory: PathBuf,
    pub command: Vec<String>,
    /// The sum of the jobs' times, and the highest of their peaks.
    #[serde(flatten)]
    pub cost: Cost,
    /// The slowest first.
    pub jobs: Vec<JobRecord>,
}

/// The compilation for one arch, or for the host. After a hit, its cost is what the miss took.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JobRecord {
    pub target: String,
    pub status: Status,
    #[serde(flatten)]
    pub cost: Cost,
    pub findings: Vec<Finding>,
    /// The likeliest flags to add.
    pub cure: Option<Vec<String>>,
    /// The flags that `--remedy` did add.
    pub remedy: Option<Vec<String>>,
    pub code: Option<Code>,
    pub has_back_end_warnings: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Finished,
    /// Only the front end ran, as asked.
    Diagnosed,
    OverBudget,
    Failed,
}

impl Ranking {
    pub fn new(mut runs: Vec<Record>) -> Self {
        runs.sort_by(|a, b| b.cost.cpu_seconds.total_cmp(&a.cost.cpu_seconds));
        Self { version: FORMAT_VERSION, runs }
    }

    /// Of the wrapped commands that ran in `folder` or below it, or whose sources are there.
    pub fn below(folder: &Path) -> Self {
        let records = files().filter_map(|path| Record::read(&path));
        let is_inside =
            |own: &Record| own.directory.starts_with(folder) || own.source.starts_with(folder);
        Self::new(records.filter(is_inside).collect())
    }
}

impl Record {
    pub(crate) fn new(invocation: &Invocation, source: &str, mut jobs: Vec<JobRecord>) -> Self {
        let Invocation { program, arguments, directory } = invocation.clone();
        let mut cost = Cost::default();
        jobs.iter().for_each(|job| cost.add(job.cost));
        jobs.sort_by(|a, b| b.cost.cpu_seconds.total_cmp(&a.cost.cpu_seconds));
        let command = [vec![program], arguments].concat();
        Self { source: real_path(invocation, source), directory, command, cost, jobs }
    }

    /// A build in a new temporary folder, as pip's, still finds the last one's. A source that is
    /// compiled twice has two outputs.
    pub(crate) fn path(invocation: &Invocation, source: &str, output: &str) -> Option<PathBuf> {
        let output = Path::new(output);
        let output = if output.is_absolute() { output.file_name()?.as_ref() } else { output };
        let parts = [&real_path(invocation, source), output].map(|own| own.as_os_str().to_owned());
        Some(
            folder()?.join(format!(
                "{}.json",
                Hash::of_parts(parts.map(|own| own.into_encoded_bytes()))
            )),
        )
    }

    pub(crate) fn read(path: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(path).ok()?).ok()
    }

    pub(crate) fn write(&self, path: &Path) -> io::Result<()> {
        let folder = path.parent().unwrap_or(path);
        fs::create_dir_all(folder)?;
        // One new record in 256 also clears out those of builds that have ended.
        if !path.exists()
            && path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"00"))
        {
            let age = |path: &Path| path.metadata().ok()?.modified().ok()?.elapsed().ok();
            files().filter(|path| age(path) > Some(MAX_AGE)).try_for_each(fs::remove_file)?;
        }
        let file = NamedTempFile::new_in(folder)?;
        fs::write(&file, serde_json::to_vec(self)?)?;
        Ok(file.persist(path).map(drop)?)
    }
}

impl JobRecord {
    /// `flags` are those of a job for a GPU.
    pub(crate) fn new(
        target: String,
        status: Status,
        work: Work,
        code: Option<Code>,
        flags: Option<&[String]>,
    ) -> Self {
        let is_slow = work.cost.cpu_seconds >= SLOW_SECONDS || status == Status::OverBudget;
        let mut findings = work.findings.clone();
        if findings.is_empty() && is_slow && flags.is_some() && status != Status::Failed {
            findings.push(late_finding(status, &work, code));
        }
        let known: Vec<_> =
            findings.iter().filter(|own| own.cause != Cause::Unknown).cloned().collect();
        let cure = flags.and_then(|flags| remedies(&known, flags, false).into_iter().next());
        let Work { cost, remedy, has_back_end_warnings, .. } = work;
        Self { target, status, cost, findings, cure, remedy, code, has_back_end_warnings }
    }
}

/// What the times and the code show of a slow job, where its IR showed nothing.
fn late_finding(status: Status, work: &Work, code: Option<Code>) -> Finding {
    let in_front_end = front_end(work.front_end_seconds, work.cost.cpu_seconds);
    let spilling = code.filter(|code| code.vgpr_spills >= MANY_SPILLS).map(|code| {
        let message = format!("Register pressure: the code has {code}. Keep less live, with smaller tiles or less unrolling.");
        finding(Cause::RegisterPressure, None, message)
    });
    in_front_end.filter(|_| status == Status::Finished).or(spilling).unwrap_or_else(|| {
        let message = "No known cause. `ukforge profile -- COMMAND` looks at the optimised IR and the passes.";
        finding(Cause::Unknown, None, message.into())
    })
}

fn real_path(invocation: &Invocation, source: &str) -> PathBuf {
    let path = invocation.directory.join(source);
    path.canonicalize().unwrap_or(path)
}

fn folder() -> Option<PathBuf> {
    Some(
        user_folder("XDG_CACHE_HOME", ".cache")?.join(format!("ukforge-wrapped-v{FORMAT_VERSION}")),
    )
}

fn files() -> impl Iterator<Item = PathBuf> {
    folder().into_iter().flat_map(fs::read_dir).flatten().flatten().map(|file| file.path())
}
