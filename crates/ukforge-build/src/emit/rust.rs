//! Rust source that embeds the bitcode behind `phf` tables.
//!
//! Users' names appear only in string literals, written with `{:?}`, and never as identifiers.

use std::fs;

use toml::{Table as Toml, Value};
use ukforge_engine::Hash;
use ukforge_toc::Feature;

use super::STAMP;
use crate::{
    catalog::{Catalog, Entry, Table},
    error::{Result, cannot},
    family,
    manifest::{Manifest, RustSettings},
    output::Transaction,
    sources::{DEFAULT_FOLDER, Sources},
};

pub(super) fn crates(manifest: &Manifest, catalog: &Catalog, out: &mut Transaction) -> Result<()> {
    let (settings, families) = (&manifest.rust, family_features(catalog));
    let mut features: Toml =
        families.iter().map(|name| (name.clone(), Value::Array(vec![]))).collect();
    features.insert("default".into(), families.clone().into());
    for table in &catalog.archs {
        let arch = table.arch();
        let about = format!("The ukernels for {arch}, as LLVM bitcode");
        let manifest = cargo_toml(settings, arch.name(), &about, Toml::new(), features.clone());
        out.stage(&format!("{arch}/Cargo.toml"), manifest)?;
        let source = crate_header(&about, settings, arch.name(), ARCH_EXAMPLE)
            + &arch_items(table, "", &families);
        out.stage(&format!("{arch}/lib.rs"), source)?;
    }
    registry(manifest, catalog, &families, out)
}

fn family_feature(family: &str) -> String {
    format!("family-{family}")
}

/// Every arch's crate has them all, so that the registry can pass each one on.
fn family_features(catalog: &Catalog) -> Vec<String> {
    family::all(catalog).iter().map(|family| family_feature(family)).collect()
}

/// Copies the sources that need no group's settings, and their headers, into the registry crate.
fn sources_item(manifest: &Manifest, out: &mut Transaction) -> Result<String> {
    let found = Sources::find(manifest, &[])?;
    let headers = found.neighbours(manifest)?.headers;
    let portable = found.files.iter().filter(|(_, group)| group.is_none()).map(|(file, _)| file);
    let mut rows = String::new();
    let headers = headers.iter().filter(|name| name.ends_with(".h") || name.ends_with(".inc"));
    for file in portable.chain(headers) {
        let Some(name) = file.strip_prefix(DEFAULT_FOLDER).and_then(|rest| rest.strip_prefix('/'))
        else {
            continue;
        };
        let (path, copy) = (manifest.root().join(file), format!("sources/{name}"));
        out.stage(&format!("embedded/{copy}"), fs::read(&path).map_err(cannot("read", &path))?)?;
        out.protect([path]);
        rows += &format!("    ({name:?}, include_bytes!({copy:?})),\n");
    }
    Ok(format!(
        "\n/// The names and contents of the sources, to build for other targets on demand.\n\
         pub static SOURCES: &[(&str, &[u8])] = &[\n{rows}];\n"
    ))
}

