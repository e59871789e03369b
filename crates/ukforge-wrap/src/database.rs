//! Reads a `compile_commands.json`.

use std::{
    fs,
    path::{self, Path, PathBuf},
};

use serde::Deserialize;

use crate::{Error, Invocation};

/// The largest projects have a tenth of this.
const MAX_BYTES: u64 = 1 << 30;
/// These come before the compiler, and would be asked for a plan in vain.
const LAUNCHERS: [&str; 2] = ["ccache", "sccache"];

#[derive(Deserialize)]
struct Entry {
    directory: PathBuf,
    arguments: Option<Vec<String>>,
    command: Option<String>,
}

/// Its commands, in order.
pub fn read_compile_commands(path: &Path) -> Result<Vec<Invocation>, Error> {
    let path = if path.is_dir() { path.join("compile_commands.json") } else { path.into() };
    let read = || -> Result<_, Box<dyn std::error::Error>> {
        if path.metadata()?.len() > MAX_BYTES {
            return Err("it has over 1 GiB".into());
        }
        let entries: Vec<Entry> =
            serde_json::from_str(fs::read_to_string(&path)?.trim_start_matches('\u{feff}'))?;
        let folder = path::absolute(&path)?.with_file_name("");
        let invocation = |(Entry { directory, arguments, command }, number): (_, usize)| {
            let words = arguments.or_else(|| shlex::split(&command?)).unwrap_or_default();
            let is_launcher =
                |word: &String| LAUNCHERS.iter().any(|name| Path::new(word).ends_with(name));
            let mut words = words.into_iter().skip_while(is_launcher);
            let program = words.next().ok_or(format!("entry {number} has no whole command"))?;
            Ok(Invocation {
                program,
                arguments: words.collect(),
                directory: folder.join(directory),
            })
        };
        entries.into_iter().zip(1..).map(invocation).collect()
    };
    read().map_err(|problem| Error::Database {
        path: path.display().to_string(),
        problem: problem.to_string(),
    })
}
