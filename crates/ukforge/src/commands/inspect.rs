use std::path::PathBuf;

use clap::Args;
use serde_json::{Value, json};
use ukforge_compiler::{CodeObject, Compiler, Kernel, ModuleSummary, Toolchain};

use crate::{
    failure::{Failure, Outcome},
    input, output,
    table::{row, table},
};

/// Show the resources of a code object's kernels, or the signatures and target of bitcode
#[derive(Args)]
#[command(after_help = "Example:\n  ukforge inspect kernel.hsaco")]
pub(crate) struct Arguments {
    /// A code object, bitcode or textual IR
    file: PathBuf,
    /// Print an object whose "kind" is "code-object" or "bitcode"
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(arguments: &Arguments) -> Outcome {
    let name = arguments.file.display().to_string();
    let bytes = input::read_file(&arguments.file)?;
    let is_text_ir = arguments.file.extension().is_some_and(|end| end.eq_ignore_ascii_case("ll"));
    let (text, json) = if is_text_ir || bytes.starts_with(b"BC\xc0\xde") {
        let module = Compiler::new(Toolchain::find()?, []).describe(&name, &bytes)?;
        (module_text(&module), module_json(&module))
    } else if bytes.starts_with(b"\x7fELF") {
        let code =
            CodeObject::parse(&bytes).map_err(|error| Failure::No(format!("{name}: {error}")))?;
        (code_object_text(&code), code_object_json(&code))
    } else {
        return Err(Failure::No(format!(
            "{name} is neither a code object, nor bitcode, nor a .ll file"
        )));
    };
    if arguments.json { output::print_json(&json) } else { output::print(text) }
}

fn code_object_text(code: &CodeObject) -> String {
    let mut text = format!("Code object v{} for {}", code.version, code.target_id);
    if code.kernels.is_empty() {
        text += ", with no kernels";
    }
    for kernel in &code.kernels {
        let stack = if kernel.has_dynamic_stack { ", and a dynamic stack" } else { "" };
        let rows = [
            row![
                "  registers",
                format!(
                    "{} VGPRs ({} of them AGPRs), {} SGPRs",
                    kernel.vgprs, kernel.agprs, kernel.sgprs
                )
            ],
            row!["  spills", format!("{} VGPRs, {} SGPRs", kernel.vgpr_spills, kernel.sgpr_spills)],
            row!["  scratch", format!("{} bytes per lane{stack}", kernel.scratch_bytes)],
            row!["  LDS", format!("{} bytes", kernel.lds_bytes)],
            row!["  code", format!("{} bytes", kernel.code_bytes)],
            row![
                "  workgroup",
                format!("up to {} threads, wave{}", kernel.max_workgroup_size, kernel.wave_size)
            ],
            row!["  occupancy", occupancy_text(kernel)],
        ];
        text += &format!("\n\n{}\n{}", kernel.name, table(&rows, false));
    }
    text
}

fn occupancy_text(kernel: &Kernel) -> String {
    let Some(occupancy) = kernel.occupancy else { return "not known for this arch".into() };
    let limit =
        occupancy.limited_by.map(|limit| format!(", limited by {limit}")).unwrap_or_default();
    format!("{} of {} waves per SIMD{limit}", occupancy.waves, occupancy.max_waves)
}

fn code_object_json(code: &CodeObject) -> Value {
    let kernels = code.kernels.iter().map(|kernel| {
        let occupancy = kernel.occupancy.map(|occupancy| {
            let limit = occupancy.limited_by.map(|limit| limit.to_string());
            json!({ "waves": occupancy.waves, "max_waves": occupancy.max_waves, "limited_by": limit })
        });
        json!({
            "name": kernel.name,
            "vgprs": kernel.vgprs,
            "agprs": kernel.agprs,
            "sgprs": kernel.sgprs,
            "vgpr_spills": kernel.vgpr_spills,
            "sgpr_spills": kernel.sgpr_spills,
            "scratch_bytes": kernel.scratch_bytes,
            "dynamic_stack": kernel.has_dynamic_stack,
            "lds_bytes": kernel.lds_bytes,
            "code_bytes": kernel.code_bytes,
            "wave_size": kernel.wave_size,
            "max_workgroup_size": kernel.max_workgroup_size,
            "occupancy": occupancy,
        })
    });
    json!({
        "kind": "code-object",
        "target": code.target_id,
        "code_object_version": code.version,
        "kernels": kernels.collect::<Value>(),
    })
}

fn module_text(module: &ModuleSummary) -> String {
    let mut text = match module.code_object_version {
        Some(version) => format!("Bitcode for code object v{version}"),
        None => "Bitcode for any code object version".to_owned(),
    };
    for function in &module.functions {
        let target = function.target.map(|target| format!("{target}, {}", target.wave_size()));
        let target = target.unwrap_or_else(|| "not stated".into());
        let rows = [row!["  signature", function.signature], row!["  target", target]];
        text += &format!("\n\n{}\n{}", function.name, table(&rows, false));
    }
    if !module.undefined.is_empty() {
        text += &format!("\n\nUndefined: {}", module.undefined.join(", "));
    }
    text
}

fn module_json(module: &ModuleSummary) -> Value {
    let functions = module.functions.iter().map(|function| {
        json!({
            "name": function.name,
            "signature": function.signature,
            "kernel": function.is_kernel,
            "target": function.target.map(|target| target.to_string()),
            "wave_size": function.target.map(|target| target.wave_size().lanes()),
        })
    });
    json!({
        "kind": "bitcode",
        "code_object_version": module.code_object_version,
        "functions": functions.collect::<Value>(),
        "undefined": module.undefined,
    })
}
