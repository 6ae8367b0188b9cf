//! Reads logs once, on a few threads, and keeps their order.
//!
//! Each thread reads a batch, frames it, and works on it while it is still in that core's cache.
//! Only the read, the line numbers and the caller's last step are taken in turn.

use std::ops::ControlFlow;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use super::chunker::Buffer;
use super::control::{Control, Stage};
use super::feeder::{Chunk, Feeder};
use super::input::Input;
use super::piece::{Decoded, Ending, Piece, Placer};
use super::survey::survey_input;
use super::turnstile::{Turn, Turnstile};
use crate::event::Frames;
use crate::os::lock;

/// Login nodes are shared.
const MAX_THREADS: usize = 4;

/// Calls `work` on each batch of pieces. Batches take their turns at `state` in the inputs' order.
pub(crate) fn scan<S: Send>(
    inputs: &[Input],
    state: &mut S,
    work: impl Fn(&[Piece<'_>], Turn<'_, &mut S>) -> ControlFlow<()> + Sync,
) {
    scan_with(inputs, &Control::default(), state, |pieces, (), turn| work(pieces, turn));
}

/// The same, and `work` also gets an `L` that is its thread's own.
pub(crate) fn scan_with<S: Send, L: Default>(
    inputs: &[Input],
    control: &Control,
    state: &mut S,
    work: impl Fn(&[Piece<'_>], &mut L, Turn<'_, &mut S>) -> ControlFlow<()> + Sync,
) {
    control.enter(Stage::Reading);
    let placer = Turnstile::new(Placer::default());
    let state = Turnstile::new(state);
    each_batch(inputs, control, &|ticket, chunks, bytes, local| {
        let (placing, working) = (placer.turn(ticket), state.turn(ticket));
        let texts: Vec<Decoded<'_>> = chunks.iter().map(|chunk| Decoded::new(&bytes[chunk.range.clone()])).collect();
        let framed: Vec<Frames<'_>> = texts.iter().zip(chunks).map(|(text, chunk)| text.frame(chunk.is_last)).collect();
        let mut pieces = Vec::with_capacity(chunks.len());
        placing.take(|placer| {
            for ((chunk, text), mut frames) in chunks.iter().zip(&texts).zip(framed) {
                if chunk.is_first {
                    *placer = Placer::default();
                }
                let can_survey = !(chunk.is_stream || chunk.is_first && chunk.is_last);
                let survey = || if can_survey { survey_input(&inputs[chunk.input], control) } else { None };
                placer.place(text, &mut frames, chunk.written, survey);
                pieces.push(piece(placer, chunk, frames));
            }
        });
        work(&pieces, local, working)
    });
    control.enter(Stage::Read);
}

fn piece<'a>(placer: &Placer, chunk: &Chunk, frames: Frames<'a>) -> Piece<'a> {
    let ending = chunk.is_last.then(|| {
        let ending = placer.ending(chunk.written, frames.remainder);
        Ending { problem: chunk.problem.clone().or(ending.problem), ..ending }
    });
    Piece { input: chunk.input, bytes: chunk.range.len(), events: frames.events, damage: frames.damage, ending }
}

type BatchWork<'w, L> = dyn Fn(u64, &[Chunk], &[u8], &mut L) -> ControlFlow<()> + Sync + 'w;

fn each_batch<L: Default>(inputs: &[Input], control: &Control, work: &BatchWork<'_, L>) {
    let feeder = Mutex::new((0, Feeder::new(inputs, control)));
    let stop = AtomicBool::new(false);
    // Does one batch, and says whether there are more.
    let step = |buffer: &mut Buffer, local: &mut L| {
        let mut guard = lock(&feeder);
        let (tickets, feeder) = &mut *guard;
        if feeder.is_done() || stop.load(Ordering::Relaxed) {
            return false;
        }
        let (ticket, chunks, more) = (*tickets, feeder.fill(buffer), !feeder.is_done());
        *tickets += 1;
        drop(guard);
        stop.fetch_or(work(ticket, &chunks, buffer.bytes(), local).is_break(), Ordering::Relaxed);
        more
    };
    let run = |mut buffer: Buffer, mut local: L| while step(&mut buffer, &mut local) {};
    let (mut buffer, mut local) = (Buffer::default(), L::default());
    if step(&mut buffer, &mut local) {
        thread::scope(|scope| {
            for _ in 1..thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS) {
                // Under a tight process limit, fewer threads do the same work.
                let _ = thread::Builder::new().spawn_scoped(scope, || run(Buffer::default(), L::default()));
            }
            run(buffer, local);
        });
    }
}
