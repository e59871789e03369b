//! Launches on the simulator, with arrays as bytes.

use std::{collections::BTreeMap, sync::Arc};

use pyo3::{prelude::*, pybacked::PyBackedBytes};
use ukforge_run::{
    FaultReport, Report,
    timing::{Estimate, product_for, products},
};
use ukforge_sim::{Argument, Buffer, FaultKind, Launch, Toolchain, timing::Product};

use crate::{
    call::interruptibly,
    error::{Failure, Outcome, choose, json},
    toc::target,
};

#[pyclass(frozen, module = "ukforge._native")]
pub(crate) struct Simulator(Arc<ukforge_sim::Simulator>);

#[pyclass(frozen, module = "ukforge._native")]
pub(crate) struct Program(Arc<ukforge_sim::Program>);

/// Memory that one argument points into, or several.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Memory {
    content: PyBackedBytes,
    name: Option<String>,
    misalignment: u8,
    is_writable: bool,
}

#[derive(FromPyObject)]
enum Operand {
    Value(PyBackedBytes),
    /// The place of its memory, and an offset in that.
    Pointer(usize, usize),
}

/// What `ukforge._run` makes of a call's arguments.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Request {
    kernel: Option<String>,
    sources: BTreeMap<String, String>,
    groups: [u32; 3],
    threads: Option<[u32; 3]>,
    dynamic_lds: u32,
    memories: Vec<Memory>,
    operands: Vec<Operand>,
    skip_checks: Vec<String>,
    keep_going: bool,
    instruction_limit: Option<u64>,
}

#[derive(Default, IntoPyObject)]
struct Ran {
    /// As JSON.
    report: String,
    /// A fault, as people read it.
    text: String,
    printed: String,
    /// What each memory now holds, if that has changed.
    contents: Vec<Option<Vec<u8>>>,
    page: String,
    trace: String,
}

#[pymethods]
impl Simulator {
    #[new]
    fn new(python: Python<'_>) -> PyResult<Self> {
        interruptibly(python, || Ok(Self(ukforge_sim::Simulator::new(Toolchain::find()?).into())))
    }

    fn load(
        &self,
        python: Python<'_>,
        code: PyBackedBytes,
        arch: Option<&str>,
    ) -> PyResult<Program> {
        let (simulator, arch) = (Arc::clone(&self.0), arch.map(|it| target(it, None)).transpose()?);
        interruptibly(python, move || {
            let loaded =
                arch.map_or_else(|| simulator.load(&code), |it| simulator.load_for(&code, it));
            Ok(Program(loaded?.into()))
        })
    }
}

#[pymethods]
impl Program {
    fn run(&self, python: Python<'_>, request: Request, checks: bool) -> PyResult<Ran> {
        let program = Arc::clone(&self.0);
        interruptibly(python, move || {
            let (buffers, mut printed) = (request.buffers(), String::new());
            let (kernel, launch) = request.launch(&program, &buffers)?;
            let report = Report::run(launch.print(|text| printed += text), kernel, checks);
            let report = report.map_err(cannot_launch)?;
            let changed = |(buffer, memory): (&Buffer, &Memory)| {
                let is_wanted = memory.is_writable && report.fault.is_none();
                is_wanted.then(|| buffer.to_vec()).filter(|now| now[..] != memory.content[..])
            };
            let contents = buffers.iter().zip(&request.memories).map(changed).collect();
            Ok(Ran { printed, contents, ..Ran::of(&report)? })
        })
    }

    fn estimate(
        &self,
        python: Python<'_>,
        request: Request,
        name: Option<&str>,
        arch: Option<&str>,
    ) -> PyResult<Ran> {
        let unknown = || Failure::Value(format!("product must be one of: {}", products()));
        let named = name.map(|name| Product::named(name).ok_or_else(unknown)).transpose()?;
        let named = named.or_else(|| Product::named(arch?));
        let product = product_for(&self.0, named.as_ref()).map_err(cannot_launch)?;
        let program = Arc::clone(&self.0);
        interruptibly(python, move || {
            let buffers = request.buffers();
            let (kernel, launch) = request.launch(&program, &buffers)?;
            let mut report =
                Report { kernel: kernel.into(), fault: None, summary: None, timing: None };
            let (mut page, mut trace) = Default::default();
            match Estimate::of(launch, &product) {
                Ok(own) => {
                    (page, trace, report.timing) =
                        (own.to_page(kernel, &request.sources), own.to_trace(), Some(own))
                }
                Err(ukforge_sim::Error::Fault(fault)) if fault.kind != FaultKind::Unsupported => {
                    report.fault = Some(FaultReport::from(*fault));
                }
                Err(other) => return Err(other.into()),
            }
            Ok(Ran { page, trace, ..Ran::of(&report)? })
        })
    }

    fn has_timing_model(&self) -> bool {
        product_for(&self.0, None).is_ok()
    }
}

impl Ran {
    fn of(report: &Report) -> Outcome<Self> {
        let text = report.fault.iter().map(|fault| fault.text.as_str()).collect();
        Ok(Self { report: json(report)?, text, ..Self::default() })
    }
}

impl Request {
    fn buffers(&self) -> Vec<Buffer> {
        let copy = |memory: &Memory| {
            let buffer = Buffer::new(&memory.content).misaligned(memory.misalignment);
            let buffer = memory.name.iter().fold(buffer, Buffer::named);
            if memory.is_writable { buffer } else { buffer.read_only() }
        };
        self.memories.iter().map(copy).collect()
    }

    /// With the name of its kernel.
    fn launch<'a>(
        &'a self,
        program: &'a ukforge_sim::Program,
        buffers: &'a [Buffer],
    ) -> Outcome<(&'a str, Launch<'a>)> {
        let kernel = self.kernel.as_deref().map_or_else(|| ukforge_run::only_kernel(program), Ok);
        let kernel = kernel.map_err(cannot_launch)?;
        // Equal bytes share one loaded program, and must not share what a kernel wrote.
        let mut launch = program.launch(kernel).own_globals().groups(self.groups);
        launch = launch.dynamic_lds_bytes(self.dynamic_lds).keep_going(self.keep_going);
        launch = self.threads.into_iter().fold(launch, Launch::threads);
        launch = self.instruction_limit.into_iter().fold(launch, Launch::instruction_limit);
        let kinds: Vec<_> = FaultKind::CHECKS.iter().map(|&kind| (kind.name(), kind)).collect();
        for name in &self.skip_checks {
            launch = launch.skip_check(choose("a check to skip", name, &kinds)?);
        }
        let argument = |operand: &Operand| match *operand {
            Operand::Value(ref bytes) => Argument::bytes(bytes),
            Operand::Pointer(memory, offset) => Argument::pointer(&buffers[memory], offset),
        };
        Ok((kernel, self.operands.iter().map(argument).fold(launch, Launch::arg)))
    }
}

fn cannot_launch(error: ukforge_run::Error) -> Failure {
    let message = match error {
        ukforge_run::Error::SeveralKernels(names) => {
            format!("name a kernel, one of: {}", names.join(", "))
        }
        other => other.to_string(),
    };
    Failure::Raised("LaunchError", message)
}
