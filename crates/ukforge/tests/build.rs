//! `ukforge build` as a process: exit codes, terminals, signals and other builds.

use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader},
    os::unix::process::ExitStatusExt,
    path::PathBuf,
    process::{Child, Command, Stdio},
    thread,
    time::Duration,
};

use tempfile::TempDir;

const UKFORGE: &str = env!("CARGO_BIN_EXE_ukforge");

struct Project(TempDir);

impl Project {
    fn new() -> Self {
        let project = Self(TempDir::new().unwrap());
        ["ukernels", "tmp"].iter().for_each(|name| fs::create_dir(project.path(name)).unwrap());
        project.write("arch.toml", "[arch.gfx90a]\n[arch.gfx1100]\n");
        project.write("ukernels/a.c", "int f(void) { return 1; }");
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.path("")).env("TMPDIR", self.path("tmp")).stdin(Stdio::null());
        command.env("UKFORGE_CACHE", "");
        command
    }

    fn build(&self, arguments: &[&str]) -> Command {
        // A file that is younger than a tick of the file system's clock is compiled twice.
        thread::sleep(Duration::from_millis(11));
        // Tests that are started in the background inherit an ignored SIGINT.
        let mut command = self.command("env");
        command
            .args(["--default-signal=INT", UKFORGE, "build"])
            .args(arguments)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    /// Returns standard output and standard error.
    #[track_caller]
    fn expect(&self, code: i32, arguments: &[&str]) -> (String, String) {
        let output = self.build(arguments).output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|b| String::from_utf8(b).unwrap());
        assert_eq!(output.status.code(), Some(code), "{arguments:?}: {stderr}");
        (stdout, stderr)
    }

    /// Starts a build that stages `a.c` and then hangs in clang, until the returned pipe closes.
    fn start_stuck_build(&self, resident: &str) -> (Child, File) {
        let pipe = self.path("pipe.h");
        assert!(self.command("mkfifo").arg(&pipe).status().unwrap().success());
        self.write("ukernels/z.c", "#include \"../pipe.h\"");
        let child = self.build(&["-j1"]).env("UKFORGE_RESIDENT", resident).spawn().unwrap();
        // Opening a pipe waits for its reader.
        let writer = File::options().write(true).open(&pipe).unwrap();
        fs::remove_file(pipe).unwrap();
        (child, writer)
    }

    /// How many live processes descend from this project's builds.
    fn processes(&self) -> usize {
        let mark = format!("TMPDIR={}\0", self.path("tmp").display());
        let processes = fs::read_dir("/proc").unwrap().flatten();
        let environments =
            processes.filter_map(|entry| fs::read(entry.path().join("environ")).ok());
        environments.filter(|bytes| String::from_utf8_lossy(bytes).contains(&mark)).count()
    }
}

#[test]
fn the_exit_status_tells_a_clean_no_from_wrong_usage() {
    let project = Project::new();
    assert!(project.expect(1, &["--check"]).1.contains("without `--check`"));
    project.expect(0, &[]);
    project.expect(0, &["--check"]);
    let wrong: [&[&str]; 6] = [
        &["--manifest", "none.toml"],
        &["--arch", "gfx942"],
        &["--arch", "gfx9999"],
        &["--emit", "java"],
        &["--out", "arch.toml"],
        &["-j0"],
    ];
    for arguments in wrong {
        assert_eq!(project.expect(2, arguments).0, "");
    }
    let no_clang = project.build(&[]).env("UKFORGE_CLANG", "./none").output().unwrap();
    assert_eq!(no_clang.status.code(), Some(2));
    project.write("ukernels/a.c", "#error");
    assert!(project.expect(1, &[]).1.contains("error: ukernels/a.c for gfx90a"));
}

