//! Whatever text the disassembler gives, and much that it never would, is executed or refused.

use std::{
    num::NonZero,
    panic::{AssertUnwindSafe, catch_unwind},
};

use proptest::{
    prelude::Rng,
    test_runner::{RngAlgorithm, TestRng},
};
use ukforge_compiler::{Cache, Compiler, Input, Options};
use ukforge_llvm::{Workers, job, machine};
use ukforge_toc::Target;

use super::*;
use crate::{
    Error, FaultKind, Program, Simulator, Toolchain,
    isa::syntax::{Syntax, Term},
    state::Register,
};

const TARGETS: [&str; 6] = ["gfx908", "gfx950", "gfx1010", "gfx1100", "gfx1201", "gfx1250"];
const KERNEL: &str = "#include <ukforge/device.h>
    UK_KERNEL __attribute__((amdgpu_flat_work_group_size(1, 128))) void k(void) {
      volatile int own[64];
      own[uk_thread_id_x()] = 0;
      __asm__ volatile(\"\" ::: \"v255\", \"s101\");
    #ifdef __GFX9__
      __asm__ volatile(\"\" ::: \"a255\");
    #endif
    }";
const VALUES: [u32; 8] = [0, 0, 1, 32, 64, 0x7fff_ffff, 0x8000_0000, u32::MAX];
const TOKENS: &str = "v255 a255 s105 v[254:255] v[0:31] s[0:1] s[104:105] vcc exec m0 scc off null \
    ttmp15 flat_scratch_hi -v0 |v0| sext(v0) v0.h -1 1.0 0xffffffffffffffff -9223372036854775808 :: \
    offset:-1 offset:9223372036854775807 offset1:-1 op_sel:[] op_sel:[1,1,1,1,1] quad_perm:[-1] \
    dpp8:[99] row_shl:255 row_bcast:0 mul:0 div:-1 clamp cbsz:99 abid:-1 blgp:99 neg:[1] offen idxen \
    dst_sel:BYTE_3 dst_unused:UNUSED_PRESERVE bitop3:-1 vmcnt(-1) hwreg(HW_REG_MODE,99,99) é( )";

struct Dice(TestRng);

impl Dice {
    fn below(&mut self, end: usize) -> usize {
        self.0.next_u32() as usize % end
    }

    fn pick<T: Copy>(&mut self, from: &[T]) -> T {
        from[self.below(from.len())]
    }

    /// Most encodings have fields that must be zero, so few bits are set outside the opcode.
    fn code(&mut self, instructions: usize) -> Vec<u8> {
        let mut word = |dense: u32| {
            self.0.next_u32() & (dense | self.0.next_u32() & self.0.next_u32() & self.0.next_u32())
        };
        let words = (0..instructions)
            .flat_map(|_| [word(0xffff_0000) | word(0xff00) & 0xff00, word(0), word(0)]);
        words.flat_map(u32::to_le_bytes).collect()
    }

    fn mutate(&mut self, text: &str) -> String {
        let mut tokens: Vec<_> = text.split(' ').collect();
        let other = self.pick(&TOKENS.split(' ').collect::<Vec<_>>());
        let at = 1 + self.below(tokens.len());
        match (self.below(3), at < tokens.len()) {
            (0, true) => _ = tokens.remove(at),
            (1, true) => tokens[at] = other,
            _ => tokens.insert(at, other),
        }
        tokens.join(" ")
    }

    /// Instructions that put awkward values in the registers of `text`.
    fn set_up(&mut self, text: &str) -> Vec<String> {
        let mut lines = Vec::new();
        for operand in Syntax::parse(text).operands {
            let Term::Registers { first, count } = operand.term else { continue };
            let count = if first == Register::SCC { 0 } else { count };
            let name = match first {
                _ if first.is_agpr() => "v_accvgpr_write_b32",
                _ if first.is_vector() => "v_mov_b32",
                _ => "s_mov_b32",
            };
            let set = |word| format!("{name} {}, {:#x}", first.plus(word), self.pick(&VALUES));
            lines.extend((0..count.min(4)).map(set));
        }
        lines
    }
}

/// Makes `lines` the kernel's code, and says whether they are simulated.
fn execute(program: &mut Program, lines: &[String]) -> bool {
    let lines = lines.iter().map(|text| job::Disassembled { size: 4, text: text.clone() });
    let (machine, entry) = (program.codes[0].machine, program.kernels[0].1.entry());
    program.codes[0] = Code::new(machine, entry, lines.collect());
    [false, true].map(|has_checks| {
        let launch =
            program.launch("k").threads([70, 1, 1]).dynamic_lds_bytes(256).checks(has_checks);
        match launch.keep_going(true).jobs(NonZero::<usize>::MIN).instruction_limit(100).run() {
            Ok(_) => true,
            Err(Error::Fault(fault)) => fault.kind != FaultKind::Unsupported,
            Err(error) => panic!("{error}"),
        }
    })[0]
}

#[test]
fn no_instruction_crashes_it() {
    let toolchain = Toolchain::find().unwrap();
    let compiler = Compiler::new(toolchain.clone(), []).with_cache(Cache::off());
    let (simulator, workers) = (Simulator::new(toolchain.clone()), Workers::new(toolchain));
    let mut dice = Dice(TestRng::deterministic_rng(RngAlgorithm::XorShift));
    let rounds = std::env::var("UKFORGE_FUZZ_ROUNDS").map_or(8, |rounds| rounds.parse().unwrap());
    let (mut simulated, mut crashes) = (0, Vec::new());
    for target in TARGETS.map(|name| name.parse::<Target>().unwrap()) {
        let compiled = compiler.compile(&Input::c("k.c", KERNEL), &Options::new(target)).unwrap();
        let mut program = simulator.load(&compiled.bytes).unwrap();
        for _ in 0..rounds {
            // Some bits crash LLVM itself, which costs a worker and no more.
            let job = job::Disassemble { machine: machine(target), code: dice.code(64) };
            let lines = workers.run(job).map(|done| done.output).unwrap_or_default();
            for line in lines.into_iter().filter(|line| !line.text.is_empty()) {
                for text in [dice.mutate(&line.text), line.text] {
                    let mut lines = dice.set_up(&text);
                    lines.extend(["s_nop 15".into(), text.clone(), "s_endpgm".into()]);
                    match catch_unwind(AssertUnwindSafe(|| execute(&mut program, &lines))) {
                        Ok(is_simulated) => simulated += usize::from(is_simulated),
                        Err(_) => crashes.push(format!("{target}: {text}")),
                    }
                }
            }
        }
    }
    assert!(crashes.is_empty(), "{}", crashes.join("\n"));
    assert!(simulated > 1000, "only {simulated} were executed");
}
