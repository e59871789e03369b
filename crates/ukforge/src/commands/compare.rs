use std::{num::NonZeroUsize, path::PathBuf};

use clap::Args;
use ukforge_build::progress;
use ukforge_run::{
    Operand,
    timing::{Comparison, Estimate, Variant},
};
use ukforge_test::{Baseline, Suite};

use super::test::parse_parameter;
use crate::{
    arguments::cores,
    failure::{Failure, Outcome},
    launch::{LaunchArguments, NamedTarget, load_operands, operand_parser},
    output,
    table::{row, table},
};

const DECLARED: &str = "For a folder's ukernels";

/// Rank variants by their estimated time: code objects, or a ukernel over its declared constants
#[derive(Args)]
#[command(after_help = "\
Examples:
  ukforge compare serial.hsaco prefetching.hsaco --groups 304 -- in=a.npy out=c:4096 i32=64
  ukforge compare --ukernel axpy --case n=4096
  ukforge compare --baseline costs.json")]
pub(crate) struct Arguments {
    /// Code objects or offload bundles to launch alike. With none, a folder's ukernels are ranked
    #[arg(value_name = "CODE_OBJECT", conflicts_with = "Declared")]
    code_objects: Vec<PathBuf>,
    #[command(flatten)]
    launch: LaunchArguments,
    /// The arch to take from a bundle, or the only one of the manifest to compare on
    #[arg(long, value_name = "ARCH")]
    arch: Option<NamedTarget>,
    #[command(flatten)]
    declared: Declared,
    /// Print an array with an object for each ranking
    #[arg(long)]
    json: bool,
    /// The kernels' arguments, as for `run`. No file is written
    #[arg(last = true, value_name = "ARG", value_parser = operand_parser(), requires = "code_objects")]
    operands: Vec<Operand>,
}

#[derive(Args)]
#[group(conflicts_with_all = ["kernel", "groups", "threads", "dynamic_lds", "raw", "instruction_limit"])]
struct Declared {
    /// The manifest
    #[arg(long, value_name = "FILE", default_value = Suite::DEFAULT_MANIFEST, help_heading = DECLARED)]
    manifest: PathBuf,
    /// This ukernel, or those with it in their names [default: those whose declaration has `[cost]`]
    #[arg(long, value_name = "NAME", help_heading = DECLARED)]
    ukernel: Vec<String>,
    /// Values for parameters, such as n=4096, over those of `[cost]`
    #[arg(long, value_name = "NAME=N", value_delimiter = ',', value_parser = parse_parameter, help_heading = DECLARED)]
    case: Vec<(String, i64)>,
    /// Write the estimates to a file, for --baseline
    #[arg(long, value_name = "FILE", help_heading = DECLARED)]
    save: Option<PathBuf>,
    /// Exit with 1 if a case is slower than in this file, or is not in it
    #[arg(long, value_name = "FILE", help_heading = DECLARED)]
    baseline: Option<PathBuf>,
    /// By more than this
    #[arg(long, value_name = "PERCENT", default_value_t = 3, requires = "baseline", help_heading = DECLARED)]
    threshold: u32,
    /// How many kernels to compile or run at once [default: the number of cores]
    #[arg(short, long, value_name = "N", help_heading = DECLARED)]
    jobs: Option<NonZeroUsize>,
}

pub(crate) fn run(arguments: &Arguments) -> Outcome {
    let Declared { manifest, save, baseline, threshold, .. } = &arguments.declared;
    let before = baseline.as_deref().map(Baseline::read).transpose()?;
    save.iter().try_for_each(|path| output::protect(path, std::slice::from_ref(manifest)))?;
    let comparisons = match arguments.code_objects.is_empty() {
        true => suite(arguments).compare(
            arguments.launch.named_product(arguments.arch.as_ref()).as_ref(),
            progress(true),
            output::warn,
        )?,
        false => vec![of_code_objects(arguments)?],
    };
    let texts: Vec<_> = comparisons.iter().map(text).collect();
    output::print_either(arguments.json, &comparisons, texts.join("\n\n"))?;
    let now = Baseline::new(&comparisons);
    if let Some(path) = save {
        output::write_file(path, (output::json(&now)? + "\n").as_bytes())?;
    }
    let regressions =
        before.map(|before| before.regressions(&now, f64::from(*threshold))).unwrap_or_default();
    let advice = "\nIf that is as it should be, write the baseline again with `--save`";
    if regressions.is_empty() {
        Ok(())
    } else {
        Err(Failure::No(regressions.join("\nerror: ") + advice))
    }
}

fn suite(Arguments { declared, arch, .. }: &Arguments) -> Suite {
    Suite {
        archs: arch.iter().map(|named| named.target.arch()).collect(),
        names: declared.ukernel.clone(),
        case: declared.case.clone(),
        jobs: declared.jobs.unwrap_or_else(cores),
        ..Suite::new(declared.manifest.clone())
    }
}

fn of_code_objects(arguments: &Arguments) -> Outcome<Comparison> {
    let (given, mut estimates, mut product) =
        (&arguments.launch, Vec::new(), arguments.launch.named_product(arguments.arch.as_ref()));
    let is_operand = |path: &&PathBuf| !path.exists() && path.to_string_lossy().contains('=');
    if let Some(operand) = arguments.code_objects.iter().find(is_operand) {
        let usage =
            format!("put `--` before the kernels' arguments, such as {}", operand.display());
        return Err(Failure::Broken(usage));
    }
    for path in &arguments.code_objects {
        let (name, loaded) =
            (path.display().to_string(), given.load(path, arguments.arch.as_ref())?);
        // All run on the first one's product, and each on buffers of its own.
        let own = loaded.product(product.as_ref())?;
        let product = product.insert(own);
        let operands = load_operands(&arguments.operands, given.raw)?;
        let estimate =
            Estimate::of(given.launch(&loaded, &operands), product).map_err(|error| match error {
                ukforge_sim::Error::Fault(fault) => Failure::No(format!("{name}: {fault}")),
                other => Failure::Broken(format!("{name}: {other}")),
            });
        estimates.push((name, estimate?));
    }
    let product = product.ok_or(Failure::Broken("give a code object".into()))?;
    Ok(Comparison::new("The code objects".into(), &product, estimates))
}

fn text(Comparison { subject, product, tie, variants, .. }: &Comparison) -> String {
    let line = |Variant { name, rank, cycles, seconds, bound }: &Variant| {
        let is_tied = variants.iter().filter(|other| other.rank == *rank).count() > 1;
        let ratio = format!("{:.2}", *cycles as f64 / variants[0].cycles.max(1) as f64);
        let rank = if is_tied { format!("{rank} (tie)") } else { rank.to_string() };
        row![name, rank, cycles, ratio, format!("{:.1}", seconds * 1e6), bound]
    };
    let header = row!["Variant", "Rank", "Cycles", "Ratio", "µs", "Bound by"];
    let rows: Vec<_> = [header].into_iter().chain(variants.iter().map(line)).collect();
    format!(
        "{subject} on the {product}, estimated; under {:.0}% apart is a tie\n{}",
        tie * 100.0,
        table(&rows, true)
    )
}
