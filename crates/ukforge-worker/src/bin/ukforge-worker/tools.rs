//! Runs clang and lld: resident where possible, spawned otherwise. Both ways get the same command
//! line and the same files, which is why they give the same bytes.

use std::{
    cell::OnceCell,
    env,
    ffi::OsString,
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use ukforge_worker::protocol::{Fault, Source, Start};

use crate::ffi::{Resident, Tool};

pub(crate) struct Tools {
    start: Start,
    shim: File,
    /// Loaded on first use, because jobs on IR alone do not need clang's library.
    resident: OnceCell<Option<Result<Resident, String>>>,
}

impl Tools {
    pub(crate) fn new(start: Start, shim: File) -> Result<Self, Fault> {
        for header in &start.headers {
            write(&start.scratch.join("include").join(&header.name), &header.text)?;
        }
        Ok(Self { start, shim, resident: OnceCell::new() })
    }

    pub(crate) fn scratch(&self) -> &Path {
        &self.start.scratch
    }

    pub(crate) fn resident(&self) -> Option<&Result<Resident, String>> {
        let load = || Some(Resident::load(self.start.libclang_cpp.as_ref()?, &self.shim));
        self.resident.get_or_init(load).as_ref()
    }

    /// Returns the bitcode, and the dependencies in Make's syntax.
    pub(crate) fn compile(&self, source: &Source) -> Result<(Vec<u8>, Vec<u8>), Fault> {
        let scratch = self.scratch();
        let (bitcode, depfile) = (scratch.join("out.bc"), scratch.join("out.d"));
        let mut arguments: Vec<OsString> = source.arguments.iter().map(OsString::from).collect();
        let input = match &source.text {
            Some(text) => {
                let name = source.path.file_name().unwrap_or("source.c".as_ref());
                let path = scratch.join("source").join(name);
                write(&path, text)?;
                arguments.extend(["-iquote".into(), ".".into()]);
                path
            }
            // A name that starts with `-` or `@` must not be read as an option.
            None if source.path.as_os_str().as_encoded_bytes().starts_with(b"-")
                || source.path.as_os_str().as_encoded_bytes().starts_with(b"@") =>
            {
                Path::new(".").join(&source.path)
            }
            None => source.path.clone(),
        };
        for folder in ["include", "source"] {
            let mut mapping = OsString::from("-ffile-prefix-map=");
            mapping.extend([scratch.join(folder).into_os_string(), "/=".into()]);
            arguments.push(mapping);
        }
        arguments.extend(["-isystem".into(), scratch.join("include").into()]);
        arguments.extend(["-emit-llvm", "-c", "-fno-temp-file", "-MD", "-MTout"].map(Into::into));
        arguments.extend(["-MF".into(), (&depfile).into(), "-o".into(), (&bitcode).into()]);
        arguments.push((&input).into());

        enter(&source.directory)?;
        let succeeded = self.run(Tool::Clang, Some(&self.start.clang), &arguments);
        // A ukernel's assembly must not lean on files that its consumers will not have.
        enter(scratch)?;
        if source.text.is_some() {
            take(&input)?;
        }
        let outputs = (take(&bitcode), take(&depfile));
        match (succeeded?, outputs) {
            (false, _) => Err(Fault::DoesNotCompile),
            (true, (Ok(bitcode), depfile)) => Ok((bitcode, depfile.unwrap_or_default())),
            (true, (Err(_), _)) => Err(Fault::InvalidModule {
                message: "clang wrote no bitcode; leave out flags that choose its output".into(),
            }),
        }
    }

    /// Makes a code object of a relocatable one.
    pub(crate) fn link(&self, object: &[u8]) -> Result<Vec<u8>, Fault> {
        let (input, output) =
            (self.scratch().join("kernel.o"), self.scratch().join("kernel.hsaco"));
        write(&input, object)?;
        let mut arguments =
            ["-shared", "--no-undefined", "--threads=1"].map(OsString::from).to_vec();
        arguments.extend([(&input).into(), "-o".into(), (&output).into()]);
        let succeeded = self.run(Tool::Lld, self.start.lld.as_deref(), &arguments);
        take(&input)?;
        if !succeeded? {
            return Err(Fault::Backend { stage: "linking the code object".into() });
        }
        take(&output)
    }

    fn run(
        &self,
        tool: Tool,
        program: Option<&Path>,
        arguments: &[OsString],
    ) -> Result<bool, Fault> {
        let name = program.unwrap_or("ld.lld".as_ref());
        if let Some(Ok(resident)) = self.resident()
            && let Some(succeeded) = resident.run(tool, name, arguments)
        {
            return Ok(succeeded);
        }
        let program = program.ok_or_else(|| Fault::Environment {
            message: "a code object needs ld.lld, and this clang has none".into(),
        })?;
        let status = Command::new(program).args(arguments).stdin(Stdio::null()).status();
        let status = status.map_err(environment("run", program))?;
        match status.code() {
            Some(0) => Ok(true),
            Some(1) => Ok(false),
            _ => Err(Fault::Crashed { how: status.to_string() }),
        }
    }
}

fn enter(directory: &Path) -> Result<(), Fault> {
    env::set_current_dir(directory).map_err(environment("enter", directory))
}

fn write(path: &Path, bytes: &[u8]) -> Result<(), Fault> {
    let created = path.parent().map_or(Ok(()), fs::create_dir_all);
    created.and_then(|()| fs::write(path, bytes)).map_err(environment("write", path))
}

/// Reads a file and removes it, so that no later job can take it for its own.
fn take(path: &PathBuf) -> Result<Vec<u8>, Fault> {
    let bytes = fs::read(path).map_err(environment("read", path))?;
    fs::remove_file(path).map_err(environment("remove", path))?;
    Ok(bytes)
}

fn environment(action: &str, path: &Path) -> impl FnOnce(io::Error) -> Fault {
    move |error| Fault::Environment {
        message: format!("cannot {action} {}: {error}", path.display()),
    }
}
