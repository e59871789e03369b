//! An arch's table as C99 that is also C++, for platforms that `archive.rs` does not know.

use std::fmt::Write;

use super::{FORMAT_VERSION, Names, Sink};
use crate::{
    catalog::{Entry, Table},
    emit::STAMP,
    error::Result,
};

const BYTES_PER_LINE: usize = 24;

/// Where the source gets its bytes.
#[derive(Clone, Copy)]
pub(crate) enum Bitcode {
    SpeltOut,
    /// From `<arch>/<function>.bc.inc`, a list of numbers that the build system makes.
    Included,
}

pub(super) fn text(
    names: Names<'_>,
    table: &Table,
    bitcode: Bitcode,
    sink: &Sink<'_>,
) -> Result<String> {
    let symbol = names.symbol(table.arch());
    let mut text = format!("/* {STAMP} */\n\n#include \"{symbol}.h\"\n");
    for (index, entry) in table.ukernels.iter().enumerate() {
        let size = entry.bytes;
        text += &format!(
            "\nstatic const union {{ uint8_t bytes[{size}]; uint64_t aligned; }} bitcode_{index} = {{{{\n"
        );
        match bitcode {
            Bitcode::SpeltOut => spell_out(&sink.bitcode(entry)?, &mut text),
            Bitcode::Included => text += &format!("#include \"{}.inc\"\n", entry.file),
        }
        text += "}};\n";
        if !entry.queries.is_empty() {
            text += &format!("static const ukforge_archive_query queries_{index}[] = {{\n");
            for query in &entry.queries {
                text +=
                    &format!("  {{{}, {}}},\n", literal(&query.name), literal(&query.signature));
            }
            text += "};\n";
        }
    }

    let wave_size = table.target.wave_size().lanes();
    // C has no empty arrays.
    let entries = if table.ukernels.is_empty() { "UKFORGE_ARCHIVE_NULL" } else { "entries" };
    if !table.ukernels.is_empty() {
        let rows: String = table
            .ukernels
            .iter()
            .enumerate()
            .map(|(index, entry)| row(index, entry, wave_size))
            .collect();
        text += &format!("\nstatic const ukforge_archive_entry entries[] = {{\n{rows}}};\n");
    }
    let (version, count) = (table.code_object_version.unwrap_or(0), table.ukernels.len());
    let [arch, target, members] = super::table_strings(table).map(|string| literal(&string));
    text += &format!(
        "\nconst ukforge_archive {symbol} = {{\n  \
         {FORMAT_VERSION}, {wave_size}, {version}, {count}, {arch}, {target}, {members}, {entries}}};\n"
    );
    Ok(text)
}

fn row(index: usize, entry: &Entry, wave_size: u32) -> String {
    let (name, signature) = (literal(&entry.name), literal(&entry.signature));
    let (size, count, llvm) = (entry.bytes, entry.queries.len(), entry.llvm_version);
    let queries =
        if count == 0 { "UKFORGE_ARCHIVE_NULL".into() } else { format!("queries_{index}") };
    let hash = entry.blake3.0.map(|byte| byte.to_string()).join(",");
    format!(
        "  {{{name}, {signature},\n   bitcode_{index}.bytes, {size}, {queries}, {count}, {wave_size}, {}, {}, {},\n   {{{hash}}}}},\n",
        llvm.major, llvm.minor, llvm.patch
    )
}

/// Numbers, since some compilers limit the length of a string.
fn spell_out(bytes: &[u8], text: &mut String) {
    for line in bytes.chunks(BYTES_PER_LINE) {
        for byte in line {
            // Writing to a string cannot fail.
            let _ = write!(text, "{byte},");
        }
        text.push('\n');
    }
}

/// A string literal in plain ASCII. Octal escapes end by themselves, which hexadecimal ones do not.
fn literal(text: &str) -> String {
    let escape = |byte: u8| match byte {
        b'"' | b'\\' | b'?' | ..b' ' | 0x7f.. => format!("\\{byte:03o}"),
        _ => char::from(byte).to_string(),
    };
    format!("\"{}\"", text.bytes().map(escape).collect::<String>())
}
