//! Runs clang and lld: resident where possible, spawned otherwise. Both ways get the same command
//! line and the same files, which is why they give the same bytes.

use std::{
    cell::OnceCell,
    env,
    ffi::{OsStr, OsString},
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::SystemTime,
};

use ukforge_worker::protocol::{Compiled, Fault, Inputs, Source, Start};

use crate::{
    ffi::{Resident, Tool},
    inputs,
};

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

    pub(crate) fn compile(&self, source: &Source) -> Result<Compiled, Fault> {
        let (bitcode, inputs) = self.run_clang(source, &["-emit-llvm", "-c"])?;
        Ok(Compiled { bitcode, inputs })
    }

    /// Gives the output that the flags in `form` ask for, and the files that decided it.
    pub(crate) fn run_clang(
        &self,
        source: &Source,
        form: &[&str],
    ) -> Result<(Vec<u8>, Inputs), Fault> {
        let scratch = self.scratch();
        let (output, depfile, in_memory) =
            (scratch.join("out"), scratch.join("out.d"), scratch.join("source"));
        let arguments = self.clang_arguments(source, form, &output, &depfile);
        let texts = source.headers.iter().map(|header| (&header.name, &header.text));
        let mut texts = texts.chain(source.text.iter().map(|text| (&source.path, text)));
        let written = texts.try_for_each(|(name, text)| write(&in_memory.join(name), text));
        // Loading takes long enough for files that were just saved to be told from later changes.
        self.resident();
        let started = SystemTime::now();
        let run = || self.run(Tool::Clang, Some(&self.start.clang), &arguments);
        let succeeded = written.and_then(|()| self.in_directory(&source.directory, run)?);
        // No later job may find this one's headers.
        if in_memory.exists() {
            fs::remove_dir_all(&in_memory).map_err(environment("remove", &in_memory))?;
        }
        let (output, depfile) = (take(&output), take(&depfile));
        if !succeeded? {
            return Err(Fault::DoesNotCompile);
        }
        let message = "clang wrote no bitcode; leave out flags that choose its output".into();
        let output = output.map_err(|_| Fault::InvalidModule { message })?;
        let listed = match depfile {
            Ok(depfile) => inputs::parse_depfile(&depfile),
            // Only the preprocessor lists files.
            Err(_) if form.contains(&"-xassembler") => vec![source.path.clone()],
            Err(_) => Vec::new(),
        };
        Ok((output, inputs::collect(source, listed, scratch, &self.start.resources, started)))
    }

    fn clang_arguments(
        &self,
        source: &Source,
        form: &[&str],
        output: &Path,
        depfile: &Path,
    ) -> Vec<OsString> {
        let (built_in, in_memory) = (self.scratch().join("include"), self.scratch().join("source"));
        let mut arguments = Vec::<OsString>::new();
        if !source.headers.is_empty() {
            arguments.extend(["-I".into(), (&in_memory).into()]);
        }
        arguments.extend(source.arguments.iter().map(OsString::from));
        for folder in [&built_in, &in_memory, &self.start.resources] {
            arguments.push(
                ["-ffile-prefix-map=".as_ref(), folder.as_os_str(), "/=".as_ref()]
                    .into_iter()
                    .collect(),
            );
        }
        arguments.extend(["-isystem".into(), built_in.into()]);
        // Not `-MD`, which clang 22 ignores for HIP's device code.
        let list_files = [
            "-dependency-file".as_ref(),
            depfile.as_os_str(),
            "-MT".as_ref(),
            "out".as_ref(),
            "-sys-header-deps".as_ref(),
        ];
        arguments.extend(
            list_files.into_iter().flat_map(|argument: &OsStr| ["-Xclang".into(), argument.into()]),
        );
        arguments.extend(form.iter().map(OsString::from));
        arguments.extend([
            "-fno-temp-file".into(),
            "-fno-crash-diagnostics".into(),
            "-o".into(),
            output.into(),
        ]);
        arguments.push(match source.path.as_os_str().as_encoded_bytes() {
            _ if source.text.is_some() => in_memory.join(&source.path).into(),
            // This must not be read as an option.
            [b'-' | b'@', ..] => Path::new(".").join(&source.path).into(),
            _ => (&source.path).into(),
        });
        arguments
    }

    /// The rest of the time the worker is in its own folder, so that a ukernel's assembly cannot
    /// lean on files that its consumers will not have.
    pub(crate) fn in_directory<T>(
        &self,
        directory: &Path,
        action: impl FnOnce() -> T,
    ) -> Result<T, Fault> {
        enter(directory)?;
        let result = action();
        enter(self.scratch()).map(|()| result)
    }

    /// Makes a code object of relocatable ones.
    pub(crate) fn link(&self, objects: &[Vec<u8>]) -> Result<Vec<u8>, Fault> {
        let path = |index| self.scratch().join(format!("kernel{index}.o"));
        let inputs: Vec<PathBuf> = (0..objects.len()).map(path).collect();
        let output = self.scratch().join("kernel.hsaco");
        inputs.iter().zip(objects).try_for_each(|(input, object)| write(input, object))?;
        let mut arguments =
            ["-shared", "--no-undefined", "--threads=1"].map(OsString::from).to_vec();
        arguments.extend(inputs.iter().map(OsString::from));
        arguments.extend(["-o".into(), (&output).into()]);
        let succeeded = self.run(Tool::Lld, self.start.lld.as_deref(), &arguments);
        inputs.iter().try_for_each(|input| take(input).map(drop))?;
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
        let mut command = Command::new(program);
        // Clang's `main` reads these, and would write more into the log than a resident one.
        for (name, _) in env::vars_os() {
            if ["CC_PRINT_", "CC_LOG_"].iter().any(|kind| name.to_string_lossy().starts_with(kind))
            {
                command.env_remove(name);
            }
        }
        let status = command.args(arguments).stdin(Stdio::null()).status();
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

pub(crate) fn write(path: &Path, bytes: &[u8]) -> Result<(), Fault> {
    let created = path.parent().map_or(Ok(()), fs::create_dir_all);
    created.and_then(|()| fs::write(path, bytes)).map_err(environment("write", path))
}

/// Reads a file and removes it, so that no later job can take it for its own.
fn take(path: &PathBuf) -> Result<Vec<u8>, Fault> {
    let bytes = fs::read(path).map_err(environment("read", path))?;
    fs::remove_file(path).map_err(environment("remove", path))?;
    Ok(bytes)
}

pub(crate) fn environment(action: &str, path: &Path) -> impl FnOnce(io::Error) -> Fault {
    move |error| Fault::Environment {
        message: format!("cannot {action} {}: {error}", path.display()),
    }
}
