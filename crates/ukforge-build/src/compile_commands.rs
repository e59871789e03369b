//! A compilation database, so that an editor sees each source as the build does.

use std::{
    fs,
    io::{self, Write},
    path::{self, Path},
};

use serde_json::{Value, json};
use ukforge_engine::Cache;
use ukforge_llvm::{device_headers, job::Language, ukernel_arguments, with_headers_in};

use crate::{
    Build,
    error::{Error, Result, cannot},
    workload::{Unit, Workload},
};

const DATABASE: &str = "compile_commands.json";
const HEADERS: &str = ".ukforge-include";

impl Build {
    /// Writes `compile_commands.json` into `folder`, with an entry for each source and arch, and
    /// the built-in headers into `.ukforge-include` beside it. It compiles nothing, and refuses to
    /// replace a database that another tool wrote.
    pub fn write_compile_commands(&self, folder: impl AsRef<Path>) -> Result<()> {
        let work = Workload::new(self, &Cache::off(), |_| {})?;
        let folder = folder.as_ref();
        let folder = path::absolute(Path::new(".").join(folder)).map_err(cannot("find", folder))?;
        let (database, headers) = (folder.join(DATABASE), folder.join(HEADERS));
        if fs::read(&database).is_ok_and(|old| is_foreign(&old)) {
            return Err(Error::ForeignFile { path: database });
        }
        let write = |path: &Path, bytes: &[u8]| update(path, bytes).map_err(cannot("write", path));
        for header in device_headers() {
            write(&headers.join(header.name), &header.text)?;
        }
        write(&headers.join(".gitignore"), b"*\n")?;
        let units = work.units.iter().filter(|unit| is_for_an_editor(unit));
        let entries: Value = units.map(|unit| entry(&work, unit, &headers)).collect();
        write(&database, format!("{entries:#}\n").as_bytes())
    }
}

fn is_for_an_editor(unit: &Unit) -> bool {
    !matches!(unit.setup.settings.recipe.language, Language::Ir | Language::Assembly)
}

fn entry(work: &Workload, unit: &Unit, headers: &Path) -> Value {
    let text = |path: &Path| path.to_string_lossy().into_owned();
    let mut arguments = vec![text(work.engines[unit.setup.engine].toolchain().clang())];
    let settings = &unit.setup.settings;
    let own = ukernel_arguments(settings.recipe.language, settings.target);
    arguments.extend(with_headers_in(own, headers));
    arguments.extend_from_slice(&settings.flags);
    // An absolute path cannot be taken for a flag.
    let file = text(&work.root.join(&unit.file));
    arguments.extend(["-isystem", &text(headers), "-emit-llvm", "-c", &file].map(String::from));
    json!({ "arguments": arguments, "directory": text(&work.root), "file": file })
}

fn is_foreign(database: &[u8]) -> bool {
    let is_own = |entry: &Value| entry["arguments"].to_string().contains(HEADERS);
    !serde_json::from_slice::<Vec<Value>>(database).is_ok_and(|all| all.iter().all(is_own))
}

/// An editor parses again whenever a file is touched, and may read it at any moment.
fn update(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if fs::read(path).is_ok_and(|old| old == bytes) {
        return Ok(());
    }
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    // Unlike a plain temporary file, this one has the usual permissions.
    let mut partial =
        tempfile::Builder::new().make_in(folder, |name| fs::File::create_new(name))?;
    partial.write_all(bytes)?;
    crate::output::replace(partial.path(), path)
}
