//! Interprets a function's host code. It has no branches, and commands run as they are recorded.

use std::{collections::HashMap, ops::Range};

use anyhow::{Context, Result, bail, ensure};
use ukforge_sim::{Buffer, Program};

use super::{
    Module, Outcome, Tensor,
    syntax::{self, Operation},
};

/// IREE does not clear what it allocates.
const UNWRITTEN_BYTE: u8 = 0x7b;

/// Operations that only matter to a real device, by the starts of their names.
const IGNORED: [&str; 16] = [
    "hal.buffer_usage",
    "hal.buffer_view.assert",
    "hal.command_buffer.create",
    "hal.command_buffer.execution_barrier",
    "hal.command_buffer.finalize",
    "hal.device.allocator",
    "hal.device.queue.dealloca",
    "hal.device.queue.execute",
    "hal.element_type",
    "hal.encoding_type",
    "hal.fence.",
    "hal.memory_type",
    "util.assume",
    "util.global.load",
    "util.null",
    "util.status.check_ok",
];

#[derive(Clone)]
enum Value {
    Integer(i64),
    /// An index into `Host::buffers`.
    Buffer(usize),
    View {
        buffer: usize,
        range: Range<usize>,
        shape: Vec<usize>,
    },
    Kernel(String),
}

struct Host<'a> {
    module: &'a Module,
    values: HashMap<String, Value>,
    buffers: Vec<Vec<u8>>,
    outcome: Outcome,
}

pub(super) fn run(module: &Module, body: &[Operation], inputs: &[Tensor]) -> Result<Outcome> {
    let outcome = Outcome { results: Vec::new(), dispatches: Vec::new(), cycles: Vec::new() };
    let mut host = Host { module, values: HashMap::new(), buffers: Vec::new(), outcome };
    for (buffer, Tensor { shape, bytes }) in inputs.iter().cloned().enumerate() {
        let view = Value::View { buffer, range: 0..bytes.len(), shape };
        host.values.insert(format!("%arg{buffer}"), view);
        host.buffers.push(bytes);
    }
    for operation in body {
        let (result, text) = operation.split();
        let value = host.execute(text).with_context(|| format!("at `{}`", operation.0))?;
        host.values.extend(result.map(String::from).zip(value));
    }
    Ok(host.outcome)
}

