//! Sequences that gfx10 to gfx12 get wrong, unless a particular instruction breaks them up.

use super::{Side, forwarding::PartialForwarding};
use crate::{
    FaultKind,
    error::{Outcome, Stop},
    isa::{
        Action, Family, Instruction, Machine,
        control::Control,
        record::{Kinds, Roles},
        wait::{Dependencies, Wait},
    },
    state::Register,
};

/// Instructions that use one register in turn. A side with no roles needs no register.
struct Erratum {
    applies: fn(Machine) -> bool,
    tracks: fn(Register) -> bool,
    /// Each but the last, with what makes the hardware forget it.
    causes: &'static [(Side, Forgets)],
    /// Whether the first cause only counts for the next write of its register.
    ends_with_overwrite: bool,
    victim: Side,
    /// The last cause is over after this many instructions of these kinds.
    lifetimes: &'static [(Kinds, u64)],
    /// For the report, with `{}` for the register.
    what: &'static str,
    cure: &'static str,
    /// LLVM's name for it.
    feature: &'static str,
}

type Forgets = fn(&Instruction) -> bool;

/// What a wave has done towards each erratum of its arch.
pub(super) struct Errata {
    progress: Vec<Progress>,
    forwarding: Option<PartialForwarding>,
}

struct Progress {
    erratum: &'static Erratum,
    /// The instructions so far, of the kinds of each lifetime.
    clocks: [u64; 2],
    /// For each cause, how often it has been forgotten, and when each register last met it.
    causes: Vec<(u64, Vec<Option<Met>>)>,
}

#[derive(Clone, Copy)]
struct Met {
    generation: u64,
    clocks: [u64; 2],
    index: usize,
}

impl Errata {
    pub(super) fn new(machine: Machine, registers: usize) -> Option<Self> {
        let start = |erratum: &'static Erratum| Progress {
            erratum,
            clocks: [0; 2],
            causes: vec![(0, vec![None; registers]); erratum.causes.len()],
        };
        let progress: Vec<_> =
            ERRATA.iter().filter(|it| (it.applies)(machine)).map(start).collect();
        let forwarding = is_gfx11_wave64(machine).then(|| PartialForwarding::new(registers));
        (!progress.is_empty()).then_some(Self { progress, forwarding })
    }

    pub(super) fn issue(&mut self, instruction: &Instruction, index: usize) -> Outcome {
        let forwarding = self.forwarding.as_mut().map_or(Ok(()), |it| it.issue(instruction, index));
        let outcomes = self.progress.iter_mut().map(|progress| progress.issue(instruction, index));
        outcomes.fold(forwarding, Result::and)
    }
}

/// The registers by which `instruction` is on `side`.
fn registers(side: Side, instruction: &Instruction) -> impl Iterator<Item = Register> {
    let record = &instruction.record;
    let unnamed = (side.roles.is_empty() && side.fits(record)).then_some(Register::MODE);
    let named = side.operands(record).flat_map(|operand| operand.registers());
    named.filter(|&it| is_stored(it)).chain(unnamed)
}

/// Whether it is in a register file, as SCC and `null` are not.
fn is_stored(register: Register) -> bool {
    ![Register::SCC, Register::DISCARD, Register::DISCARD.plus(1)].contains(&register)
}

/// Whether it is an SGPR or VCC.
fn is_general(register: Register) -> bool {
    register.index() < Register::TTMP.index()
}

impl Progress {
    fn met(&self, cause: usize, register: Register) -> Option<Met> {
        let (generation, registers) = &self.causes[cause];
        registers[register.index()].filter(|met| met.generation == *generation)
    }

    fn issue(&mut self, instruction: &Instruction, index: usize) -> Outcome {
        let Erratum { tracks, causes, victim, lifetimes, what, cure, feature, .. } = *self.erratum;
        let is_alive = |met: &Met| {
            let ages = self.clocks.iter().zip(met.clocks).map(|(now, then)| now - then);
            ages.zip(lifetimes).all(|(age, (_, lifetime))| age < *lifetime)
        };
        let found = registers(victim, instruction).filter(|&it| tracks(it)).find_map(|register| {
            Some((register, self.met(causes.len() - 1, register).filter(is_alive)?))
        });
        for (clock, (kinds, _)) in self.clocks.iter_mut().zip(lifetimes) {
            let record = &instruction.record;
            *clock += if record.is(*kinds) { 1 + u64::from(record.idle_slots) } else { 0 };
        }
        for (cause, &(side, forgets)) in causes.iter().enumerate().rev() {
            self.causes[cause].0 += u64::from(forgets(instruction));
            for register in registers(side, instruction) {
                if cause == 0 || self.met(cause - 1, register).is_some() {
                    let (generation, registers) = &mut self.causes[cause];
                    registers[register.index()] =
                        Some(Met { generation: *generation, clocks: self.clocks, index });
                }
            }
        }
        if self.erratum.ends_with_overwrite {
            instruction.record.writes.iter().for_each(|it| self.causes[0].1[it.index()] = None);
        }
        let Some((register, met)) = found else { return Ok(()) };
        Err(report(&what.replace("{}", &register.to_string()), cure, feature).after(met.index))
    }
}

