use std::{
    env,
    ffi::{OsStr, OsString},
    io::{self, IsTerminal, Write},
    num::NonZeroUsize,
    os::unix::process::{CommandExt, ExitStatusExt},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
    time::Duration,
};

use clap::Args;
use ukforge_cache::Cache;
use ukforge_wrap::{Event, Invocation, Outcome as Wrapped, Parallelism, Ranking, Wrapper};

use crate::{
    failure::{Failure, Outcome},
    limits::{BudgetArguments, HEADING, parse_memory},
    output, ranking,
};

/// Run a hipcc or clang++ command, with each arch cached alone and within shared limits
#[derive(Args)]
#[command(after_help = "\
Examples:
  ukforge wrap hipcc --offload-arch=gfx90a,gfx942 -O3 -c kernel.hip -o kernel.o
  cmake -B build '-DCMAKE_HIP_COMPILER_LAUNCHER=ukforge;wrap;--max-total-memory=48G'
  ukforge wrap --report")]
pub(crate) struct Arguments {
    /// Add flags that cure a slow compilation, and say which: at once if its IR shows the cause, and
    /// otherwise when it is over its budget
    #[arg(long)]
    remedy: bool,
    /// How many archs to compile at once [default: what the jobserver allows, or the number of cores]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Say what came from the cache, or why the command ran unchanged
    #[arg(short, long)]
    verbose: bool,
    #[command(flatten)]
    budget: BudgetArguments,
    /// What all wrapped compilations may hold together [default: nine tenths of what is available]
    #[arg(long, value_name = "SIZE", value_parser = parse_memory, help_heading = HEADING)]
    max_total_memory: Option<u64>,
    /// Rank the files that were compiled in or below a folder, with causes and cures
    #[arg(long, value_name = "DIR", num_args = 0..=1, default_missing_value = ".")]
    #[arg(conflicts_with = "command", help_heading = REPORTING)]
    report: Option<PathBuf>,
    /// How many files the ranking shows, by time and again by memory
    #[arg(long, value_name = "N", default_value_t = 8, requires = "report", help_heading = REPORTING)]
    top: usize,
    /// Print the whole ranking as JSON
    #[arg(long, requires = "report", help_heading = REPORTING)]
    json: bool,
    /// The compiler, and its arguments
    #[arg(value_name = "COMMAND", trailing_var_arg = true, required_unless_present = "report")]
    command: Vec<OsString>,
}

const REPORTING: &str = "After a build";
/// A link to ukforge whose name starts with one of these wraps the next such program on `PATH`.
const DISGUISES: [&str; 3] = ["hipcc", "clang", "amdclang"];
/// Marks the child that does the work.
const AS_CHILD: &str = "UKFORGE_WRAP_CHILD";
/// That child's exit status when the command has to run as it is.
const UNCHANGED: u8 = 125;

static IS_ABANDONED: AtomicBool = AtomicBool::new(false);

/// The command line that this process stands for, if it was started under a compiler's name.
pub(crate) fn in_disguise(words: &[OsString], own: &Path) -> Option<Vec<OsString>> {
    let mut words = words.iter().cloned();
    let name = Path::new(&words.next()?).file_name()?.to_owned();
    DISGUISES.iter().find(|start| name.as_encoded_bytes().starts_with(start.as_bytes()))?;
    let candidates = env::var_os("PATH").unwrap_or_default();
    let mut candidates = env::split_paths(&candidates).map(|folder| folder.join(&name));
    let compiler =
        candidates.find(|path| path.is_file() && path.canonicalize().ok().as_deref() != Some(own));
    // With none, the error names a path that does not exist, where a bare name would be this link.
    let compiler = compiler.unwrap_or_else(|| Path::new("/no other on PATH").join(&name));
    let flags = env::var("UKFORGE_WRAP_FLAGS").unwrap_or_default();
    let own = ["ukforge", "wrap"].into_iter().chain(flags.split_whitespace()).map(OsString::from);
    Some(own.chain([compiler.into()]).chain(words).collect())
}

/// For a command that someone is waiting for.
pub(crate) fn foreground(budget: &BudgetArguments, cache: Cache) -> Wrapper<'static> {
    Wrapper {
        cache,
        timeout: budget.timeout,
        max_memory: budget.max_memory,
        max_total_memory: None,
        parallelism: Parallelism::default(),
        remedy: false,
        has_colour: false,
        first_reminder: Duration::from_secs(2),
        is_abandoned: &IS_ABANDONED,
        observe: &tell,
    }
}

