//! Runs the waves of a workgroup in turns, from barrier to barrier.

use rustc_hash::FxHashSet;
use ukforge_hsaco::Kernel;
use ukforge_llvm::Interrupt;

use crate::{
    Error, Fault, FaultKind, Program,
    arguments::Grid,
    code::Code,
    descriptor::{Allocation, Descriptor},
    error::Stop,
    host::Host,
    isa::{Workspace, access::Located},
    memory::Memory,
    observer::{Findings, Observer},
    statistics::Counts,
    wave::{UNWRITTEN_BYTE, Wave, WaveStatus},
};

/// A wave gives way after this many instructions, in case it is waiting for another.
const TIME_SLICE: u64 = 1 << 14;

/// What all workgroups of a launch share.
pub(crate) struct Dispatch<'a> {
    pub(crate) program: &'a Program,
    pub(crate) kernel: &'a Kernel,
    pub(crate) descriptor: &'a Descriptor,
    pub(crate) code: &'a Code,
    /// The index of the first instruction.
    pub(crate) entry: usize,
    pub(crate) grid: Grid,
    pub(crate) allocation: Allocation,
    /// The addresses of the argument segment and the dispatch packet.
    pub(crate) arguments: u64,
    pub(crate) packet: u64,
    pub(crate) argument_bytes: Vec<u8>,
    pub(crate) lds_bytes: usize,
    pub(crate) scratch_bytes: usize,
    /// The kinds of fault that are passed over.
    pub(crate) skipped: Vec<FaultKind>,
    pub(crate) keeps_going: bool,
    pub(crate) instruction_limit: u64,
    pub(crate) interrupt: Interrupt,
}

impl Dispatch<'_> {
    pub(crate) fn interrupted(&self) -> Error {
        Error::Launch { kernel: self.kernel.name.clone(), cause: Interrupt::CAUSE.into() }
    }

    /// The waves in a workgroup.
    pub(crate) fn waves(&self) -> u32 {
        self.grid.threads.iter().product::<u32>().div_ceil(self.code.machine.lanes as u32)
    }
}

/// The runner's last fault has ended the workgroup, or an interrupt has.
pub(crate) struct Stopped;

/// One thread's means to run workgroups, one after another.
pub(crate) struct Runner<'a> {
    pub(crate) dispatch: &'a Dispatch<'a>,
    pub(crate) memory: &'a Memory<'a>,
    pub(crate) host: Host<'a>,
    pub(crate) observers: Vec<Box<dyn Observer<'a> + 'a>>,
    pub(crate) findings: Findings,
    pub(crate) workspace: Box<Workspace>,
    pub(crate) located: Box<Located>,
    pub(crate) lds: Vec<u8>,
    /// Whether a wave has signalled the barrier that is next.
    pub(crate) is_signalled: bool,
    /// Each distinct fault, with the index of its workgroup.
    pub(crate) faults: Vec<(u64, Fault)>,
    /// What makes those distinct: the kind, the instruction and the earlier one.
    seen: FxHashSet<(FaultKind, usize, Option<usize>)>,
    group: u64,
}

impl<'a> Runner<'a> {
    pub(crate) fn new(
        dispatch: &'a Dispatch<'a>,
        memory: &'a Memory<'a>,
        host: Host<'a>,
        observers: Vec<Box<dyn Observer<'a> + 'a>>,
    ) -> Self {
        Self {
            dispatch,
            memory,
            host,
            observers,
            findings: Findings { counts: Counts::new(dispatch.code), stops: Vec::new() },
            workspace: Box::default(),
            located: Box::default(),
            lds: Vec::new(),
            is_signalled: false,
            faults: Vec::new(),
            seen: FxHashSet::default(),
            group: 0,
        }
    }

