//! Reads logs once, on a few threads, and keeps their order.
//!
//! Each thread reads a batch, frames it, and works on it while it is still in that core's cache.
//! Only the read, the line numbers and the caller's last step are taken in turn.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};
use std::thread;

use super::chunker::Buffer;
use super::feeder::{Chunk, Feeder};
use super::piece::{Decoded, Ending, Piece, Placer};
use super::turnstile::{Turn, Turnstile};
use super::{Input, Problem};
use crate::event::{DamageKind, Frames, Remainder, YearSurvey};

/// Login nodes are shared.
const MAX_THREADS: usize = 4;

/// Calls `work` on each batch of pieces. Batches take their turns at `state` in the inputs' order.
pub(crate) fn scan<S: Send>(
    inputs: &[Input],
    state: &mut S,
    work: impl Fn(&[Piece<'_>], Turn<'_, &mut S>) -> ControlFlow<()> + Sync,
) {
    let progress = Turnstile::new(FileProgress::default());
    let state = Turnstile::new(state);
    each_batch(inputs, &|ticket, chunks, bytes| {
        let (placing, working) = (progress.turn(ticket), state.turn(ticket));
        let texts: Vec<Decoded<'_>> = chunks.iter().map(|chunk| Decoded::new(&bytes[chunk.range.clone()])).collect();
        let framed: Vec<Frames<'_>> = texts.iter().zip(chunks).map(|(text, chunk)| text.frame(chunk.is_last)).collect();
        let pieces: Vec<Piece<'_>> = placing.take(|progress| {
            let parts = chunks.iter().zip(&texts).zip(framed);
            parts.map(|((chunk, text), frames)| progress.piece(&inputs[chunk.input], chunk, text, frames)).collect()
        });
        work(&pieces, working)
    });
}

type BatchWork<'w> = dyn Fn(u64, &[Chunk], &[u8]) -> ControlFlow<()> + Sync + 'w;

fn each_batch(inputs: &[Input], work: &BatchWork<'_>) {
    let feeder = Mutex::new((0, Feeder::new(inputs)));
    let stop = AtomicBool::new(false);
    // Does one batch, and says whether there are more.
    let step = |buffer: &mut Buffer| {
        let mut guard = feeder.lock().unwrap_or_else(PoisonError::into_inner);
        let (tickets, feeder) = &mut *guard;
        if feeder.is_done() || stop.load(Ordering::Relaxed) {
            return false;
        }
        let (ticket, chunks, more) = (*tickets, feeder.fill(buffer), !feeder.is_done());
        *tickets += 1;
        drop(guard);
        stop.fetch_or(work(ticket, &chunks, buffer.bytes()).is_break(), Ordering::Relaxed);
        more
    };
    let run = |mut buffer: Buffer| while step(&mut buffer) {};
    let mut buffer = Buffer::default();
    if step(&mut buffer) {
        thread::scope(|scope| {
            for _ in 1..thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS) {
                // Under a tight process limit, fewer threads do the same work.
                let _ = thread::Builder::new().spawn_scoped(scope, || run(Buffer::default()));
            }
            run(buffer);
        });
    }
}

/// The first pass over a file whose dates have no year.
pub(super) fn survey_years(input: &Input) -> YearSurvey {
    let mut survey = YearSurvey::default();
    let turnstile = Turnstile::new(&mut survey);
    each_batch(std::slice::from_ref(input), &|ticket, chunks, bytes| {
        let turn = turnstile.turn(ticket);
        let text = Decoded::new(bytes);
        let events = text.frame(chunks.iter().any(|chunk| chunk.is_last)).events;
        turn.take(|survey| events.iter().for_each(|event| survey.note(event.time())));
        ControlFlow::Continue(())
    });
    survey
}

#[derive(Default)]
struct FileProgress {
    placer: Placer,
    has_events: bool,
    /// What is wrong with the file, if no event follows its first damage.
    junk: Option<Problem>,
}

impl FileProgress {
    fn piece<'a>(&mut self, input: &Input, chunk: &Chunk, text: &Decoded<'_>, mut frames: Frames<'a>) -> Piece<'a> {
        if chunk.is_first {
            *self = Self::default();
        }
        let is_all_here = chunk.is_first && chunk.is_last;
        let survey = || (!is_all_here && !chunk.is_stream).then(|| survey_years(input));
        self.placer.place(&mut frames, chunk.written, survey);
        self.has_events |= !frames.events.is_empty();
        if !self.has_events && self.junk.is_none() {
            self.junk = frames.damage.first().map(|damage| match damage.kind {
                DamageKind::BrokenAd => {
                    Problem::Other(format!("no event could be read; line {}: {damage}", damage.line))
                }
                _ => Problem::NotALog(text.opening_words()),
            });
        }
        let ending = chunk.is_last.then(|| self.ending(chunk, frames.remainder));
        Piece { input: chunk.input, bytes: chunk.range.len(), events: frames.events, damage: frames.damage, ending }
    }

    fn ending(&mut self, chunk: &Chunk, remainder: Remainder) -> Ending {
        let (cut_at, problem) = match (remainder, self.junk.take()) {
            (Remainder::Unframed(_), _) if !self.has_events => (None, Some(Problem::Unframed)),
            (Remainder::Pending(line) | Remainder::Unframed(line), _) => (Some(line), None),
            (Remainder::Nothing, Some(problem)) if !self.has_events => (None, Some(problem)),
            (Remainder::Nothing, _) => (None, None),
        };
        Ending { written: chunk.written, cut_at, problem: chunk.problem.clone().or(problem) }
    }
}
