//! A random C program that builds as a kernel and for the host, and its inputs.

use fastrand::Rng;

use super::types::{F32, F64, SCALARS, Type, U32, U64};

/// A wave is left partly empty in both sizes.
pub(super) const THREADS: usize = 70;
pub(super) const GROUPS: usize = 3;
/// The words that atomics update, which come first in the output.
pub(super) const CELLS: usize = 16;
pub(super) const COLUMNS_PER_TYPE: usize = 4;

const FUNCTIONS: usize = 2;
const STATEMENTS: usize = 36;

pub(super) struct RandomProgram {
    pub(super) source: String,
    pub(super) inputs: Vec<u64>,
    /// The type of each word that a thread writes.
    pub(super) slots: Vec<Type>,
    /// Whether it may be compiled to flush subnormal `float`s.
    pub(super) flushes: bool,
}

pub(super) struct Generator {
    pub(super) rng: Rng,
    pub(super) flushes: bool,
    /// Whether expressions must be the same in a whole workgroup, which makes scalar instructions.
    pub(super) is_uniform: bool,
    pub(super) reads_lds: bool,
    variables: Vec<Variable>,
    functions: Vec<Vec<Type>>,
    slots: Vec<Type>,
    /// What each cell is updated by. With one operation only, the order does not matter.
    cells: Vec<(&'static str, Type)>,
    text: String,
}

#[derive(Clone, Copy)]
struct Variable {
    of: Type,
    is_uniform: bool,
}

impl RandomProgram {
    pub(super) fn new(seed: u64) -> Self {
        let mut generator = Generator {
            rng: Rng::with_seed(seed),
            flushes: seed % 5 == 3,
            is_uniform: false,
            reads_lds: false,
            variables: Vec::new(),
            functions: Vec::new(),
            slots: Vec::new(),
            cells: Vec::new(),
            text: String::new(),
        };
        (0..CELLS).for_each(|_| generator.cell());
        (0..FUNCTIONS).for_each(|_| generator.function());
        generator.phases();
        let Generator { mut rng, flushes, slots, text, .. } = generator;
        let mut inputs = Vec::new();
        for of in SCALARS {
            inputs.extend((0..COLUMNS_PER_TYPE * GROUPS * THREADS).map(|_| {
                (0..64).step_by(of.bits as usize).map(|at| of.sample(&mut rng) << at).sum::<u64>()
            }));
        }
        let sizes = [
            ("THREADS", THREADS),
            ("GROUPS", GROUPS),
            ("CELLS", CELLS),
            ("SLOTS", slots.len()),
            ("COLUMNS", SCALARS.len() * COLUMNS_PER_TYPE),
            ("FLUSHES", flushes.into()),
        ];
        let defines = sizes.map(|(name, value)| format!("#define {name} {value}\n")).concat();
        Self { source: defines + include_str!("prelude.h") + &text, inputs, slots, flushes }
    }
}

impl Generator {
    pub(super) fn usable_variables(&self) -> impl Iterator<Item = (usize, Type)> {
        let all = self.variables.iter().enumerate();
        all.filter(|(_, variable)| variable.is_uniform || !self.is_uniform)
            .map(|(number, variable)| (number, variable.of))
    }

    /// Adds a line from a template.
    fn line(&mut self, template: &str, of: Type) {
        let line = self.expand(template, of, 1);
        self.text += &line;
        self.text.push('\n');
    }

    fn output(&mut self, value: &str, of: Type) {
        self.line(&format!("OUT($T, {}) = {value};", self.slots.len()), of);
        self.slots.push(of);
    }

    fn cell(&mut self) {
        let operation = self.pick(&["add", "add", "sub", "xor", "or", "min", "max"]);
        let is_float = operation == "add" && self.rng.bool();
        let of = if is_float { self.pick(&[F32, F64]) } else { self.pick(&SCALARS[..8]) };
        self.cells.push((operation, of));
    }

    fn function(&mut self) {
        // The first is the result.
        let types: Vec<_> = (0..self.rng.u32(2..6)).map(|_| self.any_type()).collect();
        self.variables = types[1..].iter().map(|&of| Variable { of, is_uniform: false }).collect();
        let parameters: String =
            self.usable_variables().map(|(number, of)| format!(", {of} v{number}")).collect();
        let name = format!("call{}", self.functions.len());
        self.line(
            &format!("[[gnu::noinline]] static $T {name}(ARGUMENTS{parameters}) {{"),
            types[0],
        );
        self.call();
        let result = self.expression(types[0], 3);
        self.text += &format!("return {result};\n}}\n");
        self.variables.clear();
        self.functions.push(types);
    }