#[test]
fn a_pipe_gets_plain_lines_and_the_table() {
    let project = Project::new();
    let (table, lines) = project.expect(0, &["-j1"]);
    // A machine that is busy, or has yet to build the resident front end, gives these too.
    let steps = lines.lines().filter(|line| !line.starts_with("still running"));
    let steps: Vec<_> = steps.map(|line| line.split(" (").next().unwrap()).collect();
    assert_eq!(steps, ["[1/2] gfx90a ukernels/a.c", "[2/2] gfx1100 ukernels/a.c"]);
    let bytes = project.path("ukforge-out/gfx90a/f.bc").metadata().unwrap().len().to_string();
    let row: Vec<_> = table.lines().nth(1).unwrap().split_whitespace().collect();
    assert_eq!(row[..4], ["gfx90a", "1", &bytes, "1"]);

    let (table, lines) = project.expect(0, &[]);
    assert!(lines.is_empty() && table.contains("is up to date"), "{lines}{table}");
}

#[test]
fn a_terminal_gets_a_bar_unless_it_is_dumb() {
    for (terminal, has_bar) in [("xterm", true), ("dumb", false)] {
        let project = Project::new();
        let mut script = project.command("script");
        script.args(["-qec", "\"$UKFORGE\" build", "/dev/null"]);
        let output = script.env("UKFORGE", UKFORGE).env("TERM", terminal).output().unwrap();
        let screen = String::from_utf8_lossy(&output.stdout);
        assert!(output.status.success() && screen.contains("total"), "{screen}");
        assert_eq!((screen.contains("] 0/2"), screen.contains("[1/2]")), (has_bar, !has_bar));
    }
}

#[test]
fn a_closed_pipe_does_not_stop_the_build() {
    let project = Project::new();
    let (_, closed) = io::pipe().unwrap();
    let status = project.build(&[]).stdout(closed.try_clone().unwrap()).stderr(closed).status();
    assert!(status.unwrap().success());
    project.expect(0, &["--check"]);
}

#[test]
fn a_signal_leaves_the_last_output_and_no_process() {
    for (signal, resident) in [(2, "1"), (9, "1"), (9, "0")] {
        let project = Project::new();
        project.expect(0, &[]);
        let outputs = || {
            ["toc.json", "gfx90a/f.bc", ".ukforge-ledger"]
                .map(|name| fs::read(project.path("ukforge-out").join(name)).unwrap())
        };
        let good = outputs();
        project.write("ukernels/a.c", "int f(void) { return 2; }");
        let (mut child, _pipe) = project.start_stuck_build(resident);
        assert!(project.processes() >= 2);
        let kill = format!("kill -{signal} {}", child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        assert_eq!(child.wait().unwrap().signal(), Some(signal));

        let mut polls = (0..3000).map(|_| thread::sleep(Duration::from_millis(10)));
        assert!(polls.any(|()| project.processes() == 0), "a worker is left");
        assert_eq!(fs::read_dir(project.path("tmp")).unwrap().count(), 0);
        assert!(outputs() == good);
        project.write("ukernels/z.c", "");
        project.expect(0, &[]);
        assert!(outputs() != good);
    }
}

#[test]
fn a_second_build_into_one_folder_waits_for_the_first() {
    let project = Project::new();
    project.write("arch.toml", "[arch.gfx90a]\n");
    let (first, pipe) = project.start_stuck_build("1");
    project.write("pipe.h", "void g(void) {}");
    let mut second = project.build(&[]).spawn().unwrap();
    let mut lines = BufReader::new(second.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.next().unwrap().starts_with("Waiting for another build"));
    drop(pipe);
    assert!(first.wait_with_output().unwrap().status.success());
    // The header changed while the first build was reading it, so only its source is stale.
    let rest: Vec<String> = lines.collect();
    assert!(rest.len() == 1 && rest[0].starts_with("[1/1] gfx90a ukernels/z.c"), "{rest:?}");
    assert!(second.wait().unwrap().success());
    project.expect(0, &["--check"]);
}