fn registry(
    manifest: &Manifest,
    catalog: &Catalog,
    families: &[String],
    out: &mut Transaction,
) -> Result<()> {
    let settings = &manifest.rust;
    let archs: Vec<&str> = catalog.archs.iter().map(|table| table.arch().name()).collect();
    // A version that is inherited from a workspace is unknown here.
    let version = settings.package.get("version").map_or(Some(DEFAULT_VERSION), Value::as_str);
    let (mut dependencies, mut features, mut tables) = (Toml::new(), Toml::new(), String::new());
    for &arch in &archs {
        let name = format!("{}-{arch}", settings.prefix);
        let mut dependency = Toml::new();
        dependency.insert("path".into(), format!("../{arch}").into());
        dependency.extend(version.map(|version| ("version".to_owned(), version.into())));
        dependency.insert("optional".into(), true.into());
        dependency.insert("default-features".into(), false.into());
        let bare = format!("arch-{arch}");
        tables +=
            &format!("    #[cfg(feature = {bare:?})]\n    &{}::TOC,\n", name.replace('-', "_"));
        features.insert(arch.into(), vec![bare.clone(), format!("{name}/default")].into());
        features.insert(bare, vec![format!("dep:{name}")].into());
        dependencies.insert(name, dependency.into());
    }
    for family in families {
        let of_archs: Vec<String> =
            dependencies.keys().map(|name| format!("{name}?/{family}")).collect();
        features.insert(family.clone(), of_archs.into());
    }
    features.insert("default".into(), archs.into());

    let about = "The ukernels of every arch whose feature is on; by default, all";
    let header = crate_header(about, settings, "embedded", REGISTRY_EXAMPLE);
    let mut source = header + &toc_item(&tables);
    if settings.embed_sources {
        source += &sources_item(manifest, out)?;
    }
    let manifest = cargo_toml(settings, "embedded", about, dependencies, features);
    out.stage("embedded/Cargo.toml", manifest)?;
    out.stage("embedded/lib.rs", source)
}

pub(super) fn module(catalog: &Catalog, out: &mut Transaction) -> Result<()> {
    let (mut modules, mut tables) = (String::new(), String::new());
    for table in &catalog.archs {
        let arch = table.arch();
        let name = arch.name().replace('-', "_");
        let items = arch_items(table, &format!("{arch}/"), &[]);
        modules += &format!("\n/// The ukernels for {arch}.\npub mod {name} {{\n{items}}}\n");
        tables += &format!("    &{name}::TOC,\n");
    }
    out.stage("toc.rs", format!("// {STAMP}\n\n{}{modules}", toc_item(&tables)))
}

const DEFAULT_VERSION: &str = "0.1.0";

fn cargo_toml(
    settings: &RustSettings,
    suffix: &str,
    description: &str,
    mut dependencies: Toml,
    features: Toml,
) -> String {
    let mut package = Toml::new();
    package.insert("version".into(), DEFAULT_VERSION.into());
    package.insert("description".into(), description.into());
    package.extend(settings.package.clone());
    package.insert("name".into(), format!("{}-{suffix}", settings.prefix).into());
    package.insert("edition".into(), "2024".into());
    dependencies.insert("ukforge-toc".into(), settings.toc_dependency.clone());
    let lib = toml::toml! { path = "lib.rs" test = false };

    let sections = [
        ("package", package),
        ("lib", lib),
        ("dependencies", dependencies),
        ("features", features),
    ];
    let mut text = format!("# {STAMP}\n");
    for (name, section) in sections.into_iter().filter(|(_, section)| !section.is_empty()) {
        text += &format!("\n{}", Toml::from_iter([(name.to_owned(), section.into())]));
    }
    text
}

const ARCH_EXAMPLE: &str = r#"for ukernel in TOC.ukernels() {
    println!("{}: {}", ukernel.name(), ukernel.signature());
    assert!(ukernel.bitcode().starts_with(b"BC"));
}"#;

const REGISTRY_EXAMPLE: &str = r#"for ukernel in TOC.tables().flat_map(|table| table.ukernels()) {
    let found = TOC.lookup(ukernel.target(), ukernel.name());
    assert!(found.is_ok_and(|found| found.bitcode().starts_with(b"BC")));
}"#;

fn crate_header(about: &str, settings: &RustSettings, suffix: &str, example: &str) -> String {
    let name = format!("{}-{suffix}", settings.prefix).replace('-', "_");
    let example = example.replace('\n', "\n//! ");
    format!(
        "// {STAMP}\n\n//! {about}.\n//!\n//! ```\n//! use {name}::TOC;\n//!\n//! {example}\n\
         //! ```\n//!\n//! This crate is only data. It never knows anything but \
         `ukforge-toc`.\n\n#![no_std]\n#![cfg_attr(rustfmt, rustfmt::skip)]\n\n"
    )
}

