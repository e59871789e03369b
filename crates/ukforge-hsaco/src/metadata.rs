//! The metadata note of a code object.

use object::{
    LittleEndian, Object, ObjectSymbol, elf,
    read::elf::{ElfFile64, FileHeader, SectionHeader},
};
use serde::Deserialize;
use ukforge_toc::{Target, WaveSize};

use crate::{Bundle, Occupancy, flags};

/// The type of the note that holds the kernels' metadata, as MessagePack.
const NT_AMDGPU_METADATA: u32 = 32;
/// ELF's ABI version 1 is code object version 3.
const ABI_VERSION_OFFSET: u32 = 2;
/// Real metadata nests 5 deep.
const MAX_METADATA_DEPTH: usize = 32;

/// The kernels in a code object.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CodeObject {
    /// The target id, such as `gfx942:xnack-`.
    pub target_id: String,
    /// The code object version.
    pub version: u32,
    /// The entry points.
    pub kernels: Vec<Kernel>,
    /// The formats of a buffered `printf`, each after its id and the sizes of its arguments.
    #[doc(hidden)]
    pub printf_formats: Vec<String>,
}

/// An entry point, and the resources that it takes. It serialises as in `ukforge inspect --json`.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Kernel {
    /// The symbol.
    pub name: String,
    /// Vector registers per lane, accumulation registers included.
    pub vgprs: u32,
    /// Accumulation registers per lane.
    pub agprs: u32,
    /// Scalar registers.
    pub sgprs: u32,
    /// Vector registers that were spilt.
    pub vgpr_spills: u32,
    /// Scalar registers that were spilt.
    pub sgpr_spills: u32,
    /// Scratch memory per lane, less any stack that is sized at run time.
    pub scratch_bytes: u64,
    /// Whether it also needs a stack that is sized at run time.
    #[serde(rename = "dynamic_stack")]
    pub has_dynamic_stack: bool,
    /// LDS per workgroup, less any that is sized at launch.
    pub lds_bytes: u64,
    /// The size of its machine code.
    pub code_bytes: u64,
    /// The lanes in a wave.
    pub wave_size: u32,
    /// The most threads that a workgroup may have.
    pub max_workgroup_size: u32,
    /// How many waves fit on the hardware at once, unless ukforge does not know the arch.
    pub occupancy: Option<Occupancy>,
    /// The only shape that a workgroup may have, if it says.
    #[serde(skip)]
    pub required_workgroup_size: Option<[u32; 3]>,
    /// Its arguments in order, followed by the hidden ones that the runtime fills in.
    #[serde(skip)]
    pub parameters: Vec<Parameter>,
}

/// A place in a kernel's argument segment.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Parameter {
    /// Its name in the source, if that was kept.
    #[serde(rename = ".name")]
    pub name: Option<String>,
    /// Its type in the source, which OpenCL records.
    #[serde(rename = ".type_name")]
    pub type_name: Option<String>,
    /// Such as `global_buffer`, `by_value` or `hidden_block_count_x`.
    #[serde(rename = ".value_kind")]
    pub kind: String,
    /// Where it starts.
    #[serde(rename = ".offset")]
    pub offset: u32,
    /// Its bytes.
    #[serde(rename = ".size")]
    pub size: u32,
}

/// The bytes are not a code object that ukforge can read.
#[derive(Clone, Debug, thiserror::Error)]
#[error("not an AMDGPU code object of version 4 or later: {0}")]
pub struct CodeObjectError(String);

