//! Compiling, profiling and inspecting.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc, time::Duration};

use pyo3::{prelude::*, pybacked::PyBackedBytes};
use ukforge_compiler::{CacheStatus, Emit, HipHeaders, Input, Options, Output, Toolchain};
use ukforge_profile::{Gate, Goal, KernelSources, Profiler};

use crate::{
    call::{interruptibly, without_llvm},
    error::{Failure, Outcome, choose, json},
    toc::{Toc, target},
};

/// A file, or a text with its name and language.
#[derive(FromPyObject)]
enum Source {
    Text(PathBuf, String, PyBackedBytes),
    File(PathBuf),
}

/// What `ukforge._compile` makes of a call's arguments.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Request {
    sources: Vec<Source>,
    arch: String,
    wave_size: Option<u32>,
    flags: Vec<String>,
    headers: BTreeMap<PathBuf, String>,
    name_expressions: Vec<String>,
    emit: String,
    hip: String,
    timeout: Option<f64>,
    max_memory: Option<u64>,
}

/// The fields of `ukforge.Code`.
#[derive(IntoPyObject)]
struct Compiled {
    bytes: Vec<u8>,
    log: String,
    ukernels: Vec<String>,
    lowered_names: BTreeMap<String, String>,
    cache: &'static str,
}

impl Source {
    fn is_ir(&self) -> bool {
        match self {
            Self::Text(_, language, _) => language.eq_ignore_ascii_case("ir"),
            Self::File(path) => path.extension().is_some_and(|own| {
                own.eq_ignore_ascii_case("ll") || own.eq_ignore_ascii_case("bc")
            }),
        }
    }
}

impl Request {
    fn inputs(&self) -> Outcome<Vec<Input>> {
        type Constructor = fn(PathBuf, Vec<u8>) -> Input;
        let languages: [(_, Constructor); 3] =
            [("c", Input::c), ("hip", Input::hip), ("ir", Input::ir)];
        let open = |(place, source): (usize, &Source)| {
            let mut input = match source {
                Source::File(path) => Input::file(path)?,
                Source::Text(name, language, text) => {
                    choose("language", language, &languages)?(name.clone(), text.to_vec())
                }
            };
            for (name, text) in self.headers.iter().filter(|_| !source.is_ir()) {
                input = input.header(name, text.as_str());
            }
            let expressions = self.name_expressions.iter().filter(|_| place == 0);
            Ok(expressions.fold(input, Input::name_expression))
        };
        self.sources.iter().enumerate().map(open).collect()
    }

    fn options(&self) -> Outcome<Options> {
        use HipHeaders::{Builtin, Hiprtc, Rocm};
        let forms =
            [("hsaco", Emit::CodeObject), ("bitcode", Emit::Bitcode), ("asm", Emit::Assembly)];
        let headers =
            [("builtin", Builtin), ("hiprtc", Hiprtc), ("rocm", Rocm), ("none", HipHeaders::None)];
        let mut options = Options::new(target(&self.arch, self.wave_size)?)
            .flags(&self.flags)
            .emit(choose("emit", &self.emit, &forms)?)
            .hip(choose("hip", &self.hip, &headers)?);
        if let Some(seconds) = self.timeout {
            let seconds = Some(seconds).filter(|&seconds| seconds > 0.0);
            let seconds = seconds.ok_or(Failure::value("timeout must be above 0"))?;
            options =
                options.timeout(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX));
        }
        Ok(self.max_memory.into_iter().fold(options, Options::max_memory))
    }
}

/// Its workers stay alive between calls.
#[pyclass(frozen, module = "ukforge._native")]
pub(crate) struct Compiler {
    compiler: Arc<ukforge_compiler::Compiler>,
    toolchain: Toolchain,
    tocs: Vec<ukforge_toc::Toc>,
}

#[pymethods]
impl Compiler {
    #[new]
    fn new(python: Python<'_>, tocs: Vec<Py<Toc>>) -> PyResult<Self> {
        let tocs: Vec<_> = tocs.iter().map(|own| own.get().toc.clone()).collect();
        interruptibly(python, move || {
            let toolchain = Toolchain::find()?;
            let compiler = ukforge_compiler::Compiler::new(toolchain.clone(), tocs.clone()).into();
            Ok(Self { compiler, toolchain, tocs })
        })
    }

    fn link(&self, python: Python<'_>, request: Request) -> PyResult<Compiled> {
        let compiler = Arc::clone(&self.compiler);
        let link = move || Ok(compiler.link(&request.inputs()?, &request.options()?)?);
        // A thread would cost as much as a hit does.
        let Output { bytes, log, ukernels, lowered_names, cache, .. } =
            without_llvm(python, &link).map_or_else(|| interruptibly(python, link), Ok)?;
        let cache = match cache {
            CacheStatus::Hit => "hit",
            CacheStatus::Off => "off",
            _ => "miss",
        };
        let lowered_names = lowered_names.into_iter().collect();
        Ok(Compiled { bytes, log, ukernels, lowered_names, cache })
    }

    fn profile(&self, python: Python<'_>, request: Request, goal: &str) -> PyResult<String> {
        let goals =
            [("measure", Goal::Measure), ("diagnose", Goal::Diagnose), ("tune", Goal::Tune)];
        let (goal, gate) =
            (choose("goal", goal, &goals)?, Gate { percent: 0.0, floor_seconds: 0.0 });
        let (toolchain, tocs) = (self.toolchain.clone(), self.tocs.clone());
        interruptibly(python, move || {
            let names = request
                .sources
                .iter()
                .map(|(Source::Text(name, ..) | Source::File(name))| name.to_string_lossy());
            let kernel = KernelSources {
                name: names.collect::<Vec<_>>().join(", "),
                target: target(&request.arch, request.wave_size)?,
                inputs: request.inputs()?,
                options: request.options()?,
                tocs,
                front_end: None,
            };
            json(&Profiler { goal, baseline: None, gate }.kernels(&[kernel], &toolchain, |_| {})?)
        })
    }

    fn evaluate(
        &self,
        python: Python<'_>,
        arch: &str,
        wave_size: u32,
        query: String,
        arguments: Vec<i64>,
    ) -> PyResult<i64> {
        let (compiler, target) = (Arc::clone(&self.compiler), target(arch, Some(wave_size))?);
        interruptibly(python, move || Ok(compiler.evaluate(target, &query, &arguments)?))
    }
}

#[pyfunction]
pub(crate) fn inspect(python: Python<'_>, name: PathBuf, code: PyBackedBytes) -> PyResult<String> {
    interruptibly(python, move || json(&ukforge_tools::inspect::inspect(&name, &code)?))
}
