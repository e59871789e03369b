//! Reads what LLVM says it was doing, from the "Stack dump" that it prints when it is aborted.

/// As much as is known of what LLVM is doing.
#[derive(Debug, Default, PartialEq)]
#[allow(missing_docs, reason = "the names say it")]
pub struct Activity {
    pub phase: Option<&'static str>,
    pub pass: Option<String>,
    pub function: Option<String>,
}

/// Whether all entries have been written. With no symbolizer, this heading follows them.
pub(crate) fn is_whole(log: &str) -> bool {
    log.contains("Stack dump without symbol names")
}

/// Takes the dump off the end of `log`. Its entries go from the outermost to the innermost.
pub(crate) fn take(log: &mut String) -> Activity {
    let starts = ["PLEASE submit a bug report", "Stack dump:"].map(|start| log.rfind(start));
    let dump = log.split_off(starts.into_iter().flatten().min().unwrap_or(log.len()));
    let mut activity = Activity::default();
    for (_, entry) in dump.lines().filter_map(|line| line.split_once(".\t")) {
        let quoted = |before: &str, quote: char| {
            let name = entry.split_once(before)?.1.strip_prefix(quote)?.rsplit_once(quote)?.0;
            let name = name.split(&format!("{quote} on ")).next()?;
            Some(name.trim_start_matches('@').trim_matches('"').to_owned())
        };
        // The optimiser's pass manager and the back end's differ in their quotes.
        let function = if let Some(pipeline) = quoted("Running pass ", '"') {
            activity.phase = Some("optimisation");
            activity.pass = Some(pass_name(&pipeline));
            quoted(" on function ", '"')
        } else if let Some(pass) = quoted("Running pass ", '\'') {
            activity.phase = Some("code generation");
            activity.pass = Some(pass);
            quoted(" on function ", '\'')
        } else {
            quoted("function body ", '\'').or_else(|| quoted(" declaration ", '\''))
        };
        activity.function = function.or(activity.function);
    }
    activity
}

/// Leaves out parameters. LLVM does not say which of a group of loop passes runs, so all are named.
fn pass_name(pipeline: &str) -> String {
    const MAX_CHARS: usize = 120;
    let pipeline = pipeline.replace("require<", "");
    let parts = pipeline.split('>').flat_map(|part| part.split('<').next());
    let mut name: Vec<char> = parts.flat_map(str::chars).collect();
    if name.len() > MAX_CHARS {
        name.splice(MAX_CHARS.., "...".chars());
    }
    name.into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_innermost_pass_is_named_and_earlier_warnings_stay() {
        let cases = [
            (
                "0.\tRunning pass 'CallGraph Pass Manager' on module 'a.c'.\n\
                 1.\tRunning pass 'Greedy Register Allocator' on function '@heavy'\n",
                ("code generation", "Greedy Register Allocator", "heavy"),
            ),
            (
                "2.\tOptimizer\n3.\tRunning pass \"function(sroa<modify-cfg>,gvn)\" on module \"a.c\"\n\
                 4.\tRunning pass \"early-cse<memssa>\" on function \"tiles\"\n0  libLLVM.so 0x1\n",
                ("optimisation", "early-cse", "tiles"),
            ),
        ];
        for (entries, (phase, pass, function)) in cases {
            let mut log = format!("warning: w\nPLEASE submit a bug report\nStack dump:\n{entries}");
            let (phase, pass, function) = (Some(phase), Some(pass.into()), Some(function.into()));
            assert_eq!(take(&mut log), Activity { phase, pass, function });
            assert_eq!(log, "warning: w\n");
        }
    }
}