fn toc_item(tables: &str) -> String {
    format!(
        "/// The table of contents of all archs.\n\
         pub static TOC: ukforge_toc::Toc = ukforge_toc::Toc::embedded(&[\n{tables}]);\n"
    )
}

/// `folder` leads from the Rust file to the bitcode. `families` are the features that choose some.
fn arch_items(table: &Table, folder: &str, families: &[String]) -> String {
    let Table { target, code_object_version, ukernels, .. } = table;
    let mut positions = phf_codegen::Map::new();
    positions.phf_path("generated::phf");
    for (position, entry) in ukernels.iter().enumerate() {
        positions.entry(entry.name.as_str(), position.to_string());
    }
    let positions = positions.build();
    let entry = |entry| family_condition(entry, families) + &ukernel(entry, folder);
    let entries: String = ukernels.iter().map(entry).collect();
    let (toc, condition) =
        arch_toc(&format!("TARGET, {code_object_version:?}, UKERNELS"), families);
    format!(
        "use ukforge_toc::*;

/// The table of contents for {arch}.
pub static TOC: ArchToc = {toc};

const TARGET: Target = Target::generated({name:?}, WaveSize::{wave_size:?}, {sramecc:?}, {xnack:?});

static UKERNELS: &[Ukernel] = &[
{entries}];

{condition}static POSITIONS: generated::phf::Map<&str, u32> = {positions};
",
        arch = target.arch(),
        name = target.arch().name(),
        wave_size = target.wave_size(),
        sramecc = target.feature(Feature::Sramecc),
        xnack = target.feature(Feature::Xnack),
    )
}

fn feature_tests(features: &[String]) -> String {
    features.iter().map(|name| format!("feature = {name:?}")).collect::<Vec<_>>().join(", ")
}

/// With no family chosen, all are in, as `default-features = false` always gave them.
fn family_condition(entry: &Entry, families: &[String]) -> String {
    if families.len() < 2 {
        return String::new();
    }
    let (own, all) = (family_feature(&family::of(entry)), feature_tests(families));
    format!("    #[cfg(any(feature = {own:?}, not(any({all}))))]\n")
}

/// The expression for an arch's table, and the condition under which that uses `POSITIONS`.
fn arch_toc(arguments: &str, families: &[String]) -> (String, String) {
    let whole = format!("ArchToc::generated({arguments}, &POSITIONS)");
    if families.len() < 2 {
        return (whole, String::new());
    }
    let all = feature_tests(families);
    let condition = format!("#[cfg(all({all}))]\n");
    let part =
        format!("#[cfg(not(all({all})))]\n    let toc = ArchToc::generated_part({arguments});");
    (format!("{{\n    {condition}    let toc = {whole};\n    {part}\n    toc\n}}"), condition)
}

fn ukernel(entry: &Entry, folder: &str) -> String {
    let function =
        |name: &str, signature: &str| format!("Function::generated({name:?}, {signature:?})");
    let queries: Vec<String> =
        entry.queries.iter().map(|q| function(&q.name, &q.signature)).collect();
    // Where it can, this keeps to what the first release of `ukforge-toc` has.
    let (constructor, external) = match entry.external.as_slice() {
        [] => ("generated", String::new()),
        names => ("generated_with_external", format!("        {:?},\n", names.join("\0") + "\0")),
    };
    format!(
        "    Ukernel::{constructor}(
        {function},
        const {{ &[{queries}] }},
        TARGET,
        LlvmVersion {{ major: {major}, minor: {minor}, patch: {patch} }},
        generated::hash(b\"{hash}\"),
        &const {{ &generated::Aligned(*include_bytes!({file:?})) }}.0,
{external}    ),
",
        function = function(&entry.name, &entry.signature),
        queries = queries.join(", "),
        major = entry.llvm_version.major,
        minor = entry.llvm_version.minor,
        patch = entry.llvm_version.patch,
        hash = Hash(entry.blake3),
        file = format!("{folder}{}.bc", entry.name),
    )
}
