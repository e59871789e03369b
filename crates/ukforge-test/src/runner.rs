//! Runs the cases of one kernel, on the simulator and through the reference.

use std::{num::NonZero, path::PathBuf};

use ukforge_compiler::Compiler;
use ukforge_run::timing::Estimate;
use ukforge_sim::{
    self as sim, Buffer, Fault, FaultKind, Launch, Program, Simulator, timing::Product,
};

use crate::{
    Saved, Store, Suite,
    cases::{Case, Job, Shape},
    compare::{self, Mismatch},
    data::{self, Random},
    declaration::Role,
    host::{Answer, Reference},
    kernel, save,
};

/// What the cases of one kernel print beyond this is left out.
const MAX_PRINTED_BYTES: usize = 1 << 20;

/// Runs the jobs of the archs that share a toolchain, with one build of the ukernels.
pub(crate) struct Runner<'a> {
    pub(crate) suite: &'a Suite,
    pub(crate) compiler: Compiler,
    pub(crate) simulator: Simulator,
    /// Whether this build knows source lines, and is only for explaining a failure.
    pub(crate) with_lines: bool,
}

/// A reference's program, or why it could not be built.
pub(crate) type BuiltReference = Result<PathBuf, String>;

/// What some cases of one kernel gave.
#[derive(Default)]
pub(crate) struct Run {
    /// How many passed, and why the next did not.
    pub(crate) passed: usize,
    pub(crate) stop: Option<Stop>,
    pub(crate) saved: Option<Saved>,
    pub(crate) printed: String,
    /// Each output for which zeros would have passed, by its index, with the first such case.
    pub(crate) loose: Vec<(usize, usize)>,
}

/// Why a case did not pass.
pub(crate) enum Stop {
    Mismatch(String, Option<Store>),
    Fault(Box<Fault>),
    /// The reference, the kernel or the simulator is at fault, and not the ukernel.
    Broken(String),
}

/// One case, with what the reference made of it.
struct Trial<'a> {
    job: &'a Job<'a>,
    case: &'a Case<'a>,
    program: &'a Program,
    answer: Answer,
}

impl Stop {
    /// Whether both are the same sort of failure.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Fault(own), Self::Fault(other)) => own.kind == other.kind,
            (own, other) => matches!((own, other), (Self::Mismatch(..), Self::Mismatch(..))),
        }
    }
}

