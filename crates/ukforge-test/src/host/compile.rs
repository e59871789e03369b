//! Makes a program of a reference.

use std::{
    fs::{self, File},
    io,
    path::{self, Path, PathBuf},
    process::{Command, Stdio},
    sync::OnceLock,
};

use ukforge_run::Element;

use super::cannot_start;
use crate::declaration::{Declaration, Role, Variant};

const HEADER: &str = include_str!("reference.h");
const SERVER: &str = include_str!("server.c");

const FLAGS: [&str; 6] = [
    "-std=gnu23",
    "-O1",
    // The answer must not depend on whether the host has fused arithmetic.
    "-ffp-contract=off",
    "-fno-strict-aliasing",
    "-Werror=incompatible-pointer-types",
    "-Wno-error=incompatible-pointer-types-discards-qualifiers",
];

pub(crate) struct HostCompiler<'a> {
    clang: &'a Path,
    folder: &'a Path,
    server: OnceLock<Result<PathBuf, String>>,
}

impl<'a> HostCompiler<'a> {
    pub(crate) fn new(clang: &'a Path, folder: &'a Path) -> Self {
        Self { clang, folder, server: OnceLock::new() }
    }

    /// The program serves every arch and case of `variant`. `number` tells it from the others.
    pub(crate) fn program(
        &self,
        number: usize,
        declaration: &Declaration,
        variant: &Variant,
    ) -> Result<PathBuf, String> {
        let server = self.server.get_or_init(|| self.compile_server()).as_ref()?;
        let reference = &declaration.reference;
        let text =
            [header(declaration, variant).into(), inlined(reference)?, calls(variant).into()];
        let source = self.write(&format!("reference-{number}.c"), text.concat())?;
        let program = source.with_extension("");
        let mut command = self.command(&program);
        // Given as standard input, it finds its headers from the working directory.
        command.stdin(File::open(source).map_err(|error| error.to_string())?);
        command.current_dir(reference.with_file_name("."));
        let complaint = format!("{} does not compile for the host", reference.display());
        run(command.args(["-xc", "-", "-xnone"]).arg(server).arg("-lm"), &complaint)?;
        Ok(program)
    }

    fn compile_server(&self) -> Result<PathBuf, String> {
        let table = |element: Element| {
            let values: String = (0..256)
                .map(|bits| format!("{}u,", element.decode(bits % (1 << element.bits)).to_bits()))
                .collect();
            format!("const uint64_t uk_{}_as_f64[] = {{{values}}};\n", element.name)
        };
        let tables: String =
            Element::ALL.into_iter().filter(|e| e.is_opaque()).map(table).collect();
        let source = self.write("server.c", format!("{SERVER}{tables}"))?;
        let object = source.with_extension("o");
        let clang = self.clang.display();
        let complaint = format!(
            "{clang} cannot compile for the host; install the C library's headers (libc6-dev)"
        );
        run(self.command(&object).arg("-c").arg(source), &complaint)?;
        Ok(object)
    }

    fn command(&self, output: &Path) -> Command {
        let mut command = Command::new(path::absolute(self.clang).as_deref().unwrap_or(self.clang));
        // Clang runs in the reference's folder, where a relative TMPDIR would lead astray.
        command.env("TMPDIR", self.folder);
        command.args(FLAGS).arg("-o").arg(output).stdin(Stdio::null());
        command
    }

    fn write(&self, name: &str, text: impl AsRef<[u8]>) -> Result<PathBuf, String> {
        let path = self.folder.join(name);
        fs::write(&path, text)
            .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
        Ok(path)
    }
}

/// If clang rejects its input, the error is `complaint` and then its log.
fn run(command: &mut Command, complaint: &str) -> Result<(), String> {
    let output = command.output().map_err(|error| cannot_start("clang", &error))?;
    let log = String::from_utf8_lossy(&output.stderr).trim_end().to_owned();
    // This is how clang says that the system had no process left for its linker.
    if log.contains("posix_spawn failed: Resource temporarily unavailable") {
        return Err(cannot_start("the host's linker", &io::ErrorKind::WouldBlock.into()));
    }
    if output.status.success() { Ok(()) } else { Err(format!("{complaint}:\n{log}")) }
}

/// The text of a file, under its own name in diagnostics. No `#include` can name every path.
fn inlined(path: &Path) -> Result<Vec<u8>, String> {
    let name = path.display().to_string();
    let text = fs::read(path).map_err(|error| format!("cannot read {name}: {error}"))?;
    if text.starts_with(b"\xff\xfe") || text.starts_with(b"\xfe\xff") {
        return Err(format!("{name} is UTF-16; save it as UTF-8"));
    }
    // Clang 23 takes no numeric escape here, so a control character cannot be spelt.
    let escaped = name.replace('\\', r"\\").replace('"', "\\\"").replace(char::is_control, "_");
    let text = text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&text);
    // The first line break may follow a backslash.
    Ok([format!("#line 1 \"{escaped}\"\n").as_bytes(), text, b"\n\n"].concat())
}

fn header(declaration: &Declaration, variant: &Variant) -> String {
    let fields = declaration.parameters().collect::<Vec<_>>().join(", ");
    let macros = variant.macros.iter();
    let macros: String = macros
        .map(|(name, value)| format!("#define {name} {}\n", value.text(Element::host_type)))
        .collect();
    format!(
        "#line 1 \"reference.h\"\n{HEADER}static struct {{ uk_i64 {fields}; }} uk_test;\n{macros}"
    )
}

/// What `server.c` needs to call the reference with the declared types.
fn calls(variant: &Variant) -> String {
    let (mut fills, mut passed) = (String::new(), Vec::new());
    for (index, argument) in variant.arguments.iter().enumerate() {
        let pointer = format!("{} *)uk_data[{index}]", argument.element.host_type());
        if let Some(fill) = &argument.fill {
            fills += &format!(
                "  {fill}(({pointer}, uk_bytes[{index}] / {});\n",
                argument.element.bytes()
            );
        }
        passed.push(match argument.role {
            Role::Scalar(_) => format!("*({pointer}"),
            _ if argument.is_output => format!("({pointer}"),
            _ => format!("(const {pointer}"),
        });
    }
    format!(
        "#line 1 \"the declaration's [arguments]\"
const int uk_test_argument_count = {}, uk_test_parameter_bytes = sizeof uk_test;
void *const uk_test_parameters = &uk_test;
void uk_test_fill(void **uk_data, const uk_u64 *uk_bytes) {{
{fills}}}
void uk_test_call(void **uk_data) {{
  reference(
    {});
}}
",
        passed.len(),
        passed.join(",\n    ")
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shortage_of_processes_is_not_blamed_on_the_source() {
        let fail = |log| run(Command::new("sh").args(["-c", "echo $0 >&2; exit 1", log]), "bad");
        // Clang 22 printed this under `prlimit --nproc=2`.
        let log = "clang: error: unable to execute command: posix_spawn failed: Resource temporarily unavailable";
        assert!(fail(log).unwrap_err().contains("no process is left"));
        assert_eq!(fail("a.c:1:1: error"), Err("bad:\na.c:1:1: error".into()));
    }
}
