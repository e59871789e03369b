//! One command, from its plan to its files.

use std::{
    env,
    fs::{self, Permissions},
    io,
    num::NonZeroUsize,
    os::unix::fs::PermissionsExt,
    path::Path,
    sync::atomic::AtomicBool,
    time::Duration,
};

use jobserver::{Client, FromEnvErrorKind};
use ukforge_cache::Cache;
use ukforge_engine::schedule::{Estimate, Scheduler, Tasks};
use ukforge_llvm::{Budget, temp_dir};

use crate::{
    DeviceIr, Error, Invocation, JobRecord, Record, Status, cuid,
    device::code_in,
    job::{Job, Stop},
    plan::{ArchPlan, Plan},
    step::Step,
};

const HOST: &str = "host";

/// How commands are run.
pub struct Wrapper<'a> {
    pub cache: Cache,
    /// These two bound each arch's compilation, and the host's.
    pub timeout: Option<Duration>,
    pub max_memory: Option<u64>,
    /// This bounds the jobs of all wrappers together.
    pub max_total_memory: Option<u64>,
    pub parallelism: Parallelism,
    /// Whether flags may be added to a compilation that is slow.
    pub remedy: bool,
    /// Whether diagnostics go to a terminal.
    pub has_colour: bool,
    /// When a job first counts as slow.
    pub first_reminder: Duration,
    /// Once it is set, all jobs end.
    pub is_abandoned: &'a AtomicBool,
    pub observe: &'a (dyn Fn(Event<'_>) + Sync),
}

/// How many archs run at once.
#[derive(Default)]
pub struct Parallelism {
    /// The default is the number of cores.
    pub jobs: Option<NonZeroUsize>,
    jobserver: Option<Client>,
}

