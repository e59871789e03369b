//! Loads code objects.

use std::fmt;

use ukforge_hsaco::{CodeObject, Kernel};
use ukforge_llvm::{Toolchain, Workers, job, machine};
use ukforge_toc::{Target, WaveSize};

use crate::{
    Error, Location,
    code::{Code, Slot},
    descriptor::Descriptor,
    image::{self, Elf, Image},
    isa::{Family, Machine},
};

/// Loads code objects, with a toolchain's disassembler. Keep one for many, since the first starts LLVM.
#[derive(Debug)]
pub struct Simulator {
    workers: Workers,
}

/// A loaded code object. As on a GPU, its global variables keep their values between launches.
pub struct Program {
    pub(crate) target: String,
    pub(crate) image: Image,
    pub(crate) kernels: Vec<(Kernel, Descriptor)>,
    /// One for each wave size that a kernel has.
    pub(crate) codes: Vec<Code>,
    file: Vec<u8>,
}

impl Simulator {
    /// Nothing is started until it is needed.
    pub fn new(toolchain: Toolchain) -> Self {
        Self { workers: Workers::new(toolchain) }
    }

    /// Loads an HSA code object. An instruction that is not simulated only fails once it is reached.
    pub fn load(&self, code_object: &[u8]) -> Result<Program, Error> {
        let object = CodeObject::parse(code_object)?;
        let target: Target = object.target_id.parse().map_err(load_error)?;

        let file = Elf::parse(code_object).map_err(load_error)?;
        let image = Image::load(&file).map_err(Error::Load)?;
        let (mut kernels, mut codes) = (Vec::new(), Vec::<Code>::new());
        for kernel in object.kernels {
            let missing = || load_error(format!("`{}` has no descriptor", kernel.name));
            let descriptor = image.descriptor(&file, &kernel.name).ok_or_else(missing)?;
            let size = if descriptor.lanes() == 32 { WaveSize::Wave32 } else { WaveSize::Wave64 };
            let target = target.with_wave_size(size).map_err(load_error)?;
            let machine = Machine::new(target)
                .ok_or_else(|| load_error(format!("{target} is not simulated")))?;
            if !codes.iter().any(|code| code.machine == machine) {
                codes.push(self.disassemble(&file, target, machine)?);
            }
            kernels.push((kernel, descriptor));
        }
        Ok(Program { target: object.target_id, image, kernels, codes, file: code_object.into() })
    }

    fn disassemble(
        &self,
        file: &Elf<'_>,
        target: Target,
        simulated: Machine,
    ) -> Result<Code, Error> {
        let mut machine = machine(target);
        if simulated.family >= Family::Gfx11 {
            // The hardware can address halves of registers, whether or not this LLVM would emit that.
            machine.features.push("+real-true16".into());
        }
        let (start, code) = image::code(file).map_err(Error::Load)?;
        let lines = self.workers.run(job::Disassemble { machine, code: code.into() })?.output;
        Ok(Code::new(simulated, start, lines))
    }
}

impl Program {
    /// The names of its kernels.
    pub fn kernels(&self) -> impl Iterator<Item = &str> {
        self.kernels.iter().map(|(kernel, _)| kernel.name.as_str())
    }

    pub(crate) fn locate(&self, slot: &Slot) -> Location {
        let source = self.source_line(slot).cloned();
        Location { address: slot.address, instruction: slot.text.clone(), source }
    }

    pub(crate) fn source_line<'a>(&self, slot: &'a Slot) -> Option<&'a (String, u32)> {
        slot.source.get_or_init(|| image::source_line(&self.file, slot.address)).as_ref()
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Program").field("target", &self.target).finish_non_exhaustive()
    }
}

fn load_error(cause: impl ToString) -> Error {
    Error::Load(cause.to_string())
}
