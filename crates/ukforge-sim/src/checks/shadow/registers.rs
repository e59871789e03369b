//! The twins of a wave's registers and scratch.

use super::{Origin, TWIN_BYTES, Twins, uninitialised};
use crate::{
    error::Outcome,
    isa::record::Record,
    state::{LANES, Register, Row, State, blend, gather},
};

pub(super) struct WaveTwins {
    /// A twin's registers are only up to date where they differ.
    pub(super) twins: Twins<State>,
    /// For each register, the lanes in which a twin differs. For a scalar, that is all or none.
    differs: Vec<u64>,
    /// For each register, where its garbage came from, unless it is its own.
    origins: Vec<Option<Origin>>,
}

impl WaveTwins {
    pub(super) fn new(twins: Twins<State>, written: &[Register]) -> Self {
        let registers = Register::SCALARS + twins[0].vectors.len();
        let mut differs = vec![u64::MAX; registers];
        written.iter().for_each(|register| differs[register.index()] = 0);
        Self { twins, differs, origins: vec![None; registers] }
    }

    /// Fails unless `bits` of `register`, which decide `what`, are defined in `lanes`.
    #[inline]
    pub(super) fn require(
        &self,
        state: &State,
        register: Register,
        bits: u32,
        lanes: u64,
        what: &str,
    ) -> Outcome {
        let Some(origin) = self.origin(register, lanes).filter(|_| lanes != 0) else {
            return Ok(());
        };
        let lanes = lanes & self.differs[register.index()] & self.differing(state, register, bits);
        if lanes == 0 {
            return Ok(());
        }
        let stop = uninitialised(what, Some(register), origin);
        Err(if register.is_vector() { stop.in_lane(lanes.trailing_zeros() as usize) } else { stop })
    }

    /// Where the garbage in `lanes` of `register` came from, if there is any.
    #[inline]
    fn origin(&self, register: Register, lanes: u64) -> Option<Origin> {
        let lanes = if register.is_vector() { lanes } else { u64::MAX };
        let index = register.index();
        (self.differs[index] & lanes != 0)
            .then(|| self.origins[index].unwrap_or(Origin::Register(register)))
    }

    #[inline]
    pub(super) fn origin_of_sources(&self, record: &Record, lanes: u64) -> Option<Origin> {
        let any = |registers: &[Register]| {
            registers.iter().fold(0, |any, it| any | self.differs[it.index()])
        };
        if any(&record.reads) | any(&record.keeps) == 0 {
            return None;
        }
        record.reads.iter().chain(&record.keeps).find_map(|&register| self.origin(register, lanes))
    }

    #[inline]
    pub(super) fn define_results(&mut self, record: &Record, lanes: u64) {
        for register in &record.writes {
            self.differs[register.index()] &= if register.is_vector() { !lanes } else { 0 };
        }
    }

    /// Brings the registers that an instruction uses up to date.
    pub(super) fn update(&mut self, record: &Record, state: &State) {
        for twin in &mut self.twins {
            twin.mode = state.mode;
            twin.set_pair(Register::EXEC, state.pair(Register::EXEC));
            for &register in record.reads.iter().chain(&record.writes) {
                match (register.is_vector(), self.differs[register.index()]) {
                    (true, 0) => *twin.vector_mut(register) = *state.vector(register),
                    (true, differs) => {
                        blend(twin.vector_mut(register), state.vector(register), !differs)
                    }
                    (false, 0) => twin.set_scalar(register, state.scalar(register)),
                    (false, _) => {}
                }
            }
        }
    }

    /// Makes garbage of what an instruction has just given.
    pub(super) fn spoil_results(&mut self, record: &Record, state: &State) {
        self.update(record, state);
        for (twin, byte) in self.twins.iter_mut().zip(TWIN_BYTES) {
            let garbage = u32::from_le_bytes([byte; 4]);
            for &register in &record.writes {
                match register.is_vector() {
                    true => blend(twin.vector_mut(register), &[garbage; LANES], state.exec()),
                    false => twin.set_scalar(register, garbage),
                }
            }
        }
        if let Some(&first) = record.writes.first() {
            self.compare_results(record, state, Origin::Register(first));
        }
    }

    pub(super) fn compare_results(&mut self, record: &Record, state: &State, origin: Origin) {
        for &register in &record.writes {
            self.differs[register.index()] = self.differing(state, register, u32::MAX);
            self.origins[register.index()] = Some(origin);
        }
    }

    /// The lanes in which a twin has other `bits` in `register`.
    fn differing(&self, state: &State, register: Register, bits: u32) -> u64 {
        let [first, second] = &self.twins;
        if !register.is_vector() {
            let [real, first, second] = [state, first, second].map(|state| state.scalar(register));
            return if (real ^ first | real ^ second) & bits == 0 { 0 } else { u64::MAX };
        }
        let [real, first, second] = [state, first, second].map(|state| state.vector(register));
        let mut difference: Row = [0; LANES];
        for (lane, word) in difference.iter_mut().enumerate() {
            *word = (real[lane] ^ first[lane] | real[lane] ^ second[lane]) & bits;
        }
        gather(&difference) & state.all_lanes()
    }
}
