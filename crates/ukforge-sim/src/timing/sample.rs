//! Runs enough of a launch to stand for all of it.

use std::{cell::RefCell, collections::BTreeSet, rc::Rc};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Product,
    operation::{Kind, Operation},
    recorder::{GroupLog, Log, Recorder, SCRATCH_LINE},
};
use crate::{
    Error, FaultKind, Location,
    host::{Host, HostBuffers},
    memory::Memory,
    workgroup::{Dispatch, Runner},
};

/// A launch of this many instructions is run whole and in order, as some kernels need.
const SMALL_LAUNCH: u64 = 1 << 20;
/// The workgroups that share an L2 are run for this many instructions a wave, to see what they share.
const EARLY_STEPS: u64 = 1200;
const MAX_NEIGHBOURS: u64 = 48;
/// A workgroup that takes this many times as long as the first is waiting for one that was left out.
const MAX_IMBALANCE: u64 = 128;

/// The key is a buffer's address and size.
type BytesByBuffer = FxHashMap<(u64, usize), u64>;

/// What a few workgroups of a launch did. [`estimate`](Self::estimate) turns it into a time.
pub struct Sample {
    pub(super) operations: Vec<Operation>,
    /// One for each operation.
    pub(super) locations: Vec<Location>,
    /// As one unit would get them.
    pub(super) groups: Vec<GroupLog>,
    /// The workgroups of the grid, and how many a unit holds at once.
    pub(super) grid: u64,
    pub(super) resident: u64,
    /// Of the lines that a unit has not seen before, the shares that L2 and the last cache lack.
    pub(super) l2_misses: f64,
    pub(super) memory_reads: f64,
    /// The lines that the followed steps read, each counted once for a workgroup.
    pub(super) read_lines: u64,
}

impl std::fmt::Debug for Sample {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Sample").field("groups", &self.groups.len()).finish_non_exhaustive()
    }
}

impl Sample {
    pub(crate) fn take(
        dispatch: &Dispatch<'_>,
        memory: &Memory<'_>,
        product: &Product,
    ) -> Result<Self, Error> {
        let (grid, target) = (dispatch.grid.group_count(), dispatch.code.machine.arch);
        if !product.runs(target) || grid == 0 {
            let cause = match grid {
                0 => "a grid with no workgroup has no time".into(),
                _ => format!("the {} does not run code for {target}", product.name()),
            };
            return Err(Error::Launch { kernel: dispatch.kernel.name.clone(), cause });
        }
        let resident = resident_groups(dispatch).min(grid.div_ceil(product.units));
        // A second round shows how one workgroup's end overlaps the next one's start.
        let count = (2 * resident).min(grid.div_ceil(product.units));
        let followed: BTreeSet<u64> = (0..count).map(|place| spread(place, count, grid)).collect();
        let on_one_die = (resident * product.units / product.dies).min(MAX_NEIGHBOURS);
        let neighbours: BTreeSet<u64> =
            (0..on_one_die).map(|place| place * product.dies).filter(|&at| at < grid).collect();

        let formats = &dispatch.program.printf_formats;
        let (buffers, mut own_memory) =
            (HostBuffers::new(dispatch.kernel, formats), memory.clone());
        let host = Host::new(&buffers, formats, &mut own_memory);
        let (log, early) =
            (Rc::new(RefCell::new(Log::default())), EARLY_STEPS * u64::from(dispatch.waves()));
        let line_bytes = product.constants.line_bytes as u64;
        let recorder = Recorder::new(dispatch.code, Rc::clone(&log), line_bytes, early);
        let mut runner = Runner::new(dispatch, &own_memory, host, vec![Box::new(recorder)]);
        let (mut groups, mut early_lines) = (Vec::<GroupLog>::new(), Vec::new());
        let mut pending: BTreeSet<u64> = &followed | &neighbours;
        let (mut patience, mut is_small) = (dispatch.instruction_limit, false);
        while let Some(index) = pending.pop_first() {
            log.borrow_mut().keeps_steps = followed.contains(&index);
            let limit = if is_small || followed.contains(&index) { patience } else { early };
            let is_whole = runner.run_group(index, limit).is_ok();
            runner.host.finish_group();
            let is_cut = |kind| kind == FaultKind::Runaway && limit < dispatch.instruction_limit;
            if let Some((_, fault)) = runner.faults.drain(..).find(|(_, fault)| !is_cut(fault.kind))
            {
                return Err(Error::Fault(fault.into()));
            }
            if dispatch.interrupt.is_set() {
                return Err(dispatch.interrupted());
            }
            let mut group = std::mem::take(&mut log.borrow_mut().group);
            if index == 0 {
                is_small = group.instructions.saturating_mul(grid) <= SMALL_LAUNCH;
                pending.extend(if is_small { 1..grid } else { 0..0 });
                patience = patience.min(MAX_IMBALANCE * group.instructions + SMALL_LAUNCH);
            }
            early_lines.extend(
                neighbours.contains(&index).then(|| std::mem::take(&mut group.early_lines)),
            );
            groups.extend((is_whole && followed.contains(&index)).then_some(group));
        }

        let operations = std::mem::take(&mut log.borrow_mut().operations);
        let locate =
            |operation: &Operation| dispatch.program.locate(&dispatch.code.slots[operation.slot]);
        let locations = operations.iter().map(locate).collect();
        let mut sample = Self {
            operations,
            locations,
            groups,
            grid,
            resident,
            l2_misses: 1.0,
            memory_reads: 1.0,
            read_lines: 0,
        };
        let by_buffer = sample.bytes_read(memory, line_bytes);
        sample.read_lines = by_buffer.values().sum::<u64>() / line_bytes;
        let (distinct, compulsory) = sample.compulsory_reads(&by_buffer);
        sample.l2_misses = unshared(&early_lines);
        if distinct <= product.constants.l2_bytes {
            sample.l2_misses = sample.l2_misses.min(compulsory * product.dies as f64);
        }
        sample.memory_reads = compulsory.min(sample.l2_misses);
        Ok(sample)
    }

