//! One arch's compilation.
//!
//! Its front end and back end run apart. The IR between them is the back end's key, so an edit that
//! leaves the device's code alone regenerates nothing. That IR also shows why the rest will be slow.

use std::{io::Write, time::Instant};

use tempfile::NamedTempFile;
use ukforge_engine::{
    Hash,
    diagnosis::{Code, before_optimiser, code_of, is_clean, is_much_worse, remedies},
};
use ukforge_hsaco::CodeObject;
use ukforge_llvm::{Installation, ShortNames, Toolchain, Workers, job};

use crate::{
    Cost,
    cached::{Product, Subject},
    cuid,
    job::{Job, Stop, Work},
    plan::Plan,
    step::Step,
};

const FRONT_END: &str = "the front end";
const BACK_END: &str = "the back end";

/// What the user's own front end makes of a source, for one arch.
#[derive(Debug)]
pub struct DeviceIr {
    pub source: String,
    /// Such as `gfx90a:xnack-`.
    pub target_id: String,
    pub bitcode: Vec<u8>,
    /// Those of the command's flags that still have work to do.
    pub flags: Vec<String>,
    /// One with a libLLVM that can read it: if possible, the front end's own.
    pub toolchain: Option<Toolchain>,
    pub log: String,
    pub cost: Cost,
}

/// A front end's product, and a hash of it that no edit to the host's code changes.
struct Ir {
    product: Product,
    digest: Hash,
}