impl Host<'_> {
    fn execute(&mut self, text: &str) -> Result<Option<Value>> {
        let name = text.split([' ', '<']).next().unwrap_or_default();
        let operands: Vec<&str> = syntax::values(text).collect();
        if let Some(name) = name.strip_prefix("arith.") {
            return arithmetic(name, text, &self.integers(text)?).map(Value::Integer).map(Some);
        }
        match (name, operands.as_slice()) {
            ("hal.buffer_view.dim" | "hal.buffer_view.buffer", &[view]) => {
                let Value::View { buffer, shape, .. } = self.value(view)? else { bail!("no view") };
                return Ok(Some(match text.split(['[', ']']).nth(1) {
                    Some(axis) => Value::Integer(shape[axis.parse::<usize>()?] as i64),
                    None => Value::Buffer(*buffer),
                }));
            }
            ("hal.buffer_view.create", &[buffer, offset, length, ..]) => {
                let (buffer, range) = self.span([buffer, offset, length])?;
                let shape = self.integers(syntax::list(text, "shape"))?;
                let shape = shape.into_iter().map(|side| side as usize).collect();
                return Ok(Some(Value::View { buffer, range, shape }));
            }
            ("hal.device.queue.alloca", &[.., length]) => {
                self.buffers.push(vec![UNWRITTEN_BYTE; self.integer(length)? as usize]);
                return Ok(Some(Value::Buffer(self.buffers.len() - 1)));
            }
            ("hal.executable.lookup.function", _) => {
                let kernel = text.rsplit('@').next().and_then(|rest| rest.split(')').next());
                return Ok(kernel.map(|kernel| Value::Kernel(kernel.into())));
            }
            ("hal.buffer.assert", &[buffer, _, length]) => {
                let length = self.integer(length)? as usize;
                ensure!(
                    self.buffers[self.buffer(buffer)?].len() >= length,
                    "an input is too short"
                );
            }
            ("hal.command_buffer.dispatch", &[_, _, kernel, ..]) => self.dispatch(kernel, text)?,
            ("util.return", views) => {
                for view in views {
                    let Value::View { buffer, range, shape } = self.value(view)?.clone() else {
                        bail!("only tensors can be returned");
                    };
                    let bytes = self.buffers[buffer][range].into();
                    self.outcome.results.push(Tensor { shape, bytes });
                }
            }
            _ if IGNORED.iter().any(|start| name.starts_with(start)) => {}
            _ => bail!("the harness does not know `{name}`"),
        }
        Ok(None)
    }

    /// A kernel takes a pointer for each binding, and then a word for each constant.
    fn dispatch(&mut self, kernel: &str, text: &str) -> Result<()> {
        let Value::Kernel(kernel) = self.value(kernel)?.clone() else { bail!("no kernel") };
        let has_kernel = |program: &&Program| program.kernels().any(|name| name == kernel);
        let program =
            self.module.programs.iter().find(has_kernel).context("no code object has it")?;
        let &[x, y, z] = self.integers(syntax::list(text, "workgroups"))?.as_slice() else {
            bail!("the grid is not direct");
        };
        let names: Vec<&str> = syntax::values(syntax::list(text, "bindings")).collect();
        let mut bindings = Vec::new();
        for span in names.chunks(3) {
            let (buffer, range) = self.span(span.try_into()?)?;
            // Each gets a copy of just its range, so that straying from that is a fault.
            let before = self.buffers[buffer][range.clone()].to_vec();
            bindings.push((Buffer::new(&before).named(span[0]), before, buffer, range));
        }
        let mut launch = program.launch(&kernel).groups([x, y, z].map(|count| count as u32));
        for (copy, ..) in &bindings {
            launch = launch.arg(copy);
        }
        for constant in self.integers(syntax::list(text, "constants"))? {
            launch = launch.arg(constant as u32);
        }
        if let Some(product) = &self.module.estimates_for {
            let cycles = launch.sample(product)?.estimate(product).cycles;
            self.outcome.cycles.push((kernel, cycles));
            return Ok(());
        }
        self.outcome.dispatches.push((kernel, launch.checks(self.module.has_checks).run()?));
        for (copy, before, buffer, range) in bindings {
            // Bindings may overlap, so only what changed goes back.
            let changes = before.into_iter().zip(copy.to_vec::<u8>());
            for (byte, (before, after)) in self.buffers[buffer][range].iter_mut().zip(changes) {
                if before != after {
                    *byte = after;
                }
            }
        }
        Ok(())
    }

    fn value(&self, name: &str) -> Result<&Value> {
        self.values.get(name).with_context(|| format!("{name} has no value"))
    }

    fn integer(&self, name: &str) -> Result<i64> {
        let Value::Integer(value) = self.value(name)? else { bail!("{name} is no integer") };
        Ok(*value)
    }

    fn integers(&self, text: &str) -> Result<Vec<i64>> {
        syntax::values(text).map(|name| self.integer(name)).collect()
    }

    fn buffer(&self, name: &str) -> Result<usize> {
        let Value::Buffer(index) = self.value(name)? else { bail!("{name} is no buffer") };
        Ok(*index)
    }

    fn span(&self, [buffer, offset, length]: [&str; 3]) -> Result<(usize, Range<usize>)> {
        let (offset, length) = (self.integer(offset)? as usize, self.integer(length)? as usize);
        Ok((self.buffer(buffer)?, offset..offset + length))
    }
}

/// Every integer is held in 64 bits. Narrow ones are only made to be constants of a dispatch.
fn arithmetic(name: &str, text: &str, operands: &[i64]) -> Result<i64> {
    let word = text.split([' ', ',']).nth(1).unwrap_or_default();
    Ok(match (name, operands) {
        ("constant", []) => word.parse().or_else(|_| word.parse::<bool>().map(i64::from))?,
        ("index_castui" | "index_cast" | "trunci" | "extui", &[a]) => {
            if text.ends_with("to i32") {
                (a as u32).into()
            } else {
                a
            }
        }
        ("select", &[condition, a, b]) => {
            if condition == 0 {
                b
            } else {
                a
            }
        }
        ("addi", &[a, b]) => a + b,
        ("subi", &[a, b]) => a - b,
        ("muli", &[a, b]) => a * b,
        ("divsi", &[a, b]) => a / b,
        ("remsi", &[a, b]) => a % b,
        ("ceildivsi", &[a, b]) if b > 0 => (a + b - 1).div_euclid(b),
        ("andi", &[a, b]) => a & b,
        ("ori", &[a, b]) => a | b,
        ("minsi", &[a, b]) => a.min(b),
        ("maxsi", &[a, b]) => a.max(b),
        ("maxui", &[a, b]) => (a as u64).max(b as u64) as i64,
        ("divui", &[a, b]) => (a as u64 / b as u64) as i64,
        ("shrui", &[a, b]) => (a as u64 >> b) as i64,
        ("cmpi", &[a, b]) => i64::from(match word {
            "eq" => a == b,
            "ne" => a != b,
            "slt" => a < b,
            "sle" => a <= b,
            "sgt" => a > b,
            "sge" => a >= b,
            _ => bail!("the harness does not know the comparison `{word}`"),
        }),
        _ => bail!("the harness does not know `arith.{name}`"),
    })
}
