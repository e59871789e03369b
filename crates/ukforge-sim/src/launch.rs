//! Describes a launch, and checks it.

use std::{fmt, num::NonZero, thread};

use ukforge_hsaco::Kernel;
use ukforge_llvm::Interrupt;
use ukforge_toc::{Arch, nearest};

use crate::{
    Argument, Buffer, Error, FaultKind, Program, Statistics,
    arguments::{self, Grid},
    descriptor::Descriptor,
    memory::Memory,
    schedule::{Printer, Schedule},
    timing::{Product, Sample},
    trace::{Step, Tracer},
    workgroup::Dispatch,
};

const MAX_THREADS: u64 = 1024;
const MAX_SCRATCH_BYTES: u64 = 256 << 10;
/// What each lane gets for recursion, indirect calls and `alloca`.
const DYNAMIC_STACK_BYTES: u64 = 16 << 10;
const DEFAULT_INSTRUCTION_LIMIT: u64 = 50_000_000;

/// A kernel, its grid and its arguments. [`Program::launch`] makes one, and [`run`](Self::run) runs it.
#[must_use]
pub struct Launch<'a> {
    program: &'a Program,
    kernel: String,
    groups: [u32; 3],
    threads: Option<[u32; 3]>,
    dynamic_lds_bytes: u32,
    arguments: Vec<Argument<'a>>,
    has_checks: bool,
    skipped: Vec<FaultKind>,
    keeps_going: bool,
    instruction_limit: u64,
    has_own_globals: bool,
    jobs: Option<NonZero<usize>>,
    tracer: Option<Box<Tracer<'a>>>,
    printer: Option<Box<Printer<'a>>>,
}

impl Program {
    /// Begins to describe a launch of `kernel`: one workgroup of one wave, with every check on.
    pub fn launch(&self, kernel: &str) -> Launch<'_> {
        Launch {
            program: self,
            kernel: kernel.into(),
            groups: [1; 3],
            threads: None,
            dynamic_lds_bytes: 0,
            arguments: Vec::new(),
            has_checks: true,
            skipped: Vec::new(),
            keeps_going: false,
            instruction_limit: DEFAULT_INSTRUCTION_LIMIT,
            has_own_globals: false,
            jobs: None,
            tracer: None,
            printer: None,
        }
    }
}

impl<'a> Launch<'a> {
    /// The workgroups in each dimension.
    pub fn groups(self, groups: [u32; 3]) -> Self {
        Self { groups, ..self }
    }

    /// The threads of a workgroup in each dimension. The default is what the kernel requires, what
    /// Triton compiled it for, or one wave.
    pub fn threads(self, threads: [u32; 3]) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// LDS beyond what the kernel declares, as for HIP's `extern __shared__`.
    pub fn dynamic_lds_bytes(self, bytes: u32) -> Self {
        Self { dynamic_lds_bytes: bytes, ..self }
    }

    /// Adds the next argument.
    pub fn arg(mut self, argument: impl Into<Argument<'a>>) -> Self {
        self.arguments.push(argument.into());
        self
    }

    /// Whether to look for uninitialised values, races, missing waits and hazards, and to count
    /// bank conflicts. The other faults are always reported.
    pub fn checks(self, has_checks: bool) -> Self {
        Self { has_checks, ..self }
    }

    /// Passes over one of [`FaultKind::CHECKS`]. An access that is out of bounds then reads zero
    /// and writes nothing. A fault after which a wave cannot go on is reported all the same.
    pub fn skip_check(mut self, kind: FaultKind) -> Self {
        self.skipped.push(kind);
        self
    }

    /// Whether to go on after a fault, where that is possible. The launch still fails with the
    /// first, and has each distinct other one in [`Fault::later`](crate::Fault::later).
    pub fn keep_going(self, keeps_going: bool) -> Self {
        Self { keeps_going, ..self }
    }

    /// The instructions after which a workgroup counts as a runaway. The default is 50 million.
    pub fn instruction_limit(self, instruction_limit: u64) -> Self {
        Self { instruction_limit, ..self }
    }

    /// Gives the launch a copy of the program's global variables, so that no other sees its writes.
    pub fn own_globals(self) -> Self {
        Self { has_own_globals: true, ..self }
    }

    /// The most workgroups that run at once. The default is one for each core.
    pub fn jobs(self, jobs: NonZero<usize>) -> Self {
        Self { jobs: Some(jobs), ..self }
    }