impl Job<'_> {
    /// Gives what `step` would write and print.
    pub(crate) fn compile_for_device(&mut self, step: &Step) -> Result<Product, Stop> {
        let own = for_cache(step, cuid::of(step));
        let mut subject = self.subject(&own, "device code")?;
        let wrapper = self.wrapper;
        let policy = wrapper.remedy.then_some((wrapper.timeout, wrapper.max_memory));
        subject.key.inputs.push(("the budget for remedies".into(), format!("{policy:?}")));
        let mut product = self.cached(&subject, |job| match wrapper.remedy {
            true => job.with_remedies(&own, &subject),
            false => job.generate(&own, &subject, None),
        })?;
        if let Some(id) = cuid::of(step).filter(|_| cuid::is_only_a_name(step)) {
            cuid::rename(&mut product.output, id);
        }
        Ok(product)
    }

    /// Runs only the front end, and finds what its IR shows.
    pub(crate) fn diagnose(&mut self, step: &Step) -> Result<(), Stop> {
        let step = for_cache(step, cuid::of(step));
        self.has_missed = true;
        let subject = self.subject(&step, "IR")?;
        self.front_end(&step, &subject).map(drop)
    }

    pub(crate) fn lower(&mut self, step: &Step) -> Result<DeviceIr, Stop> {
        let front_end = for_cache(step, cuid::of(step)).front_end();
        let subject = self.subject(&front_end, "IR")?;
        let product =
            self.cached(&subject, |job| job.make(&front_end, &subject, FRONT_END, false))?;
        let level = step.arguments.iter().rfind(|word| word.starts_with("-O"));
        let mut flags = vec![level.map_or("-O0".into(), String::clone)];
        flags.extend(step.values("-mllvm").map(|option| format!("-mllvm={option}")));
        flags.extend(step.has("+wavefrontsize64").then(|| "-mwavefrontsize64".into()));
        Ok(DeviceIr {
            source: step.source().unwrap_or_default().into(),
            target_id: step.target_id(),
            bitcode: product.output,
            flags,
            toolchain: reader(step),
            log: String::from_utf8_lossy(&product.log).into_owned(),
            cost: self.work.cost,
        })
    }

    /// `ir` is what the front end gave, if it has run.
    fn generate(
        &mut self,
        step: &Step,
        subject: &Subject,
        ir: Option<&Ir>,
    ) -> Result<Product, Stop> {
        let mut is_whole_for_warnings = self.expects_back_end_warnings;
        if step.is_divisible() && !is_whole_for_warnings {
            let fresh = ir.is_none().then(|| self.front_end(step, subject)).transpose()?;
            match ir.or(fresh.as_ref()).map(|ir| self.back_end(step, ir)) {
                // Only with the source at hand does clang say where a back end's warning belongs.
                Some(Err(Stop::Complained | Stop::Errors { .. })) | None => {
                    is_whole_for_warnings = true
                }
                Some(result) => return result,
            }
        }
        self.has_generated = true;
        let product = self.make(step, subject, "the compiler", false)?;
        self.work.has_back_end_warnings = is_whole_for_warnings && !product.log.is_empty();
        Ok(product)
    }

    fn front_end(&mut self, step: &Step, subject: &Subject) -> Result<Ir, Stop> {
        let before = self.work.cost.cpu_seconds;
        let product = self.make(&step.front_end(), subject, FRONT_END, false)?;
        self.work.front_end_seconds += self.work.cost.cpu_seconds - before;
        // With no LLVM to read it, there is no diagnosis, and inline assembly costs some hits.
        let (start, job) = (Instant::now(), job::Examine { bitcode: product.output.clone() });
        let examined = reader(step).and_then(|own| Workers::new(own.spawned()).run(job).ok());
        let seconds = start.elapsed().as_secs_f64();
        self.work.cost.add(Cost { cpu_seconds: seconds, wall_seconds: seconds, peak_bytes: 0 });
        let mut digest = Hash::of(&product.output);
        if let Some(job::Examined { functions, without_offsets }) = examined.map(|done| done.output)
        {
            digest = without_offsets.map_or(digest, Hash::of);
            self.names = ShortNames::new(functions.iter().map(|function| &*function.name));
            self.work.findings = before_optimiser(&functions, &self.names);
            self.tell_cause();
        }
        Ok(Ir { product, digest })
    }

    fn back_end(&mut self, step: &Step, ir: &Ir) -> Result<Product, Stop> {
        // In the key, the digest stands in the place of the file.
        let subject =
            self.subject(&step.back_end(ir.digest.to_string().as_ref()), "device code from IR")?;
        let mut before = std::mem::take(&mut self.work);
        // A message about the back end names the cause.
        self.work.findings = before.findings.clone();
        let product = self.cached(&subject, |job| {
            let mut bitcode = NamedTempFile::new_in(job.scratch)?;
            bitcode.write_all(&ir.product.output)?;
            job.has_generated = true;
            job.make(&step.back_end(bitcode.path()), &subject, BACK_END, true)
        });
        before.cost.add(self.work.cost);
        self.work = before;
        let Product { output, files, .. } = product?;
        let Product { log, files: earlier, .. } = &ir.product;
        Ok(Product {
            output,
            log: log.clone(),
            dependencies: None,
            files: [earlier.clone(), files].concat(),
        })
    }

    /// What the IR shows is cured at once, and anything else once the budget has run out.
    fn with_remedies(&mut self, step: &Step, subject: &Subject) -> Result<Product, Stop> {
        let ir = self.front_end(step, subject)?;
        let (findings, mut failure) = (self.work.findings.clone(), None);
        if findings.is_empty() {
            match self.generate(step, subject, Some(&ir)) {
                Err(stop @ Stop::OverBudget(_)) => failure = Some(stop),
                other => return other,
            }
        }
        let mut best: Option<(Product, Vec<String>)> = None;
        for flags in remedies(&findings, &step.arguments, true) {
            // Only the back end reads LLVM's own options.
            let reusable = Some(&ir).filter(|_| flags[0] == "-mllvm");
            match self.try_remedy(step, &flags, reusable) {
                Ok(product)
                    if best.as_ref().is_none_or(|(old, _)| {
                        is_much_worse(code_in(&old.output), code_in(&product.output))
                    }) =>
                {
                    best = Some((product, flags));
                }
                Ok(_) | Err(Stop::Unusual(_) | Stop::Errors { .. }) => {}
                Err(stop @ Stop::OverBudget(_)) => failure = failure.or(Some(stop)),
                Err(other) => return Err(other),
            }
            if best.as_ref().is_some_and(|(product, _)| is_clean(code_in(&product.output))) {
                break;
            }
        }
        self.work = Work { findings, ..self.work.clone() };
        let Some((mut product, flags)) = best else {
            return failure.map_or_else(|| self.generate(step, subject, Some(&ir)), Err);
        };
        self.work.remedy = Some(flags);
        product.files.extend(ir.product.files);
        Ok(product)
    }

    /// The driver is asked again, so that the result is what the user gets by adding the flags.
    fn try_remedy(
        &mut self,
        step: &Step,
        flags: &[String],
        ir: Option<&Ir>,
    ) -> Result<Product, Stop> {
        let mut invocation = self.invocation.clone();
        invocation.arguments.extend_from_slice(flags);
        let plan = Plan::of(&invocation, self.scratch).map_err(Stop::Unusual)?;
        let arch = plan.archs.iter().find(|arch| arch.compile.target_id() == step.target_id());
        let arch = arch.ok_or_else(|| Stop::Unusual("a remedy changes the archs".into()))?;
        let own = for_cache(&arch.compile, cuid::of(step));
        self.budget = self.wrapper.budget();
        let subject = self.subject(&own, "device code")?;
        self.generate(&own, &subject, ir)
    }
}

/// `step` less what changes with the other archs and with the names of outputs. The host's step
/// writes the dependency file last.
fn for_cache(step: &Step, id: Option<&str>) -> Step {
    let mut step = step.clone().without("-dependency-file -MT");
    step.arguments.retain(|flag| flag != "-sys-header-deps" && flag != "-MP");
    let id = if cuid::is_only_a_name(&step) { Some(cuid::PLACEHOLDER) } else { id };
    id.into_iter().for_each(|id| cuid::set(&mut step, id));
    step
}

fn reader(step: &Step) -> Option<Toolchain> {
    let can_read = |own: &Toolchain| Installation::of(own).has_library();
    let own = Toolchain::named(&step.program).ok().filter(can_read);
    own.or_else(|| Toolchain::find().ok().filter(can_read))
}

/// There is none in bitcode.
pub(crate) fn code_in(object: &[u8]) -> Option<Code> {
    code_of(&CodeObject::parse(object).ok()?.kernels)
}
