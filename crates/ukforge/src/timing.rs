//! An estimate as text.

use std::cmp::Reverse;

use ukforge_run::timing::{Estimate, total};

use crate::table::{row, table};

const MAX_ROWS: usize = 5;

pub(crate) fn text(estimate: &Estimate) -> String {
    let Estimate {
        product,
        cycles,
        seconds,
        launch_seconds,
        bound,
        pipes,
        stalls,
        code,
        lines,
        ..
    } = estimate;
    let all = total(stalls).max(1) as f64;
    let percent = |share: f64| format!("{:.0}%", share * 100.0);
    let list = |mut shares: Vec<(&str, f64)>| {
        shares.retain(|&(_, share)| share >= 0.005);
        shares.sort_by(|a, b| b.1.total_cmp(&a.1));
        let parts: Vec<_> =
            shares.iter().map(|&(name, share)| format!("{name} {}", percent(share))).collect();
        if parts.is_empty() { "next to none".into() } else { parts.join(", ") }
    };
    let mut text = format!(
        "Estimated for the {product}: {cycles} cycles; {:.1} µs, of which {:.1} are the launch\n  \
         bound by  {bound}\n  pipes     {}\n  stalls    {}",
        seconds * 1e6,
        launch_seconds * 1e6,
        list(pipes.iter().map(|(&name, &share)| (name, share)).collect()),
        list(stalls.iter().map(|(&name, &cycles)| (name, cycles as f64 / all)).collect()),
    );
    let mut worst: Vec<_> = code.iter().collect();
    worst.sort_by_key(|own| Reverse(total(&own.stalls)));
    let instructions = worst
        .iter()
        .map(|own| (&own.stalls, format!("{:#x}: {}", own.at.address, own.at.instruction)));
    let lines = lines.iter().map(|own| (&own.stalls, format!("{}:{}", own.file, own.line)));
    for (title, places) in
        [("instruction", instructions.collect::<Vec<_>>()), ("source line", lines.collect())]
    {
        let line = |(stalls, place): (_, String)| {
            let (share, (cause, _)) =
                (total(stalls) as f64 / all, stalls.iter().max_by_key(|own| own.1)?);
            (share >= 0.005).then(|| row![format!("  {:>4}", percent(share)), cause, place])
        };
        let rows: Vec<_> = places.into_iter().filter_map(line).take(MAX_ROWS).collect();
        text.extend(
            (!rows.is_empty()).then(|| format!("\nStalls by {title}\n{}", table(&rows, false))),
        );
    }
    format!("{text}\n{}", estimate.caveat())
}
