use std::{
    collections::{BTreeMap, BTreeSet},
    ffi::OsString,
    fs, io,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use clap::Args;
use serde_json::{Value, json};
use ukforge_toc::Target;

use super::dump;
use crate::{
    failure::{Failure, Outcome},
    output,
    table::{row, table},
};

const DUMP_FLAG: &str = "--iree-hal-dump-executable-intermediates-to";
/// Flags without which IREE calls no ukernel, and for what it needs them.
const NEEDED_FLAGS: [(&str, &str); 3] = [
    ("--iree-rocm-enable-ukernels=all", "any ukernel"),
    ("--iree-opt-data-tiling", "a matmul"),
    ("--iree-rocm-encoding-layout-resolver=data-tiling", "a matmul"),
];

#[derive(Args)]
pub(super) struct Arguments {
    /// Print an array with an object for each ukernel that is attached or called
    #[arg(long)]
    json: bool,
    /// iree-compile and its arguments, which must have `-o`
    #[arg(last = true, required = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

/// What became of one ukernel on one arch.
#[derive(Default)]
struct Usage {
    /// Whether the calls went to IREE's own ukernel of this name.
    is_irees_own: bool,
    dispatches: BTreeSet<String>,
}

/// By name and arch.
type Usages = BTreeMap<(String, String), Usage>;

pub(super) fn run(arguments: &Arguments) -> Outcome {
    let flags: Vec<_> = arguments.command[1..].iter().map(|flag| flag.to_string_lossy()).collect();
    if flags.iter().any(|flag| flag.starts_with(DUMP_FLAG)) {
        return Err(Failure::Broken(format!("leave {DUMP_FLAG} out; this command sets it")));
    }
    let mut usages = attached(&arguments.command[1..])?;
    let attached_count = usages.len();
    let dumps = tempfile::tempdir().map_err(cannot("write to", &tempfile::env::temp_dir()))?;
    compile(&arguments.command, dumps.path())?;
    add_calls(dumps.path(), &mut usages)?;

    let used_count = usages.values().filter(|usage| usage.status() == "used").count();
    if arguments.json {
        output::print_json(&to_json(&usages))?;
    } else {
        output::print(summary(&usages, used_count, attached_count))?;
    }
    if used_count > 0 {
        return Ok(());
    }
    Err(Failure::No(format!("IREE used no attached ukernel; {}", advice(&flags, attached_count))))
}

/// What the MLIR files among the arguments have attached, as yet unused.
fn attached(arguments: &[OsString]) -> Outcome<Usages> {
    let mut usages = Usages::new();
    for (index, path) in arguments.iter().map(Path::new).enumerate() {
        let is_output = index > 0 && arguments[index - 1] == "-o";
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        if (extension == "mlir" || extension == "mlirbc") && !is_output && path.is_file() {
            for (name, arch) in dump::attached(&read(path)?) {
                usages.entry((name.into(), arch.into())).or_default();
            }
        }
    }
    Ok(usages)
}

fn compile(command: &[OsString], dumps: &Path) -> Outcome {
    let (program, mut flag) = (Path::new(&command[0]), OsString::from(DUMP_FLAG));
    flag.extend(["=".as_ref(), dumps.as_os_str()]);
    let status = Command::new(program).args(&command[1..]).arg(flag).stdout(Stdio::null()).status();
    match status.map_err(cannot("run", program))? {
        status if status.success() => Ok(()),
        status => Err(Failure::No(format!("{} failed ({status})", program.display()))),
    }
}

/// IREE dumps a `NAME.linked.ll` and a `NAME.rocmasm` for each executable and arch.
fn add_calls(dumps: &Path, usages: &mut Usages) -> Outcome {
    for entry in fs::read_dir(dumps).map_err(cannot("read", dumps))? {
        let path = entry.map_err(cannot("read", dumps))?.path();
        let Some(stem) = path.to_str().and_then(|path| path.strip_suffix(".linked.ll")) else {
            continue;
        };
        // Code for the host has no such file.
        let Ok(assembly) = read(&PathBuf::from(format!("{stem}.rocmasm"))) else { continue };
        let id = dump::target_id(&assembly).unwrap_or_default();
        let arch = id.parse().map_or(id, |target: Target| target.arch().name());
        for call in dump::calls(&read(&path)?) {
            let usage = usages.entry((call.ukernel.into(), arch.into())).or_default();
            usage.is_irees_own = !call.is_attached;
            usage.dispatches.insert(call.kernel.into());
        }
    }
    Ok(())
}

impl Usage {
    fn status(&self) -> &'static str {
        match self {
            _ if self.dispatches.is_empty() => "unused",
            Self { is_irees_own: true, .. } => "irees-own",
            _ => "used",
        }
    }
}

fn to_json(usages: &Usages) -> Value {
    let object = |((name, arch), usage): (&(String, String), &Usage)| json!({ "name": name, "arch": arch, "status": usage.status(), "dispatches": usage.dispatches });
    usages.iter().map(object).collect()
}

fn summary(usages: &Usages, used_count: usize, attached_count: usize) -> String {
    let mut rows = vec![row!["ukernel", "arch", "from", "called by"]];
    for ((name, arch), usage) in usages {
        let from = if usage.is_irees_own { "IREE" } else { "attached" };
        rows.extend(usage.dispatches.iter().map(|dispatch| row![name, arch, from, dispatch]));
    }
    let calls = if rows.len() > 1 { table(&rows, false) } else { "No ukernel is called.".into() };
    format!(
        "{calls}\n\nAttached ukernels: {} in all, {used_count} used.",
        attached_count.max(used_count)
    )
}

fn advice(flags: &[impl AsRef<str>], attached_count: usize) -> String {
    if attached_count == 0 {
        return "no .mlir file among the arguments has any; run `ukforge iree attach` first".into();
    }
    let has = |name: &str| flags.iter().any(|flag| flag.as_ref().starts_with(name));
    let missing =
        NEEDED_FLAGS.iter().filter(|(flag, _)| !has(flag.split('=').next().unwrap_or(flag)));
    let mut causes: Vec<String> =
        missing.map(|(flag, need)| format!("{need} needs {flag}")).collect();
    if has("--iree-rocm-enable-tensor-ukernels") {
        causes.push("with --iree-rocm-enable-tensor-ukernels, IREE prefers its own in MLIR".into());
    }
    causes.push("the arch must be the one they were attached for".into());
    causes.join("; ")
}

fn read(path: &Path) -> Outcome<String> {
    Ok(String::from_utf8_lossy(&fs::read(path).map_err(cannot("read", path))?).into_owned())
}

fn cannot(action: &str, path: &Path) -> impl FnOnce(io::Error) -> Failure {
    move |error| Failure::Broken(format!("cannot {action} {}: {error}", path.display()))
}
