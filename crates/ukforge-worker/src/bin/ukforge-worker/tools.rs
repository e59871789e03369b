//! Runs clang and lld: resident where possible, spawned otherwise. Both ways get the same command
//! line and the same files, which is why they give the same bytes.

use std::{
    cell::OnceCell,
    env,
    ffi::OsString,
    fs::{self, File},
    io,
    os::fd::AsRawFd,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use ukforge_worker::protocol::{
    BUILT_IN_FOLDER, Fault, IN_MEMORY_FOLDER, SOURCE_FOLDER, Source, Start, with_folder,
};

use crate::{
    depfile,
    ffi::{Resident, Tool},
    inputs::InputRecorder,
};

pub(crate) struct Tools {
    start: Start,
    /// The library that logs accesses to files, which a spawned tool has to load too.
    preload: File,
    pub(crate) recorder: InputRecorder,
    /// Loaded on first use, because jobs on IR alone do not need clang's library.
    resident: OnceCell<Option<Result<Resident, String>>>,
}

impl Tools {
    pub(crate) fn new(start: Start, preload: File) -> Result<Self, Fault> {
        let scratch = &start.scratch;
        enter(scratch)?;
        for header in &start.headers {
            write(&scratch.join("include").join(&header.name), &header.text)?;
        }
        let recorder = InputRecorder::open(scratch).map_err(environment("read", scratch))?;
        Ok(Self { start, preload, recorder, resident: OnceCell::new() })
    }

    pub(crate) fn scratch(&self) -> &Path {
        &self.start.scratch
    }

    pub(crate) fn resident(&self) -> Option<&Result<Resident, String>> {
        let Start { libclang_cpp, shim, .. } = &self.start;
        let load = || Some(Resident::load(libclang_cpp.as_ref()?, shim.as_ref()?));
        self.resident.get_or_init(load).as_ref()
    }

    /// Gives bitcode.
    pub(crate) fn compile(&self, source: &Source) -> Result<Vec<u8>, Fault> {
        self.run_clang(source, &["-emit-llvm", "-c"])
    }

    /// Gives the output that the flags in `form` ask for.
    pub(crate) fn run_clang(&self, source: &Source, form: &[&str]) -> Result<Vec<u8>, Fault> {
        let [output, depfile, in_memory] =
            ["out", "out.d", SOURCE_FOLDER].map(|n| self.scratch().join(n));
        let input = match source.path.as_os_str().as_encoded_bytes() {
            _ if source.text.is_some() => in_memory.join(&source.path),
            // This must not be read as an option.
            [b'-' | b'@', ..] => Path::new(".").join(&source.path),
            _ => source.path.clone(),
        };
        let mut arguments = self.clang_arguments(source, &depfile);
        arguments.extend(form.iter().map(OsString::from));
        arguments.extend(["-o".into(), (&output).into(), (&input).into()]);

        let texts = source.headers.iter().map(|header| (&header.name, &header.text));
        let mut texts = texts.chain(source.text.iter().map(|text| (&source.path, text)));
        let written = texts.try_for_each(|(name, text)| write(&in_memory.join(name), text));
        let run = || {
            let succeeded = self.run(Tool::Clang, Some(&self.start.clang), &arguments);
            let listed = || depfile::parse(&fs::read(&depfile).unwrap_or_default());
            self.recorder.collect_from_clang(source, &input, listed);
            succeeded
        };
        let succeeded = written.and_then(|()| self.in_directory(&source.directory, run)?);
        // No later job may find this one's headers.
        if in_memory.exists() {
            fs::remove_dir_all(&in_memory).map_err(environment("remove", &in_memory))?;
        }
        let (output, _) = (take(&output), fs::remove_file(&depfile));
        if !succeeded? {
            return Err(Fault::DoesNotCompile);
        }
        let message = "clang wrote no bitcode; leave out flags that choose its output".into();
        output.map_err(|_| Fault::InvalidModule { message })
    }

    /// All but those for input and output.
    fn clang_arguments(&self, source: &Source, depfile: &Path) -> Vec<OsString> {
        let (built_in, in_memory) =
            (self.scratch().join("include"), self.scratch().join(SOURCE_FOLDER));
        let mut arguments = Vec::<OsString>::new();
        if !source.headers.is_empty() {
            arguments.extend(["-I".into(), (&in_memory).into()]);
        }
        arguments.extend(source.arguments.iter().map(|argument| {
            (with_folder(argument, BUILT_IN_FOLDER, &built_in))
                .or_else(|| with_folder(argument, IN_MEMORY_FOLDER, &in_memory))
                .unwrap_or_else(|| argument.into())
        }));
        for folder in [&built_in, &in_memory, &self.start.resources] {
            let parts = ["-ffile-prefix-map=".as_ref(), folder.as_os_str(), "/=".as_ref()];
            arguments.push(parts.into_iter().collect());
        }
        arguments.extend(["-isystem".into(), built_in.into()]);
        // Clang 22 ignores `-MD` for HIP's device code.
        let list_files = ["-MT", "out", "-sys-header-deps", "-dependency-file"].map(OsString::from);
        let list_files = list_files.into_iter().chain([depfile.into()]);
        arguments.extend(list_files.flat_map(|argument| ["-Xclang".into(), argument]));
        arguments.extend(["-fno-temp-file", "-fno-crash-diagnostics"].map(OsString::from));
        arguments
    }

    /// Runs `action` in the job's `directory`. The rest of the time the worker is in its own folder,
    /// so that a ukernel's assembly cannot lean on files that its consumers will not have.
    pub(crate) fn in_directory<T>(
        &self,
        directory: &Path,
        action: impl FnOnce() -> T,
    ) -> Result<T, Fault> {
        self.recorder.collect(self.scratch());
        enter(directory)?;
        let result = action();
        self.recorder.collect(directory);
        enter(self.scratch()).map(|()| result)
    }

    /// Reads a file as clang would, which makes it one of the job's inputs.
    pub(crate) fn read_source(&self, source: &Source) -> Result<Vec<u8>, Fault> {
        let read = || fs::read(&source.path).map_err(environment("read", &source.path));
        source.text.clone().map_or_else(|| self.in_directory(&source.directory, read)?, Ok)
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
        // A wrapper may close the descriptors that it inherits, so this names the worker's own.
        let own = fs::canonicalize("/proc/self").map_err(environment("read", "/proc".as_ref()))?;
        command.env("LD_PRELOAD", own.join(format!("fd/{}", self.preload.as_raw_fd())));
        if matches!(tool, Tool::Lld) {
            // It reads only the job's own objects.
            command.env_remove("LD_PRELOAD");
        }
        let wrapped = self.start.wrapped.as_deref().and_then(Path::file_name);
        command.envs(wrapped.map(|name| ("UKFORGE_WRAPPED_CLANG", name)));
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
fn take(path: &Path) -> Result<Vec<u8>, Fault> {
    let bytes = fs::read(path).map_err(environment("read", path))?;
    fs::remove_file(path).map_err(environment("remove", path))?;
    Ok(bytes)
}

fn environment(action: &str, path: &Path) -> impl FnOnce(io::Error) -> Fault {
    move |error| Fault::Environment {
        message: format!("cannot {action} {}: {error}", path.display()),
    }
}
