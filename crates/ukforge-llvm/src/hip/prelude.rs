//! An implicit header as one text, and the flags that can change what it means.

use std::{fmt::Write, path::Path};

use memchr::memmem;

use super::Release;
use crate::{Flag, FlagKind, clang::device_header};

/// Before LLVM 21, an atomic on an integer was one instruction within the device, and so was a sum
/// of floats on request. These keep that for a header of that time, where all else is careful.
const ATOMICS_BEFORE_HIP_7: &str = r"
#if __has_cpp_attribute(clang::atomic)
#define __UK_ASSUMING(memory, call) ({ decltype(call) __old; [[clang::atomic(memory)]] { __old = call; } __old; })
#define __UK_WITHIN_DEVICE(memory, name, at, value, order, scope) (scope == __HIP_MEMORY_SCOPE_SYSTEM \
  ? name(at, value, order, scope) : __UK_ASSUMING(memory, name(at, value, order, scope)))
#define __UK_LOCAL(...) __UK_WITHIN_DEVICE(no_remote_memory, __VA_ARGS__)
#define __hip_atomic_fetch_min(...) __UK_LOCAL(__hip_atomic_fetch_min, __VA_ARGS__)
#define __hip_atomic_fetch_max(...) __UK_LOCAL(__hip_atomic_fetch_max, __VA_ARGS__)
#define __hip_atomic_fetch_and(...) __UK_LOCAL(__hip_atomic_fetch_and, __VA_ARGS__)
#define __hip_atomic_fetch_or(...) __UK_LOCAL(__hip_atomic_fetch_or, __VA_ARGS__)
#define __hip_atomic_fetch_xor(...) __UK_LOCAL(__hip_atomic_fetch_xor, __VA_ARGS__)
#ifdef __AMDGCN_UNSAFE_FP_ATOMICS__
#define __hip_atomic_fetch_add(...) __UK_WITHIN_DEVICE(no_fine_grained_memory, __hip_atomic_fetch_add, __VA_ARGS__)
#endif
#endif
";
const WRAPPED_ATOMICS: [&str; 6] = ["min", "max", "and", "or", "xor", "add"];
/// This is false under hipRTC, where the name is a builtin. Our macro would narrow an atomic's scope.
const ASKS_FOR_A_MACRO: &str = "defined (__hip_atomic_fetch_add)";

/// What comes before every source. It includes no file, and names no folder of this machine.
#[derive(Debug)]
pub struct Prelude {
    /// Its text.
    pub text: Vec<u8>,
}

impl Prelude {
    pub(super) fn built_in(name: &str) -> Self {
        let mut text = String::new();
        expand(name.as_ref(), &mut text);
        Self { text: text.into() }
    }

    pub(super) fn of_hiprtc(release: &Release) -> Self {
        let (mut before, mut after) = (system_marker(1, "ukforge/atomics.h"), String::new());
        let mut header = release.hiprtc_header.to_vec();
        if release.version[0] < 7 {
            if let Some(at) = memmem::find(&header, ASKS_FOR_A_MACRO.as_bytes()) {
                header.splice(at..at + ASKS_FOR_A_MACRO.len(), *b"0");
            }
            before += ATOMICS_BEFORE_HIP_7;
            after.extend(WRAPPED_ATOMICS.map(|name| format!("\n#undef __hip_atomic_fetch_{name}")));
        }
        before += &system_marker(1, "hiprtc_runtime.h");
        Self { text: [before.as_bytes(), &header, after.as_bytes(), b"\n"].concat() }
    }

