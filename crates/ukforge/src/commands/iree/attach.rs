use std::{collections::BTreeMap, fs, io, path::PathBuf};

use clap::Args;
use ukforge_compiler::{Cache, Compiler, Toolchain};
use ukforge_toc::{Refusal, Target, Toc, Ukernel};

use super::{abi, mlir};
use crate::{
    arguments::LookupArguments,
    commands::list,
    failure::{Failure, Outcome},
    output,
};

#[derive(Args)]
pub(super) struct Arguments {
    /// An arch or product, such as gfx942 or MI300X
    #[arg(long, value_name = "ARCH")]
    arch: Target,
    /// MLIR as text, or - for standard input
    input: PathBuf,
    /// The file to write, which may be the input, or - for standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Attach this ukernel and no others; may be repeated
    #[arg(long, value_name = "NAME")]
    only: Vec<String>,
    #[command(flatten)]
    toc: LookupArguments,
}

pub(super) fn run(arguments: &Arguments) -> Outcome {
    let (target, input) = (arguments.arch, arguments.input.display());
    abi::check_arch(target.arch()).map_err(Failure::No)?;
    let text = arguments.read_input();
    let text = text.map_err(|error| Failure::Broken(format!("cannot read {input}: {error}")))?;
    let toc = arguments.toc.toc(target)?;
    let ukernels = if arguments.only.is_empty() {
        callable(&toc, target, arguments.toc.is_built_in())?
    } else {
        arguments.only.iter().map(|name| named(&toc, target, name)).collect::<Outcome<_>>()?
    };
    let compiler = Compiler::new(Toolchain::find()?, []).with_cache(Cache::off());
    let objects = objects(&compiler, target, &ukernels)?;
    // The tests hold the built-in ukernels to the same checks.
    for ukernel in ukernels.iter().filter(|_| !arguments.toc.is_built_in()) {
        for problem in abi::what_stops_iree(&compiler, ukernel)? {
            output::note(&format!("warning: `{}` for {target}: {problem}", ukernel.name()));
        }
    }
    let attached = mlir::attach(&text, &objects).map_err(|problem| {
        let line = problem.line.map(|line| format!(":{line}")).unwrap_or_default();
        Failure::No(format!("{input}{line}: {}", problem.message))
    })?;
    output::write_file(&arguments.output, &attached)?;
    let plural = if objects.len() == 1 { "" } else { "s" };
    output::note(&format!("Attached {} ukernel{plural} for {}", objects.len(), target.arch()));
    Ok(())
}

impl Arguments {
    fn read_input(&self) -> io::Result<Vec<u8>> {
        if self.input.as_os_str() != "-" {
            return fs::read(&self.input);
        }
        let mut text = Vec::new();
        io::copy(&mut io::stdin(), &mut text)?;
        Ok(text)
    }
}

/// All that IREE can ask for. Users hear about those of their own that are left out.
fn callable(toc: &Toc, target: Target, is_built_in: bool) -> Outcome<Vec<&Ukernel>> {
    let arch = target.arch();
    if toc.tables_for(arch).next().is_none() {
        let refusal = Refusal::ArchNotEmbedded { arch, embedded: toc.archs() };
        let advice = if is_built_in { "; add --on-demand to build them" } else { "" };
        return Err(Failure::No(format!("{refusal}{advice}")));
    }
    let mut ukernels = Vec::new();
    for name in toc.tables_for(arch).flat_map(|table| table.ukernels()).map(Ukernel::name) {
        match abi::why_never_called(name) {
            None => ukernels.push(named(toc, target, name)?),
            Some(_) if is_built_in => {}
            Some(reason) => output::note(&format!("warning: `{name}` is left out: {reason}")),
        }
    }
    if ukernels.is_empty() {
        return Err(Failure::No(format!("IREE would call none of the ukernels for {arch}")));
    }
    Ok(ukernels)
}

fn named<'toc>(toc: &'toc Toc, target: Target, name: &str) -> Outcome<&'toc Ukernel> {
    let refuse = |reason| Failure::No(format!("`{name}` for {target}: {reason}"));
    let found = toc.lookup(target, name).or_else(|refusal| {
        let own_name = name.strip_prefix(abi::PREFIX).ok_or(refusal)?;
        toc.lookup(target, own_name)
    });
    let ukernel = found.map_err(|refusal| refuse(list::explain(toc, name, refusal)))?;
    abi::check_ukernel(ukernel).map_err(refuse)?;
    Ok(ukernel)
}

/// The ukernels under the names and paths that IREE looks for.
fn objects(
    compiler: &Compiler,
    target: Target,
    ukernels: &[&Ukernel],
) -> Outcome<Vec<mlir::Object>> {
    let mut by_path = BTreeMap::new();
    for &ukernel in ukernels {
        let name = ukernel.name();
        let twin = by_path.insert(abi::path(name, target.arch()), ukernel).map(Ukernel::name);
        if let Some(twin) = twin.filter(|&twin| twin != name) {
            return Err(Failure::No(format!(
                "`{name}` and `{twin}` are one name to IREE; choose with --only"
            )));
        }
    }
    let object = |(path, ukernel): (String, &Ukernel)| {
        let data = if ukernel.name().starts_with(abi::PREFIX) {
            ukernel.bitcode().to_vec()
        } else {
            compiler.prefixed(abi::PREFIX, ukernel)?
        };
        Ok(mlir::Object { path, data })
    };
    by_path.into_iter().map(object).collect()
}
