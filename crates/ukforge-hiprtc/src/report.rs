//! Says what became of each request, if `UKFORGE_HIPRTC_LOG` asks.

use std::{env, fs::File, io::Write, time::Instant};

/// `outcome` is one word, for `grep`.
pub(crate) fn report(outcome: &str, subject: &str, start: Instant) {
    let Some(place) = env::var_os("UKFORGE_HIPRTC_LOG").filter(|it| !it.is_empty() && it != "0")
    else {
        return;
    };
    let (subject, time) = (subject.replace('\n', " "), start.elapsed().as_secs_f64() * 1e3);
    let line = format!("ukforge-hiprtc: {outcome} in {time:.1} ms: {subject}\n");
    // One write keeps the line whole, and takes no lock that a fork could leave held. A log that
    // cannot be written must not fail the program.
    if place == "1" {
        let _ = nix::unistd::write(std::io::stderr(), line.as_bytes());
    } else if let Ok(mut file) = File::options().create(true).append(true).open(place) {
        let _ = file.write_all(line.as_bytes());
    }
}
