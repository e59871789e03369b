//! The kernel that calls the ukernel under test.

use ukforge_compiler::{Compiler, Error, Input, Options};
use ukforge_run::Element;

use crate::{cases::Job, declaration::Role};

/// A generated kernel leaves the name `test` free for the ukernel.
pub(crate) fn name(job: &Job<'_>) -> &'static str {
    if job.declaration.kernel.is_some() { "test" } else { GENERATED }
}

const GENERATED: &str = "uk_test_kernel";
const PRINTF: &str = include_str!("printf.c");
/// A kernel only gets a buffer for `printf` if its module has a format. This is clang's for "any".
const PRINTF_FORMATS: &str = r#"target triple = "amdgcn-amd-amdhsa"
!llvm.printf.fmts = !{!0}
!0 = !{!"0:0:ffffffff,\22Non const format string\22"}
"#;

pub(crate) fn compile(
    job: &Job<'_>,
    compiler: &Compiler,
    with_lines: bool,
) -> Result<Vec<u8>, Error> {
    let options = Options::new(job.target).flags(with_lines.then_some("-gline-tables-only"));
    let ukernel = compiler.lookup(job.target, &job.variant.ukernel);
    let mut prints = ukernel.as_ref().is_ok_and(|it| it.external().any(|name| name == "printf"));
    let (kernel, options) = match &job.declaration.kernel {
        Some(path) => {
            prints |= std::fs::read(path)
                .is_ok_and(|text| String::from_utf8_lossy(&text).contains("printf("));
            (Input::file(path)?, options.flags(macros(job)))
        }
        None => {
            let text = generate(job, ukernel.map_or("", |ukernel| ukernel.signature()));
            (Input::c("generated-kernel.c", text), options)
        }
    };
    let mut inputs = vec![kernel];
    if prints {
        inputs.extend([Input::c("printf.c", PRINTF), Input::ir("printf.ll", PRINTF_FORMATS)]);
    }
    Ok(compiler.link(&inputs, &options)?.bytes)
}

fn macros(job: &Job<'_>) -> Vec<String> {
    let mut flags = vec![
        format!("-DUK_TEST_UKERNEL={}", job.variant.ukernel),
        format!("-DUK_TEST_THREADS={}", job.max_threads),
    ];
    for (name, value) in &job.variant.macros {
        flags.push(format!("-D{name}={}", value.text(Element::device_type)));
    }
    flags.extend(job.constants.iter().map(|(name, value)| format!("-D{name}={value}")));
    flags
}

/// `signature` is the ukernel's, such as `void (ptr addrspace(1), i32)`. Only its address spaces
/// are taken over, so the link still compares the rest with the declaration.
fn generate(job: &Job<'_>, signature: &str) -> String {
    let mut spaces = signature.split(", ").map(|parameter| match parameter {
        _ if parameter.contains("addrspace(1)") => "UK_GLOBAL ",
        _ if parameter.contains("addrspace(4)") => "UK_CONSTANT ",
        _ => "",
    });
    let (mut own, mut declared, mut passed) = (Vec::new(), Vec::new(), Vec::new());
    let (mut returned, mut store) = ("void".to_owned(), String::new());
    for (index, (argument, fixed)) in job.variant.arguments.iter().zip(&job.fixed).enumerate() {
        let (name, type_) = (format!("argument_{index}"), argument.element.device_type());
        let space = spaces.next().unwrap_or_default();
        own.push(match argument.role {
            Role::Scalar(_) => format!("{type_} {name}"),
            _ => format!("UK_GLOBAL {type_} *{name}"),
        });
        let (parameter, value) = match (&argument.role, fixed) {
            (Role::Returned, _) => {
                (returned, store) = (type_, format!("{name}[thread] = "));
                continue;
            }
            (Role::PerThread, _) => (type_, format!("{name}[thread]")),
            (Role::Buffer { .. }, _) => {
                (format!("{space}{type_} *"), format!("({space}{type_} *){name}"))
            }
            (Role::Scalar(_), None) => (type_, name),
            (Role::Scalar(_), Some(bits)) => {
                let width = 8 * argument.element.bytes();
                (type_.clone(), format!("__builtin_bit_cast({type_}, (uk_u{width}){bits}u)"))
            }
        };
        declared.push(parameter);
        passed.push(value);
    }
    let [own, declared, passed] = [own, declared, passed].map(|list| list.join(", "));
    // The label takes any symbol, and keeps it apart from the names here.
    let symbol = &job.variant.ukernel;
    format!(
        "#include <ukforge/device.h>
{returned} uk_test_ukernel({declared}) __asm__({symbol:?});
UK_KERNEL void {GENERATED}({own}) {{
  [[maybe_unused]] uk_u32 thread = uk_workgroup_id_x() * __builtin_amdgcn_workgroup_size_x() + uk_thread_id_x();
  {store}uk_test_ukernel({passed});
}}
"
    )
}
