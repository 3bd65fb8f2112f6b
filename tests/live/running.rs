//! A `wayside` that goes on while a test acts on it.
#![allow(dead_code, reason = "each test program uses a part of this")]

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crate::common::{Folder, Outcome};

const PATIENCE: Duration = Duration::from_secs(90);

pub struct Running {
    child: Child,
    /// Its output and its error so far.
    texts: [Arc<Mutex<String>>; 2],
    readers: Vec<JoinHandle<()>>,
}

#[track_caller]
pub fn eventually(awaited: impl Fn() -> String, mut has_happened: impl FnMut() -> bool) {
    let started = Instant::now();
    while !has_happened() {
        assert!(started.elapsed() < PATIENCE, "still waiting for {}", awaited());
        std::thread::sleep(Duration::from_millis(20));
    }
}

impl Running {
    /// The arguments hold no spaces.
    pub fn start(folder: &Folder, arguments: &str) -> Self {
        Self::of(&mut folder.command(&arguments.split_whitespace().collect::<Vec<_>>()))
    }

    pub fn of(command: &mut Command) -> Self {
        let (mut child, texts) =
            (command.spawn().unwrap(), [Arc::<Mutex<String>>::default(), Arc::default()]);
        let pipes: [Box<dyn Read + Send>; 2] =
            [Box::new(child.stdout.take().unwrap()), Box::new(child.stderr.take().unwrap())];
        let read = |(pipe, text): (Box<dyn Read + Send>, Arc<Mutex<String>>)| {
            let lines = BufReader::new(pipe).lines();
            std::thread::spawn(move || {
                lines.map_while(Result::ok).for_each(|line| *text.lock().unwrap() += &(line + "\n"))
            })
        };
        Self { readers: pipes.into_iter().zip(texts.clone()).map(read).collect(), child, texts }
    }

    pub fn write(&mut self, text: &str) {
        self.child.stdin.as_mut().unwrap().write_all(text.as_bytes()).unwrap();
    }

    pub fn stdout(&self) -> String {
        self.texts[0].lock().unwrap().clone()
    }

    pub fn stderr(&self) -> String {
        self.texts[1].lock().unwrap().clone()
    }

    /// On either stream.
    #[track_caller]
    pub fn awaits(&self, part: &str) -> &Self {
        let said = || self.stdout() + &self.stderr();
        eventually(|| format!("{part:?} in: {}", said()), || said().contains(part));
        self
    }

    /// The address in the line that says where it listens.
    pub fn address(&self, scheme: &str) -> String {
        let said = self.awaits(&format!("on {scheme}://")).stderr();
        said.split(&format!("on {scheme}://")).nth(1).unwrap().split_whitespace().next().unwrap().into()
    }

    pub fn signal(self, name: &str) -> Outcome {
        signal(&self.child, name);
        self.end()
    }

    pub fn end_input(&mut self) {
        drop(self.child.stdin.take());
    }

    pub fn close_input(mut self) -> Outcome {
        self.end_input();
        self.end()
    }

    #[track_caller]
    pub fn end(mut self) -> Outcome {
        eventually(
            || format!("the end of: {}", self.texts[1].lock().unwrap()),
            || self.child.try_wait().unwrap().is_some(),
        );
        self.readers.drain(..).for_each(|reader| reader.join().unwrap());
        Outcome { status: self.child.wait().unwrap().code(), stdout: self.stdout(), stderr: self.stderr() }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // It has mostly ended already.
        let _ = self.child.kill();
        self.child.wait().unwrap();
    }
}

pub fn signal(child: &Child, name: &str) {
    assert!(
        Command::new("sh").args(["-c", &format!("kill -{name} {}", child.id())]).status().unwrap().success()
    );
}