#[derive(Deserialize)]
struct Metadata {
    #[serde(rename = "amdhsa.target")]
    target: Option<String>,
    #[serde(rename = "amdhsa.printf", default)]
    printf_formats: Vec<String>,
    #[serde(rename = "amdhsa.kernels", default)]
    kernels: Vec<KernelMetadata>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct KernelMetadata {
    #[serde(rename = ".name")]
    name: String,
    #[serde(rename = ".vgpr_count")]
    vgprs: u32,
    #[serde(rename = ".agpr_count")]
    agprs: u32,
    #[serde(rename = ".sgpr_count")]
    sgprs: u32,
    #[serde(rename = ".vgpr_spill_count")]
    vgpr_spills: u32,
    #[serde(rename = ".sgpr_spill_count")]
    sgpr_spills: u32,
    #[serde(rename = ".private_segment_fixed_size")]
    scratch_bytes: u64,
    #[serde(rename = ".uses_dynamic_stack")]
    has_dynamic_stack: bool,
    #[serde(rename = ".group_segment_fixed_size")]
    lds_bytes: u64,
    #[serde(rename = ".wavefront_size")]
    wave_size: u32,
    #[serde(rename = ".max_flat_workgroup_size")]
    max_workgroup_size: u32,
    #[serde(rename = ".workgroup_processor_mode")]
    workgroup_processor_mode: Option<u32>,
    #[serde(rename = ".reqd_workgroup_size")]
    required_workgroup_size: Option<[u32; 3]>,
    #[serde(rename = ".args")]
    parameters: Vec<Parameter>,
}

impl CodeObject {
    /// Reads a code object, linked or not.
    pub fn parse(bytes: &[u8]) -> Result<Self, CodeObjectError> {
        if Bundle::is_one(bytes) {
            return Err(invalid(
                "it is an offload bundle; `clang-offload-bundler --unbundle` takes one out",
            ));
        }
        let file = ElfFile64::<LittleEndian>::parse(bytes).map_err(invalid)?;
        if file.elf_header().e_machine(LittleEndian) != elf::EM_AMDGPU {
            return Err(invalid("it is an ELF file for another machine"));
        }
        let mut code_object = Self {
            target_id: String::new(),
            version: u32::from(file.elf_header().e_ident().abi_version) + ABI_VERSION_OFFSET,
            kernels: Vec::new(),
            printf_formats: Vec::new(),
        };
        let notes = metadata_notes(&file).map_err(invalid)?;
        if notes.is_empty() {
            return Err(invalid("it has no metadata note"));
        }
        // Each object that went into the link brings a note of its own.
        for note in notes {
            let mut deserializer = rmp_serde::Deserializer::from_read_ref(note);
            deserializer.set_max_depth(MAX_METADATA_DEPTH);
            let Metadata { target, kernels, printf_formats } =
                Metadata::deserialize(&mut deserializer).map_err(invalid)?;
            code_object.printf_formats.extend(printf_formats);
            code_object.target_id =
                match target {
                    // The first four parts are the triple.
                    Some(target) => target.splitn(5, '-').last().unwrap_or_default().to_owned(),
                    // Assembly that is written by hand often leaves it out.
                    None => flags::target_id(file.elf_header().e_flags(LittleEndian)).ok_or_else(
                        || invalid("neither its metadata nor its ELF header names a known arch"),
                    )?,
                };
            let target = code_object.target_id.parse().ok();
            code_object
                .kernels
                .extend(kernels.into_iter().map(|kernel| Kernel::new(kernel, target, &file)));
        }
        Ok(code_object)
    }
}

fn metadata_notes<'data>(
    file: &ElfFile64<'data, LittleEndian>,
) -> object::Result<Vec<&'data [u8]>> {
    let mut found = Vec::new();
    for section in file.elf_section_table().iter() {
        for note in section.notes(LittleEndian, file.data())?.into_iter().flatten() {
            let note = note?;
            if note.name() == b"AMDGPU" && note.n_type(LittleEndian) == NT_AMDGPU_METADATA {
                found.push(note.desc());
            }
        }
    }
    Ok(found)
}

impl Kernel {
    fn new(
        metadata: KernelMetadata,
        target: Option<Target>,
        file: &ElfFile64<'_, LittleEndian>,
    ) -> Self {
        let mut symbols = file.symbols().chain(file.dynamic_symbols());
        let symbol = symbols.find(|symbol| symbol.name() == Ok(&metadata.name));
        let mut kernel = Self {
            name: metadata.name,
            vgprs: metadata.vgprs,
            agprs: metadata.agprs,
            sgprs: metadata.sgprs,
            vgpr_spills: metadata.vgpr_spills,
            sgpr_spills: metadata.sgpr_spills,
            scratch_bytes: metadata.scratch_bytes,
            has_dynamic_stack: metadata.has_dynamic_stack,
            lds_bytes: metadata.lds_bytes,
            code_bytes: symbol.map_or(0, |symbol| symbol.size()),
            wave_size: metadata.wave_size,
            max_workgroup_size: metadata.max_workgroup_size,
            occupancy: None,
            required_workgroup_size: metadata.required_workgroup_size,
            parameters: metadata.parameters,
        };
        let in_cu_mode = metadata.workgroup_processor_mode == Some(0);
        let target = target.zip(WaveSize::from_lanes(kernel.wave_size));
        let target = target.and_then(|(target, wave_size)| target.with_wave_size(wave_size).ok());
        kernel.occupancy = target.map(|target| Occupancy::of(&kernel, target, in_cu_mode));
        kernel
    }
}

fn invalid(cause: impl ToString) -> CodeObjectError {
    CodeObjectError(cause.to_string())
}