    /// Those of `flags` to precompile it with, so that kernels that differ in the others share one.
    /// There are none if a flag could change it in a way that is not known.
    pub fn flags_that_matter(&self, flags: &[Flag<'_>]) -> Option<Vec<String>> {
        let is_opaque = |flag: &Flag<'_>| {
            flag.uncacheable_reason().is_some() || ["-imacros", "-x"].contains(&flag.name)
        };
        if flags.iter().any(is_opaque) {
            return None;
        }
        let macros = self.macros_that_matter(flags);
        let matters = |flag: &&Flag<'_>| match (flag.kind, flag.name) {
            (FlagKind::Macro, _) => macros.contains(&macro_name(flag)),
            (FlagKind::SearchFolder | FlagKind::ForcedInclude, _) => false,
            (_, "-W" | "-w" | "-pedantic" | "-cuid=") => false,
            _ => !["prefix-map=", "random-seed="].iter().any(|part| flag.value.contains(part)),
        };
        Some(flags.iter().filter(matters).flat_map(|flag| flag.words).cloned().collect())
    }

    /// The macros that it names, and those that their definitions do.
    fn macros_that_matter<'a>(&self, flags: &[Flag<'a>]) -> Vec<&'a str> {
        let macros = || flags.iter().filter(|flag| flag.kind == FlagKind::Macro);
        let mut names: Vec<_> =
            macros().map(macro_name).filter(|name| has_word(&self.text, name)).collect();
        let mut followed = 0;
        while let Some(&name) = names.get(followed) {
            for definition in macros().filter(|flag| macro_name(flag) == name) {
                for other in macros().map(macro_name) {
                    if has_word(definition.value.as_bytes(), other) && !names.contains(&other) {
                        names.push(other);
                    }
                }
            }
            followed += 1;
        }
        names
    }

    pub(super) fn names(&self, word: &str) -> bool {
        has_word(&self.text, word)
    }
}

/// Appends a built-in header, with those that it includes in their places.
fn expand(name: &Path, text: &mut String) {
    let marker = |line| system_marker(line, &name.to_string_lossy());
    *text += &marker(1);
    for (line, number) in device_header(name).unwrap_or_default().lines().zip(1..) {
        match line.strip_prefix("#include \"").and_then(|rest| rest.strip_suffix('"')) {
            Some(part) => {
                expand(&name.with_file_name(part), text);
                *text += &marker(number + 1);
            }
            // The marker says this already, and the pragma is not for a main file.
            None if line == "#pragma clang system_header" => text.push('\n'),
            None => drop(writeln!(text, "{line}")),
        }
    }
}

/// The name is absolute, since a precompiled header would put the working folder before it.
fn system_marker(line: u32, name: &str) -> String {
    format!("# {line} \"/{name}\" 3\n")
}

fn macro_name<'a>(flag: &Flag<'a>) -> &'a str {
    flag.value.split(['=', '(', ' ']).next().unwrap_or_default()
}

fn has_word(text: &[u8], word: &str) -> bool {
    let is_in_word =
        |at| text.get(at).is_some_and(|&c: &u8| c.is_ascii_alphanumeric() || c == b'_');
    memmem::find_iter(text, word)
        .any(|at| !is_in_word(at.wrapping_sub(1)) && !is_in_word(at + word.len()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::parse_flags;

    #[test]
    fn only_flags_that_can_change_the_header_matter() {
        let prelude = Prelude { text: b"#ifdef NDEBUG\nint NAMED_2 = SIZE;\n#endif".to_vec() };
        let kept = |line: &str| {
            let words: Vec<String> = line.split(' ').map(String::from).collect();
            prelude.flags_that_matter(&parse_flags(&words)).map(|flags| flags.join(" "))
        };
        let line = "-DNAMED -D NDEBUG -DDEBUG -Ia -include b.h -Wall -std=c++17 -DC=1 -DB=C+1 \
                    -DSIZE=B -DF(x)=SIZE -USIZE -ffile-prefix-map=a=b -ffast-math";
        let expected = "-D NDEBUG -std=c++17 -DC=1 -DB=C+1 -DSIZE=B -USIZE -ffast-math";
        assert_eq!(kept(line).as_deref(), Some(expected));
        assert_eq!(kept("-imacros a.h"), None);
        assert_eq!(kept("-Xclang -undef"), None);
    }
}