    /// Runs the workgroup with this index in the grid, for at most `limit` instructions.
    pub(crate) fn run_group(&mut self, index: u64, limit: u64) -> Result<(), Stopped> {
        let mut waves = self.start(index);
        let mut executed = 0;
        loop {
            for wave in waves.iter_mut().filter(|wave| wave.status == WaveStatus::Running) {
                if self.dispatch.interrupt.is_set() {
                    return Err(Stopped);
                }
                if executed == limit {
                    let message = format!(
                        "the workgroup has not ended after {limit} instructions; if it would, raise the limit"
                    );
                    return self.report(
                        *Stop::new(FaultKind::Runaway, message),
                        wave.index,
                        wave.next,
                    );
                }
                executed += self.run_wave(wave, TIME_SLICE.min(limit - executed))?;
                if wave.status == WaveStatus::Sleeping {
                    wave.status = WaveStatus::Running;
                }
            }
            let with = |status| waves.iter().find(|wave| wave.status == status);
            match (with(WaveStatus::Running), with(WaveStatus::AtBarrier)) {
                (Some(_), _) => {}
                (None, None) => return self.meet(),
                (None, Some(waiting)) => {
                    if let Some(ended) = with(WaveStatus::Ended) {
                        let message =
                            format!("wave {} has ended without reaching this barrier", ended.index);
                        let stop = Stop::new(FaultKind::Barrier, message);
                        self.report(*stop, waiting.index, waiting.next)?;
                    }
                    self.meet()?;
                    waves.iter_mut().for_each(Wave::pass_barrier);
                }
            }
        }
    }

    fn start(&mut self, index: u64) -> Vec<Wave> {
        let (dispatch, group) = (self.dispatch, self.dispatch.grid.group_id(index));
        self.group = index;
        self.lds.clear();
        self.lds.resize(dispatch.lds_bytes, UNWRITTEN_BYTE);
        self.observers.iter_mut().for_each(|observer| observer.start_group(group));
        let start_wave = |index| {
            let mut wave = Wave::new(dispatch, index as usize);
            let written = dispatch.start_wave(group, index, &mut wave.state);
            self.observers.iter_mut().for_each(|it| it.start_wave(&wave.state, &written));
            wave
        };
        (0..dispatch.waves()).map(start_wave).collect()
    }

    /// All waves have met at a barrier, or ended.
    fn meet(&mut self) -> Result<(), Stopped> {
        self.is_signalled = false;
        self.observers.iter_mut().for_each(|observer| observer.barrier(&mut self.findings));
        // What is found at a barrier says where it is.
        self.settle(0, 0)
    }

    /// Deals with what has been found while `wave` was at the instruction with this index.
    #[inline]
    pub(crate) fn settle(&mut self, wave: usize, index: usize) -> Result<(), Stopped> {
        if self.findings.stops.is_empty() {
            return Ok(());
        }
        let stops = std::mem::take(&mut self.findings.stops);
        stops.into_iter().try_for_each(|stop| self.report(stop, wave, index))
    }

    #[cold]
    pub(crate) fn report(&mut self, stop: Stop, wave: usize, index: usize) -> Result<(), Stopped> {
        let Stop { kind, message, lane, earlier, place, is_fatal } = stop;
        let Dispatch { program, code, kernel, grid, skipped, keeps_going, .. } = self.dispatch;
        if !is_fatal && skipped.contains(&kind) {
            return Ok(());
        }
        let (wave, index) = place.unwrap_or((wave, index));
        if self.seen.insert((kind, index, earlier)) || is_fatal {
            let locate =
                |index: usize| program.locate(&code.slots[index.min(code.slots.len() - 1)]);
            let fault = Fault {
                kind,
                message,
                kernel: kernel.name.clone(),
                target: program.target.clone(),
                at: locate(index),
                earlier: earlier.map(locate),
                group: grid.group_id(self.group),
                wave: wave as u32,
                lane: lane.map(|lane| lane as u32),
                later: Vec::new(),
            };
            self.faults.push((self.group, fault));
        }
        if *keeps_going && !is_fatal { Ok(()) } else { Err(Stopped) }
    }
}
