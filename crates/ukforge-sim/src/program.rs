//! Loads code objects.

use std::fmt;

use ukforge_hsaco::{Bundle, CodeObject, Kernel};
use ukforge_llvm::{Toolchain, Workers, job, machine};
use ukforge_toc::{Arch, Target, WaveSize};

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
    arch: Arch,
    pub(crate) image: Image,
    pub(crate) kernels: Vec<(Kernel, Descriptor)>,
    /// One for each wave size that a kernel has.
    pub(crate) codes: Vec<Code>,
    pub(crate) printf_formats: Vec<String>,
    pub(crate) is_tritons: bool,
    file: Vec<u8>,
}

impl Simulator {
    /// Nothing is started until it is needed.
    pub fn new(toolchain: Toolchain) -> Self {
        Self { workers: Workers::new(toolchain) }
    }

    /// Loads an HSA code object, or an offload bundle that holds just one. An instruction that is
    /// not simulated only fails once it is reached.
    pub fn load(&self, code_object: &[u8]) -> Result<Program, Error> {
        self.load_chosen(code_object, None)
    }

    /// Like [`load`](Self::load), but takes the code object that runs on `target` from a bundle,
    /// and refuses one that does not.
    pub fn load_for(&self, code_object: &[u8], target: Target) -> Result<Program, Error> {
        self.load_chosen(code_object, Some(target))
    }

    fn load_chosen(&self, bytes: &[u8], wanted: Option<Target>) -> Result<Program, Error> {
        if Bundle::is_one(bytes) {
            let bundle = Bundle::open(bytes).map_err(load_error)?;
            return self.load_object(choose(&bundle.code_objects().map_err(load_error)?, wanted)?);
        }
        let program = self.load_object(bytes)?;
        choose(&[(program.target.clone(), bytes)], wanted).map(|_| program)
    }

    fn load_object(&self, code_object: &[u8]) -> Result<Program, Error> {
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
        let CodeObject { target_id, printf_formats, .. } = object;
        Ok(Program {
            target: target_id,
            arch: target.arch(),
            image,
            kernels,
            codes,
            printf_formats,
            is_tritons: image::is_tritons(&file),
            file: code_object.into(),
        })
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
        let mut code = code.to_vec();
        if simulated.family == Family::Gfx1250 {
            respell_scale_prefixes(code.as_chunks_mut().0);
        }
        let lines = self.workers.run(job::Disassemble { machine, code })?.output;
        Ok(Code::new(simulated, start, lines))
    }
}

impl Program {
    /// The arch that it is for, or the generic one.
    pub fn arch(&self) -> Arch {
        self.arch
    }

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

/// The prefix of a scaled WMMA has a third source that nothing reads. LLVM 22 only disassembles it
/// as `v0`, and later compilers, such as Triton's, write a constant there.
fn respell_scale_prefixes(words: &mut [[u8; 4]]) {
    for at in 2..words.len() {
        if let [[_, _, 0x35 | 0x3a, 0xcc], sources, [_, _, 0x33 | 0x88, 0xcc]] =
            &mut words[at - 2..=at]
        {
            *sources = (u32::from_le_bytes(*sources) & !(0x1ff << 18) | 0x100 << 18).to_le_bytes();
        }
    }
}

/// Of code objects with their target ids, the only one, or the best for `wanted`.
fn choose<'a>(offered: &[(String, &'a [u8])], wanted: Option<Target>) -> Result<&'a [u8], Error> {
    let names = || offered.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(", ");
    let Some(wanted) = wanted else {
        return match offered {
            [] => Err(load_error("the offload bundle has nothing for an AMD GPU")),
            [(_, only)] => Ok(only),
            _ => Err(load_error(format!("choose an arch of the offload bundle: {}", names()))),
        };
    };
    let made_for = |arch| {
        let agrees = |own: Target| {
            own.features().all(|(feature, is_on)| wanted.feature(feature) != Some(!is_on))
        };
        offered.iter().find(|(name, _)| {
            name.parse().is_ok_and(|own: Target| Some(own.arch()) == arch && agrees(own))
        })
    };
    let found = made_for(Some(wanted.arch())).or_else(|| made_for(wanted.arch().generic()));
    found
        .map(|(_, bytes)| *bytes)
        .ok_or_else(|| load_error(format!("it has no code for {wanted}, only for {}", names())))
}

fn load_error(cause: impl ToString) -> Error {
    Error::Load(cause.to_string())
}
