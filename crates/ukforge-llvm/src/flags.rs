//! Clang's flags, parsed. Whatever ukforge knows about a flag is in the table here.

use FlagKind as Kind;

/// What a flag does, as far as ukforge cares.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FlagKind {
    /// `-D` or `-U`.
    Macro,
    /// A folder in which headers or `#embed` data are looked for.
    SearchFolder,
    /// A header that comes before the source.
    ForcedInclude,
    /// `-O`.
    OptLevel,
    /// One of LLVM's own options.
    Llvm,
    /// The version of the code object.
    CodeObjectVersion,
    /// The size up to which a function is inlined repeatedly.
    InlineLimit,
    /// The root of a ROCm installation.
    RocmRoot,
    /// The folder of ROCm's device libraries.
    DeviceLibraries,
    /// An arch, as hipcc and hipRTC take it.
    Arch,
    /// `-mwavefrontsize64`.
    Wave64,
    /// Asks for remarks about passes.
    Remarks,
    /// Asks for another kind of output than code.
    OtherOutput,
    /// Asks for a dependency file.
    Depfile,
    /// Loads code or modules, whose effects no record of files shows.
    Plugin,
    /// Hides other flags, or puts the time or the working folder into the result.
    Uncacheable,
    /// Goes to the front end with `-Xclang`, and is known to be harmless. It may name a file.
    FrontEnd,
    /// Any other flag for warnings, the language, code generation or debug information.
    Plain,
    /// It is the last word, and needs a value.
    Incomplete,
    /// It is not in the table.
    Unknown,
}

/// The first name that a flag starts with decides. After a name that ends in `:`, the value may be
/// the next word.
const TABLE: &[(Kind, &str)] = &[
    (Kind::Unknown, "-I- -include- -isystem-"),
    (Kind::Macro, "-D: -U:"),
    (Kind::SearchFolder, "-I: -iquote: -isystem: -idirafter: --embed-dir="),
    (Kind::ForcedInclude, "-include: -imacros:"),
    (Kind::OptLevel, "-O"),
    (Kind::Llvm, "-mllvm= -mllvm:"),
    (Kind::CodeObjectVersion, "-mcode-object-version="),
    (Kind::InlineLimit, "-finline-limit="),
    (Kind::RocmRoot, "--rocm-path="),
    (Kind::DeviceLibraries, "--rocm-device-lib-path= --hip-device-lib-path="),
    (Kind::Arch, "-march= --offload-arch= --gpu-architecture="),
    (Kind::Wave64, "-mwavefrontsize64"),
    (Kind::Remarks, "-Rpass"),
    (Kind::OtherOutput, "-E -fsyntax-only -save-temps --save-temps"),
    (Kind::Depfile, "-M"),
    (
        Kind::Plugin,
        "-fplugin -fpass-plugin -load -module -fmodule -gmodules -fcxx-modules -fimplicit-module \
         -fprebuilt- -fapinotes",
    ),
    (
        Kind::Uncacheable,
        "-Wa, -Wp, -gen- -gsplit-dwarf -grecord- -frecord- -fembed-bitcode -ftime- -fproc-stat \
         -fprofile -fcoverage -ftest-coverage -fdiagnostics-absolute-paths -fsave- \
         -fdiagnostics-format=sarif -foptimization-record -fstack-usage -fthin-link-bitcode \
         -fcodegen-data",
    ),
    (Kind::FrontEnd, "-Xclang:"),
    (
        Kind::Plain,
        "-x: -W -f -g -m -std= --std= -pedantic -nostd -nogpu -cuid= --target= --offload-device-only \
         --no-gpu-bundle-output --no-default-config --hip-version= --gcc-toolchain=",
    ),
];
const HARMLESS_AFTER_XCLANG: [&str; 2] = ["-disable-llvm-passes", "-mcode-object-version="];
/// These are followed by `-Xclang` and a file.
const LINKS_AFTER_XCLANG: [&str; 2] = ["-mlink-builtin-bitcode", "-mlink-bitcode-file"];

/// One flag, with its value.
#[derive(Clone, Copy, Debug)]
pub struct Flag<'a> {
    /// What it does.
    pub kind: FlagKind,
    /// Its start, such as `-I` or `--rocm-path=`.
    pub name: &'a str,
    /// The rest, or the next word.
    pub value: &'a str,
    /// The words as they were given.
    pub words: &'a [String],
}

/// The flags that `words` spell, in order.
pub fn parse_flags(mut words: &[String]) -> Vec<Flag<'_>> {
    let mut flags = Vec::new();
    while let Some(flag) = Flag::first(words) {
        words = &words[flag.words.len()..];
        flags.push(flag);
    }
    flags
}

