//! Asks the user's driver what it would run, with `-###`.

use std::{
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use crate::step::Step;

/// With these the driver compiles nothing, prints more, or has to see its own command line.
const NOT_A_PLAIN_COMPILATION: [&str; 12] = [
    "-###",
    "-v",
    "-E",
    "-M",
    "-MM",
    "-S",
    "-",
    "--version",
    "--help",
    "-fsyntax-only",
    "-fdriver-only",
    "-gen-cdb-fragment-path",
];
/// The programs besides clang that make an object of device code.
const PACKERS: [&str; 6] = [
    "lld",
    "ld.lld",
    "clang-offload-bundler",
    "clang-offload-packager",
    "llvm-offload-binary",
    "clang-linker-wrapper",
];
/// How the lines start with which `-###` says what the driver is.
const BANNER: [&str; 7] = [
    "Target: ",
    "Thread model: ",
    "InstalledDir: ",
    "Configuration file: ",
    "Build config: ",
    "System configuration file directory: ",
    " (in-process)",
];

/// A compiler's command line.
#[derive(Clone, Debug)]
pub struct Invocation {
    pub program: String,
    pub arguments: Vec<String>,
    pub directory: PathBuf,
}

/// What the driver would do for one HIP source.
#[derive(Debug)]
pub(crate) struct Plan {
    pub(crate) source: String,
    pub(crate) archs: Vec<ArchPlan>,
    /// These follow in turn: bundling, and the host's compilation.
    pub(crate) rest: Vec<Step>,
    /// The driver's own warnings.
    pub(crate) log: String,
}

#[derive(Clone, Debug)]
pub(crate) struct ArchPlan {
    pub(crate) compile: Step,
    pub(crate) link: Option<Step>,
}

impl Invocation {
    /// Whether it is worth asking the driver.
    pub fn may_compile(&self) -> bool {
        let is_other = |word: &String| {
            NOT_A_PLAIN_COMPILATION.contains(&word.as_str())
                || ["-MJ", "-print-", "--print-", "-ccc-", "-fproc-stat"]
                    .iter()
                    .any(|own| word.starts_with(own))
        };
        !self.arguments.iter().any(is_other)
    }

    /// `scratch` gets the driver's temporary files.
    pub(crate) fn command(&self, scratch: &Path) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).current_dir(&self.directory).env("TMPDIR", scratch);
        command.stdin(Stdio::null());
        command
    }
}

impl Plan {
    /// The error says what about the command is not understood.
    pub(crate) fn of(invocation: &Invocation, scratch: &Path) -> Result<Self, String> {
        if !invocation.may_compile() {
            return Err("it does not ask for a plain compilation".into());
        }
        let output = invocation.command(scratch).arg("-###").output();
        let output = output.map_err(|error| format!("it cannot be run: {error}"))?;
        let listing = String::from_utf8(output.stderr).or(Err("its steps are not in UTF-8"))?;
        let error =
            listing.lines().find(|line| !line.starts_with(" \"") && line.contains("error: "));
        if let Some(error) = error.or((!output.status.success()).then_some("it fails")) {
            return Err(error.into());
        } else if !output.stdout.is_empty() {
            return Err("it prints something of its own".into());
        }
        Self::parse(&listing)
    }

    fn parse(listing: &str) -> Result<Self, String> {
        let (mut archs, mut rest, mut log) = (Vec::<ArchPlan>::new(), Vec::new(), String::new());
        for line in listing.lines() {
            if !line.starts_with(" \"") {
                let is_banner = line.contains("clang version ")
                    || BANNER.iter().any(|own| line.starts_with(own));
                log.extend((!is_banner).then(|| format!("{line}\n")));
                continue;
            }
            let mut words = shlex::split(line).ok_or("a word has a line break")?.into_iter();
            let step =
                Step { program: words.next().unwrap_or_default(), arguments: words.collect() };
            let links = |arch: &&mut ArchPlan| {
                step.name().ends_with("lld")
                    && arch.compile.value("-o").is_some_and(|own| step.has(own))
            };
            if step.is_clang() && step.value("-triple").is_some_and(|own| own.starts_with("amd")) {
                archs.push(ArchPlan { compile: step, link: None });
            } else if let Some(arch) = archs.last_mut().filter(links) {
                arch.link = Some(step);
            } else {
                rest.push(step);
            }
        }
        let source = archs
            .first()
            .and_then(|arch| arch.compile.source())
            .ok_or("it compiles no HIP for a GPU")?;
        let plan = Self { source: source.into(), archs, rest, log };
        if plan.steps().any(|step| step.is_clang() && step.source() != Some(&plan.source)) {
            return Err("it has several sources, or keeps its temporary files".into());
        }
        Ok(plan)
    }