impl Runner<'_> {
    pub(crate) fn run(&self, job: &Job<'_>, cases: &[Case<'_>], reference: &BuiltReference) -> Run {
        let mut run = Run::default();
        run.stop = self.run_cases(job, cases, reference, &mut run).err();
        run
    }

    /// The reference only supplies the inputs.
    pub(crate) fn estimate(
        &self,
        job: &Job<'_>,
        case: &Case<'_>,
        reference: &BuiltReference,
        product: &Product,
    ) -> Result<Estimate, Stop> {
        let (mut reference, _, program) = self.prepare(job, reference)?;
        let trial =
            Trial { job, case, program: &program, answer: self.ask(job, case, &mut reference)? };
        let buffers = trial.buffers();
        Estimate::of(self.launch(&trial, &buffers), product).map_err(stop)
    }

    /// Starts the reference, and gives the kernel as bytes and loaded.
    fn prepare(
        &self,
        job: &Job<'_>,
        reference: &BuiltReference,
    ) -> Result<(Reference, Vec<u8>, Program), Stop> {
        let seconds = self.suite.reference_seconds.get();
        let reference =
            Reference::start(reference.as_ref().map_err(broken)?, seconds).map_err(broken)?;
        let code_object = kernel::compile(job, &self.compiler, self.with_lines).map_err(broken)?;
        let program = self.simulator.load(&code_object).map_err(broken)?;
        Ok((reference, code_object, program))
    }

    fn run_cases(
        &self,
        job: &Job<'_>,
        cases: &[Case<'_>],
        reference: &BuiltReference,
        run: &mut Run,
    ) -> Result<(), Stop> {
        let (mut reference, code_object, program) = self.prepare(job, reference)?;
        for case in cases {
            let trial = Trial {
                job,
                case,
                program: &program,
                answer: self.ask(job, case, &mut reference)?,
            };
            if let Err(stop) = self.run_case(&trial, run) {
                let save = |root: &PathBuf| {
                    save::case(self.suite, root, (job, case), &code_object, &trial.answer)
                };
                run.saved = self.suite.save.as_ref().map(save);
                return Err(stop);
            }
            run.passed += 1;
        }
        Ok(())
    }

    fn ask(
        &self,
        job: &Job<'_>,
        case: &Case<'_>,
        reference: &mut Reference,
    ) -> Result<Answer, Stop> {
        let mut random = Random::for_case(self.suite.seed, &job.name_of(case));
        let shaped = job.variant.arguments.iter().zip(&case.shapes);
        let initial =
            shaped.map(|(argument, shape)| data::initial(argument, shape, &mut random)).collect();
        let parameters = case.parameters.iter().map(|(_, value)| *value);
        reference.answer(random.next(), parameters, initial).map_err(|cause| {
            broken(format!("the reference {} {cause}", job.declaration.reference.display()))
        })
    }

    fn run_case(&self, trial: &Trial<'_>, run: &mut Run) -> Result<(), Stop> {
        let buffers = trial.buffers();
        let print = |text: &str| match MAX_PRINTED_BYTES.checked_sub(run.printed.len()) {
            Some(room) if text.len() < room => run.printed += text,
            Some(room) => {
                run.printed
                    .extend(text.char_indices().take_while(|it| it.0 <= room).map(|it| it.1));
                run.printed += "\n[the rest is left out; choose a case with `--case`]\n";
            }
            None => {}
        };
        self.launch(trial, &buffers).print(print).run().map_err(stop)?;
        let outputs = trial.job.variant.arguments.iter().enumerate().filter(|(_, it)| it.is_output);
        for (index, argument) in outputs {
            let (before, expected) = (&trial.answer.before[index], &trial.answer.after[index]);
            let Shape { count, tolerance, .. } = trial.case.shapes[index];
            let actual = data::unpack(argument, buffers[index].to_vec(), count);
            if let Some(mismatch) = compare::mismatch(argument, tolerance, &actual, expected) {
                return Err(self.explain(trial, index, mismatch));
            }
            if run.loose.iter().all(|known| known.0 != index)
                && compare::would_pass_zeros(argument.element, tolerance, before, expected)
            {
                run.loose.push((index, run.passed));
            }
        }
        Ok(())
    }

    fn launch<'a>(&self, trial: &Trial<'a>, buffers: &'a [Buffer]) -> Launch<'a> {
        let Trial { job, case, program, answer } = trial;
        // One thread runs the launch, since the other cores are busy with other kernels.
        let mut launch = program.launch(kernel::name(job)).jobs(NonZero::<usize>::MIN);
        launch = launch.groups([case.groups, 1, 1]).threads([case.threads, 1, 1]);
        launch = case.instruction_limit.into_iter().fold(launch, Launch::instruction_limit);
        launch = self.suite.skipped.iter().copied().fold(launch, Launch::skip_check);
        for ((argument, buffer), bytes) in
            job.variant.arguments.iter().zip(buffers).zip(&answer.before)
        {
            launch = match argument.role {
                Role::Scalar(_) => launch.arg(sim::Argument::bytes(bytes)),
                _ => launch.arg(buffer),
            };
        }
        launch.keep_going(self.suite.keeps_going)
    }

    /// Runs the case again, to see who was the last to store the wrong element of this argument.
    fn explain(
        &self,
        trial: &Trial<'_>,
        argument: usize,
        Mismatch { offset, message }: Mismatch,
    ) -> Stop {
        if !self.with_lines {
            return Stop::Mismatch(message, None);
        }
        let (buffers, mut last) = (trial.buffers(), None);
        let launch = self.launch(trial, &buffers).checks(false).trace(|step| {
            if let Some(lane) = step.lane_that_stored(&buffers[argument], offset) {
                last = Some((step.group, step.wave, lane, step.location()));
            }
        });
        match launch.run().map(|_| last) {
            Ok(Some((group @ [x, y, z], wave, lane, at))) => {
                let who = format!("workgroup {x},{y},{z}, wave {wave}, lane {lane}");
                let message = format!("{message}\n  stored by {who}\n  at     {at}");
                Stop::Mismatch(message, Some(Store { group, wave, lane, at: at.into() }))
            }
            Ok(None) => Stop::Mismatch(message + "\n  no instruction stored to that element", None),
            Err(_) => Stop::Mismatch(message, None),
        }
    }
}

impl Trial<'_> {
    /// One for each argument, as the reference found it.
    fn buffers(&self) -> Vec<Buffer> {
        let shaped = self.job.variant.arguments.iter().zip(&self.case.shapes);
        let buffers = shaped.zip(&self.answer.before).map(|((argument, shape), values)| {
            let buffer = Buffer::new(&data::pack(argument, values));
            let buffer = buffer.named(&argument.name).misaligned(shape.misalignment);
            if argument.is_output { buffer } else { buffer.read_only() }
        });
        buffers.collect()
    }
}

fn stop(error: sim::Error) -> Stop {
    match error {
        sim::Error::Fault(fault) if fault.kind != FaultKind::Unsupported => Stop::Fault(fault),
        other => broken(other),
    }
}

fn broken(cause: impl ToString) -> Stop {
    Stop::Broken(cause.to_string())
}