#[cold]
pub(super) fn report(what: &str, cure: &str, feature: &str) -> Box<Stop> {
    let message = format!("{what}; put {cure} between\n  rule   LLVM's `{feature}`");
    Stop::new(FaultKind::Hazard, message)
}

fn wait(instruction: &Instruction) -> Wait {
    match instruction.action {
        Action::Control(Control::Wait(wait)) => wait,
        _ => Wait::default(),
    }
}

fn waits_for(instruction: &Instruction, dependencies: Dependencies) -> bool {
    wait(instruction).dependencies.contains(dependencies)
}

/// Memory accesses wait for the vector unit's results by themselves.
pub(super) fn drains_vector_unit(instruction: &Instruction) -> bool {
    instruction.record.is(ACCESS) || waits_for(instruction, Dependencies::VA_VDST)
}

/// On gfx12, these wait for every write of an SGPR.
fn drains_sgpr_writes(instruction: &Instruction) -> bool {
    instruction.record.is(Kinds::SMEM | Kinds::VMEM)
}

fn has(instruction: &Instruction, side: Side) -> bool {
    registers(side, instruction).next().is_some()
}

fn is_gfx101x(machine: Machine) -> bool {
    machine.arch.isa_version()[..2] == [10, 1]
}

fn is_gfx11_wave64(machine: Machine) -> bool {
    machine.family == Family::Gfx11 && machine.lanes == 64
}

const ACCESS: Kinds = Kinds::VMEM.union(Kinds::LDS);
const SCALAR_READS: Roles = Roles::SCALAR_SOURCE.union(Roles::LANE_MASK);
const VECTOR_READS_SGPR: Side = Side::new(Kinds::VALU, SCALAR_READS);
const VECTOR_WRITES_SGPR: Side = Side::new(Kinds::VALU, Roles::SCALAR_RESULT);
const SCALAR_WRITES: Side = Side::new(Kinds::SALU, Roles::SCALAR_RESULT);
const ANY_LDS: Side = Side::new(Kinds::LDS, Roles::empty());
const ANY_VMEM: Side = Side::new(Kinds::VMEM, Roles::empty()).except(Kinds::FLAT);
const ANY_BRANCH: Side = Side::new(Kinds::BRANCH, Roles::empty());

fn orders_lds_and_memory(instruction: &Instruction) -> bool {
    has(instruction, ANY_LDS) || has(instruction, ANY_VMEM) || wait(instruction).stores == Some(0)
}

