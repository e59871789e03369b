//! One command of the driver's, and what is known of the flags of `clang -cc1`.

use std::path::Path;

/// These write a second file, load code, hold the driver's own command line, or compare times.
const UNTRACKED: &str = "-load -plugin -add-plugin -fpass-plugin -fmodule -fimplicit-module \
    -include-pch -ftime- -stats-file -stack-usage-file -split-dwarf -opt-record-file -coverage-notes \
    -coverage-data -serialize-diagnostic -diagnostic-log-file -dwarf-debug-flags -record-command-line \
    -fembed-bitcode -fthin-link-bitcode -save-temps -header-include-file -fdiagnostics-format=sarif";
/// With these, the back end also takes settings or source locations from the front end, which IR
/// does not carry, or its output is bitcode that would differ.
const NEEDS_FRONT_END: &str = "-ffp-contract=fast -ffast-math -ffinite-math-only -menable-no- \
    -funsafe-math -fapprox-func -fno-signed-zeros -mreassociate -freciprocal-math -Rpass -fsanitize \
    -fgpu-rdc -fprofile -fopenmp --hipstdpar -mlink-builtin-bitcode-postopt -fthread-model -mthread-model";
/// These, and the word after each, are done with once there is IR.
const BEFORE_IR: &str = "-D -U -I -include -imacros -idirafter -iquote -isystem -isysroot -MT \
    -internal-isystem -internal-externc-isystem -mlink-builtin-bitcode -mlink-bitcode-file";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Step {
    pub(crate) program: String,
    pub(crate) arguments: Vec<String>,
}

impl Step {
    pub(crate) fn name(&self) -> &str {
        self.program.rsplit('/').next().unwrap_or_default()
    }

    pub(crate) fn is_clang(&self) -> bool {
        self.arguments.first().is_some_and(|first| first == "-cc1")
    }

    pub(crate) fn has(&self, flag: &str) -> bool {
        self.arguments.iter().any(|argument| argument == flag)
    }

    /// The word after each `flag`.
    pub(crate) fn values<'a>(&'a self, flag: &'a str) -> impl DoubleEndedIterator<Item = &'a str> {
        self.arguments.windows(2).filter(move |pair| pair[0] == flag).map(|pair| pair[1].as_str())
    }

    pub(crate) fn value<'a>(&'a self, flag: &'a str) -> Option<&'a str> {
        self.values(flag).next_back()
    }

    /// Clang's input comes last, after `-x` and its language.
    pub(crate) fn source(&self) -> Option<&str> {
        match &self.arguments[..] {
            [.., flag, language, source] if flag == "-x" && language == "hip" => Some(source),
            _ => None,
        }
    }

    /// The arch with its features, such as `gfx90a:xnack-`.
    pub(crate) fn target_id(&self) -> String {
        let mut id = self.value("-target-cpu").unwrap_or("an unnamed arch").to_owned();
        for name in ["sramecc", "xnack"] {
            let sign = self.values("-target-feature").find_map(|own| own.strip_suffix(name));
            id.extend(sign.map(|sign| format!(":{name}{sign}")));
        }
        id
    }

    pub(crate) fn untracked_flag(&self) -> Option<&str> {
        self.first_of(UNTRACKED)
    }

    /// Whether its front end and back end give the same bytes when they run apart.
    pub(crate) fn is_divisible(&self) -> bool {
        self.first_of(NEEDS_FRONT_END).is_none()
    }

    /// Gives `flag` another value, if it is there.
    pub(crate) fn with_value(mut self, flag: &str, value: impl AsRef<Path>) -> Self {
        for at in 1..self.arguments.len() {
            if self.arguments[at - 1] == flag {
                self.arguments[at] = value.as_ref().to_string_lossy().into_owned();
            }
        }
        self
    }

    /// Drops each of `flags`, and the word after it.
    pub(crate) fn without(mut self, flags: &str) -> Self {
        let mut words = std::mem::take(&mut self.arguments).into_iter();
        while let Some(word) = words.next() {
            match flags.split_whitespace().any(|flag| flag == word) {
                true => drop(words.next()),
                false => self.arguments.push(word),
            }
        }
        self
    }

    /// Clang takes the last action that it is given.
    pub(crate) fn with_flags(mut self, flags: &[&str]) -> Self {
        let before_input = self.arguments.len().saturating_sub(3);
        self.arguments.splice(before_input..before_input, flags.iter().map(|&flag| flag.into()));
        self
    }

    /// Stops before the optimiser. The order of each value's uses can change the code, so it is kept.
    pub(crate) fn front_end(&self) -> Self {
        self.with_action(&["-emit-llvm-bc", "-emit-llvm-uselists", "-disable-llvm-passes"])
    }

    /// Does the rest, on what [`front_end`](Self::front_end) wrote.
    pub(crate) fn back_end(&self, bitcode: &Path) -> Self {
        let mut step = self.clone().without(BEFORE_IR);
        step.arguments.truncate(step.arguments.len().saturating_sub(2));
        step.arguments.extend(["ir".into(), bitcode.to_string_lossy().into_owned()]);
        step
    }

    pub(crate) fn preprocessor(&self) -> Self {
        self.with_action(&["-E"]).without("-dependency-file").with_value("-o", "-")
    }

    fn with_action(&self, flags: &[&str]) -> Self {
        let mut step = self.clone();
        step.arguments.retain(|flag| flag != "-emit-obj" && flag != "-emit-llvm-bc");
        step.with_flags(flags)
    }

    fn first_of(&self, starts: &str) -> Option<&str> {
        let is_listed = |word: &&String| starts.split_whitespace().any(|own| word.starts_with(own));
        // This one is HIP's default, and no part of the other.
        let words =
            self.arguments.iter().filter(|word| *word != "-ffp-contract=fast-honor-pragmas");
        words.into_iter().find(is_listed).map(String::as_str)
    }
}
