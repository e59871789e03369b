use std::{
    cell::Cell,
    io::{self, BufWriter, Write},
    num::NonZeroUsize,
    path::{Path, PathBuf},
};

use clap::Args;
use ukforge_run::{
    BankConflict, Loaded, Numbers, Operand, Report, SourceLines, Summary, TraceFilter,
    timing::Estimate,
};
use ukforge_sim::{Class, Launch, Step};

use crate::{
    arguments::CheckArguments,
    failure::{Failure, Outcome},
    launch::{
        LaunchArguments, LoadedKernel, NamedTarget, load_operands, operand_parser, parse_group,
        unusable,
    },
    output,
    table::{row, table},
    timing,
};

const MAX_CONFLICTS_SHOWN: usize = 5;
/// With `--timing`, a launch that is larger than this is not run in full, which would take over a few seconds.
const MAX_TIMED_INSTRUCTIONS: u64 = 20_000_000;

const AFTER_HELP: &str = "\
Each ARG is one of the kernel's arguments, in order. A file is raw bytes, or NumPy's .npy.
  in=FILE           A buffer that the kernel may only read
  inout=FILE        A buffer that is written back
  in+4=FILE         Either of those, starting 4 bytes past a multiple of 256
  out=FILE:BYTES    A new buffer of zeros
  out=FILE:4x8xf32  The same by shape and type, which a .npy file records
  i32=-7, f32=0.5   A value: i8 to i64, u8 to u64, f16, bf16, f32 or f64
  struct=in=a.npy,i32=7,pad=4
                    A struct with these fields, laid out as in C; alone, it may stand for all

Example:
  ukforge run row_argmax.hsaco --kernel row_argmax --groups 4 --threads 64 \\
    in=rows.npy out=indices.npy:4xi32 i64=1000";

/// Run a kernel on the simulator, with no GPU
#[derive(Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Arguments {
    /// An HSA code object, or an offload bundle
    #[arg(value_name = "CODE_OBJECT")]
    code_object: PathBuf,
    /// The kernel's arguments
    #[arg(value_name = "ARG", value_parser = operand_parser())]
    operands: Vec<Operand>,
    #[command(flatten)]
    launch: LaunchArguments,
    /// The arch to take from an offload bundle [default: the only one]
    #[arg(long, value_name = "ARCH")]
    arch: Option<NamedTarget>,
    /// Estimate its time on a GPU. Of a large launch, only a sample then runs
    #[arg(long)]
    timing: bool,
    /// Write that estimate as a web page
    #[arg(long, value_name = "FILE")]
    timing_page: Option<PathBuf>,
    /// Write its waves' timelines, for Perfetto
    #[arg(long, value_name = "FILE")]
    timing_trace: Option<PathBuf>,
    /// Print each instruction and what it wrote; to standard error with `--json`
    #[arg(long)]
    trace: bool,
    /// Trace only this workgroup
    #[arg(long, value_name = "X[,Y,Z]", value_parser = parse_group)]
    trace_group: Option<[u32; 3]>,
    /// Trace only these waves of a workgroup, such as 0 or 2-3
    #[arg(long, value_name = "WAVES")]
    trace_wave: Option<Numbers>,
    /// Trace the values of these lanes, such as 0,16-19 [default: the first four that are active]
    #[arg(long, value_name = "LANES")]
    trace_lanes: Option<Numbers>,
    /// Trace only these source lines, such as axpy.c:10-20; may be repeated, and needs `-g`
    #[arg(long, value_name = "[FILE:]LINES")]
    trace_lines: Vec<SourceLines>,
    #[command(flatten)]
    checks: CheckArguments,
    /// Look for no uninitialised values, races, missing waits, hazards or bank conflicts
    #[arg(long)]
    no_checks: bool,
    /// How many workgroups to run at once [default: the number of cores]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Print an object with the counts, or the fault
    #[arg(long)]
    json: bool,
}

impl Arguments {
    /// Any flag that limits a trace also asks for one.
    fn trace_filter(&self) -> Option<TraceFilter> {
        let (waves, lanes) = (self.trace_wave.clone(), self.trace_lanes.clone());
        let (group, lines) = (self.trace_group, self.trace_lines.clone());
        let is_limited = group.is_some() || waves.is_some() || lanes.is_some() || !lines.is_empty();
        (self.trace || is_limited).then_some(TraceFilter { group, waves, lanes, lines })
    }
}

