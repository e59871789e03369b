//! A model of how long a launch takes. All that it gives is an estimate.
//!
//! A few workgroups are run and recorded (`sample`, `recorder`). Their instructions are then played
//! on one compute unit (`unit`), which has its share of the product's memory system (`caches`).

mod caches;
mod constants;
mod operation;
mod product;
mod recorder;
mod report;
mod sample;
#[cfg(test)]
mod tests;
mod unit;
mod wave;

pub use product::Product;
pub use report::{Activity, Bound, InstructionTiming, Pipe, Span, Stall, Timing, WaveTimeline};
pub use sample::Sample;

/// A pipe that is busy for this share of the time is what bounds a kernel.
const SATURATED: f64 = 0.6;
/// Smaller products stay within their power at the highest clock.
const MANY_UNITS: u64 = 200;

impl Sample {
    /// `product` is the one that it was taken for, perhaps with other constants.
    pub fn estimate(&self, product: &Product) -> Timing {
        let played = unit::play(self, product);
        let of_busiest_unit = self.grid.div_ceil(product.units);
        let scale = self.stretch() * of_busiest_unit as f64 / self.groups.len() as f64;
        let cycles = played.cycles * scale;

        let matrix_use = played.pipes[Pipe::Matrix as usize].1 * self.grid as f64
            / (of_busiest_unit * product.units) as f64;
        let throttling =
            if product.units > MANY_UNITS { product.constants.throttling } else { 0.0 };
        let running = cycles / (product.hertz * (1.0 - throttling * matrix_use));
        let launch = product.constants.launch_microseconds * 1e-6;

        let total =
            |cause: Stall| played.tallies.iter().map(|own| own.stalls[cause as usize]).sum();
        let stalls = by_size(total);
        let busiest = played.pipes.iter().copied().max_by(|a, b| a.1.total_cmp(&b.1));
        let bound = match (busiest, stalls.first()) {
            (Some((pipe, share)), _) if share >= SATURATED => Bound::Pipe(pipe),
            (_, first) => Bound::Latency(first.map_or(Stall::Issue, |&(cause, _)| cause)),
        };
        let reached =
            self.locations.iter().zip(&played.tallies).filter(|(_, tally)| tally.count > 0);
        let code = reached.map(|(location, tally)| InstructionTiming {
            location: location.clone(),
            count: tally.count,
            issue_cycles: tally.issue as u64,
            stalls: by_size(|cause| tally.stalls[cause as usize]),
        });
        let mut code: Vec<_> = code.collect();
        code.sort_by_key(|instruction| instruction.location.address);
        Timing {
            cycles: cycles.round() as u64,
            seconds: launch + running,
            launch_seconds: launch,
            bound,
            pipes: played.pipes,
            stalls,
            code,
            timelines: played.timelines,
            sampled_groups: self.groups.len() as u64,
            resident_groups: self.resident,
        }
    }
}

/// The causes that have any cycles, the largest first.
fn by_size(cycles: impl Fn(Stall) -> f64) -> Vec<(Stall, u64)> {
    let all = Stall::ALL.into_iter().map(|cause| (cause, cycles(cause) as u64));
    let mut stalls: Vec<_> = all.filter(|&(_, cycles)| cycles > 0).collect();
    stalls.sort_by_key(|&(_, cycles)| std::cmp::Reverse(cycles));
    stalls
}
