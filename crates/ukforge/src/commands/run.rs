use std::{
    cell::Cell,
    fmt::Display,
    io::{self, BufWriter, Write},
    num::NonZeroUsize,
    path::{Path, PathBuf},
};

use clap::{
    Args,
    builder::{OsStringValueParser, TypedValueParser},
};
use ukforge_run::{
    BankConflict, Loaded, Numbers, Operand, Report, SourceLines, Summary, TraceFilter, only_kernel,
};
use ukforge_sim::{Class, Launch, Simulator, Step, Toolchain};
use ukforge_toc::Target;

use crate::{
    arguments::CheckArguments,
    failure::{Failure, Outcome},
    output,
    table::{row, table},
};

const MAX_CONFLICTS_SHOWN: usize = 5;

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
    /// The kernel [default: the only one]
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// The arch to take from an offload bundle [default: the only one]
    #[arg(long, value_name = "ARCH")]
    arch: Option<Target>,
    /// The workgroups of the grid
    #[arg(long, value_name = "X[,Y,Z]", default_value = "1", value_parser = parse_sides)]
    groups: [u32; 3],
    /// The threads of a workgroup [default: what the kernel requires, or one wave]
    #[arg(long, value_name = "X[,Y,Z]", value_parser = parse_sides)]
    threads: Option<[u32; 3]>,
    /// LDS beyond what the kernel declares
    #[arg(long, value_name = "BYTES", default_value_t = 0)]
    dynamic_lds: u32,
    /// Take a file for raw bytes even if it looks like a .npz, a pickle or another such format
    #[arg(long)]
    raw: bool,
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
    /// Stop a workgroup after this many instructions [default: 50000000]
    #[arg(long, value_name = "N")]
    instruction_limit: Option<u64>,
    /// How many workgroups to run at once [default: the number of cores]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Print an object with the counts, or the fault
    #[arg(long)]
    json: bool,
}

fn operand_parser() -> impl TypedValueParser<Value = Operand> {
    OsStringValueParser::new().try_map(|text| Operand::parse(&text))
}

fn parse_sides(text: &str) -> Result<[u32; 3], &'static str> {
    parse_triple(text, 1, "give numbers from 1 to 2^32 - 1, such as 64 or 8,8,1")
}

fn parse_group(text: &str) -> Result<[u32; 3], &'static str> {
    parse_triple(text, 0, "give a workgroup's indices, such as 0 or 3,1")
}

/// What is left out is `least`.
fn parse_triple(text: &str, least: u32, usage: &'static str) -> Result<[u32; 3], &'static str> {
    let mut numbers = [least; 3];
    for (axis, number) in text.split(',').enumerate() {
        let number = number.trim().parse().ok().filter(|&number| number >= least);
        *numbers.get_mut(axis).ok_or("there are at most three dimensions")? =
            number.ok_or(usage)?;
    }
    Ok(numbers)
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
    let path = &arguments.code_object;
    let unusable = |cause: &dyn Display| Failure::Broken(format!("{}: {cause}", path.display()));
    refuse_overwrites(path, &arguments.operands)?;
    let code_object = ukforge_run::read_file(path)?;
    let operands = arguments.operands.iter().map(|operand| operand.load(arguments.raw));
    let operands = operands.collect::<Result<Vec<_>, _>>()?;
    let simulator = Simulator::new(Toolchain::find()?);
    let program = match arguments.arch {
        Some(target) => simulator.load_for(&code_object, target),
        None => simulator.load(&code_object),
    };
    let program = program.map_err(|error| unusable(&error))?;
    let kernel = arguments.kernel.as_deref().map_or_else(|| only_kernel(&program), Ok);
    let kernel = kernel.map_err(|error| unusable(&error))?;

    let (filter, traced) = (arguments.trace_filter(), Cell::new(0));
    let mut launch = program.launch(kernel).groups(arguments.groups);
    launch = launch.dynamic_lds_bytes(arguments.dynamic_lds);
    launch = operands.iter().map(Loaded::argument).fold(launch, Launch::arg);
    launch = arguments.threads.into_iter().fold(launch, Launch::threads);
    launch = arguments.instruction_limit.into_iter().fold(launch, Launch::instruction_limit);
    launch = arguments.jobs.into_iter().fold(launch, Launch::jobs);
    launch = arguments.checks.skipped.iter().copied().fold(launch, Launch::skip_check);
    launch = launch.keep_going(arguments.checks.keep_going).print(printer(arguments.json));

    if let Some(filter) = &filter {
        launch = launch.trace(tracer(filter, &traced, arguments.json));
    }
    let ran = Report::run(launch, kernel, !arguments.no_checks).map_err(|e| unusable(&e))?;
    if filter.is_some() && traced.get() == 0 {
        output::warn(
            "no instruction passes the trace's limits; source lines need a kernel compiled with `-g`",
        );
    }
    if let Some(summary) = &ran.summary {
        let files: Result<Vec<_>, _> =
            operands.iter().flat_map(Loaded::fields).filter_map(Loaded::result).collect();
        output::write_files(&files?)?;
        output::print_either(arguments.json, &ran, text(kernel, summary))?;
    } else if arguments.json {
        output::print_json(&ran)?;
    }
    ran.fault.map_or(Ok(()), |fault| Err(Failure::No(fault.text)))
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
