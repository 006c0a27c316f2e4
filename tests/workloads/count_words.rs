//! Counts the words of a file on two threads.
use std::collections::HashMap;
use std::{env, fs, thread};

fn commonest(text: &str) -> (usize, String) {
    let mut counts: HashMap<String, usize> = HashMap::new();
    for word in text.split_whitespace() {
        *counts.entry(word.to_uppercase()).or_default() += 1;
    }
    counts.into_iter().map(|(word, count)| (count, word)).max().unwrap()
}

fn main() {
    let text = fs::read_to_string(env::args().nth(1).unwrap()).unwrap();
    let (left, right) = text.split_at(text.len() / 2);
    assert!(thread::available_parallelism().unwrap().get() >= 1);
    thread::scope(|scope| {
        let other = scope.spawn(|| commonest(right));
        println!("{:?} {:?}", commonest(left), other.join().unwrap());
    });
}
