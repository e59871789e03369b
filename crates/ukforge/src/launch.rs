//! The arguments that describe a launch, for `run` and `compare`.

use std::{
    fmt::Display,
    path::{Path, PathBuf},
    str::FromStr,
};

use clap::{
    Args,
    builder::{OsStringValueParser, TypedValueParser},
};
use ukforge_run::{Loaded, Operand, only_kernel, timing};
use ukforge_sim::{Launch, Program, Simulator, Toolchain, timing::Product};
use ukforge_toc::{Target, TargetError};

use crate::failure::{Failure, Outcome};

#[derive(Args)]
pub(crate) struct LaunchArguments {
    /// The kernel [default: the only one]
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// The workgroups of the grid
    #[arg(long, value_name = "X[,Y,Z]", default_value = "1", value_parser = parse_sides)]
    groups: [u32; 3],
    /// The threads of a workgroup [default: what the code object fixes, or one wave]
    #[arg(long, value_name = "X[,Y,Z]", value_parser = parse_sides)]
    threads: Option<[u32; 3]>,
    /// LDS beyond what the kernel declares
    #[arg(long, value_name = "BYTES", default_value_t = 0)]
    dynamic_lds: u32,
    /// Take a file for raw bytes even if it looks like a .npz, a pickle or another such format
    #[arg(long)]
    pub(crate) raw: bool,
    /// Stop a workgroup after this many instructions [default: 50000000]
    #[arg(long, value_name = "N")]
    instruction_limit: Option<u64>,
    /// The GPU whose time is estimated, such as MI300X [default: the arch's best known]
    #[arg(long, value_name = "NAME", value_parser = parse_product)]
    pub(crate) product: Option<Product>,
}

/// An arch, which may have been named by one of its products.
#[derive(Clone)]
pub(crate) struct NamedTarget {
    pub(crate) target: Target,
    product: Option<Product>,
}

impl FromStr for NamedTarget {
    type Err = TargetError;

    fn from_str(name: &str) -> Result<Self, TargetError> {
        Ok(Self { target: name.parse()?, product: Product::named(name) })
    }
}

/// A code object, and the kernel of it that is meant.
pub(crate) struct LoadedKernel {
    path: PathBuf,
    program: Program,
    pub(crate) name: String,
}

impl LaunchArguments {
    /// The product that `--product` names, or else `--arch`.
    pub(crate) fn named_product(&self, arch: Option<&NamedTarget>) -> Option<Product> {
        self.product.clone().or_else(|| arch?.product.clone())
    }

    /// `arch` chooses from an offload bundle.
    pub(crate) fn load(&self, path: &Path, arch: Option<&NamedTarget>) -> Outcome<LoadedKernel> {
        let (code_object, simulator) =
            (ukforge_run::read_file(path)?, Simulator::new(Toolchain::find()?));
        let program = match arch {
            Some(named) => simulator.load_for(&code_object, named.target),
            None => simulator.load(&code_object),
        };
        let program = program.map_err(|error| unusable(path, error))?;
        let name = self.kernel.as_deref().map_or_else(|| only_kernel(&program), Ok);
        let name = name.map_err(|error| unusable(path, error))?.to_owned();
        Ok(LoadedKernel { path: path.into(), program, name })
    }

    pub(crate) fn launch<'a>(
        &self,
        kernel: &'a LoadedKernel,
        operands: &'a [Loaded],
    ) -> Launch<'a> {
        let mut launch = kernel.program.launch(&kernel.name).groups(self.groups);
        launch = launch.dynamic_lds_bytes(self.dynamic_lds);
        launch = operands.iter().map(Loaded::argument).fold(launch, Launch::arg);
        launch = self.threads.into_iter().fold(launch, Launch::threads);
        self.instruction_limit.into_iter().fold(launch, Launch::instruction_limit)
    }
}

impl LoadedKernel {
    pub(crate) fn product(&self, named: Option<&Product>) -> Outcome<Product> {
        timing::product_for(&self.program, named).map_err(|error| unusable(&self.path, error))
    }
}

pub(crate) fn unusable(code_object: &Path, cause: impl Display) -> Failure {
    Failure::Broken(format!("{}: {cause}", code_object.display()))
}

pub(crate) fn load_operands(operands: &[Operand], is_raw: bool) -> Outcome<Vec<Loaded<'_>>> {
    Ok(operands.iter().map(|operand| operand.load(is_raw)).collect::<Result<_, _>>()?)
}

fn parse_product(name: &str) -> Result<Product, String> {
    Product::named(name).ok_or_else(|| format!("these are modelled: {}", timing::products()))
}

pub(crate) fn operand_parser() -> impl TypedValueParser<Value = Operand> {
    OsStringValueParser::new().try_map(|text| Operand::parse(&text))
}

fn parse_sides(text: &str) -> Result<[u32; 3], &'static str> {
    parse_triple(text, 1, "give numbers from 1 to 2^32 - 1, such as 64 or 8,8,1")
}

pub(crate) fn parse_group(text: &str) -> Result<[u32; 3], &'static str> {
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
