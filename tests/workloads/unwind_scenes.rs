// Sorts, hashes, formats and panics, for ever, here and in a thread.
use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::{panic, thread, time::Instant};

static SINK: AtomicU64 = AtomicU64::new(0);

#[no_mangle]
#[inline(never)]
pub extern "C" fn checkpoint() {
    SINK.fetch_add(1, Ordering::Relaxed);
}

#[inline(never)]
fn count() {
    let mut words: Vec<String> = (0..5).map(|i| format!("{:x}", i * 7919 % 31)).collect();
    words.sort();
    let lengths: HashMap<_, _> = words.iter().map(|word| (word, word.len())).collect();
    SINK.fetch_add(lengths.len() as u64 + Instant::now().elapsed().as_secs(), Ordering::Relaxed);
}

#[inline(never)]
fn descend(levels: u64) {
    let held = vec![levels; 3];
    if levels == 0 {
        panic::resume_unwind(Box::new(levels));
    }
    descend(levels - 1);
    SINK.fetch_add(held[SINK.load(Ordering::Relaxed) as usize % 3], Ordering::Relaxed);
}

fn play() {
    checkpoint();
    count();
    checkpoint();
    let _ = panic::catch_unwind(|| descend(2));
}

fn main() {
    loop {
        play();
        thread::spawn(play).join().unwrap();
    }
}