    /// Why running the steps one by one might not give what the driver does.
    pub(crate) fn obstacle(&self) -> Option<String> {
        let host = self.rest.iter().find(|step| step.is_clang());
        self.steps().find_map(|step| {
            let name = step.name().trim_end_matches(|c: char| c.is_ascii_digit() || c == '-');
            let is_link = name.ends_with("lld") && !step.has("elf64_amdgpu")
                || name == "clang-linker-wrapper" && !step.has("--emit-fatbin-only");
            if !step.is_clang() {
                (is_link || !PACKERS.contains(&name)).then(|| format!("it also runs `{name}`"))
            } else if !step.has("-emit-obj") && !step.has("-emit-llvm-bc")
                || step.value("-o").is_none_or(|own| own == "-")
            {
                Some("it writes no object file".into())
            } else if step.value("-dependency-file").is_some_and(|own| own == "-" || host.is_none())
            {
                Some("its dependencies do not come from the host's step, or go to no file".into())
            } else {
                Some(format!("what `{}` reads or writes cannot be tracked", step.untracked_flag()?))
            }
        })
    }

    /// The file that the last step writes.
    pub(crate) fn output(&self) -> Option<&str> {
        let last = self.steps().last()?;
        last.arguments.iter().find_map(|word| word.strip_prefix("-output=")).or(last.value("-o"))
    }

    /// Sends the result and the dependency file to `scratch`, for a run that only measures.
    pub(crate) fn discard_outputs(&mut self, scratch: &Path) {
        let (old, new) = (self.output().unwrap_or_default().to_owned(), scratch.join("result"));
        for step in self.steps_mut() {
            *step = step.clone().with_value("-dependency-file", scratch.join("result.d"));
        }
        for word in self.steps_mut().last().into_iter().flat_map(|last| &mut last.arguments) {
            if let Some(flag @ ("" | "-output=")) = word.strip_suffix(&old) {
                *word = format!("{flag}{}", new.display());
            }
        }
    }

    pub(crate) fn steps(&self) -> impl Iterator<Item = &Step> {
        let of_archs =
            self.archs.iter().flat_map(|arch| [&arch.compile].into_iter().chain(&arch.link));
        of_archs.chain(&self.rest)
    }

    pub(crate) fn steps_mut(&mut self) -> impl Iterator<Item = &mut Step> {
        let archs = self.archs.iter_mut();
        archs
            .flat_map(|arch| [&mut arch.compile].into_iter().chain(&mut arch.link))
            .chain(&mut self.rest)
    }
}

/// Takes any text for what `-###` printed.
#[cfg(any(fuzzing, test))]
#[cfg_attr(test, allow(unreachable_pub))]
pub fn fuzz_plan(listing: &str) {
    if let Ok(mut plan) = Plan::parse(listing) {
        plan.obstacle();
        plan.discard_outputs("/scratch".as_ref());
        for step in plan.steps() {
            drop((
                step.target_id(),
                step.front_end(),
                step.back_end("a".as_ref()),
                step.preprocessor(),
            ));
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    const WORDS: &str = r#"( "(-cc1|-triple|amdgcn|-x|hip|-o|a|lld|-output=a|\\"|é)"){0,9}"#;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
        })]

        #[test]
        fn no_listing_makes_it_panic(middle in WORDS, second in WORDS) {
            fuzz_plan(&format!(" \"c\" \"-cc1\" \"-triple\" \"amdgcn\"{middle} \"-x\" \"hip\" \"k\"\n{second}"));
        }
    }
}
