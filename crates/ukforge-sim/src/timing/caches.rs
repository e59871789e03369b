//! One unit's path to global memory: its L1, and its share of all that lies behind.

use super::{Product, Sample, constants::Constants, operation::Kind};

const WAYS: usize = 4;
/// The lines of a unit's own that it can expect to find in L2 again.
const L2_LINES: usize = 4096;
/// L2 takes a store in parts of this size.
const SECTOR_BYTES: f64 = 32.0;

/// A queue in which each request waits for those before it.
#[derive(Clone, Copy, Default)]
pub(super) struct Server {
    pub(super) free: f64,
    pub(super) busy: f64,
}

impl Server {
    /// Gives the end of the work.
    pub(super) fn serve(&mut self, arrival: f64, cycles: f64) -> f64 {
        self.busy += cycles;
        self.free = self.free.max(arrival) + cycles;
        self.free
    }
}

pub(super) struct Caches<'a> {
    constants: &'a Constants,
    pub(super) l1: Server,
    /// The way between L1 and L2.
    pub(super) l2: Server,
    /// The unit's share of what lies behind L2. Reads do not queue behind lines that are written back.
    reads: Server,
    writes: Server,
    /// The cycles that it takes to read the unit's share of the launch's data once.
    compulsory_reads: f64,
    /// In each set, lines and when they arrive, the latest used first.
    sets: Vec<[(u64, f64); WAYS]>,
    in_l2: Vec<u64>,
    /// The cycles that a line takes from L2, if the unit has seen it before and if it has not.
    known_line: f64,
    new_line: f64,
    /// The cycles that a new line takes behind L2.
    read_line: f64,
    written_line: f64,
    /// How far L2 may be behind in writing back.
    write_backlog: f64,
}

impl<'a> Caches<'a> {
    pub(super) fn new(product: &'a Product, sample: &Sample) -> Self {
        let constants = &product.constants;
        // The units that have work share the bandwidth evenly.
        let busy_units = sample.grid.min(product.units) as f64;
        let on_one_die = (busy_units / product.dies as f64).ceil();
        let at_peak = constants.line_bytes * busy_units / product.bytes_per_cycle;
        let known_line =
            constants.line_bytes / constants.l2_rate.min(constants.l2_total_rate / on_one_die);
        let written_line = at_peak / constants.write_share;
        let sets = (constants.l1_bytes / constants.line_bytes) as usize / WAYS;
        Self {
            constants,
            l1: Server::default(),
            l2: Server::default(),
            reads: Server::default(),
            writes: Server::default(),
            compulsory_reads: at_peak * sample.read_lines as f64 * sample.memory_reads
                / constants.memory_share,
            sets: vec![Default::default(); sets.max(1)],
            in_l2: vec![0; L2_LINES],
            known_line,
            new_line: known_line.max(constants.memory_latency / constants.l1_misses),
            read_line: at_peak
                * (sample.l2_misses / constants.fabric_share)
                    .max(sample.memory_reads / constants.memory_share),
            written_line,
            write_backlog: written_line * constants.l2_bytes
                / constants.line_bytes
                / on_one_die
                / 2.0,
        }
    }

    /// How long memory was busy. A line that the unit's own workgroups share is asked for only
    /// once, and that must not take a launch below its roofline.
    pub(super) fn memory_cycles(&self) -> f64 {
        self.reads.busy.max(self.compulsory_reads) + self.writes.busy
    }

    /// When an access that is issued `now` is done.
    pub(super) fn access(&mut self, now: f64, kind: Kind, lines: &[u64], bytes: f64) -> f64 {
        let constants = self.constants;
        let cycles = (bytes / constants.l1_rate).max(lines.len() as f64 * constants.l1_line);
        let sent = self.l1.serve(now, cycles.max(constants.l1_access));
        let done = match kind {
            Kind::Store => self.write(sent, lines, bytes, 1.0),
            Kind::Atomic => self.write(sent, lines, bytes, constants.atomic),
            _ => lines.iter().map(|&line| self.read(sent, line)).fold(sent, f64::max),
        };
        done.max(sent + constants.l1_latency)
    }

    fn read(&mut self, now: f64, line: u64) -> f64 {
        let set = scatter(line) % self.sets.len();
        if let Some(way) = self.sets[set].iter().position(|&(own, _)| own == line) {
            self.sets[set][..=way].rotate_right(1);
            return self.sets[set][0].1;
        }
        let arrival = match self.note_in_l2(line) {
            true => self.l2.serve(now, self.known_line) + self.constants.l2_latency,
            // Units that share a line want it at about the same time, so all of them wait for memory.
            false => {
                self.l2.serve(now, self.new_line).max(self.reads.serve(now, self.read_line))
                    + self.constants.memory_latency
            }
        };
        self.sets[set].rotate_right(1);
        self.sets[set][0] = (line, arrival);
        arrival
    }

    fn write(&mut self, now: f64, lines: &[u64], bytes: f64, factor: f64) -> f64 {
        let new = lines.iter().filter(|&&line| !self.note_in_l2(line)).count();
        let to_l2 = bytes.max(lines.len() as f64 * SECTOR_BYTES) / self.constants.l2_rate;
        let has_room = self.writes.serve(now, new as f64 * self.written_line) - self.write_backlog;
        self.l2.serve(now, to_l2 * factor).max(has_room) + self.constants.l2_latency
    }

    /// Whether it was there before.
    fn note_in_l2(&mut self, line: u64) -> bool {
        std::mem::replace(&mut self.in_l2[scatter(line) % L2_LINES], line) == line
    }
}

/// The hardware hashes addresses too, in a way that is not known, so no stride is worse than another.
fn scatter(line: u64) -> usize {
    (line.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40) as usize
}