pub(crate) fn run(arguments: &Arguments) -> Outcome {
    let (path, given) = (&arguments.code_object, &arguments.launch);
    refuse_overwrites(path, &arguments.operands)?;
    let operands = load_operands(&arguments.operands, given.raw)?;
    let loaded = given.load(path, arguments.arch.as_ref())?;
    let (kernel, estimate) = (&loaded.name, estimate(arguments, &loaded)?);
    let mut files = timing_files(arguments, kernel, estimate.as_ref())?;
    if let Some(large) = estimate.as_ref().filter(|own| own.instructions > MAX_TIMED_INSTRUCTIONS) {
        output::note(
            "note: only a sample of this large launch has run, with no checks, and no output is written",
        );
        output::write_files(&files)?;
        let (text, kernel) = (timing::text(large), kernel.clone());
        return output::print_either(
            arguments.json,
            &Report { kernel, fault: None, summary: None, timing: estimate },
            text,
        );
    }

    let (filter, traced) = (arguments.trace_filter(), Cell::new(0));
    let mut launch = given.launch(&loaded, &operands);
    launch = arguments.jobs.into_iter().fold(launch, Launch::jobs);
    launch = arguments.checks.skipped.iter().copied().fold(launch, Launch::skip_check);
    launch = launch.keep_going(arguments.checks.keep_going).print(printer(arguments.json));

    if let Some(filter) = &filter {
        launch = launch.trace(tracer(filter, &traced, arguments.json));
    }
    let mut ran =
        Report::run(launch, kernel, !arguments.no_checks).map_err(|e| unusable(path, e))?;
    ran.timing = estimate.filter(|_| ran.fault.is_none());
    if filter.is_some() && traced.get() == 0 {
        output::warn(
            "no instruction passes the trace's limits; source lines need a kernel compiled with `-g`",
        );
    }
    if let Some(summary) = &ran.summary {
        let results = operands.iter().flat_map(Loaded::fields).filter_map(Loaded::result);
        files.extend(results.collect::<Result<Vec<_>, _>>()?);
        output::write_files(&files)?;
        let estimate = ran.timing.as_ref().map(|own| format!("\n\n{}", timing::text(own)));
        output::print_either(
            arguments.json,
            &ran,
            text(kernel, summary) + &estimate.unwrap_or_default(),
        )?;
    } else if arguments.json {
        output::print_json(&ran)?;
    }
    ran.fault.map_or(Ok(()), |fault| Err(Failure::No(fault.text)))
}

/// There is none unless it is asked for, or if the kernel has a fault, which the full run then reports.
fn estimate(arguments: &Arguments, kernel: &LoadedKernel) -> Outcome<Option<Estimate>> {
    let Arguments { launch: given, timing, timing_page, timing_trace, .. } = arguments;
    if !timing && timing_page.is_none() && timing_trace.is_none() && given.product.is_none() {
        return Ok(None);
    }
    // A sample writes to its buffers, so it gets its own.
    let (product, operands) = (
        kernel.product(given.named_product(arguments.arch.as_ref()).as_ref())?,
        load_operands(&arguments.operands, given.raw)?,
    );
    let launch = arguments
        .checks
        .skipped
        .iter()
        .copied()
        .fold(given.launch(kernel, &operands), Launch::skip_check);
    match Estimate::of(launch, &product) {
        Ok(estimate) => Ok(Some(estimate)),
        Err(ukforge_sim::Error::Fault(fault)) => {
            output::warn(&format!(
                "there is no estimate, since the sample has a fault: {}",
                fault.message
            ));
            Ok(None)
        }
        Err(other) => Err(unusable(&arguments.code_object, other)),
    }
}