pub enum Event<'a> {
    /// Where a slow job is.
    Running(&'a str),
    /// Why it is slow.
    Note(&'a str),
    /// A remedy was applied, or the cache does not work.
    Warning(&'a str),
    /// What a job took from the cache.
    Done(&'a str),
}

pub enum Outcome {
    /// Nothing has been written or said. The caller runs the command as it is.
    Unchanged { reason: String },
    /// `log` is what the compiler would have printed. After a `failure` that is empty, it says why.
    Ran { log: Vec<u8>, failure: Option<String>, record: Record },
}

/// What becomes of a command's outputs.
#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Build,
    Measure,
    Diagnose,
}

/// What one job left.
struct Report {
    record: JobRecord,
    result: Result<Vec<u8>, Stop>,
}

impl Parallelism {
    /// Takes part in the jobserver of make or ninja. It must be called before any file is opened.
    #[allow(unsafe_code)]
    pub fn inherited(jobs: Option<NonZeroUsize>) -> Self {
        // SAFETY: this process has opened nothing, so a descriptor that is open is the parent's. The
        // client checks that it is a pipe, and duplicates it.
        let client = unsafe { Client::from_env_ext(true) }.client;
        let has_none = client.as_ref().is_err_and(|error| {
            matches!(error.kind(), FromEnvErrorKind::NoEnvVar | FromEnvErrorKind::NoJobserver)
        });
        // A make that keeps its jobserver to itself, or has none, has counted this as one job.
        let is_one_job = client.is_err() && (!has_none || env::var_os("MAKELEVEL").is_some());
        Self { jobs: jobs.or(is_one_job.then_some(NonZeroUsize::MIN)), jobserver: client.ok() }
    }

    pub fn of(jobs: Option<NonZeroUsize>) -> Self {
        Self { jobs, jobserver: None }
    }
}

impl Wrapper<'_> {
    /// Does what the command does.
    pub fn run(&self, invocation: &Invocation) -> Outcome {
        self.outcome(invocation, Purpose::Build)
    }

    /// Measures the command, or `only_diagnoses` it, and writes none of its files.
    pub fn measure(&self, invocation: &Invocation, only_diagnoses: bool) -> Outcome {
        self.outcome(invocation, if only_diagnoses { Purpose::Diagnose } else { Purpose::Measure })
    }

    /// Runs the command's front end for each of its archs. Also gives the name of its output.
    pub fn lower(&self, invocation: &Invocation) -> Result<(Vec<DeviceIr>, String), Error> {
        let program = invocation.program.clone();
        let scratch = temp_dir().map_err(|cause| Error::Io { name: program.clone(), cause })?;
        let plan = Plan::of(invocation, scratch.path());
        let plan = plan.map_err(|reason| Error::Command { program: program.clone(), reason })?;
        let lower = |index: usize| {
            let step = &plan.archs[index].compile;
            let name = format!("{} for {}", plan.source, step.target_id());
            let mut job = Job::new(self, invocation, scratch.path(), name.clone());
            job.complete(|job| job.lower(step)).map_err(|stop| match stop {
                Stop::Errors { log, .. } => {
                    Error::DoesNotCompile { name, log: String::from_utf8_lossy(&log).into() }
                }
                Stop::OverBudget(message) | Stop::Killed(message) => Error::Stopped(message),
                Stop::Io(cause) => Error::Io { name, cause },
                Stop::Unusual(reason) => Error::Command { program: program.clone(), reason },
                _ => Error::Stopped(format!("{name}: it was cancelled")),
            })
        };
        let modules = self.in_parallel(plan.archs.len(), lower, Result::is_err);
        let output = plan.output().unwrap_or_default().to_owned();
        Ok((modules.into_iter().collect::<Result<_, _>>()?, output))
    }

    pub(crate) fn budget(&self) -> Budget {
        Budget::new(self.timeout, self.max_memory)
    }

    fn outcome(&self, invocation: &Invocation, purpose: Purpose) -> Outcome {
        let outcome = self.try_to_run(invocation, purpose);
        self.cache.take_warning().inspect(|warning| (self.observe)(Event::Warning(warning)));
        outcome.unwrap_or_else(|reason| Outcome::Unchanged { reason })
    }

    /// The error is why the command has to run unchanged.
    fn try_to_run(&self, invocation: &Invocation, purpose: Purpose) -> Result<Outcome, String> {
        let folder = temp_dir().map_err(|error| error.to_string())?;
        let scratch = folder.path();
        let mut plan = Plan::of(invocation, scratch)?;
        plan.obstacle().map_or(Ok(()), Err)?;
        let path = Record::path(invocation, &plan.source, plan.output().unwrap_or_default());
        let last = path.as_deref().and_then(Record::read).map(|own| own.jobs).unwrap_or_default();
        self.adjust(&mut plan, invocation, scratch, purpose).map_err(|error| error.to_string())?;

        let job = |target: &str| {
            let name = format!("{} for {}", plan.source, target.replace(HOST, "the host"));
            let mut job = Job::new(self, invocation, scratch, name);
            if let Some(last) = last.iter().find(|own| own.target == target) {
                job.expected_bytes = Some(last.cost.peak_bytes);
                job.expects_back_end_warnings = last.has_back_end_warnings;
            }
            job
        };
        let for_arch = |index: usize| {
            let arch = &plan.archs[index];
            self.run_arch(job(&arch.compile.target_id()), arch, purpose)
        };
        let mut reports = self.in_parallel(plan.archs.len(), for_arch, |own| own.result.is_err());
        if purpose != Purpose::Diagnose && reports.iter().all(|own| own.result.is_ok()) {
            reports.push(self.run_rest(job(HOST), &plan.rest));
        }

        let record = Record::new(
            invocation,
            &plan.source,
            reports.iter().map(|own| own.record.clone()).collect(),
        );
        // As the driver does, this says nothing of the jobs after one that has failed.
        let (mut log, mut failure) = (plan.log.into_bytes(), None);
        for report in reports {
            failure = Some(match report.result {
                Ok(own) => {
                    log.extend(own);
                    continue;
                }
                Err(Stop::Errors { log: own, .. }) => {
                    log.extend(own);
                    String::new()
                }
                Err(Stop::OverBudget(message) | Stop::Killed(message)) => message,
                Err(Stop::Unusual(reason)) => return Err(reason),
                Err(Stop::Io(error)) => return Err(error.to_string()),
                Err(_) => {
                    return Ok(Outcome::Ran {
                        log: Vec::new(),
                        failure: Some(String::new()),
                        record,
                    });
                }
            });
            break;
        }
        // Without its record, a file is only missing from the ranking.
        let _ = path.filter(|_| purpose != Purpose::Diagnose).map(|path| record.write(&path));
        Ok(Outcome::Ran { log, failure, record })
    }

    /// Undoes what asking for the plan has changed about it.
    fn adjust(
        &self,
        plan: &mut Plan,
        invocation: &Invocation,
        scratch: &Path,
        purpose: Purpose,
    ) -> io::Result<()> {
        let listed = plan.steps().find_map(cuid::of).map(String::from);
        if purpose != Purpose::Build {
            plan.discard_outputs(scratch);
        } else if let Some(listed) = listed {
            let id = cuid::real(invocation, &listed, scratch, &self.cache)?;
            plan.steps_mut().for_each(|step| cuid::set(step, &id));
        }
        let forbids_colour = |word: &String| {
            word.contains("color") && (word.contains("no-") || word.ends_with("never"))
        };
        if self.has_colour && !invocation.arguments.iter().any(forbids_colour) {
            for step in plan.steps_mut().filter(|step| step.is_clang()) {
                *step = step.clone().with_flags(&["-fcolor-diagnostics"]);
            }
        }
        Ok(())
    }

    /// The ledger keeps the memory, so the scheduler only counts jobs.
    fn in_parallel<T: Send + 'static>(
        &self,
        count: usize,
        work: impl Fn(usize) -> T + Sync,
        is_final: impl Fn(&T) -> bool,
    ) -> Vec<T> {
        let (Parallelism { jobs, jobserver }, max_memory) = (&self.parallelism, Some(u64::MAX));
        let scheduler =
            Scheduler { jobs: *jobs, jobserver: jobserver.as_ref(), max_memory, pools: Vec::new() };
        let (estimates, run) = (vec![Estimate::default(); count], |index, _: &_| Some(work(index)));
        scheduler.collect(&Tasks { estimates, budget: &|_| Budget::default(), run: &run }, is_final)
    }

    fn run_arch(&self, mut job: Job<'_>, arch: &ArchPlan, purpose: Purpose) -> Report {
        let (ArchPlan { compile, link }, directory) = (arch, &job.invocation.directory);
        let result = job.complete(|job| {
            if purpose == Purpose::Diagnose {
                return job.diagnose(compile).map(|()| (Vec::new(), None));
            }
            let mut product = job.compile_for_device(compile)?;
            write(directory, compile.value("-o"), &product.output)?;
            let mut code = code_in(&product.output);
            if let Some(link) = link {
                product.log.extend(job.run_step(link, compile.has("-emit-llvm-bc"))?);
                code = code.or_else(|| code_in(&fs::read(directory.join(link.value("-o")?)).ok()?));
            }
            Ok((product.log, code))
        });
        let code = result.as_ref().ok().and_then(|(_, code)| *code);
        if let Some(flags) = job.work.remedy.as_ref().filter(|_| result.is_ok()) {
            let cause = if job.work.findings.is_empty() {
                "was over its budget"
            } else {
                "has rolled loops"
            };
            let price = code.map(|code| format!(", which gives {code}")).unwrap_or_default();
            let (name, flags) = (&job.name, flags.join(" "));
            let text = format!(
                "{name} {cause}, so it is compiled with `{flags}`{price}; add that to its flags"
            );
            (self.observe)(Event::Warning(&text));
        }
        let status = self.conclude(&job, &result, purpose);
        let record =
            JobRecord::new(compile.target_id(), status, job.work, code, Some(&compile.arguments));
        Report { record, result: result.map(|(log, _)| log) }
    }

    fn run_rest(&self, mut job: Job<'_>, steps: &[Step]) -> Report {
        let result = job.complete(|job| {
            let is_costly =
                |step: &Step| step.is_clang() || step.name().starts_with("clang-linker-wrapper");
            steps.iter().try_fold(Vec::new(), |log, step| {
                Ok([log, job.run_step(step, is_costly(step))?].concat())
            })
        });
        let status = self.conclude(&job, &result, Purpose::Build);
        Report { record: JobRecord::new(HOST.into(), status, job.work, None, None), result }
    }

    fn conclude<T>(&self, job: &Job<'_>, result: &Result<T, Stop>, purpose: Purpose) -> Status {
        match result {
            Ok(_) if purpose == Purpose::Diagnose => return Status::Diagnosed,
            Ok(_) => {}
            Err(Stop::OverBudget(_)) => return Status::OverBudget,
            Err(_) => return Status::Failed,
        }
        let how = match (job.has_missed, job.has_generated) {
            (false, _) => "hit",
            (true, false) => "hit after the front end",
            (true, true) => "miss",
        };
        (self.observe)(Event::Done(&format!("{}: {how}", job.name)));
        Status::Finished
    }
}