    /// An estimate of the instructions that the whole launch executes.
    pub fn instructions(&self) -> u64 {
        (self.sampled_instructions() / self.groups.len() as f64 * self.grid as f64) as u64
    }

    fn sampled_instructions(&self) -> f64 {
        self.groups.iter().map(|group| group.instructions as f64).sum()
    }

    /// How many times as many instructions its workgroups have as were followed.
    pub(super) fn stretch(&self) -> f64 {
        let waves = self.groups.iter().flat_map(|group| &group.waves);
        self.sampled_instructions()
            / waves.map(|wave| wave.steps.len()).sum::<usize>().max(1) as f64
    }

    /// The distinct bytes that each followed workgroup reads, summed for each buffer.
    fn bytes_read(&self, memory: &Memory<'_>, line_bytes: u64) -> BytesByBuffer {
        let mut by_buffer = BytesByBuffer::default();
        for group in &self.groups {
            let mut read = FxHashSet::<u64>::default();
            for wave in &group.waves {
                let mut lines = wave.lines.iter();
                for step in &wave.steps {
                    let is_read = matches!(
                        self.operations[step.operation as usize].kind,
                        Kind::Load | Kind::Copy
                    );
                    read.extend(
                        lines
                            .by_ref()
                            .take(step.lines.into())
                            .filter(|&line| is_read && line & SCRATCH_LINE == 0),
                    );
                }
            }
            for line in read {
                *by_buffer.entry(memory.extent_around(line * line_bytes)).or_default() +=
                    line_bytes;
            }
        }
        by_buffer
    }

    /// The bytes that the launch reads at least once, and their share of what its workgroups read.
    /// No buffer gives more than it holds.
    fn compulsory_reads(&self, by_buffer: &BytesByBuffer) -> (f64, f64) {
        let scale = self.stretch() * self.grid as f64 / self.groups.len() as f64;
        let of_grid = |bytes: u64| (bytes as f64 * scale) as u64;
        let all: u64 = by_buffer.values().copied().map(of_grid).sum();
        let distinct: u64 =
            by_buffer.iter().map(|(&(_, size), &bytes)| of_grid(bytes).min(size as u64)).sum();
        (distinct as f64, distinct as f64 / all.max(1) as f64)
    }
}

/// Workgroups from all over the grid, each moved on a little so that they are not all of one column.
fn spread(place: u64, count: u64, grid: u64) -> u64 {
    let stride = grid / count;
    place * stride + place * 37 % stride
}

/// The distinct lines among those of several workgroups, as a share of them all.
fn unshared(groups: &[FxHashSet<u64>]) -> f64 {
    let all: usize = groups.iter().map(FxHashSet::len).sum();
    let distinct = groups.iter().flatten().collect::<FxHashSet<_>>().len();
    if all == 0 { 1.0 } else { distinct as f64 / all as f64 }
}

/// By this launch's own size of workgroup and of LDS.
fn resident_groups(dispatch: &Dispatch<'_>) -> u64 {
    let mut kernel = dispatch.kernel.clone();
    kernel.max_workgroup_size = dispatch.grid.threads.iter().product();
    kernel.lds_bytes = dispatch.lds_bytes as u64;
    let waves =
        ukforge_hsaco::occupancy_of(&kernel, dispatch.code.machine.arch).map_or(1, |own| own.waves);
    u64::from(waves * super::unit::SIMDS as u32 / dispatch.waves()).max(1)
}
