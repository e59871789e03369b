//! Finds the names in `__has_include("name")`, `__has_embed(<name>)` and the like. Clang lists
//! none of them that is absent.

use std::{collections::BTreeSet, path::PathBuf};

const TESTS: [&str; 3] = ["include_next", "include", "embed"];

#[derive(Default)]
pub(super) struct Tested {
    pub(super) names: BTreeSet<PathBuf>,
    /// Whether macros stand in the way, so that `names` is only a guess.
    pub(super) is_guess: bool,
}

impl Tested {
    pub(super) fn find<'a>(texts: impl Iterator<Item = &'a str>) -> Self {
        let mut tested = Self::default();
        let texts: Vec<String> =
            texts.map(|text| text.replace("\\\r\n", "").replace("\\\n", "")).collect();
        for text in &texts {
            for (start, stem) in text.match_indices("__has_") {
                tested.read(&text[..start], &text[start + stem.len()..]);
            }
        }
        let is_pasted = |text: &String| {
            let mut words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
            words.any(|word| matches!(word, "__has" | "has_include" | "has_embed"))
        };
        tested.is_guess |= texts.iter().any(|text| text.contains("##"))
            && texts.iter().any(|text| text.contains("has") && is_pasted(text));
        if tested.is_guess {
            let lines = texts.iter().flat_map(|text| text.lines());
            for line in lines.filter(|line| line.trim_start().starts_with(['#', '-'])) {
                let starts = line.match_indices(['"', '<']);
                tested.names.extend(starts.filter_map(|(start, _)| leading_name(&line[start..])));
            }
        }
        tested
    }

    /// Reads one `__has_`, given the text around it.
    fn read(&mut self, before: &str, after: &str) {
        let (word, rest) = after.split_at(
            after.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(after.len()),
        );
        // Only the start of a test's name may be about to be pasted together.
        if !TESTS.iter().any(|test| test.starts_with(word)) {
            return;
        }
        let before = before.trim_end_matches([' ', '\t', '(']);
        let is_only_mentioned = ["defined", "define", "ifdef", "ifndef", "//", "/*"]
            .iter()
            .any(|word| before.ends_with(word));
        let operand = rest.trim_start().strip_prefix('(').map(str::trim_start);
        // Between angle brackets, a macro's parameter can stand for the name.
        let is_in_macro = before.rsplit('\n').next().is_some_and(|line| {
            line.contains("define ") || line.contains("define\t") || line.starts_with('-')
        });
        match operand.and_then(leading_name).filter(|_| TESTS.contains(&word)) {
            Some(name) => {
                self.is_guess |=
                    is_in_macro && operand.is_some_and(|operand| operand.starts_with('<'));
                self.names.insert(name);
            }
            None => self.is_guess |= !is_only_mentioned,
        }
    }
}

/// The name in the `"name"` or `<name>` that `text` starts with.
fn leading_name(text: &str) -> Option<PathBuf> {
    let end = if text.starts_with('<') { '>' } else { '"' };
    Some(text.strip_prefix(['"', '<'])?.split_once(end)?.0.into())
}