impl Job<'_> {
    /// Has `step` write its files, and gives its log. Only one that `is_costly` is cached.
    fn run_step(&mut self, step: &Step, is_costly: bool) -> Result<Vec<u8>, Stop> {
        if !is_costly {
            return Ok(self.run(step, "packing", false)?.stderr);
        }
        let (directory, mut before) = (&self.invocation.directory, std::mem::take(&mut self.work));
        let product = self.subject(step, "an object").and_then(|subject| {
            self.cached(&subject, |job| {
                job.has_generated = true;
                job.make(
                    step,
                    &subject,
                    if step.is_clang() { "the compiler" } else { "the linker" },
                    false,
                )
            })
        });
        before.cost.add(self.work.cost);
        self.work = before;
        let (output, depfile) = (step.value("-o"), step.value("-dependency-file"));
        if let Err(Stop::Errors { dependencies, .. }) = &product {
            // Clang leaves no old file that could pass for a new one.
            let old = [output, depfile].into_iter().flatten().map(|name| directory.join(name));
            old.filter(|path| path.is_file()).try_for_each(fs::remove_file)?;
            dependencies.iter().try_for_each(|text| write(directory, depfile, text))?;
        }
        let product = product?;
        product.dependencies.iter().try_for_each(|text| write(directory, depfile, text))?;
        write(directory, output, &product.output)?;
        Ok(product.log)
    }
}

/// Writes the whole file or nothing. A device, such as `/dev/null`, is written to and not replaced.
fn write(directory: &Path, name: Option<&str>, bytes: &[u8]) -> io::Result<()> {
    let path = directory.join(name.ok_or(io::Error::other("a step names no output"))?);
    if path.metadata().is_ok_and(|old| !old.is_file()) {
        return fs::write(path, bytes);
    }
    let permissions = Permissions::from_mode(0o666);
    let file = tempfile::Builder::new()
        .permissions(permissions)
        .tempfile_in(path.parent().unwrap_or(directory))?;
    fs::write(&file, bytes)?;
    Ok(file.persist(path).map(drop)?)
}
