mod npy;
mod operand;
mod summary;

use std::{
    io::{self, BufWriter, Write},
    num::NonZeroUsize,
    path::{Path, PathBuf},
};

use clap::{
    Args,
    builder::{OsStringValueParser, TypedValueParser},
};
use operand::{Loaded, Operand};
use serde_json::json;
use ukforge_sim::{Error, FaultKind, Simulator, Toolchain};

use crate::{
    failure::{Failure, Outcome},
    input, output,
};

const AFTER_HELP: &str = "\
Each ARG is one of the kernel's arguments, in order. A file is raw bytes, or NumPy's .npy.
  in=FILE           A buffer that the kernel may only read
  inout=FILE        A buffer that is written back
  out=FILE:BYTES    A new buffer of zeros
  out=FILE:4x8xf32  The same by shape and type, which a .npy file records
  i32=-7, f32=0.5   A value: i8 to i64, u8 to u64, f16, bf16, f32 or f64

Example:
  ukforge run row_argmax.hsaco --kernel row_argmax --groups 4 --threads 64 \\
    in=rows.npy out=indices.npy:4xi32 i64=1000";

/// Run a kernel on the simulator, with no GPU
#[derive(Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Arguments {
    /// An HSA code object
    #[arg(value_name = "CODE_OBJECT")]
    code_object: PathBuf,
    /// The kernel's arguments
    #[arg(value_name = "ARG", value_parser = operand_parser())]
    operands: Vec<Operand>,
    /// The kernel [default: the only one]
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// The workgroups of the grid
    #[arg(long, value_name = "X[,Y,Z]", default_value = "1", value_parser = parse_sides)]
    groups: [u32; 3],
    /// The threads of a workgroup [default: what the kernel requires, or one wave]
    #[arg(long, value_name = "X[,Y,Z]", value_parser = parse_sides)]
    threads: Option<[u32; 3]>,
    /// LDS beyond what the kernel declares
    #[arg(long, value_name = "BYTES", default_value_t = 0)]
    dynamic_lds: u32,
    /// Print each instruction and what it wrote; to standard error with `--json`
    #[arg(long)]
    trace: bool,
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
    let mut sides = [1; 3];
    for (axis, side) in text.split(',').enumerate() {
        let side = side.trim().parse().ok().filter(|&side| side > 0);
        *sides.get_mut(axis).ok_or("there are at most three dimensions")? =
            side.ok_or("give numbers from 1 to 2^32 - 1, such as 64 or 8,8,1")?;
    }
    Ok(sides)
}

pub(crate) fn run(arguments: &Arguments) -> Outcome {
    let path = &arguments.code_object;
    let unusable = |cause: String| Failure::Broken(format!("{}: {cause}", path.display()));
    refuse_overwrites(arguments)?;
    let code_object = input::read_file(path)?;
    let operands = arguments.operands.iter().map(Operand::load).collect::<Outcome<Vec<_>>>()?;
    let program = Simulator::new(Toolchain::find()?).load(&code_object);
    let program = program.map_err(|error| unusable(error.to_string()))?;
    let kernel = match (&arguments.kernel, &program.kernels().collect::<Vec<_>>()[..]) {
        (Some(kernel), _) => kernel.as_str(),
        (None, &[only]) => only,
        (None, []) => return Err(unusable("it has no kernel".into())),
        (None, all) => {
            return Err(unusable(format!("give `--kernel`, one of: {}", all.join(", "))));
        }
    };

    let mut launch = program.launch(kernel).groups(arguments.groups).checks(!arguments.no_checks);
    launch = launch.dynamic_lds_bytes(arguments.dynamic_lds);
    launch = operands.iter().fold(launch, |launch, operand| launch.arg(operand.argument()));
    if let Some(threads) = arguments.threads {
        launch = launch.threads(threads);
    }
    if let Some(limit) = arguments.instruction_limit {
        launch = launch.instruction_limit(limit);
    }
    if let Some(jobs) = arguments.jobs {
        launch = launch.jobs(jobs);
    }
    if arguments.trace {
        let stream: Box<dyn Write> =
            if arguments.json { Box::new(io::stderr()) } else { Box::new(io::stdout()) };
        let (mut stream, mut is_open) = (BufWriter::new(stream), true);
        // Once a reader such as `head` has gone, the kernel still runs to its end.
        launch = launch.trace(move |step| is_open = is_open && writeln!(stream, "{step}").is_ok());
    }
    let statistics = match launch.run() {
        Ok(statistics) => statistics,
        Err(Error::Fault(fault)) if fault.kind != FaultKind::Unsupported => {
            if arguments.json {
                output::print_json(
                    &json!({ "kernel": kernel, "fault": crate::fault::json(&fault) }),
                )?;
            }
            return Err(Failure::No(fault.to_string()));
        }
        Err(error) => return Err(unusable(error.to_string())),
    };
    output::write_files(&operands.iter().filter_map(Loaded::result).collect::<Outcome<Vec<_>>>()?)?;
    if arguments.json {
        output::print_json(&summary::json(kernel, &statistics, !arguments.no_checks))
    } else {
        output::print(summary::text(kernel, &statistics, !arguments.no_checks))
    }
}

fn refuse_overwrites(arguments: &Arguments) -> Outcome {
    let identify = |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path)).ok();
    let mut taken = vec![identify(&arguments.code_object)];
    let is_no_device = |path: &&Path| path.is_file() || !path.exists();
    for path in arguments.operands.iter().filter_map(Operand::written).filter(is_no_device) {
        let identity = identify(path);
        if let Some(index) = taken.iter().position(|other| *other == identity) {
            let other = if index == 0 { "the code object" } else { "another output" };
            return Err(Failure::Broken(format!("{} would overwrite {other}", path.display())));
        }
        taken.push(identity);
    }
    Ok(())
}
