use std::slice;

use clap::Args;
use serde_json::{Value, json};
use ukforge_compiler::{Compiler, Toolchain};
use ukforge_toc::{LlvmVersion, Refusal, Target, Toc, Ukernel, lookup_symbol_in};

use super::list;
use crate::{
    arguments::{LookupArguments, TargetArguments},
    failure::{Failure, Outcome},
    output,
    table::{row, table},
};

/// Say whether a ukernel can be lowered on an arch: exit with 0 if so, and with 1 if not
#[derive(Args)]
#[command(after_help = "\
Examples:
  ukforge query --arch gfx942:xnack- uk_amdgpu_argmax_f32i32 --llvm 22
  ukforge query --arch gfx942 --eval 4,2,4,2,2 \\
      uk_amdgpu_multi_mma_mfma_i32_16x16x32_i8_query_shared_memory_bytes")]
pub(crate) struct Arguments {
    #[command(flatten)]
    target: TargetArguments,
    /// A ukernel, or one of its queries
    name: String,
    /// The version of the LLVM that will read the bitcode, such as 19, 22.1.8 or 22.0.0git
    #[arg(long, value_name = "VERSION", value_parser = parse_llvm_version)]
    llvm: Option<LlvmVersion>,
    /// Print what the query NAME returns for these integers; this alone needs LLVM
    #[arg(long, value_name = "INTEGERS", value_parser = parse_integers, allow_hyphen_values = true)]
    eval: Option<Box<[i64]>>,
    #[command(flatten)]
    toc: LookupArguments,
    /// Print an object with "supported", and the ukernel or the "refusal"
    #[arg(long)]
    json: bool,
}

fn parse_integers(list: &str) -> Result<Box<[i64]>, std::num::ParseIntError> {
    list.split_terminator(',').map(|number| number.trim().parse()).collect()
}

/// A major version alone stands for its first release. The patch level decides nothing.
fn parse_llvm_version(text: &str) -> Result<LlvmVersion, std::num::ParseIntError> {
    let mut parts = text.split('.');
    let major = parts.next().unwrap_or_default().parse()?;
    Ok(LlvmVersion { major, minor: parts.next().map_or(Ok(1), str::parse)?, patch: 0 })
}

pub(crate) fn run(arguments: &Arguments) -> Outcome {
    let (target, name) = (arguments.target.target()?, &arguments.name);
    let toc = arguments.toc.toc(target)?;
    let consumer = arguments.llvm.map_or(target.into(), |llvm| target.read_by_llvm_version(llvm));
    let ukernel = match lookup_symbol_in(slice::from_ref(&toc), consumer, name) {
        Ok(ukernel) => ukernel,
        Err(refusal) => return refuse(arguments, &toc, target, refusal),
    };
    let value = match &arguments.eval {
        Some(integers) => Some(
            Compiler::new(Toolchain::find()?, [toc.clone()]).evaluate(target, name, integers)?,
        ),
        None => None,
    };
    if arguments.json {
        let mut answer = answer(name, target, true);
        answer["ukernel"] = list::to_json(ukernel);
        if let Some(value) = value {
            answer["value"] = value.into();
        }
        return output::print_json(&answer);
    }
    match value {
        Some(value) => output::print(value),
        None => {
            output::print(format_args!("{name} is supported on {target}\n{}", details(ukernel)))
        }
    }
}

fn answer(name: &str, target: Target, supported: bool) -> Value {
    let (arch, id) = (target.arch().name(), target.to_string());
    json!({ "arch": arch, "name": name, "target": id, "supported": supported })
}

fn details(ukernel: &Ukernel) -> String {
    let mut rows = vec![
        row!["  ukernel", format!("{}: {}", ukernel.name(), ukernel.signature())],
        row!["  built for", format!("{}, {}", ukernel.target(), ukernel.wave_size())],
        row![
            "  bitcode",
            format!("{} bytes, for LLVM {}", ukernel.bitcode().len(), ukernel.llvm_version())
        ],
    ];
    let queries = ukernel.queries().iter();
    rows.extend(
        queries.map(|query| row!["  query", format!("{}: {}", query.name(), query.signature())]),
    );
    rows.extend(ukernel.external().map(|symbol| row!["  external", symbol]));
    table(&rows, false)
}

fn refuse(arguments: &Arguments, toc: &Toc, target: Target, refusal: Refusal) -> Outcome {
    let (name, message) = (&arguments.name, list::explain(toc, &arguments.name, refusal));
    if arguments.json {
        let mut answer = answer(name, target, false);
        answer["refusal"] = json!({ "code": refusal.code(), "message": message });
        if let Refusal::NotOnArch { available_on, .. } = refusal {
            answer["refusal"]["available_on"] =
                available_on.iter().map(|arch| arch.name()).collect();
        }
        output::print_json(&answer)?;
    } else {
        output::print(format_args!("{name} is not supported on {target}: {message}"))?;
    }
    Err(Failure::AnsweredNo)
}