fn timing_files<'a>(
    arguments: &'a Arguments,
    kernel: &str,
    estimate: Option<&Estimate>,
) -> Outcome<Vec<(&'a Path, Vec<u8>)>> {
    let Some(estimate) = estimate else { return Ok(Vec::new()) };
    let page = arguments
        .timing_page
        .as_deref()
        .map(|path| (path, estimate.to_page(kernel, &Default::default()).into()));
    let trace = arguments.timing_trace.as_deref().map(|path| (path, estimate.to_trace().into()));
    let read =
        arguments.operands.iter().flat_map(Operand::fields).filter_map(|operand| match operand {
            Operand::In(path, _) => Some(path.as_path()),
            other => other.written(),
        });
    let sources = estimate.lines.iter().map(|line| Path::new(&line.file));
    let inputs: Vec<PathBuf> =
        read.chain(sources).chain([&*arguments.code_object]).map(PathBuf::from).collect();
    let files: Vec<_> = page.into_iter().chain(trace).collect();
    files.iter().try_for_each(|(path, _)| output::protect(path, &inputs)).map(|()| files)
}

/// Standard output, unless the JSON has that to itself.
fn stream(has_json: bool) -> Box<dyn Write> {
    if has_json { Box::new(io::stderr()) } else { Box::new(io::stdout()) }
}

fn printer(has_json: bool) -> impl FnMut(&str) {
    let (mut stream, mut is_open) = (stream(has_json), true);
    move |text| is_open = is_open && stream.write_all(text.as_bytes()).is_ok()
}

/// `traced` counts the lines.
fn tracer(filter: &TraceFilter, traced: &Cell<u64>, has_json: bool) -> impl FnMut(&Step<'_>) {
    let (mut stream, mut is_open) = (BufWriter::new(stream(has_json)), true);
    // Once a reader such as `head` has gone, the kernel still runs to its end.
    move |step| {
        if let Some(line) = is_open.then(|| filter.line(step)).flatten() {
            traced.set(traced.get() + 1);
            is_open = writeln!(stream, "{line}").is_ok();
        }
    }
}

/// Only `inout=` may replace a file that is read, and no file may be written twice.
fn refuse_overwrites(code_object: &Path, operands: &[Operand]) -> Outcome {
    let operands = operands.iter().flat_map(Operand::fields);
    let inputs = operands.clone().filter_map(|operand| match operand {
        Operand::In(path, _) => Some(path),
        _ => None,
    });
    let (inputs, mut outputs) = (Vec::from_iter(inputs), Vec::new());
    for operand in operands {
        let is_no_device = |path: &&Path| path.is_file() || !path.exists();
        let Some(path) = operand.written().filter(is_no_device) else { continue };
        let real = resolve(path);
        let lost = if output::would_overwrite(path, &[code_object]) {
            "the code object"
        } else if matches!(operand, Operand::Out { .. }) && output::would_overwrite(path, &inputs) {
            "an `in=` file; name another, or use `inout=`"
        } else if outputs.contains(&real) || output::would_overwrite(path, &outputs) {
            "another output"
        } else {
            outputs.push(real);
            continue;
        };
        return Err(Failure::Broken(format!("{} would overwrite {lost}", path.display())));
    }
    Ok(())
}

/// One spelling for a file that need not exist yet.
fn resolve(path: &Path) -> PathBuf {
    let in_real_folder =
        || Some(path.with_file_name(".").canonicalize().ok()?.join(path.file_name()?));
    in_real_folder().or_else(|| std::path::absolute(path).ok()).unwrap_or_default()
}

fn text(kernel: &str, summary: &Summary) -> String {
    let Summary { instructions, classes, bank_conflicts, conflicting } = summary;
    let rows: Vec<_> =
        classes.iter().map(|(class, count)| row![format!("  {}", class.name()), count]).collect();
    let mut text =
        format!("{kernel} executed {instructions} wave instructions\n{}", table(&rows, true));
    if let Some(passes) =
        bank_conflicts.filter(|&passes| passes > 0 || classes.contains_key(&Class::Lds))
    {
        text += &format!("\nLDS bank conflicts: {passes} extra passes");
    }
    for BankConflict { address, instruction, count, bank_conflicts } in
        conflicting.iter().take(MAX_CONFLICTS_SHOWN)
    {
        text +=
            &format!("\n  {bank_conflicts} in {count} executions of {address:#x}: {instruction}");
    }
    text
}
