//! Symbols as people read them: demangled, and cut down to what tells them apart.

use std::{collections::HashMap, fmt};

use cpp_demangle::{DemangleOptions, ParseOptions, Symbol};

/// A name of this length is left whole.
const SHORT_CHARS: usize = 60;
const MAX_CHARS: usize = 160;
/// Back references can make a short symbol stand for gigabytes.
const MAX_DEMANGLED_BYTES: usize = 1 << 20;
const MAX_DEPTH: u32 = 160;
/// Each name is compared with all others, so with more than this they are shortened alone.
const MAX_COMPARED: usize = 1000;
const GAP: &str = "…";

/// Short names for the functions of one module.
#[derive(Debug, Default)]
pub struct ShortNames(HashMap<String, String>);

impl ShortNames {
    /// Names that differ from each other, as far as C++ lets them.
    pub fn new<'a>(symbols: impl IntoIterator<Item = &'a str>) -> Self {
        let names: Vec<_> = symbols.into_iter().take(MAX_COMPARED).map(Name::new).collect();
        Self(names.iter().map(|name| (name.symbol.to_owned(), name.among(&names))).collect())
    }

    /// The name for any symbol, whether or not it was among those given.
    pub fn of(&self, symbol: &str) -> String {
        self.0.get(symbol).cloned().unwrap_or_else(|| Name::new(symbol).among(&[]))
    }
}

struct Name<'a> {
    symbol: &'a str,
    /// It has no parameters and no return type.
    text: String,
    tree: Tree,
}

/// `a::b<c, d<e>>` has the head `b`, and two arguments.
#[derive(Default, PartialEq)]
struct Tree {
    head: String,
    arguments: Vec<Tree>,
}

impl<'a> Name<'a> {
    fn new(symbol: &'a str) -> Self {
        let bare = DemangleOptions::new().no_params().no_return_type();
        let text = demangle(symbol, bare).unwrap_or_else(|| symbol.into()).replace(" >", ">");
        // The class says more than this does.
        let text = text.replace("::operator()", "");
        Self { symbol, tree: Tree::parse(&text), text }
    }

    fn among(&self, all: &[Self]) -> String {
        let others = || all.iter().filter(|other| other.symbol != self.symbol);
        let mut name = match self.text.chars().count() {
            ..=SHORT_CHARS => self.text.clone(),
            _ => self.tree.show(others().map(|other| &other.tree).collect(), true),
        };
        if others().any(|other| other.tree == self.tree) {
            // They are overloads, or differ in a namespace.
            let whole = demangle(self.symbol, DemangleOptions::new().no_return_type());
            name = whole.unwrap_or(name);
        }
        let letters: Vec<char> = name.chars().collect();
        if letters.len() > MAX_CHARS {
            let (start, end) =
                (&letters[..MAX_CHARS / 2], &letters[letters.len() - MAX_CHARS / 2..]);
            name = format!("{}{GAP}{}", String::from_iter(start), String::from_iter(end));
        }
        name
    }
}

impl Tree {
    fn parse(text: &str) -> Self {
        let mut open = vec![Self::default()];
        let close = |open: &mut Vec<Self>| {
            let mut done = open.pop().unwrap_or_default();
            done.head = done.head.rsplit("::").next().unwrap_or_default().trim().into();
            done
        };
        for letter in text.chars() {
            let is_inside = open.len() > 1;
            if is_inside && matches!(letter, ',' | '>' | ')') {
                let argument = close(&mut open);
                open.last_mut()
                    .into_iter()
                    .zip([argument])
                    .for_each(|(to, it)| to.arguments.push(it));
                open.extend((letter == ',').then(Self::default));
            } else if matches!(letter, '<' | '(') && open.len() < MAX_DEPTH as usize {
                open.push(Self::default());
            } else if let Some(tree) = open.last_mut() {
                tree.head.push(letter);
            }
        }
        open.truncate(1);
        close(&mut open)
    }