pub(crate) fn run(arguments: &Arguments, words: &[OsString], own: &Path) -> u8 {
    let outcome = match (&arguments.report, arguments.command.split_first()) {
        (None, Some((program, rest))) => match invocation(program, rest)
            .filter(Invocation::may_compile)
        {
            Some(invocation)
                if env::var_os(AS_CHILD)
                    .is_some_and(|id| id == *std::os::unix::process::parent_id().to_string()) =>
            {
                Ok(work(arguments, &invocation))
            }
            Some(_) => delegate(words, own).map_or_else(|| run_unchanged(program, rest), Ok),
            None => run_unchanged(program, rest),
        },
        (folder, _) => report(arguments, folder.as_deref().unwrap_or(".".as_ref())),
    };
    outcome.unwrap_or_else(Failure::report)
}

fn invocation(program: &OsStr, arguments: &[OsString]) -> Option<Invocation> {
    let text = |word: &OsStr| word.to_str().map(String::from);
    let arguments = arguments.iter().map(|word| text(word)).collect::<Option<_>>()?;
    Some(Invocation { program: text(program)?, arguments, directory: env::current_dir().ok()? })
}

fn run_unchanged(program: &OsStr, arguments: &[OsString]) -> Outcome<u8> {
    let error = Command::new(program).args(arguments).exec();
    Err(Failure::Broken(format!("cannot run {}: {error}", program.display())))
}

/// The work is done by a child outside this process's group, which sees its input close when this
/// process ends. So whatever signal comes, the child ends the compilers, returns the jobserver's
/// tokens and removes its files. There is no status if the command has to run unchanged.
fn delegate(words: &[OsString], own: &Path) -> Option<u8> {
    let mut command = Command::new(own);
    command.arg0("ukforge").args(words.get(1..)?).env(AS_CHILD, std::process::id().to_string());
    let mut child = command.process_group(0).stdin(Stdio::piped()).spawn().ok()?;
    let _lifeline = child.stdin.take();
    let status = child.wait().ok()?;
    let code = status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or_default()) as u8;
    (code != UNCHANGED).then_some(code)
}

fn work(arguments: &Arguments, invocation: &Invocation) -> u8 {
    let parallelism = Parallelism::inherited(arguments.jobs);
    // Without the thread, a killed wrapper's work runs to its end.
    let _ = thread::Builder::new().spawn(|| {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        IS_ABANDONED.store(true, Relaxed);
    });
    let observe = |event: Event<'_>| match event {
        Event::Done(text) if arguments.verbose => output::note(&format!("ukforge: {text}")),
        other => tell(other),
    };
    let wants_colour =
        env::var_os("NO_COLOR").is_none() && env::var_os("TERM").is_some_and(|name| name != "dumb");
    let wrapper = Wrapper {
        max_total_memory: arguments.max_total_memory,
        parallelism,
        remedy: arguments.remedy,
        has_colour: wants_colour && io::stderr().is_terminal(),
        // A build shows each line among the compiler's warnings, so only a slow file gets any.
        first_reminder: Duration::from_secs(10),
        observe: &observe,
        ..foreground(&arguments.budget, Cache::from_env())
    };
    match wrapper.run(invocation) {
        Wrapped::Unchanged { reason } => {
            observe(Event::Done(&format!("the command runs unchanged, since {reason}")));
            UNCHANGED
        }
        Wrapped::Ran { log, failure, .. } => {
            // There is nowhere left to report a failure.
            let _ = io::stderr().write_all(&log);
            if let Some(message) = failure.as_ref().filter(|message| !message.is_empty()) {
                output::note(&format!("ukforge: error: {message}"));
            }
            failure.is_some().into()
        }
    }
}

fn tell(event: Event<'_>) {
    match event {
        Event::Running(text) => output::note(&format!("ukforge: still running: {text}")),
        Event::Note(text) => output::note(&format!("ukforge: note: {text}")),
        Event::Warning(text) => output::note(&format!("ukforge: warning: {text}")),
        Event::Done(_) => {}
    }
}

fn report(arguments: &Arguments, folder: &Path) -> Outcome<u8> {
    let cannot_read = |error| Failure::Broken(format!("cannot read {}: {error}", folder.display()));
    let ranking = Ranking::below(&folder.canonicalize().map_err(cannot_read)?);
    ranking::print(&ranking, arguments.json, arguments.top).map(|()| 0)
}