impl<'a> Flag<'a> {
    fn first(words: &'a [String]) -> Option<Self> {
        let word = words.first()?.as_str();
        let whole = |kind| Self { kind, name: word, value: "", words: &words[..1] };
        let mut rows =
            TABLE.iter().flat_map(|&(kind, names)| names.split(' ').map(move |n| (kind, n)));
        let Some((kind, row)) = rows.find(|(_, row)| word.starts_with(row.trim_end_matches(':')))
        else {
            // As a name in the table, `-w` would match `-working-directory`.
            return Some(whole(if word == "-w" { Kind::Plain } else { Kind::Unknown }));
        };
        let (name, value) = word.split_at(row.trim_end_matches(':').len());
        let flag = match words.get(..2) {
            // An empty compilation folder stands for the working one.
            _ if kind == Kind::Plain && word.ends_with("-dir=") => whole(Kind::Uncacheable),
            _ if !(row.ends_with(':') && value.is_empty()) => Self { name, value, ..whole(kind) },
            Some(words) => Self { kind, name, value: &words[1], words },
            None => whole(Kind::Incomplete),
        };
        let is_harmless = HARMLESS_AFTER_XCLANG.iter().any(|name| flag.value.starts_with(name));
        Some(match words.get(..4) {
            _ if flag.kind != Kind::FrontEnd || is_harmless => flag,
            Some(words) if LINKS_AFTER_XCLANG.contains(&flag.value) => Self { words, ..flag },
            _ => Self { kind: Kind::Unknown, ..flag },
        })
    }

    /// Why a result that was made with this flag must not be reused.
    pub fn uncacheable_reason(&self) -> Option<String> {
        let is_untracked = matches!(
            self.kind,
            Kind::Plugin | Kind::Uncacheable | Kind::OtherOutput | Kind::Depfile | Kind::Unknown
        );
        is_untracked.then(|| format!("what `{}` reads or writes cannot be tracked", self.words[0]))
    }

    /// Whether it only has an effect if clang's own optimiser runs.
    pub fn needs_optimiser(&self) -> bool {
        matches!(self.kind, Kind::OptLevel | Kind::Llvm | Kind::Plugin | Kind::Remarks)
    }

    /// For `-O`, the level of the pipeline that clang runs, if there is one.
    pub fn opt_level(&self) -> Option<&'a str> {
        match self.value {
            _ if self.kind != Kind::OptLevel => None,
            "0" | "1" | "2" | "3" | "s" | "z" => Some(self.value),
            "" | "g" => Some("1"),
            "4" | "fast" => Some("3"),
            _ => None,
        }
    }
}

/// Whether the last `-fNAME` or `-fno-NAME` for any of `names` is the first kind.
pub fn switch(flags: &[Flag<'_>], names: &[&str]) -> Option<bool> {
    flags.iter().rev().find_map(|flag| {
        let value = match (flag.name, flag.value) {
            ("-O", "fast") => "fast-math",
            ("-f", value) => value,
            _ => return None,
        };
        let name = value.trim_start_matches("no-");
        names.contains(&name).then_some(name == value)
    })
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn words(line: &str) -> Vec<String> {
        line.split(' ').map(String::from).collect()
    }

    #[test]
    fn a_value_is_never_taken_for_a_flag() {
        let words = words(
            "-D -O0 -Ia -I -E -mllvm -O1 -mllvm=-x -Xclang -mlink-bitcode-file -Xclang -g.bc \
             -Xclang -ast-dump -w -working-directory=a -include-pch -fdebug-compilation-dir= \
             -fdiagnostics-format=sarif -I",
        );
        let flags: Vec<_> = parse_flags(&words).iter().map(|f| (f.kind, f.value)).collect();
        let expected = [
            (Kind::Macro, "-O0"),
            (Kind::SearchFolder, "a"),
            (Kind::SearchFolder, "-E"),
            (Kind::Llvm, "-O1"),
            (Kind::Llvm, "-x"),
            (Kind::FrontEnd, "-mlink-bitcode-file"),
            (Kind::Unknown, "-ast-dump"),
            (Kind::Plain, ""),
            (Kind::Unknown, ""),
            (Kind::Unknown, "pch"),
            (Kind::Uncacheable, ""),
            (Kind::Uncacheable, ""),
            (Kind::Incomplete, ""),
        ];
        assert_eq!(flags, expected);
    }

    #[test]
    fn the_last_switch_counts() {
        let is_fast = |line| switch(&parse_flags(&words(line)), &["fast-math"]);
        assert_eq!(is_fast("-Ofast -fno-fast-math"), Some(false));
        assert_eq!(is_fast("-fno-fast-math -Ofast -D -fno-fast-math"), Some(true));
        assert_eq!(is_fast("-O3"), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
        })]

        #[test]
        fn each_word_is_in_exactly_one_flag(
            words in prop::collection::vec("(-D|-I|-Xclang|-mllvm|-mlink-bitcode-file|-f|)é?", 0..8)
        ) {
            let again = parse_flags(&words).into_iter().flat_map(|flag| flag.words).cloned();
            prop_assert_eq!(again.collect::<Vec<_>>(), words);
        }
    }
}