    /// Calls `tracer` after each instruction. Workgroups then run one after another.
    pub fn trace(self, tracer: impl FnMut(&Step<'_>) + 'a) -> Self {
        Self { tracer: Some(Box::new(tracer)), ..self }
    }

    /// Calls `printer` with what each workgroup gave `printf`, in the order of the grid, once the
    /// launch has ended or been stopped. Without one, the text is dropped.
    pub fn print(self, printer: impl FnMut(&str) + 'a) -> Self {
        Self { printer: Some(Box::new(printer)), ..self }
    }

    /// Runs the grid to its end, or to its first fault.
    pub fn run(mut self) -> Result<Statistics, Error> {
        let jobs =
            self.jobs.or_else(|| thread::available_parallelism().ok()).map_or(1, usize::from);
        let (tracer, printer) = (self.tracer.take(), self.printer.take());
        let schedule = Schedule { jobs, has_checks: self.has_checks, tracer, printer };
        self.dispatch(|dispatch, memory| {
            let counts = schedule.run(dispatch, memory).map_err(Error::Fault)?;
            match dispatch.interrupt.is_set() {
                true => Err(dispatch.interrupted()),
                false => Ok(counts.summarise(dispatch.code)),
            }
        })
    }

    /// Runs a few workgroups, from which the time of them all on `product` can be estimated. It has
    /// no checks, trace or printing, and its own globals. It may leave the buffers partly written.
    pub fn sample(self, product: &Product) -> Result<Sample, Error> {
        self.own_globals().dispatch(|dispatch, memory| Sample::take(dispatch, memory, product))
    }

    fn dispatch<T>(
        self,
        work: impl FnOnce(&Dispatch<'_>, &Memory<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let program = self.program;
        let refuse = |cause| Error::Launch { kernel: self.kernel.clone(), cause };
        let (kernel, descriptor) = self.find_kernel().map_err(refuse)?;
        let code = program.codes.iter().find(|code| code.machine.lanes == descriptor.lanes());
        let code = code.ok_or_else(|| refuse("it has no code".into()))?;
        let entry = code.find(crate::memory::IMAGE_BASE.wrapping_add(descriptor.entry()));
        let entry =
            entry.ok_or_else(|| refuse("its descriptor points at no instruction".into()))?;
        let grid = self.grid(kernel, descriptor).map_err(refuse)?;
        let (lds_bytes, scratch_bytes) =
            local_sizes(kernel, descriptor, &grid, code.machine.arch).map_err(refuse)?;

        let copy = self.has_own_globals.then(|| Buffer::new(&program.image.memory.to_vec::<u8>()));
        let image = copy.as_ref().unwrap_or(&program.image.memory);
        let mut memory = Memory::new(image, program.image.writable.clone());
        let argument_bytes =
            arguments::segment(kernel, &self.arguments, &grid, &mut memory).map_err(refuse)?;
        let (segment, packet) =
            (Buffer::new(&argument_bytes).read_only(), grid.packet(scratch_bytes, lds_bytes));
        let dispatch = Dispatch {
            program,
            kernel,
            descriptor,
            code,
            entry,
            grid,
            arguments: memory.map(&segment, "the arguments".into()),
            argument_bytes,
            packet: memory.map(&packet, "the dispatch packet".into()),
            allocation: descriptor.allocation(code.machine),
            lds_bytes: lds_bytes as usize,
            scratch_bytes: scratch_bytes as usize,
            skipped: self.skipped,
            keeps_going: self.keeps_going,
            instruction_limit: self.instruction_limit,
            interrupt: Interrupt::current(),
        };
        work(&dispatch, &memory)
    }

    fn find_kernel(&self) -> Result<&'a (Kernel, Descriptor), String> {
        let program = self.program;
        program.kernels.iter().find(|(kernel, _)| kernel.name == self.kernel).ok_or_else(|| {
            let names: Vec<&str> = program.kernels().collect();
            match nearest(&self.kernel, program.kernels()) {
                Some(name) => format!("there is no such kernel; did you mean `{name}`?"),
                None => format!("there is no such kernel, only: {}", names.join(", ")),
            }
        })
    }

    fn grid(&self, kernel: &Kernel, descriptor: &Descriptor) -> Result<Grid, String> {
        let one_wave = [(descriptor.lanes() as u32).min(kernel.max_workgroup_size), 1, 1];
        // Triton writes code for one size, but records it only as the largest.
        let of_triton = || self.program.is_tritons.then_some([kernel.max_workgroup_size, 1, 1]);
        let threads = self.threads.or(kernel.required_workgroup_size).or_else(of_triton);
        let threads = threads.unwrap_or(one_wave);
        let limit = MAX_THREADS.min(kernel.max_workgroup_size.into());
        let fits = |axis: usize| self.groups[axis].checked_mul(threads[axis]).is_some();
        if let Some([x, y, z]) =
            kernel.required_workgroup_size.filter(|required| *required != threads)
        {
            Err(format!("it requires workgroups of {x},{y},{z} threads"))
        } else if !(1..=limit).contains(&volume(threads)) {
            Err(format!("a workgroup has {} threads, and may have 1 to {limit}", volume(threads)))
        } else if !(0..3).all(fits) || self.groups[1].max(self.groups[2]) > u16::MAX.into() {
            Err("a grid has under 2^32 threads in each dimension, and under 2^16 workgroups in y and z".into())
        } else {
            Ok(Grid { groups: self.groups, threads, dynamic_lds_bytes: self.dynamic_lds_bytes })
        }
    }
}

impl fmt::Debug for Launch<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Launch").field("kernel", &self.kernel).finish_non_exhaustive()
    }
}

fn volume(shape: [u32; 3]) -> u64 {
    shape.into_iter().fold(1, |volume, side| volume.saturating_mul(side.into()))
}

/// The bytes of LDS for a workgroup, and of scratch for a lane.
fn local_sizes(
    kernel: &Kernel,
    descriptor: &Descriptor,
    grid: &Grid,
    arch: Arch,
) -> Result<(u32, u32), String> {
    let max_lds = arch.hardware().lds_bytes;
    let lds = u64::from(descriptor.lds_bytes()) + u64::from(grid.dynamic_lds_bytes);
    let stack = if kernel.has_dynamic_stack { DYNAMIC_STACK_BYTES } else { 0 };
    let scratch = u64::from(descriptor.scratch_bytes()).next_multiple_of(4) + stack;
    if lds > max_lds.into() {
        Err(format!("it needs {lds} bytes of LDS, and {arch} has {max_lds}"))
    } else if scratch > MAX_SCRATCH_BYTES {
        Err(format!(
            "each lane needs {scratch} bytes of scratch, and the limit is {MAX_SCRATCH_BYTES}"
        ))
    } else if !descriptor.mode().rounds_to_nearest() {
        Err("only rounding to nearest is simulated".into())
    } else {
        Ok((lds as u32, scratch as u32))
    }
}
