//! An arch's table as C99 that is also C++, for platforms that `archive.rs` does not know.

use std::fmt::Write;

use super::Names;
use crate::{
    Emit,
    catalog::{Entry, Table},
    emit::STAMP,
    error::Result,
    family,
    output::Transaction,
};

const NULL: &str = "UKFORGE_ARCHIVE_NULL";
const BYTES_PER_LINE: usize = 24;

/// For [`Emit::Prebuilt`], the source includes its bytes, and otherwise it spells them out.
pub(super) fn text(
    form: Emit,
    names: Names<'_>,
    table: &Table,
    out: &Transaction,
) -> Result<String> {
    let symbol = names.symbol(table.arch());
    let format_version = super::format_version(table);
    let (wave_size, mut entry_rows) = (table.target.wave_size().lanes(), String::new());
    let mut text = format!("/* {STAMP} */\n\n#include \"{symbol}.h\"\n");
    for (index, entry) in table.ukernels.iter().enumerate() {
        let (size, excluder) = (entry.bytes, names.excluder(&family::of(entry)));
        text += &format!("\n#ifndef {excluder}");
        text += &format!(
            "\nstatic const union {{ uint8_t bytes[{size}]; uint64_t aligned; }} bitcode_{index} = {{{{\n"
        );
        match form {
            Emit::Prebuilt => text += &format!("#include \"{}.inc\"\n", entry.file),
            _ => spell_out(&out.read(&entry.file)?, &mut text),
        }
        text += "}};\n";
        let rows = super::query_rows(entry, format_version);
        let queries = if rows.is_empty() { NULL.into() } else { format!("queries_{index}") };
        let row = entry_row(index, entry, wave_size, &queries);
        entry_rows += &format!("#ifndef {excluder}\n{row}#endif\n");
        if !rows.is_empty() {
            text += &format!("static const ukforge_archive_query {queries}[] = {{\n");
            for row in rows {
                let [name, signature] = row.map(|text| text.map_or(NULL.into(), literal));
                text += &format!("  {{{name}, {signature}}},\n");
            }
            text += "};\n";
        }
        text += "#endif\n";
    }

    text += &format!(
        "\n/* The last row is not counted. It is there since C has no empty arrays. */\n\
         static const ukforge_archive_entry entries[] = {{\n{entry_rows}  \
         {{{NULL}, {NULL},\n   {NULL}, 0, {NULL}, 0, 0, 0, 0, 0, {{0}}}}}};\n"
    );
    let version = table.code_object_version.unwrap_or(0);
    let [arch, target, members] = super::table_strings(table).map(|string| literal(&string));
    text += &format!(
        "\nconst ukforge_archive {symbol} = {{\n  \
         {format_version}, {wave_size}, {version}, sizeof entries / sizeof *entries - 1,\n  \
         {arch}, {target}, {members}, sizeof entries > sizeof *entries ? entries : {NULL}}};\n"
    );
    Ok(text)
}

fn entry_row(index: usize, entry: &Entry, wave_size: u32, queries: &str) -> String {
    let (name, signature) = (literal(&entry.name), literal(&entry.signature));
    let (size, count, llvm) = (entry.bytes, entry.queries.len(), entry.llvm_version);
    let hash = entry.blake3.map(|byte| byte.to_string()).join(",");
    format!(
        "  {{{name}, {signature},\n   bitcode_{index}.bytes, {size}, {queries}, {count}, {wave_size}, {}, {}, {},\n   {{{hash}}}}},\n",
        llvm.major, llvm.minor, llvm.patch
    )
}

/// Writes numbers, since some compilers limit the length of a string.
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
