//! Reads what LLVM's two pass managers print when they are asked to.

const OPTIMISER_CHATTER: [&str; 4] =
    ["Running analysis: ", "Invalidating ", "Clearing all analysis", "Skipping pass"];

pub(super) enum Line<'a> {
    /// A pass starts, on [`Parser::function`].
    Pass(&'a str),
    /// More of the pass managers' logging.
    Chatter,
    /// A warning, or anything else that the user would have seen without a trace.
    Other,
}

#[derive(Default)]
pub(super) struct Parser {
    /// Empty for the whole module. A pass over a loop or a region does not always say.
    pub(super) function: String,
    /// The back end lists its passes before it runs the first.
    is_in_list: bool,
}

impl Parser {
    pub(super) fn read<'a>(&mut self, line: &'a str) -> Line<'a> {
        if let Some(rest) = line.strip_prefix("Running pass: ") {
            let (pass, unit) = rest.split_once(" on ").unwrap_or((rest, "[module]"));
            self.enter_optimiser_unit(unit);
            // The arguments of a template only name the kind of unit.
            return Line::Pass(pass.split('<').next().unwrap_or(pass));
        }
        if line.starts_with('[') && line.ends_with("'...") {
            self.is_in_list = false;
            let pass = line.split_once("Executing Pass '");
            let Some((pass, unit)) = pass.and_then(|(_, rest)| rest.split_once("' on ")) else {
                return Line::Chatter;
            };
            if let Some(function) = unit.strip_prefix("Function '") {
                self.function = function.trim_end_matches("'...").into();
            } else if !unit.starts_with("Loop") && !unit.starts_with("Region") {
                self.function.clear();
            }
            return Line::Pass(pass);
        }
        self.is_in_list |= line.starts_with("Pass Arguments:");
        let is_chatter = OPTIMISER_CHATTER.iter().any(|start| line.starts_with(start));
        if self.is_in_list || is_chatter { Line::Chatter } else { Line::Other }
    }

    /// `unit` is `f (9 instructions)`, `(f, g) (2 nodes)`, `[module]`, or a loop.
    fn enter_optimiser_unit(&mut self, unit: &str) {
        let function = match unit.rsplit_once(" (") {
            _ if unit == "[module]" => Some(""),
            Some((name, size)) if size.contains("instruction") => Some(name),
            Some((names, size)) if size.contains("node") => {
                names.trim_start_matches('(').split([',', ')']).next()
            }
            _ => unit.rsplit_once(" in function ").map(|(_, name)| name),
        };
        if let Some(function) = function {
            self.function = function.into();
        }
    }
}
