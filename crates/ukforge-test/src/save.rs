//! A failing case as files that `ukforge run` takes.

use std::path::Path;

use crate::{
    Saved, Suite,
    cases::{Case, Job},
    data::{self, bits_of},
    declaration::Role,
    host::Answer,
    kernel,
    repeat::{check_flags, quote},
};

const CODE_OBJECT: &str = "kernel.hsaco";
const SCRIPT: &str = "run.sh";

pub(crate) fn case(
    suite: &Suite,
    root: &Path,
    (job, case): (&Job<'_>, &Case<'_>),
    code_object: &[u8],
    answer: &Answer,
) -> Saved {
    let mut files = vec![(CODE_OBJECT.to_owned(), code_object.to_vec())];
    let mut script = String::from("#!/bin/sh\nset -e\ncd \"$(dirname \"$0\")\"\n");
    let (kernel, groups, threads) = (kernel::name(job), case.groups, case.threads);
    let mut words = vec![format!(
        "ukforge run {CODE_OBJECT} --kernel={kernel} --groups={groups} --threads={threads}"
    )];
    words.extend(case.instruction_limit.map(|limit| format!("--instruction-limit={limit}")));
    words.extend(check_flags(suite));
    for (index, (argument, shape)) in job.variant.arguments.iter().zip(&case.shapes).enumerate() {
        let (element, before) = (argument.element, &answer.before[index]);
        if matches!(argument.role, Role::Scalar(_)) {
            words.push(element.to_operand(bits_of(before)));
            continue;
        }
        let name = if is_plain(&argument.name) {
            argument.name.clone()
        } else {
            format!("{index}-argument")
        };
        let array = |values| element.to_npy(&data::pack(argument, values));
        let offset = if shape.misalignment == 0 {
            String::new()
        } else {
            format!("+{}", shape.misalignment)
        };
        if argument.is_output {
            files.push((format!("{name}.before.npy"), array(before)));
            files.push((format!("{name}.expected.npy"), array(&answer.after[index])));
            script += &format!("cp {name}.before.npy {name}.npy\n");
            words.push(format!("inout{offset}={name}.npy"));
        } else {
            files.push((format!("{name}.npy"), array(before)));
            words.push(format!("in{offset}={name}.npy"));
        }
    }
    files.push((SCRIPT.into(), format!("{script}exec {} \"$@\"\n", words.join(" ")).into()));
    let ukernel = job.variant.ukernel.replace(|character| !is_plain_character(character), "_");
    let folder = root.join(format!("{ukernel}-{}", job.target.arch()));
    let script = Path::new(".").join(&folder).join(SCRIPT);
    Saved { command: format!("sh {}", quote(&script)), folder, files }
}

/// Whether it is safe in a file's name, and in a shell with no quotes.
fn is_plain(name: &str) -> bool {
    !name.is_empty() && name.chars().all(is_plain_character)
}

fn is_plain_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}