    fn phases(&mut self) {
        self.line("INLINE void fill(ARGUMENTS, LDS Shared *shared) {", U64);
        for row in 0..4 {
            let part = self.pick(&SCALARS[..8]);
            self.line(&format!("shared->rows[{row}][t] = $t;"), U64);
            self.line(&format!("AT(LDS, $T, shared->rows[{row}][t]) = $t;"), part);
        }
        self.line("if (t < CELLS) shared->cells[t] = 0;\n}", U64);
        self.line(
            "INLINE void work(ARGUMENTS, GLOBAL u64 *restrict out, LDS Shared *shared) {",
            U64,
        );
        self.reads_lds = true;
        // So that a wrong value is reported where it arises.
        (0..4).for_each(|row| self.output(&format!("shared->rows[{row}][t]"), U64));
        for _ in 0..STATEMENTS {
            self.is_uniform = self.rng.u32(..3) == 0;
            self.statement(2);
        }
        self.is_uniform = false;
        if self.rng.bool() {
            self.clobber_registers();
        }
        for (number, of) in self.usable_variables().collect::<Vec<_>>() {
            self.output(&format!("v{number}"), of);
        }
        self.line("}", U64);
        self.line(
            "INLINE void report(ARGUMENTS, GLOBAL u64 *restrict out, LDS Shared *shared) {",
            U64,
        );
        self.output("shared->cells[t % CELLS]", U64);
        self.line("}", U64);
    }

    fn statement(&mut self, nesting: u32) {
        match self.rng.u32(..20) {
            0 | 1 if nesting > 0 => {
                self.block("if ($c)", nesting);
                if self.rng.bool() {
                    self.block("else", nesting);
                }
            }
            2 if nesting > 0 => {
                let exit = self.pick(&["", "if ($c) break; else", "if ($c) continue; else"]);
                self.block(&format!("for (u32 i = $t % 5; i; --i) {exit}"), nesting);
            }
            3 => self.private_array(),
            4 => self.call(),
            5 | 6 => self.atomic(),
            _ => {
                let of = self.any_type();
                let depth = self.rng.u32(1..4);
                let value = self.expression(of, depth);
                self.declare(of, &value);
            }
        }
    }

    fn declare(&mut self, of: Type, value: &str) {
        let name = format!("v{}", self.variables.len());
        self.line(&format!("$T {name} = {value};"), of);
        self.variables.push(Variable { of, is_uniform: self.is_uniform });
        if self.reads_lds {
            self.output(&name, of);
        }
    }

    /// Ends by changing a variable outside, so that values meet where the paths do.
    fn block(&mut self, head: &str, nesting: u32) {
        let outer = self.variables.len();
        let alike = |(_, variable): &(usize, Variable)| variable.is_uniform == self.is_uniform;
        let targets: Vec<_> = self.variables.iter().copied().enumerate().filter(alike).collect();
        self.line(&format!("{head} {{"), U32);
        self.statement(nesting - 1);
        if !targets.is_empty() {
            let (number, Variable { of, .. }) = self.pick(&targets);
            let operator = if of.is_float() { "=" } else { "+=" };
            self.line(&format!("v{number} {operator} $t;"), of);
        }
        self.line("}", U32);
        self.variables.truncate(outer);
    }

    fn private_array(&mut self) {
        let (of, size) = (self.any_scalar(), self.pick(&[3, 8, 16, 40]));
        let template = format!(
            "({{ $T array[{size}]; $T even = $t, odd = $t; \
             for (int i = 0; i < {size}; ++i) array[i] = i % 3 ? odd : even; \
             array[(u32)$i % {size}] = $t; array[(u32)$i % {size}]; }})"
        );
        self.declare(of, &template);
    }

    fn call(&mut self) {
        if self.functions.is_empty() {
            return;
        }
        let number = self.rng.usize(..self.functions.len());
        let types = self.functions[number].clone();
        let arguments: String =
            types[1..].iter().map(|&of| format!(", {}", self.expression(of, 0))).collect();
        let was_uniform = std::mem::replace(&mut self.is_uniform, false);
        self.declare(types[0], &format!("call{number}(t, g, id, in{arguments})"));
        self.is_uniform = was_uniform;
    }

    fn atomic(&mut self) {
        let cell = self.rng.usize(..CELLS);
        let (operation, of) = self.cells[cell];
        // Unless it is volatile, LLVM makes a load of one that changes nothing, which looks like a race.
        let place = self.pick(&["GLOBAL, $T, out", "volatile LDS, $T, shared->cells"]);
        // Sums of small whole numbers are exact.
        let value = if of.is_float() { "($T)(i8)$i" } else { "$t" };
        self.line(&format!("ATOMIC({operation}, AT({place}[{cell}]), {value});"), of);
    }

    /// Leaves so few registers that what is live must be spilt.
    fn clobber_registers(&mut self) {
        let vectors = (12..250).map(|number| format!("\"v{number}\""));
        let scalars = (4..28).chain(44..96).map(|number| format!("\"s{number}\""));
        let names = vectors.chain(scalars).collect::<Vec<_>>().join(",");
        // Without optimisation everything is spilt anyway, and LLVM may run out of registers.
        self.text += "#if defined(HAS_ALL_REGISTERS) && defined(__OPTIMIZE__)\n";
        self.text += &format!("__asm__ volatile(\"\" ::: {names});\n#endif\n");
    }
}