    /// Shows the arguments that set it apart from `rivals`. A name's first class is always shown,
    /// since libraries launch all their kernels through one template.
    fn show(&self, mut rivals: Vec<&Self>, is_outermost: bool) -> String {
        rivals.retain(|rival| rival.head == self.head && *rival != self);
        let class = self.arguments.iter().position(|argument| !argument.arguments.is_empty());
        let mut parts = Vec::new();
        for (place, argument) in self.arguments.iter().enumerate() {
            let theirs: Vec<_> = rivals.iter().filter_map(|it| it.arguments.get(place)).collect();
            let differs = theirs.iter().any(|other| *other != argument);
            if differs || (is_outermost && Some(place) == class) {
                parts.push(argument.show(theirs, false));
            } else if parts.last().is_none_or(|last| last != GAP) {
                parts.push(GAP.into());
            }
            rivals.retain(|rival| rival.arguments.get(place).is_none_or(|other| other == argument));
        }
        let shown: Vec<_> = parts.iter().filter(|part| *part != GAP).collect();
        match shown[..] {
            _ if parts.is_empty() => self.head.clone(),
            // Of a chain of templates that only leads to the difference, the last is enough.
            [only] if !is_outermost && only.contains('<') && only.len() > SHORT_CHARS => {
                format!("{GAP}{}", only.trim_start_matches(GAP))
            }
            _ => format!("{}<{}>", self.head, parts.join(", ").replace("…, …", GAP)),
        }
    }
}

fn demangle(symbol: &str, options: DemangleOptions) -> Option<String> {
    // The crate would also read a C name such as `f` as a type.
    let parsing = ParseOptions::default().recursion_limit(MAX_DEPTH);
    let parsed =
        Symbol::new_with_options(symbol, &parsing).ok().filter(|_| symbol.starts_with("_Z"))?;
    let mut text = Bounded(String::new());
    parsed.structured_demangle(&mut text, &options.recursion_limit(2 * MAX_DEPTH)).ok()?;
    Some(text.0)
}

struct Bounded(String);

impl fmt::Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(text);
        if self.0.len() > MAX_DEMANGLED_BYTES { Err(fmt::Error) } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn short(symbols: &[&str]) -> Vec<String> {
        let names = ShortNames::new(symbols.iter().copied());
        symbols.iter().map(|symbol| names.of(symbol)).collect()
    }

    /// `tile_library::entry<256, tile_library::backward_pipeline<tile_library::traits<A, B, 7>>>()`.
    fn instance(a: u8, b: u8) -> String {
        format!(
            "_ZN12tile_library5entryILi256ENS_17backward_pipelineINS_6traitsILb{a}ELb{b}ELi7EEEEEEEvv"
        )
    }

    #[test]
    fn short_names_stay_whole() {
        assert_eq!(short(&["f", "_Z5scaleIfEvPT_", "_ZN1a1bEv"]), ["f", "scale<float>", "a::b"]);
        assert_eq!(short(&["_Z1kPf", "_Z1kPi"]), ["k(float*)", "k(int*)"]);
    }

    #[test]
    fn long_names_keep_what_tells_them_apart() {
        assert_eq!(short(&[&instance(0, 0)]), ["entry<…, backward_pipeline<…>>"]);
        let expected = ["false, false, …", "false, true, …", "true, …"];
        assert_eq!(
            short(&[&instance(0, 0), &instance(0, 1), &instance(1, 1)]),
            expected.map(|traits| format!("entry<…, backward_pipeline<traits<{traits}>>>"))
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
        })]

        #[test]
        fn any_text_gives_a_name_of_bounded_length(a in "(_Z)?[<>(),:NIES_1aé]{0,300}", b in "[<>,a]{0,99}") {
            prop_assert!(short(&[&a, &b]).iter().all(|name| name.chars().count() <= MAX_CHARS + 1));
        }
    }
}