#[rustfmt::skip]
static ERRATA: [Erratum; 11] = [
    Erratum {
        applies: is_gfx101x,
        tracks: is_stored,
        causes: &[(Side::new(ACCESS, Roles::SCALAR_SOURCE.union(Roles::EXEC)), |it| {
            let Wait { memory, lds, .. } = wait(it);
            it.record.is(Kinds::VALU | Kinds::VECTOR_NOP)
                || (memory, lds) == (Some(0), Some(0))
                || waits_for(it, Dependencies::VM_VSRC)
        })],
        ends_with_overwrite: false,
        victim: Side::new(Kinds::SALU.union(Kinds::SMEM), Roles::SCALAR_RESULT),
        lifetimes: &[],
        what: "overwrites {} while a memory access may be reading it",
        cure: "`s_waitcnt_depctr 0xffe3`",
        feature: "vmem-to-scalar-write-hazard",
    },
    Erratum {
        applies: is_gfx101x,
        tracks: is_stored,
        causes: &[(Side::new(Kinds::SMEM, Roles::SCALAR_SOURCE),
            |it| it.record.is(Kinds::SALU) || wait(it).scalar == Some(0))],
        ends_with_overwrite: false,
        victim: VECTOR_WRITES_SGPR,
        lifetimes: &[],
        what: "overwrites {} while a scalar load may be reading it",
        cure: "`s_mov_b32 null, 0`",
        feature: "smem-to-vector-write-hazard",
    },
    Erratum {
        applies: is_gfx101x,
        tracks: is_stored,
        causes: &[(Side::new(Kinds::SALU, Roles::SCALAR_SOURCE),
            |it| has(it, VECTOR_WRITES_SGPR) || waits_for(it, Dependencies::SA_SDST))],
        ends_with_overwrite: false,
        victim: Side::new(Kinds::VALU, Roles::NEW_EXEC),
        lifetimes: &[],
        what: "overwrites {} while a scalar instruction may be reading it",
        cure: "`s_waitcnt_depctr 0xfffe`",
        feature: "vcmpx-exec-war-hazard",
    },
    Erratum {
        applies: is_gfx101x,
        tracks: is_stored,
        causes: &[(ANY_LDS, orders_lds_and_memory), (ANY_BRANCH, orders_lds_and_memory)],
        ends_with_overwrite: false,
        victim: ANY_VMEM,
        lifetimes: &[],
        what: "a memory access may overtake an LDS access from before a branch",
        cure: "`s_waitcnt_vscnt null, 0`",
        feature: "lds-branch-vmem-war-hazard",
    },
    Erratum {
        applies: is_gfx101x,
        tracks: is_stored,
        causes: &[(ANY_VMEM, orders_lds_and_memory), (ANY_BRANCH, orders_lds_and_memory)],
        ends_with_overwrite: false,
        victim: ANY_LDS,
        lifetimes: &[],
        what: "an LDS access may overtake a memory access from before a branch",
        cure: "`s_waitcnt_vscnt null, 0`",
        feature: "lds-branch-vmem-war-hazard",
    },
    Erratum {
        applies: |machine| is_gfx101x(machine) || machine.family == Family::Gfx11,
        tracks: is_stored,
        causes: &[(Side::new(Kinds::VALU, Roles::NEW_EXEC), |it| it.record.is(Kinds::VALU))],
        ends_with_overwrite: false,
        victim: Side::new(Kinds::PERMUTE_LANES, Roles::EXEC),
        lifetimes: &[],
        what: "`v_permlane` depends on {} just after `v_cmpx` writes it",
        cure: "a vector instruction other than `v_nop`",
        feature: "vcmpx-permlane-hazard",
    },
    Erratum {
        applies: |machine| machine.family == Family::Gfx10,
        tracks: is_stored,
        causes: &[(Side::new(Kinds::FLOAT_ATOMIC, Roles::empty()),
            |it| it.record.is(Kinds::VALU) || matches!(it.action, Action::Control(Control::Wait(_))))],
        ends_with_overwrite: false,
        victim: Side::new(Kinds::DENORMAL_MODE, Roles::empty()),
        lifetimes: &[(Kinds::all(), 3)],
        what: "changes the mode for subnormal numbers just after a floating-point atomic",
        cure: "`s_nop 2`",
        feature: "checkFPAtomicToDenormModeHazard",
    },
    Erratum {
        applies: |machine| machine.arch.isa_version()[..2] == [11, 0],
        tracks: is_stored,
        causes: &[(Side::new(Kinds::TRANSCENDENTAL, Roles::RESULT), drains_vector_unit)],
        ends_with_overwrite: false,
        victim: Side::new(Kinds::VALU, Roles::SOURCE),
        lifetimes: &[(Kinds::VALU.union(Kinds::WMMA).union(Kinds::VECTOR_NOP), 6), (Kinds::TRANSCENDENTAL, 2)],
        what: "reads {} soon after a transcendental instruction writes it",
        cure: "`s_waitcnt_depctr 0xfff`",
        feature: "valu-trans-use-hazard",
    },
    Erratum {
        applies: is_gfx11_wave64,
        tracks: is_general,
        causes: &[
            (Side::new(Kinds::VALU, Roles::LANE_MASK), |it| {
                waits_for(it, Dependencies::SA_SDST)
                    || has(it, VECTOR_READS_SGPR)
                    || it.record.kinds.contains(Kinds::VALU | Kinds::LITERAL)
            }),
            (SCALAR_WRITES, |it| waits_for(it, Dependencies::SA_SDST)),
        ],
        ends_with_overwrite: true,
        victim: VECTOR_READS_SGPR,
        lifetimes: &[],
        what: "reads {}, which a scalar instruction has written since it was used as a lane mask",
        cure: "`s_waitcnt_depctr 0xfffe`",
        feature: "fixVALUMaskWriteHazard",
    },
    Erratum {
        applies: |machine| machine.family == Family::Gfx12,
        tracks: is_general,
        causes: &[
            (VECTOR_READS_SGPR, |it| &*it.record.name == "ds_nop"),
            (SCALAR_WRITES, |it| drains_sgpr_writes(it) || waits_for(it, Dependencies::SA_SDST)),
        ],
        ends_with_overwrite: false,
        victim: VECTOR_READS_SGPR,
        lifetimes: &[(Kinds::SALU, 10)],
        what: "reads {}, which a scalar instruction has written since a vector one last read it",
        cure: "`s_wait_alu 0xfffe`, as LLVM does from version 20 on,",
        feature: "AMDGPUWaitSGPRHazards",
    },
    Erratum {
        applies: |machine| machine.family == Family::Gfx12,
        tracks: is_general,
        causes: &[
            (VECTOR_READS_SGPR, |it| &*it.record.name == "ds_nop"),
            (VECTOR_WRITES_SGPR, |it| {
                drains_sgpr_writes(it)
                    || has(it, Side::new(Kinds::SALU.union(Kinds::BRANCH), SCALAR_READS))
                    || wait(it).dependencies.intersects(Dependencies::VA_SDST | Dependencies::VA_VCC)
            }),
        ],
        ends_with_overwrite: false,
        victim: VECTOR_READS_SGPR,
        lifetimes: &[],
        what: "reads {}, which a vector instruction has written since one last read it",
        cure: "`s_wait_alu 0xf1fd`, as LLVM does from version 20 on,",
        feature: "AMDGPUWaitSGPRHazards",
    },
];
