//! A code object as a loader lays it out in memory.

use std::ops::Range;

use addr2line::gimli::{self, DW_AT_producer, Dwarf, EndianSlice, SectionId};
use object::{
    LittleEndian, Object, ObjectSection, ObjectSymbol, ObjectSymbolTable, RelocationFlags,
    RelocationTarget::Symbol,
    SectionKind, elf,
    read::elf::{ElfFile64, ProgramHeader},
};

use crate::{Buffer, descriptor::Descriptor, memory::IMAGE_BASE};

pub(crate) type Elf<'data> = ElfFile64<'data, LittleEndian>;

/// Zeroed variables take no room in the file, so a small one could ask for any amount.
const MAX_BYTES: u64 = 256 << 20;
/// The linker makes four. Each is copied, so many could take any amount of time.
const MAX_SEGMENTS: usize = 16;
/// Decoded, an instruction takes about a kilobyte.
const MAX_CODE_BYTES: usize = 16 << 20;
const R_AMDGPU_ABS64: u32 = 3;
const R_AMDGPU_RELATIVE64: u32 = 13;

pub(crate) struct Image {
    pub(crate) memory: Buffer,
    pub(crate) writable: Range<usize>,
}

impl Image {
    pub(crate) fn load(file: &Elf<'_>) -> Result<Self, String> {
        let segments = file.elf_program_headers().iter();
        let segments: Vec<_> =
            segments.filter(|header| header.p_type(LittleEndian) == elf::PT_LOAD).collect();
        if segments.len() > MAX_SEGMENTS {
            return Err(format!("it has more than {MAX_SEGMENTS} segments, which is the limit"));
        }
        let range = |header: &elf::ProgramHeader64<LittleEndian>| {
            let start = header.p_vaddr(LittleEndian);
            let size = header.p_memsz(LittleEndian).max(header.p_filesz(LittleEndian));
            start..start.saturating_add(size)
        };
        let size = segments.iter().map(|header| range(header).end).max();
        let size = size.ok_or("it is not linked; link it with `ld.lld -shared`")?;
        if size > MAX_BYTES {
            return Err(format!("it takes {size} bytes of memory, and the limit is {MAX_BYTES}"));
        }
        let mut image = Self { memory: Buffer::zeroed(size as usize), writable: 0..0 };
        for header in segments {
            let Range { start, end } = range(header);
            let bytes = header.data(LittleEndian, file.data()).map_err(|()| "it is cut short")?;
            image.memory.write(start as usize, bytes);
            // The linker puts the writable segments last.
            if header.p_flags(LittleEndian) & elf::PF_W != 0 {
                let start =
                    if image.writable.is_empty() { start as usize } else { image.writable.start };
                image.writable = start..end as usize;
            }
        }
        image.relocate(file)?;
        Ok(image)
    }

    fn relocate(&self, file: &Elf<'_>) -> Result<(), String> {
        let symbols = file.dynamic_symbol_table();
        for (offset, relocation) in file.dynamic_relocations().into_iter().flatten() {
            let target = match (relocation.flags(), relocation.target()) {
                (RelocationFlags::Elf { r_type: R_AMDGPU_RELATIVE64 }, _) => 0,
                (RelocationFlags::Elf { r_type: R_AMDGPU_ABS64 }, Symbol(index)) => {
                    let symbol = symbols.and_then(|table| table.symbol_by_index(index).ok());
                    let symbol = symbol.ok_or("a relocation has no symbol")?;
                    if symbol.is_undefined() {
                        let name = symbol.name().unwrap_or_default();
                        return Err(format!("`{name}` is not defined"));
                    }
                    symbol.address()
                }
                (flags, _) => return Err(format!("a relocation is not simulated: {flags:?}")),
            };
            if offset.saturating_add(8) > self.memory.len() as u64 {
                return Err("a relocation is outside it".into());
            }
            let address = IMAGE_BASE.wrapping_add(target).wrapping_add_signed(relocation.addend());
            self.memory.write(offset as usize, &address.to_le_bytes());
        }
        Ok(())
    }

    pub(crate) fn descriptor(&self, file: &Elf<'_>, kernel: &str) -> Option<Descriptor> {
        let (name, mut bytes) = (format!("{kernel}.kd"), [0; 64]);
        let mut symbols = file.dynamic_symbols().chain(file.symbols());
        let address = symbols.find(|symbol| symbol.name() == Ok(&name))?.address();
        (address.checked_add(bytes.len() as u64)? <= self.memory.len() as u64).then(|| {
            self.memory.read(address as usize, &mut bytes);
            Descriptor::new(address, bytes)
        })
    }
}

/// The machine code, and its address. The linker puts all of it in one section.
pub(crate) fn code<'data>(file: &Elf<'data>) -> Result<(u64, &'data [u8]), String> {
    let section = file.sections().find(|section| section.kind() == SectionKind::Text);
    let section = section.ok_or("it has no code")?;
    let bytes = section.data().map_err(|error| error.to_string())?;
    if bytes.len() > MAX_CODE_BYTES || section.address() > MAX_BYTES {
        return Err(format!("it has more than {MAX_CODE_BYTES} bytes of code, which is the limit"));
    }
    Ok((section.address(), bytes))
}

/// Whether its debug information, which Triton writes by default, names Triton as the producer.
pub(crate) fn is_tritons(file: &Elf<'_>) -> bool {
    let producer = || {
        let dwarf = dwarf(file)?;
        let unit = dwarf.unit(dwarf.units().next().ok()??).ok()?;
        let value = unit.entries().next_dfs().ok()??.1.attr_value(DW_AT_producer).ok()??;
        dwarf.attr_string(&unit, value).ok()
    };
    producer().is_some_and(|name| name.slice() == b"triton")
}

fn dwarf<'a>(file: &Elf<'a>) -> Option<Dwarf<EndianSlice<'a, gimli::LittleEndian>>> {
    let section = |id: SectionId| {
        let data = file.section_by_name(id.name()).and_then(|section| section.data().ok());
        Ok::<_, ()>(EndianSlice::new(data.unwrap_or_default(), gimli::LittleEndian))
    };
    Dwarf::load(section).ok()
}

/// The file and line of the instruction at `address`, if there is debug information.
pub(crate) fn source_line(bytes: &[u8], address: u64) -> Option<(String, u32)> {
    let context = addr2line::Context::from_dwarf(dwarf(&Elf::parse(bytes).ok()?)?).ok()?;
    let mut frames = context.find_frames(address).skip_all_loads().ok()?;
    let mut lines = std::iter::from_fn(|| frames.next().ok()?).filter_map(|frame| {
        let location = frame.location?;
        Some((location.file?.trim_start_matches("./").to_owned(), location.line?))
    });
    // The caller of one of ukforge's thin wrappers says more than the wrapper does.
    let innermost = lines.next()?;
    let is_users = |(file, _): &(String, u32)| !file.contains("ukforge/") || !file.ends_with(".h");
    Some(if is_users(&innermost) { innermost } else { lines.find(is_users).unwrap_or(innermost) })
}
